"""Each value's sum and count in every cell of the design, from which any mean can be added up."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Bools, Floats, Ints
from simstudy.core.errors import StudyError
from simstudy.inference.design import Design
from simstudy.inference.observations import ABSENT, OK, Window
from simstudy.inference.ranking import Ranking
from simstudy.inference.slices import Slicer
from simstudy.study.presentation import TableRequest
from simstudy.study.sections import SECTIONS
from simstudy.study.vocabulary import ALPHA, ALPHAS, AT_CHOICE, SCORE, VARIES_OVER

MOST_CELLS = 70_000
"""Over all values. A cell takes up to about 35 bytes of the report."""


class Value(NamedTuple):
    kind: str
    measure: int
    """The position of its score or its level of significance, if it has either."""
    word: str
    where: dict[str, str]
    """With `word`, how to ask for it."""

    @property
    def competing(self) -> list[str]:
        return [s for s in ("methods", "criteria", "tests") if s in VARIES_OVER[self.kind]]


class Cells(NamedTuple):
    """Indexed [data, perturbation, method, criterion or test]. The counts are a summary's."""

    total: Floats
    mcse: Floats
    n: Ints
    failed: Ints
    omitted: Ints
    not_applicable: Ints


@dataclass(frozen=True)
class Tally:
    value: Value
    cells: dict[str, Cells]
    """By the section that is compared, since a data set counts only if one of those can use it."""
    direction: int
    """Of a ranked value, 1 if larger is better and -1 if smaller is; otherwise 0."""
    is_incomplete: bool
    """Whether some of those ranked have seen a data set that others have not."""
    is_inapplicable: Bools
    """For each data variant, whether it has data sets to which none of those ranked applies."""


class Tallies(NamedTuple):
    kept: list[Tally]
    left_out: list[Value]


class _Counter:
    """The first pass of the estimator that a slice would use."""

    def __init__(self, design: Design, value: Value, section: str) -> None:
        # By the true k, so that a test's size and its power are not refused as one mean.
        by = ("condition" if design.has_ranging_k else "true_k", SECTIONS[section].noun)
        request = TableRequest(rows=by, value=tuple(filter(None, [value.word])), where=value.where)
        self.quantity, self.estimator, _ = Slicer(design, request).feed
        self.design, self.section = design, section
        self.squares: Any = 0.0
        self.is_incomplete = False

    def add(self, window: Window) -> None:
        values, status = observed = self.quantity(window)
        self.estimator.tally(observed)
        if isinstance(self.estimator, Ranking):
            absent = status == ABSENT
            self.is_incomplete |= bool((absent != absent[..., :1]).any())
        else:
            self.squares += np.square(np.where(status == OK, values, 0)).sum(axis=0)

    def cells(self) -> Cells:
        own, (n, failed, refused) = self.estimator, self.estimator.counts
        total, squares, omitted = own.total, self.squares, failed
        if isinstance(own, Ranking):
            own.choose_scopes([], self.design.strata)
            failed, omitted = (own.attempts - n) * own.applies, own.omitted_counts
            n, total = own.cell_counts * own.applies, own.cell_totals * own.applies
            squares, refused = own.cell_squares, own.attempts * ~own.applies
        units = own.units[:, None, None, None]
        with np.errstate(all="ignore"):
            spread = squares - total**2 / n
            # What is left of a constant is rounding error.
            spread *= spread > 4 * np.finfo(float).eps * n * squares
            mcse = np.where(n > 1, np.sqrt(np.abs(spread) * units / (units - 1)) / n, np.nan)
        return Cells(*map(self._arranged, (total, mcse, n, failed, omitted, refused)))

    def _arranged(self, array: Any) -> Any:
        perturbations = len(self.design.variants["perturbations"])
        array = array.reshape(len(array), perturbations, -1, array.shape[-1])
        return array.swapaxes(2, 3) if self.section == "methods" else array


def _wanted(design: Design) -> Iterator[tuple[str, int]]:
    """Each kind with its measure, the most wanted first."""
    if design.manifest.target:
        return
    scores = range(len(design.variants["scores"]))
    first = design.first_usable_score
    every = [(SCORE, first), ("hit_rate", 0), ("rejection_rate", ALPHAS.index(ALPHA))]
    every += [("false_discovery_rate", 0)] * bool((design.true_k == 1).any())
    every += [(SCORE, score) for score in scores]
    every += [("rejection_rate", alpha) for alpha in range(len(ALPHAS))]
    every += [*((AT_CHOICE, score) for score in scores), ("nearest_rate", 0), ("time", 0)]
    for kind, measure in dict.fromkeys(every):
        lacks_k = "criteria" in VARIES_OVER[kind] and not design.true_k.any()
        if kind in design.vocabulary.kinds and not lacks_k:
            yield kind, measure


def _spellings(design: Design, kind: str, measure: int) -> list[Value]:
    """A score's label may have a comma, or be that of another kind, so there are several."""
    ways: list[tuple[str, dict[str, str]]] = [(kind, {})]
    if kind in (SCORE, AT_CHOICE):
        name, is_plain = design.names("scores")[measure].strip(), kind == SCORE
        ways = [
            (name if is_plain else f"{name}_at_choice", {}),
            ("" if is_plain else kind, {"score": name}),
        ]
    elif kind == "rejection_rate":
        ways = [(kind, {"alpha": str(ALPHAS[measure])})]
    elif kind == "time":
        ways.append(("seconds", {}))
    return [Value(kind, measure, *way) for way in ways]


def _is_understood(design: Design, value: Value) -> bool:
    with suppress(StudyError):
        words = TableRequest.model_validate({"value": value.word}).value
        query = design.vocabulary.query((), words, value.where)
        is_scored = value.kind in (SCORE, AT_CHOICE)
        return query.kind == value.kind and (
            not is_scored or np.flatnonzero(query.chosen["scores"]).tolist() == [value.measure]
        )
    return False


class Tallier:
    """`add` each window once, and then take the `result`."""

    def __init__(self, design: Design) -> None:
        self.design, self.left_out = design, list[Value]()
        self.counters: list[tuple[Value, dict[str, _Counter]]] = []
        for kind, measure in _wanted(design):
            ways = _spellings(design, kind, measure)
            value = next((way for way in ways if _is_understood(design, way)), None)
            if value and sum(self._size(v) for v, _ in [*self.counters, (value, {})]) <= MOST_CELLS:
                own = {section: _Counter(design, value, section) for section in value.competing}
                self.counters.append((value, own))
            else:
                self.left_out.append(ways[0])

    def _size(self, value: Value) -> int:
        sections = ["data", "perturbations", *value.competing]
        return int(np.prod([len(self.design.variants[section]) for section in sections]))

    def add(self, window: Window) -> None:
        for _, counters in self.counters:
            for counter in counters.values():
                counter.add(window)

    def result(self) -> Tallies:
        kept = []
        for value, counters in self.counters:
            cells = {section: counter.cells() for section, counter in counters.items()}
            own = next(iter(counters.values())).estimator
            direction = int(own.directions[0]) if isinstance(own, Ranking) else 0
            is_incomplete = any(counter.is_incomplete for counter in counters.values())
            is_inapplicable = np.zeros(len(self.design.true_k), bool)
            if isinstance(own, Ranking):
                is_inapplicable = own.inapplicable_counts.any(axis=(1, 2))
            if any(each.n.any() for each in cells.values()):
                kept.append(Tally(value, cells, direction, is_incomplete, is_inapplicable))
        return Tallies(kept, self.left_out)
