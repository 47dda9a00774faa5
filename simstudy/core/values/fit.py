"""What a method made of one data set."""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from typing import Protocol

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.core.errors import NotApplicable, Undefined, machine_fault
from simstudy.core.seeding import Seed
from simstudy.core.values.cover import Cover
from simstudy.core.values.cuts import Cuts
from simstudy.core.values.data import Data
from simstudy.core.values.decision_tree import Rules
from simstudy.core.values.partition import Partition
from simstudy.core.values.tree import Tree

Detail = tuple[int | None, str, float]
Solution = Partition | Cover


def as_partition(solution: Solution) -> Partition:
    if isinstance(solution, Cover):
        raise NotApplicable("needs one cluster for each object, and the method's clusters overlap")
    return solution


class Fitter(Protocol):
    def fit(self, data: Data, seed: Seed) -> Fit: ...


class Fit:
    """Partitions at any k, a tree, or the method's own choice. What is absent is not applicable.

    `data` and `method` are what was clustered and what clustered it, after any steps before that.
    Where a step left objects out, that holds of `clustered`, and here those objects are noise.
    Each k is computed when first asked for. Its result, or its failure, is remembered.
    `at` and `own` give partitions; `solution` and `own_solution` also give overlapping clusters.
    """

    def __init__(
        self,
        method: Fitter,
        data: Data,
        seed: Seed,
        *,
        at: Callable[[int], Solution] | None = None,
        tree: Tree | None = None,
        own: Solution | None = None,
        rules: Rules | None = None,
        details: Callable[[Fit, Sequence[int]], Iterator[Detail]] | None = None,
        together: Callable[[list[int]], Sequence[Partition]] | None = None,
        traces: Callable[[Sequence[int]], Floats] | None = None,
    ) -> None:
        """A method may have quicker ways for several k than `at` each.

        `together` gives the partitions, and `traces` only their traces of W.
        """
        self.method = method
        self.data = data
        self.seed = seed
        self._at, self._tree, self._own, self._details = at, tree, own, details
        self._rules, self._together, self._traces = rules, together, traces
        self.can_be_cut = at is not None or tree is not None
        self.is_nested = at is None and tree is not None
        """Whether each partition refines the one before, being cuts of one tree."""
        if isinstance(own, Cover):
            own.require_objects(data.n)
        self._before_steps: tuple[Fitter, Data] | None = None
        self._clustered: Fit | None = None
        self.kept: Ints | None = None
        """The rows of the objects in `clustered`, if those are not all."""
        self._partitions: dict[int, Solution | Exception] = {}
        self._cuts: dict[tuple[int, ...], Cuts] = {}

    @property
    def clustered(self) -> Fit:
        """The fit without any objects that a step left out: what criteria judge."""
        return self._clustered or self

    @property
    def given(self) -> Data:
        """The objects of `data`, as they were before any steps."""
        return self._before_steps[1] if self._before_steps else self.data

    @property
    def has_own(self) -> bool:
        return self._own is not None

    @property
    def has_tree(self) -> bool:
        return self._tree is not None

    @property
    def has_rules(self) -> bool:
        return self._rules is not None

    @property
    def rules(self) -> Rules:
        if self._rules is None:
            raise NotApplicable("needs a method that predicts a response")
        return self._rules

    @property
    def tree(self) -> Tree:
        if self._tree is None:
            raise NotApplicable("needs a tree, and this method builds none")
        return self._tree

    @property
    def own(self) -> Partition:
        return as_partition(self.own_solution)

    @property
    def own_solution(self) -> Solution:
        if self._own is None:
            raise NotApplicable("needs a method that chooses the number of clusters itself")
        return self._own

    def at(self, k: int) -> Partition:
        return as_partition(self.solution(k))

    def partitions(self, ks: Sequence[int]) -> list[Partition]:
        """A failure at any of `ks` is raised."""
        return [
            found if isinstance(found, Partition) else self.at(k)
            for k, found in zip(ks, self._outcomes(ks))
        ]

    def solution(self, k: int) -> Solution:
        outcome = self._outcome(k)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def require_partition(self, k: int) -> None:
        """Not applicable if the clusters at k overlap. A failure there is passed over."""
        if self._at is not None and not isinstance(outcome := self._outcome(k), Exception):
            as_partition(outcome)

    def _outcome(self, k: int) -> Solution | Exception:
        if k not in self._partitions:
            try:
                self._partitions[k] = self._compute(k)
            except Exception as error:
                if machine_fault(error):
                    raise
                self._partitions[k] = error
        return self._partitions[k]

    def _compute(self, k: int) -> Solution:
        if not self.can_be_cut:
            raise NotApplicable("needs a partition at a given k, and this method chooses k itself")
        if not 1 <= k <= self.data.n:
            raise Undefined(f"{self.data.n} objects cannot form {k} clusters")
        if self._at is not None:
            if isinstance(found := self._at(k), Cover):
                found.require_objects(self.data.n)
            return found
        return Partition(self.data, self.tree.cut([k])[0])

    def _outcomes(self, ks: Sequence[int]) -> Iterable[Solution | Exception]:
        known = self._partitions
        if all(map(known.__contains__, ks)):
            return map(known.__getitem__, ks)
        if self._together is not None:
            new = [k for k in dict.fromkeys(ks) if k not in known and 1 <= k <= self.data.n]
            try:
                known.update(zip(new, self._together(new) if new else ()))
            except Exception as error:
                # The method's own failure will come again, at its own k.
                if machine_fault(error):
                    raise
        return map(self._outcome, ks)

    def failures(self, ks: Sequence[int]) -> dict[int, Exception]:
        """Compute the partitions at `ks`, and return what went wrong at each k where it did."""
        if self.is_nested and not (ks := [k for k in ks if k > self.data.n]):
            return {}
        return {k: e for k, e in zip(ks, self._outcomes(ks)) if isinstance(e, Exception)}

    def cuts(self, ks: Sequence[int]) -> Cuts:
        """The partitions at all of `ks`. A failure at any of them is raised."""
        key = tuple(ks)
        if key not in self._cuts:
            self._cuts[key] = Cuts(self.data, key, self.labels(key))
        return self._cuts[key]

    def labels(self, ks: Sequence[int]) -> Ints:
        """A row for each k, as the method numbered them."""
        if self.is_nested and max(ks) <= self.data.n:
            return self.tree.cut(ks)
        return np.array([partition.labels for partition in self.partitions(ks)])

    def within_ss(self, ks: Sequence[int]) -> Floats:
        """That of `cuts(ks)`, to rounding."""
        # With a cluster for each object it must be exactly 0.
        if self._traces is not None and 1 <= min(ks) <= max(ks) < self.data.n:
            return self._traces(ks)
        return self.cuts(ks).within_ss

    def after_steps(self, whole: Fitter, given: Data, rows: Ints | None = None) -> Fit:
        """This fit, as the end of a method that made its data from these `rows` of `given`."""
        if self.kept is not None:
            rows = self.kept if rows is None else rows[self.kept]
        if rows is not None:
            return self.clustered._among_all(whole, given, rows)
        if given is self.data:
            return self
        fit = copy(self)
        # Its rules would be applied to rows that had not been through the steps.
        fit._before_steps, fit._rules = (whole, given), None
        return fit

    def _among_all(self, whole: Fitter, given: Data, rows: Ints) -> Fit:
        part = given.subset(rows)

        def with_noise(partition: Solution) -> Solution:
            if isinstance(partition, Cover):
                return partition.among(given.n, rows)
            labels = np.full(given.n, -1)
            labels[rows] = partition.labels
            variables = partition.on(part).variables
            return Partition(given, labels, variables=variables, blocks=partition.blocks)

        def details(_: Fit, ks: Sequence[int]) -> Iterator[Detail]:
            # These two are recorded anew, for all the objects.
            return (d for d in self.details(ks) if d[1] not in ("coverage", "clusters_found"))

        at = (lambda k: with_noise(self.solution(k))) if self.can_be_cut else None
        own = with_noise(self.own_solution) if self.has_own else None
        fit = Fit(whole, given, self.seed, at=at, own=own, details=details)
        fit._clustered, fit.kept = self.after_steps(whole, part), rows
        return fit

    def refit(self, data: Data, role: str = "refit", number: int | None = None) -> Fit:
        """Fit the same method to `data`. For a subset of the objects, every step is repeated.

        `role` and `number` name the refit's random stream. By default a subset is numbered by
        its row indices, and other data get the number 0.
        """
        if self._before_steps is None or (rows := data.rows_within(self.data)) is None:
            return self.refit_last_step(data, role, number)
        whole, given = self._before_steps
        return whole.fit(given.subset(rows), self._derive_refit_seed(data, role, number))

    def refit_last_step(self, data: Data, role: str = "refit", number: int | None = None) -> Fit:
        """As `refit`, for data in the space of `self.data`, without a pipeline's earlier steps."""
        return self.method.fit(data, self._derive_refit_seed(data, role, number))

    def _derive_refit_seed(self, data: Data, role: str, number: int | None) -> Seed:
        # Never from the values, whose last digits differ between machines.
        if number is None:
            rows = data.rows_within(self.data)
            number = 0 if rows is None else zlib.crc32(rows.astype("<i8").tobytes())
        return self.seed.child(role, number)

    def details(self, ks: Sequence[int]) -> Iterator[Detail]:
        """What the method optimized, as (k, name, value); k is None for the fit as a whole."""
        if self._details is not None:
            yield from self._details(self, ks)
        for name, value in self.data.details().items():
            yield None, name, value
        for k, found in zip(ks, self._outcomes(ks) if self._at is not None else ()):
            if isinstance(found, Exception):
                raise found
            yield from _partition_details(found, k)
        if self._own is not None:
            yield from _partition_details(self._own, None)


def _partition_details(partition: Solution, k: int | None) -> Iterator[Detail]:
    for name, value in partition.details.items():
        yield k, name, value
    if isinstance(partition, Partition) and partition.likelihood is not None:
        collapsed = math.isnan(partition.likelihood.log_likelihood)
        if collapsed:
            yield k, "collapsed", 1.0
        else:
            yield k, "log_likelihood", partition.likelihood.log_likelihood
            yield k, "free_parameters", partition.likelihood.parameters
            if "entropy" not in partition.details and (entropy := partition.entropy) is not None:
                yield k, "entropy", entropy
    if partition.k != k:
        yield k, "clusters_found", partition.k
    if k is None or partition.coverage < 1:
        yield k, "coverage", partition.coverage
