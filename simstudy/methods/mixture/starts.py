"""The default search of a mixture's likelihood: varied starts, screened by short runs."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice, product, repeat, starmap
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Bools, Floats, Ints, kernel, read_only
from simstudy.core.seeding import Seed
from simstudy.core.values.cuts import different_rows, renumbered
from simstudy.core.values.data import Data
from simstudy.core.values.tree import Tree
from simstudy.methods.hierarchical.linkage import WARD, linkage
from simstudy.methods.mixture.views import half_of, views
from simstudy.numerics.em import (
    FittedMixture,
    Runs,
    Start,
    Steps,
    Stop,
    fit_mixture,
    fit_mixtures,
    start_of,
)
from simstudy.numerics.gaussian import MODELS, CovarianceModel, free_parameters
from simstudy.numerics.incomplete import IncompleteSteps, from_neighbors
from simstudy.numerics.k_means import draws_at, k_means_at, k_means_labels
from simstudy.numerics.ties import find_first_min, is_clearly_less

MOST_SCREENED_OBJECTS = 2000
# Splitting needs the search at every smaller k, whose cost grows as the cube of k.
MOST_CLUSTERS_BY_SPLITTING = 12
SHORT_RUN_GAIN = 0.01
# Each round runs so many of the best starts for so many steps.
ROUNDS = [(count, Stop(SHORT_RUN_GAIN, steps)) for count, steps in ((None, 4), (24, 20), (6, 80))]
FINALISTS = 2
K_MEANS_RUNS = 3


class Trial(NamedTuple):
    merit: float
    """The objective in the form of BIC. A collapsed fit comes last."""
    model: CovarianceModel
    fitted: FittedMixture


def _judged(fitted: FittedMixture, start: Start, steps: Steps) -> Trial:
    penalty = _penalty(start.model, len(fitted.memberships), *steps.columns.shape)
    merit = 2 * fitted.objective - penalty
    return Trial(-math.inf if math.isnan(merit) else merit, start.model, fitted)


def run_from(start: Start, steps: Steps, hard: bool, stop: Stop) -> Trial:
    return _judged(fit_mixture(steps, *start, hard, stop), start, steps)


@lru_cache(maxsize=1024)
def _penalty(model: CovarianceModel, k: int, p: int, n: int) -> float:
    return free_parameters(model, k, p) * math.log(n)


@lru_cache(maxsize=64)
def _penalties(models: tuple[CovarianceModel, ...], most: int, p: int, n: int) -> Floats:
    """By the number of components and then by model."""
    return np.array([[_penalty(model, k, p, n) for model in models] for k in range(most + 1)])


@kernel
def _put_best_first(runs: Ints, objectives: Floats, components: Ints, penalties: Floats) -> int:
    """Sort the sound runs into the first places, equals in their order. Returns their number."""
    losses, sound = np.empty(len(runs)), 0
    for run in runs:
        loss = penalties[components[run], run % penalties.shape[1]] - 2 * objectives[run]
        if loss < np.inf:
            place, sound = sound, sound + 1
            while place > 0 and is_clearly_less(loss, losses[place - 1]):
                runs[place], losses[place], place = runs[place - 1], losses[place - 1], place - 1
            runs[place], losses[place] = run, loss
    return sound


def best_of(runs: Iterable[Trial]) -> Trial:
    return find_first_min(runs, key=lambda run: -run.merit)


class Search:
    """The best fit that can be found at each k for one data set.

    `gaps`, laid out like `data.columns`, marks values that were filled in only to find starts.
    """

    def __init__(
        self, data: Data, models: Sequence[CovarianceModel], hard: bool, seed: Seed,
        gaps: Bools | None = None,
    ) -> None:  # fmt: skip
        self._steps = Steps(data.columns) if gaps is None else IncompleteSteps(data.columns, gaps)
        self._data, self._models, self._hard, self._seed = data, tuple(models), hard, seed
        self._gaps = gaps
        self._in_views: dict[int, Ints] = {}
        self._rankings: dict[int, tuple[Ints, list[int]]] = {}
        self._leaders = {1: np.zeros(min(data.n, MOST_SCREENED_OBJECTS), np.int64)}
        self._halves: dict[bytes, Ints] = {}

    @cached_property
    def _sample(self) -> Steps:
        """The objects on which starts are screened."""
        data, gaps = self._data, self._gaps
        if data.n <= MOST_SCREENED_OBJECTS:
            return self._steps
        rows = self._seed.child("sample").rng().choice(data.n, MOST_SCREENED_OBJECTS, False)
        columns = read_only(np.ascontiguousarray(data.columns[:, rows]))
        return Steps(columns) if gaps is None else IncompleteSteps(columns, gaps[:, rows])

    @cached_property
    def _columns(self) -> Floats:
        return self._sample.columns

    def _run(self, start: Start, stop: Stop) -> Trial:
        return run_from(start, self._steps, self._hard, stop)

    def _trials(self, groups: list[list[Start]], most: int, stop: Stop) -> list[Iterator[Trial]]:
        """From each group's starts. They are computed as they are read, in order."""
        starts = list(chain(*groups))
        fits = fit_mixtures(self._steps, starts, most, self._hard, stop)
        trials = map(_judged, fits, starts, repeat(self._steps))
        return [islice(trials, len(group)) for group in groups]

    def best_from(self, ks: Sequence[int], given: list[list[Ints]], stop: Stop) -> list[Trial]:
        """At each k, the best run from any of the partitions given for it, under any model."""
        groups = [list(starmap(Start, product(own, self._models))) for own in given]
        return list(map(best_of, self._trials(groups, max(ks), stop)))

    @cached_property
    def _views(self) -> list[tuple[Floats, Tree]]:
        every = views(self._columns)
        if isinstance(self._sample, IncompleteSteps):
            every += views(from_neighbors(self._columns, self._sample.gaps))
        return [(view, linkage(Data(view.T), WARD, squared=True)) for view in every]

    def _foresee(self, ks: Sequence[int]) -> None:
        """Find the starts in each view at all of `ks` at once, which is quicker than one by one."""
        by_splitting = max((k for k in ks if k <= MOST_CLUSTERS_BY_SPLITTING), default=1)
        wanted = {*ks, *range(2, by_splitting)} - {1, *self._in_views}
        if new := list(filter(self._has_choice, wanted)):
            draws, found = draws_at(self._seed, new, K_MEANS_RUNS, len(self._views)), list[Ints]()
            for row, (view, tree) in enumerate(self._views):
                found += tree.cut(new), k_means_at(view, new, K_MEANS_RUNS, draws[row])[0]
            self._in_views.update(zip(new, np.array(found).swapaxes(0, 1)))

    def _has_choice(self, k: int) -> bool:
        """Whether more than k objects differ. If not, only the start that joins equals is sound."""
        distinct = self._data.distinct_objects(max(k, MOST_CLUSTERS_BY_SPLITTING) + 1)
        return k < distinct and k <= self._columns.shape[1]

    def _splits(self, labels: Ints) -> Iterator[Ints]:
        for cluster in range(count := len(np.bincount(labels))):
            if len(members := (labels == cluster).nonzero()[0]) > 3:
                # Most clusters are the same from one k to the next.
                if (key := members.tobytes()) not in self._halves:
                    self._halves[key] = half_of(self._columns, members)
                split = labels.copy()
                split[self._halves[key]] = count
                yield split

    def _partitions(self, k: int) -> Ints:
        if k == 1:
            return self._leaders[1][None]
        if k not in self._in_views:
            if not self._has_choice(k):
                return self._views[0][1].cut([k])
            self._foresee([k])
        if k > MOST_CLUSTERS_BY_SPLITTING:
            return self._in_views[k].copy()
        if k - 1 not in self._leaders:
            self._screen(k - 1)
        return np.array([*self._in_views[k], *self._splits(self._leaders[k - 1])])

    def _ranking(self, k: int) -> Iterator[Start]:
        """The starts, best first, without those that collapse at once unless all do."""
        if k > self._columns.shape[1]:
            return iter(())
        if k not in self._rankings:
            self._screen(k)
        labels, order = self._rankings[k]
        return map(start_of, order, repeat(labels), repeat(self._models))

    def _screen(self, k: int) -> None:
        labels, counts = different_rows(self._partitions(k))
        if k == 1 and len(self._models) == 1:
            self._rankings[k] = labels, [0]
            return
        runs = Runs(self._sample, labels, counts, self._models, self._hard)
        penalties = _penalties(self._models, k, *self._columns.shape)
        order = np.arange(len(runs.components))
        for count, stop in ROUNDS:
            reached, first = runs.advance(chosen := order[:count], stop), order[0]
            sound = _put_best_first(chosen, reached, runs.components, penalties)
            if sound < len(chosen):
                rest = np.concatenate([chosen[:sound], order[len(chosen) :]])
                order = rest if len(rest) else order[:1]
        leader = order[0] if sound else first
        self._leaders[k] = renumbered(runs.memberships(leader).argmax(axis=0))[0]
        self._rankings[k] = labels, order.tolist()

    def _on_all_objects(self, start: Start, stop: Stop) -> Start:
        """The partition of all the objects by the mixture fitted to the sample."""
        sample, everything = self._columns, self._data.columns
        if sample is everything:
            return start
        memberships = run_from(start, self._sample, self._hard, stop).fitted.memberships
        sizes, means, scatter = self._sample.moments(memberships)
        model = start.model if start.model in MODELS else "VVV"
        factor = everything.shape[1] / sample.shape[1]
        memberships, _ = self._steps.expect(model, sizes * factor, means, scatter * factor)
        return Start(renumbered(memberships.argmax(axis=0))[0], start.model)

    def best_at(self, ks: Sequence[int], stop: Stop) -> list[Trial]:
        self._foresee(ks)
        rankings = list(map(self._ranking, ks))
        finalists = [
            [self._on_all_objects(start, stop) for start in islice(ranking, FINALISTS)]
            for ranking in rankings
        ]
        trials = map(list, self._trials(finalists, max(ks), stop))
        return list(map(self._best, ks, trials, rankings, repeat(stop)))

    def _best(self, k: int, runs: list[Trial], reserves: Iterator[Start], stop: Stop) -> Trial:
        """A reserve takes the place of each finalist that has collapsed."""
        columns = self._data.columns
        for start in reserves:
            if sum(run.merit > -math.inf for run in runs) == FINALISTS:
                break
            runs.append(self._run(self._on_all_objects(start, stop), stop))
        if self._columns is not columns:
            # A sample can miss a small cluster.
            labels = k_means_labels(columns, k, K_MEANS_RUNS, self._seed.child(k, "all").rng())
            model = best_of(runs).model if runs else self._models[0]
            runs.append(self._run(Start(renumbered(labels)[0], model), stop))
        return best_of(runs)
