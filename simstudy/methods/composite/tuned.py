"""Choosing a method's parameters from the data, without the truth."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Annotated, Any, NamedTuple, Self, cast

import numpy as np
from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, model_validator

from simstudy.core.errors import NotApplicable, machine_fault
from simstudy.core.roles import Criterion, Method
from simstudy.core.seeding import Seed
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit, Solution, as_partition
from simstudy.core.values.partition import Partition

MOST_CANDIDATES = 1000


class Candidate(NamedTuple):
    method: Method
    picked: dict[str, float]
    """What `details` records if it wins."""


def _successes[Item, Result](
    work: Callable[[Item], Result], items: Iterable[tuple[Candidate, Item]]
) -> list[tuple[Candidate, Result]]:
    """A candidate that fails is out of the running. If all do, so does the method."""
    found, errors = [], []
    for candidate, item in items:
        try:
            found.append((candidate, work(item)))
        except Exception as error:
            if machine_fault(error):
                raise
            errors.append(error)
    if not found:
        raise min(errors, key=lambda error: isinstance(error, NotApplicable))
    return found


def _recorded(values: Sequence[Any], place: int) -> float:
    are_numbers = all(isinstance(value, int | float) for value in values)
    return float(values[place] if are_numbers else place + 1)


def _by_path(over: Any) -> Any:
    """Sorted, and with the mappings that an override of `over.method.eps` makes flattened."""
    if not isinstance(over, dict):
        return over
    flat: dict[str, Any] = {}
    for key, value in over.items():
        is_nested = isinstance(value, dict) and value
        flat |= {f"{key}.{k}": v for k, v in _by_path(value).items()} if is_nested else {key: value}
    return dict(sorted(flat.items()))


class Tuned(Method):
    """Run a method at several values of its parameters, and keep what an index likes best.

    It picks anew at each k, and records the pick in `details`. Ties go to the first value, as does
    the pick where the index is undefined for all.
    """

    method: Method
    """What to tune."""

    over: Annotated[
        dict[str, Annotated[tuple[Any, ...], Field(min_length=1)]],
        BeforeValidator(_by_path),
        Field(min_length=1),
    ]
    """The values to try for each parameter, as in `{eps: [0.3, 0.6]}`. Several are crossed."""

    by: Criterion
    """An index of one partition at a time, such as `silhouette`, `calinski_harabasz` or `bic`."""

    _candidates: tuple[Candidate, ...] = PrivateAttr(())

    @classmethod
    def get_tuned_values(cls, values: dict[str, Any]) -> dict[str, list[Any]]:
        over = _by_path(values.get("over")) if values.get("method") else None
        lists = over.items() if isinstance(over, dict) else ()
        return {f"method.{name}": list(v) for name, v in lists if v and isinstance(v, list | tuple)}

    @classmethod
    def implied_values(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The first of each, since the method may have no default for it."""
        return {path: values[0] for path, values in cls.get_tuned_values(given).items()}

    @model_validator(mode="after")
    def _build_candidates(self, info: ValidationInfo) -> Self:
        if self._candidates:  # It is being put inside another component.
            return self
        if math.prod(map(len, self.over.values())) > MOST_CANDIDATES:
            raise ValueError(f"'over' has more than the limit of {MOST_CANDIDATES:,} combinations")
        assert info.context is not None, "give it as a mapping, as in {'use': 'tuned', ...}"
        candidates = []
        for places in product(*(range(len(values)) for values in self.over.values())):
            chosen = list(zip(self.over, self.over.values(), places))
            changes = {name: values[place] for name, values, place in chosen}
            picked = {f"picked_{name}": _recorded(values, place) for name, values, place in chosen}
            candidates.append(Candidate(info.context["changed"](self.method, changes), picked))
        self._candidates = tuple(candidates)
        return self

    def nested(self) -> Iterable[Any]:
        return (self.method, self.by, *(candidate.method for candidate in self._candidates))

    def _best(self, found: list[tuple[Candidate, Partition]]) -> Partition:
        merits = np.nan_to_num(self.by.merits([partition for _, partition in found]), nan=-np.inf)
        candidate, best = found[int(np.isclose(merits, merits.max(), 1e-12, 0).argmax())]
        return replace(best, details={**best.details, **candidate.picked})

    def fit(self, data: Data, seed: Seed) -> Fit:
        pairs = ((candidate, candidate.method) for candidate in self._candidates)
        fits = _successes(lambda method: method.fit(data, seed), pairs)
        judged, last_step, rows = data, self, fits[0][1].kept
        if rows is not None and all(np.array_equal(rows, cast(Any, f.kept)) for _, f in fits):
            judged, fits = data.subset(rows), [(c, fit.clustered) for c, fit in fits]
        else:
            rows = None
        if all(fit.data is not data for _, fit in fits) and (
            len({fit.data.fingerprint() for _, fit in fits}) == 1
        ):
            # All took the same steps, so the index judges what they clustered.
            judged, last_step = fits[0][1].data, self.model_copy()
            last_step._candidates = tuple(
                c._replace(method=cast(Method, fit.method)) for c, fit in fits
            )

        def pick(of: Callable[[Fit], Solution]) -> Partition:
            # No index judges a cover, and to pass over it would hand the win to the others.
            found = [(candidate, as_partition(each)) for candidate, each in _successes(of, fits)]
            return self._best(_successes(lambda partition: partition.on(judged), found))

        can_be_cut = any(fit.can_be_cut for _, fit in fits)
        at = (lambda k: pick(lambda fit: fit.solution(k))) if can_be_cut else None
        own = pick(lambda fit: fit.own_solution) if any(fit.has_own for _, fit in fits) else None
        return Fit(last_step, judged, seed, at=at, own=own).after_steps(self, data, rows)
