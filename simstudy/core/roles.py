"""The roles that a component can play, with one required method each."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

from simstudy.core.arrays import Bools, Floats, Ints, Rng
from simstudy.core.component import Component
from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.seeding import Seed
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.core.values.partition import Partition
from simstudy.core.values.rivals import Rivals
from simstudy.core.values.sample import Sample

FILE = "file"
"""The factor whose levels are a generator's `files`."""


@dataclass(slots=True)
class Choice:
    """A number of clusters and the curve behind it. NaN marks a k that was passed over."""

    k: int
    ks: Sequence[int] = ()
    values: Floats | Sequence[float] = ()


class Choices(NamedTuple):
    """A `Choice` for each of several fits, whose curves have the same `ks`."""

    chosen: list[int]
    ks: range
    values: Floats


Range = tuple[float | None, float | None]


class Scored(NamedTuple):
    """A score's values for one kind of solution."""

    solution: Literal["at_k", "own", "tree", "best_labeling"]
    ks: Sequence[int]
    values: Floats | Sequence[float]


class Tested(NamedTuple):
    """A test of the hypothesis that there are at most `modes` modes."""

    modes: int
    statistic: float
    p_value: float


class Evidence(NamedTuple):
    values: Floats
    """At each k from 2. NaN where there are too few objects."""
    threshold: float
    objects: int
    """How many it rests on."""

    @property
    def of_clusters(self) -> bool:
        return bool((self.values > self.threshold).any())


class Generator(Component):
    @abstractmethod
    def generate(self, rng: Rng) -> Sample: ...

    def real_data_id(self) -> str | None:
        """What identifies the real data set that every replicate repeats, if there is one."""
        return None

    @classmethod
    def files(cls, given: dict[str, Any], base: Path) -> dict[str, dict[str, Any]] | None:
        """If it reads a collection: by name, the parameters that select each of the data sets.

        Paths start at `base`. The result is empty where the `given` values say no place to look.
        """
        return None


class Perturbation(Component):
    @abstractmethod
    def apply(self, sample: Sample, rng: Rng) -> Sample: ...


class Transform(Perturbation):
    """Another presentation of the same objects. It never sees the truth."""

    @abstractmethod
    def transform(self, data: Data, rng: Rng) -> Data: ...

    def transformed(self, data: Data, rng: Rng) -> Data:
        """`transform`, with its result checked."""
        result = self.transform(data, rng)
        if not isinstance(result, Data) or result.n != data.n:
            raise ValueError(f"{self.use} must return Data with the same {data.n} objects")
        return result

    def kept(self, data: Data) -> Ints | None:
        """If it takes only some objects: their rows. A pipeline calls the others noise."""
        return None

    def learn(self, features: Floats) -> Callable[[Floats], Floats]:
        """What it does to these rows, as a function that also takes new ones."""
        raise NotApplicable("cannot be applied to new rows")

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if (data := self.transformed(sample.data, rng)) is sample.data:
            return sample
        if not data.has_features:
            parameters = None if data.has_values else sample.parameters
            return replace(sample, data=data, parameters=parameters, held_out=None)
        if sample.held_out is None:
            return replace(sample, data=data, parameters=None)
        return sample.with_features(lambda pooled: self.transformed(pooled.data, rng))


class Method(Component):
    @abstractmethod
    def fit(self, data: Data, seed: Seed) -> Fit: ...

    def extend(self, partition: Partition, data: Data) -> Partition | None:
        """Its partition of a sample, improved on all the data; None if that would be costly."""
        return None


class Detector(Method):
    """A method that asks whether there are clusters at all. Its own solution is the answer."""

    @abstractmethod
    def strays(self, features: Floats) -> Bools:
        """The objects that it sets apart before it looks for clusters. Values may be missing."""

    @abstractmethod
    def usual(self, features: Floats) -> Floats:
        """With NaN for each value that is too far off to count toward its variable's scale."""

    @abstractmethod
    def unscaled(self) -> Self:
        """The same method, for variables that are already on the scale that is wanted."""

    @abstractmethod
    def grounds(self, own: Partition) -> str:
        """What shows the clusters of its own solution, or what it sought in vain, in words."""


class Criterion(Component):
    takes_own: ClassVar[bool] = False
    """Whether its answer stands for the method's own solution, not for the partition at that k."""

    @abstractmethod
    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice: ...

    def choose_each(self, rivals: Rivals, ks: range) -> Choices | None:
        """A built-in's quick way to what `choose` gives for each, to the last digit."""
        return None

    def merits(self, partitions: Sequence[Partition]) -> Floats:
        """How good each of several partitions of the same data is: NaN, or larger for better."""
        raise NotApplicable(f"needs an index of one partition at a time, which {self.use} is not")

    def choose_supported(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        """`choose`, without the k that would part identical objects: only noise ranks those."""
        if fit.kept is not None:
            if len(fit.kept) < ks[-1] and not self.takes_own:
                raise Undefined(f"the {len(fit.kept)} objects kept cannot form {ks[-1]} clusters")
            fit = fit.clustered
        distinct = fit.data.distinct_objects(ks.stop)
        if distinct in (ks.stop, ks[-1], fit.data.n) or self.takes_own or not fit.can_be_cut:
            return self.choose(fit, ks, rng)
        if distinct < ks.start:
            raise Undefined(f"{distinct} distinct objects cannot form {ks.start} clusters")
        if distinct == 1:
            return Choice(1)
        return self.choose(fit, range(ks.start, distinct + 1), rng)


class Screen(Criterion):
    """A criterion that first asks whether there are clusters at all."""

    def choose_supported(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        # Otherwise it would apply to overlapping clusters just where it finds none.
        fit.require_partition(max(ks.start, min(2, ks[-1])))
        return super().choose_supported(fit, ks, rng)

    @abstractmethod
    def evidence(self, data: Data, ks: range, rng: Rng) -> Evidence: ...

    @abstractmethod
    def count(self, fit: Fit, ks: range, rng: Rng) -> int:
        """The number of clusters, given that there are some."""

    @abstractmethod
    def how_counted(self, votes: Mapping[str, int]) -> str:
        """`count` in words, with the k of any criterion in `votes` that had a say."""


class ModeTest(Component):
    @abstractmethod
    def run(self, data: Data, rng: Rng) -> Tested: ...


class Score(Component):
    larger_is_better: ClassVar[bool] = True
    needs_truth: ClassVar[bool] = True
    """One that does not also judges data without labels, at the k in range that it likes best."""
    convention: ClassVar[str] = ""
    """What a paper should say of how it treats special objects."""

    value_range: ClassVar[Range] = (None, None)
    """Its least and largest possible values, beyond which no interval goes."""

    @classmethod
    def range_for(cls, values: dict[str, Any]) -> Range:
        """With these plain parameters."""
        return cls.value_range

    failure_value: ClassVar[float | None] = None
    """What a failed fit counts as. With None it is omitted, and the method is not ranked."""

    @classmethod
    def get_failure_value(cls, values: dict[str, Any]) -> float | None:
        """Return `failure_value` for the plain parameters `values`."""
        return cls.failure_value

    @classmethod
    def measures_merit(cls, values: dict[str, Any]) -> bool:
        """Whether, with these plain parameters, a method can be called the best by it."""
        return True

    @classmethod
    def depends_on_k(cls, values: dict[str, Any]) -> bool:
        """Whether, with these plain parameters, it judges partitions and not the fit as a whole."""
        return True

    @abstractmethod
    def score(self, sample: Sample, fit: Fit, ks: Sequence[int], rng: Rng) -> Iterable[Scored]: ...

    def score_each(self, sample: Sample, rivals: Rivals) -> Floats | None:
        """A built-in's quick way to what `score` gives at `rivals.ks`, to the last digit."""
        return None
