"""A function in the role of the section that names it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import FiniteFloat

from simstudy.adapters.base import Adapter
from simstudy.adapters.functions import Default, Function, Wanted
from simstudy.core.arrays import Floats, Ints, Rng
from simstudy.core.errors import NotApplicable, StudyError, machine_fault, suggestion
from simstudy.core.paths import fold
from simstudy.core.roles import Choice, Generator, Method, Score, Scored, Transform
from simstudy.core.seeding import Seed
from simstudy.core.values.cuts import Cuts, renumbered
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit, Solution
from simstudy.core.values.partition import Partition
from simstudy.core.values.rivals import Rivals
from simstudy.core.values.sample import Sample
from simstudy.core.values.tree import Tree
from simstudy.criteria.base import Index

_DATA = frozenset({"features", "frame", "distances"})


def _spelled(name: str) -> str:
    return fold(name.replace(".", "_"))


def _input(data: Any, kind: str) -> Any:
    """A frame is made in the function's own language, from the data themselves."""
    if kind == "frame" and not data.has_values:
        raise data.lacks("variables")
    if kind == "features" and data.has_values and not data.has_features:
        raise data.lacks("complete numbers, or an argument named `frame`")
    return data if kind == "frame" else getattr(data, kind)


class FunctionAdapter(Adapter):
    supplies: ClassVar[frozenset[str]]
    """The kinds of input that the role gives. Any other argument is a parameter."""
    needs: ClassVar[tuple[frozenset[str], ...]]
    """The function must take one of each."""
    refuses: ClassVar[frozenset[str]]
    """Those that mark another role."""
    usage: ClassVar[str]

    @classmethod
    def accepts(cls, target: Any) -> bool:
        if not isinstance(target, Function):
            return False
        kinds = target.inputs().keys()
        return all(kinds & need for need in cls.needs) and not kinds & cls.refuses

    @classmethod
    def parameters(cls, target: Function) -> dict[str, Any]:
        supplied = [name for kind, name in target.inputs().items() if kind in cls.supplies]
        return {name: value for name, value in target.arguments.items() if name not in supplied}

    @classmethod
    def defaults(cls, target: Function) -> dict[str, Any]:
        return {n: v for n, v in cls.parameters(target).items() if not isinstance(v, Default)}

    @classmethod
    def changes(cls, path: str, target: Function, given: dict[str, Any]) -> dict[str, Any]:
        known, values = cls.parameters(target), {}
        if clash := known.keys() & {"use", "vary", *cls.own_fields()}:
            raise StudyError(f"rename the argument '{min(clash)}' of {path}: a study needs it.")
        spelling = {_spelled(name): name for name in target.arguments}
        for key, value in given.items():
            # An override of R's `iter.max` arrives as a mapping.
            parts = {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {}
            is_split = parts and _spelled(key) not in spelling
            for typed, item in parts.items() if is_split else [(key, value)]:
                name = typed if typed in target.arguments else spelling.get(_spelled(typed), typed)
                if name in target.arguments and name not in known:
                    raise StudyError(f"the study supplies '{name}' itself. Remove it.")
                if name not in known and not target.takes_more:
                    hint = suggestion(name, [*known, *cls.own_fields()])
                    raise StudyError(f"{path} has no parameter '{name}'. {hint}")
                values[name] = item
        for name in known:
            if known[name] is Default.NONE and name not in values:
                raise StudyError(f"'{name}' is required.")
        return {n: v for n, v in values.items() if v != known.get(n, Default.NONE)}

    def stream_mark(self) -> Any:
        return self.target.stream_mark()

    def _call(self, wanted: Wanted, data: Data | None, rng: Rng, **more: Any) -> Any:
        kinds = [kind for kind in self.target.inputs() if kind in self.supplies]
        inputs = {kind: more[kind] if kind in more else _input(data, kind) for kind in kinds}
        return self.target.call(wanted, data, inputs, self.changed, rng)


class FunctionMethod(FunctionAdapter, Method):
    supplies, needs, refuses = _DATA | {"k"}, (_DATA,), frozenset({"labels", "truth"})
    usage = "x or d (or frame), and k unless it chooses k itself"

    def fit(self, data: Data, seed: Seed) -> Fit:
        if "k" not in self.target.inputs():
            found = self._call("clusters", data, seed.rng())
            is_tree = isinstance(found, Tree)
            return Fit(
                self, data, seed, tree=found if is_tree else None, own=None if is_tree else found
            )

        def at(k: int) -> Solution:
            try:
                found = self._call("clusters", data, seed.child(k).rng(), k=k)
            except Exception as error:
                # Many refuse k = 1. It is tried even so, since a mixture has a likelihood there.
                if k > 1 or isinstance(error, NotApplicable) or machine_fault(error):
                    raise
                return Partition(data, np.zeros(data.n, np.int64))
            return Partition(data, found.cut([k])[0]) if isinstance(found, Tree) else found

        return Fit(self, data, seed, at=at)


class FunctionGenerator(FunctionAdapter, Generator):
    supplies, needs = frozenset(), ()
    refuses = frozenset({"features", "frame", "labels", "truth"})
    usage = "only its parameters"

    def generate(self, rng: Rng) -> Sample:
        return self._call("sample", None, rng)


class FunctionStep(FunctionAdapter, Transform):
    supplies, needs, refuses = _DATA, (_DATA,), frozenset({"labels", "truth"})
    usage = "x or d (or frame)"

    def transform(self, data: Data, rng: Rng) -> Data:
        return self._call("data", data, rng)


class FunctionIndex(FunctionAdapter, Index):
    supplies, needs = _DATA | {"labels", "k"}, (frozenset({"labels"}),)
    refuses = frozenset({"truth"})
    usage = "labels, and x or d (or frame)"
    charges_for_noise = True  # For its author to see to.
    _seed: Seed = Seed("index")
    """Gives the function the same random stream at each k."""

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        seeded = self.model_copy()
        seeded._seed = self._seed.child(int(rng.integers(2**63)))
        return Index.choose(seeded, fit, ks, rng)

    def choose_each(self, rivals: Rivals, ks: range) -> None:
        """Decline, since only `choose` gets the data set's random stream."""

    def statistic(self, cuts: Cuts) -> Floats:
        values = np.full(len(cuts.ks), math.nan)
        for row, (labels, k) in enumerate(zip(cuts.labels, cuts.counts.tolist())):
            if k >= self.smallest_k:
                values[row] = self._call("number", cuts.data, self._seed.rng(), labels=labels, k=k)
        return values


class FunctionScore(FunctionAdapter, Score):
    """As for the built-in scores, true outliers are left out and noise objects are singletons."""

    supplies, refuses = frozenset({"labels", "truth"}), _DATA
    needs = (frozenset({"labels"}), frozenset({"truth"}))
    usage = "labels and truth"

    better: Literal["larger", "smaller"] = "larger"
    on_failure: FiniteFloat | None = None

    @classmethod
    def get_failure_value(cls, values: dict[str, Any]) -> float | None:
        return values["on_failure"]

    @property
    def larger_is_better(self) -> bool:  # type: ignore[override]
        return self.better == "larger"

    def score(self, sample: Sample, fit: Fit, ks: Sequence[int], rng: Rng) -> Iterator[Scored]:
        rows = sample.true_labels >= 0
        truth = renumbered(sample.true_labels[rows])[0]

        def value(labels: Ints) -> float:
            return self._call("number", None, rng, labels=renumbered(labels[rows])[0], truth=truth)

        if ks:
            yield Scored("at_k", ks, list(map(value, fit.cuts(ks).labels)))
        if fit.has_own:
            yield Scored("own", [fit.own.k], [value(renumbered(fit.own.labels)[0])])
