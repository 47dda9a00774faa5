"""A window of the tables as dense arrays, indexed by replicate, data, perturbation and method."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from simstudy.core.arrays import Bools, Floats, Ints
from simstudy.core.values.fingerprint import parse_fingerprints
from simstudy.store.manifest import Manifest
from simstudy.store.parquet import TABLES, TableReader, position_column, windows
from simstudy.store.shard_rows import LABELING
from simstudy.study.sections import CAUTIONS

# NO_DATA is a failure of the generator or the perturbation, and so no method's fault.
# REFUSED is a NOT_APPLICABLE that the method itself raised. Only imputed values distinguish it.
ABSENT, OK, FAILED, NOT_APPLICABLE, NO_DATA, REFUSED = range(6)
Statuses = NDArray[np.int8]

SOLUTIONS = ("at_k", "own", "tree")
# Where a number of clusters is expected.
NO_PARTITION, OWN = 0, -1

# So many windows hold a short study, and do not add much to the memory of a long one.
MOST_KEPT = 3
_PLACE = ["replicate", "_data", "_perturbation", "_method"]
_MEASURES = ("criteria", "scores", "tests")


class Observed(NamedTuple):
    values: Floats
    """Meaningful only where the status is OK, unless a `FailurePolicy` has imputed the others."""
    status: Statuses

    def rearranged(self, change: Any) -> Observed:
        return Observed(*map(change, np.broadcast_arrays(self.values, self.status)))


def _codes(table: pa.Table, name: str) -> Ints:
    return table[name].fill_null(-1).to_numpy()


class Window:
    def __init__(self, manifest: Manifest, readers: dict[str, TableReader], replicates: range):
        self.ks = manifest.ks
        self._takes_own: Bools = np.array(
            [v.takes_own for v in manifest.variants["criteria"]], bool
        )
        scores = manifest.variants["scores"]
        self._internal: Bools = np.array([not v.needs_truth for v in scores], bool)
        self._directions = np.array([1.0 if v.larger_is_better else -1.0 for v in scores])
        self._readers, self._replicates = readers, replicates
        self._sizes = {section: len(variants) for section, variants in manifest.variants.items()}
        crossed = (self._sizes[section] for section in ("data", "perturbations", "methods"))
        self.shape = (len(replicates), *crossed)

    def _read(self, name: str, depth: int, *columns: str) -> tuple[tuple[Ints, ...], pa.Table]:
        table = self._readers[name].window(self._replicates, [*_PLACE[:depth], *columns])
        replicate, *rest = (_codes(table, column) for column in _PLACE[:depth])
        return (replicate - self._replicates.start, *rest), table

    @cached_property
    def _data_sets(self) -> Ints:
        """The true k, the outliers, and 1 for data without truth or 2 for data with it."""
        place, table = self._read("data_sets", 3, "true_k", "outliers", "has_truth")
        facts = np.zeros((3, *self.shape[:3]), np.int64)
        facts[2][place] = 1 + table["has_truth"].cast(pa.int8()).fill_null(-1).to_numpy()
        facts[0][place], facts[1][place] = _codes(table, "true_k"), _codes(table, "outliers")
        return np.maximum(facts, 0)

    @property
    def true_k(self) -> Ints:
        """Zero where it is unknown."""
        return self._data_sets[0]

    @cached_property
    def _labelings(self) -> Ints:
        """On a last axis, the k of each labeling where there are several. Zero elsewhere."""
        if not self._read("details", 1, "_method")[1]["_method"].null_count:
            return np.zeros((*self.shape[:3], 1), np.int64)
        place, table = self._read("details", 4, "name", "k", "value")
        rows = (place[3] < 0) & pc.equal(table["name"], LABELING).to_numpy()
        numbers = table["value"].to_numpy()[rows].astype(np.int64)
        ks = np.zeros((*self.shape[:3], numbers.max(initial=0) + 1), np.int64)
        ks[(*(codes[rows] for codes in place[:3]), numbers)] = _codes(table, "k")[rows]
        return ks

    @property
    def has_labelings(self) -> Bools:
        """Whether there are several."""
        return self._labelings[..., 0] > 0

    @property
    def true_ks(self) -> Ints:
        """With a last axis for the labelings, which a repeated k fills up."""
        first = np.where(self.has_labelings, self._labelings[..., 0], self.true_k)
        return np.where(self._labelings > 0, self._labelings, first[..., None])

    @property
    def has_outliers(self) -> Bools:
        return self._data_sets[1] > 0

    @property
    def has_truth(self) -> Any:
        return self._data_sets[2] == 2

    @property
    def fingerprints(self) -> Floats:
        """Parsed, by replicate, data and perturbation; NaN where there is no data set."""
        place, table = self._read("data_sets", 3, "fingerprint")
        found = np.full((*self.shape[:3], 2), np.nan)
        found[place] = parse_fingerprints(table["fingerprint"].to_pylist())
        return found

    @cached_property
    def _problems(self) -> dict[str, Statuses]:
        """For each fit and each score or criterion, the status to give it if it has no value."""
        place, table = self._read("problems", 4, "_criterion", "_score", "_test", "status")
        status = np.where(pc.equal(table["status"], "failed").to_numpy(), FAILED, NOT_APPLICABLE)
        own = {section: _codes(table, position_column(section)) for section in _MEASURES}
        general = np.max(list(own.values()), axis=0) < 0

        def record(target: Statuses, rows: Any, *codes: Ints) -> Statuses:
            target[tuple(column[rows] for column in codes)] = status[rows]
            return target

        def spread(statuses: Statuses, count: int) -> Statuses:
            return np.repeat(statuses[..., None], count, axis=-1)

        of_data = record(np.zeros(self.shape[:3], np.int8), general & (place[3] < 0), *place[:3])
        of_data[of_data == FAILED] = NO_DATA
        of_fits = record(spread(of_data, self.shape[3]), general & (place[3] >= 0), *place)
        result = {"data": of_data, "methods": of_fits}
        for section, codes in own.items():
            inherited = of_data if section == "tests" else of_fits
            target = spread(inherited, self._sizes[section])
            result[section] = record(target, codes >= 0, *place[: inherited.ndim], codes)
        # Data without truth are scored by internal indices only, so nothing else is missing there.
        result["scores"] *= ~((self._data_sets[2] == 1)[..., None, None] & ~self._internal)
        return result

    @property
    def data_status(self) -> Statuses:
        """NO_DATA or NOT_APPLICABLE where a data set could not be made, and otherwise ABSENT."""
        return self._problems["data"]

    @cached_property
    def fit_status(self) -> Statuses:
        """FAILED or REFUSED where a method had that problem at some k; else as `data_status`."""
        status = self._problems["methods"]
        is_refused = (status == NOT_APPLICABLE) & (self.data_status == ABSENT)[..., None]
        return np.where(is_refused, REFUSED, status).astype(np.int8)

    def _observed(self, values: Floats, section: str, otherwise: Any = ABSENT) -> Observed:
        problems = self._problems[section]
        problems = problems.reshape(problems.shape + (1,) * (values.ndim - problems.ndim))
        missing = np.where(problems == ABSENT, otherwise, problems)
        return Observed(values, np.where(np.isnan(values), missing, OK).astype(np.int8))

    @cached_property
    def _scores(self) -> dict[str, Floats]:
        place, table = self._read("scores", 4, "_score", "solution", "k", "value")
        k, value, cell = (
            _codes(table, "k"),
            table["value"].to_numpy(),
            (*place, _codes(table, "_score")),
        )
        at_k = pc.equal(table["solution"], "at_k").to_numpy()
        true_k, outliers = self._data_sets[0][place[:3]], self._data_sets[1][place[:3]]

        def gather(rows: Any, *more: Ints, depth: tuple[int, ...] = (), of: Any = value) -> Floats:
            values = np.full((*self.shape, self._sizes["scores"], *depth), np.nan)
            values[tuple(codes[rows] for codes in (*cell, *more))] = of[rows]
            return values

        in_range = at_k & (k >= self.ks.start) & (k < self.ks.stop)
        by_k = gather(in_range, k - self.ks.start, depth=(len(self.ks),))
        # A score that exists only at the true k has no curve, no best k and no value at a choice.
        has_gaps = np.isnan(by_k).any(axis=-1) & (self._problems["scores"] == ABSENT)
        by_k[has_gaps & ~self._internal] = np.nan
        of_labeling = pc.equal(table["solution"], "best_labeling").to_numpy()
        at_true_k = np.where(self.has_labelings[place[:3]], of_labeling, at_k & (k == true_k))
        return {
            "by_k": by_k,
            "at_some_k": gather(at_k),
            "true_k": gather(at_true_k),
            "k": gather(at_true_k, of=k),
            "outliers": gather(at_k & (k == true_k + outliers) & (outliers > 0)),
            "own": gather(~at_k & ~of_labeling),
            "own_k": gather(pc.equal(table["solution"], "own").to_numpy(), of=k),
            "tree": gather(pc.equal(table["solution"], "tree").to_numpy()),
        }

    @property
    def at_best_k(self) -> Bools:
        """Where a score is an internal index, and the data have no true k at which to take it."""
        return (self.true_k[..., None, None] == 0) & self._internal

    @cached_property
    def uncut(self) -> Any:
        """Whether a whole tree or the method's own solution was scored, for want of a true cut."""
        scores, lacks_k = self._scores, (self.true_k[..., None, None] == 0) & ~self._internal
        never_cut = np.isnan(scores["at_some_k"]) & (self._problems["scores"] != FAILED)
        return ~np.isnan(scores["own"]) & (lacks_k | never_cut)

    @cached_property
    def solutions(self) -> Ints:
        """For each method and score, the place in `SOLUTIONS` of what `recovery` judged."""
        whole = ~np.isnan(self._scores["tree"])
        return (self.uncut.astype(np.int64) + whole).max(axis=(0, 1, 2))

    @cached_property
    def doubtful(self) -> Ints:
        """How many data sets have each of the details in `CAUTIONS`."""
        place, table = self._read("details", 3, "name")
        found = np.zeros((len(CAUTIONS), *self.shape[:3]), bool)
        for marks, name in zip(found, CAUTIONS):
            rows = pc.equal(table["name"], name).to_numpy()
            marks[tuple(codes[rows] for codes in place)] = True
        return found.sum(axis=(1, 2, 3))

    @cached_property
    def recovery(self) -> Observed:
        """Each score at the true k, or of the method's own solution if it cannot be cut."""
        scores = self._scores
        cut = np.where(self.at_best_k, self._best_in_range(), scores["true_k"])
        return self._observed(np.where(self.uncut, scores["own"], cut), "scores")

    def _best_in_range(self) -> Floats:
        merits = self._directions[:, None] * self._scores["by_k"]
        return self._directions * np.fmax.reduce(merits, axis=-1)

    @property
    def recovered_ks(self) -> Ints:
        """The k of the partition that `recovery` judged, or `OWN`, or `NO_PARTITION`."""
        scores = self._scores
        best = self.ks.start + (scores["by_k"] == self._best_in_range()[..., None]).argmax(axis=-1)
        ks = np.where(self.at_best_k, best, np.nan_to_num(scores["k"], nan=NO_PARTITION))
        ks = np.where(self.uncut, np.where(np.isnan(scores["own_k"]), NO_PARTITION, OWN), ks)
        return np.where(self.recovery.status == OK, ks, NO_PARTITION).astype(np.int64)

    def _unless_recovered(self) -> Statuses:
        return np.where(self.recovery.status == OK, NOT_APPLICABLE, ABSENT).astype(np.int8)

    @cached_property
    def recovery_by_k(self) -> Observed:
        return self._observed(self._scores["by_k"], "scores", self._unless_recovered()[..., None])

    def recovery_at_cut(self, cut: str) -> Observed:
        if cut == "true_k":
            values = self._scores["true_k"]
        elif cut == "best_k":
            values = self._best_in_range()
            # The best of an incomplete range is not the best.
            values[(self.recovery_by_k.status == FAILED).any(axis=-1)] = np.nan
        elif cut == "own":
            own = self._scores["own"]
            return Observed(
                own, np.where(np.isnan(own), self._unless_recovered(), OK).astype(np.int8)
            )
        else:
            values = self._scores["outliers"]
        observed = self._observed(values, "scores", self._unless_recovered())
        if cut == "true_k_plus_outliers":
            observed.status[self._data_sets[1] == 0] = ABSENT
        return observed

    @cached_property
    def choices(self) -> Observed:
        place, table = self._read("choices", 4, "_criterion", "k")
        values = np.full((*self.shape, self._sizes["criteria"]), np.nan)
        values[(*place, _codes(table, "_criterion"))] = _codes(table, "k")
        return self._observed(values, "criteria")

    @cached_property
    def choice_errors(self) -> Observed:
        """The chosen k less the true k, or less the nearest of several."""
        true_k = self.true_k[..., None, None]
        errors = self.choices.values[..., None] - self.true_ks[..., None, None, :]
        nearest = np.take_along_axis(errors, np.abs(errors).argmin(axis=-1, keepdims=True), -1)
        status = np.where(true_k > 0, self.choices.status, ABSENT).astype(np.int8)
        return Observed(nearest[..., 0], status)

    @cached_property
    def hits(self) -> Observed:
        """A k outside the range is a miss, since the other criteria could not have chosen it."""
        errors, status = self.choice_errors
        return Observed(
            ((errors == 0) & np.isin(self.choices.values, self.ks)).astype(float), status
        )

    @cached_property
    def recovery_at_choice(self) -> Observed:
        """With a last two axes of score and criterion."""
        chosen, status = self.choices.values[..., None, :], self.choice_errors.status[..., None, :]
        inside = np.isin(chosen, self.ks)
        places = np.where(inside, chosen - self.ks.start, 0).astype(np.int64)
        values, at_k = (np.take_along_axis(array, places, axis=-1) for array in self.recovery_by_k)
        # Outside the range no partition was scored, and leaving that case out would be a reward.
        at_k = np.where(~inside & (at_k == OK), FAILED, at_k)
        is_own = (chosen == self._scores["own_k"][..., None]) & (
            self._takes_own | self.uncut[..., None]
        )
        without_own = np.where(self._takes_own & (at_k == OK), NOT_APPLICABLE, at_k)
        # Nor may a criterion gain by a choice, such as 1, at which an internal index is undefined.
        is_undefined = self._internal[:, None] & (self.recovery.status == OK)[..., None]
        without_own = np.where(is_undefined & (without_own != OK), FAILED, without_own)
        chosen_values = np.where(is_own, self._scores["own"][..., None], values).astype(float)
        return Observed(
            chosen_values, np.where(status == OK, np.where(is_own, OK, without_own), status)
        )

    def nearest_choices(self, direction: float) -> Observed:
        """Whether no partition in the range of k beats the chosen one, by the first score."""
        chosen, status = (part[..., 0, :] for part in self.recovery_at_choice)
        values, at_k = (part[..., 0, :] for part in self.recovery_by_k)
        merits = np.where(at_k == OK, direction * values, -np.inf)
        best = merits.max(axis=-1, keepdims=True)
        # A method with one solution only offers nothing to choose from.
        status = np.where((status == OK) & np.isinf(best), NOT_APPLICABLE, status)
        # A k outside the range is a miss, as it is for the hit rate.
        outside = (self.choice_errors.status == OK) & ~np.isin(self.choices.values, self.ks)
        outside &= np.isfinite(best)
        found = (direction * chosen >= best - 1e-12 * np.abs(best)) & ~outside
        return Observed(found.astype(float), np.where(outside, OK, status).astype(np.int8))

    def best_of(self, methods: list[int], directions: Floats) -> Observed:
        """On each data set, the best recovery by any of these. It fails only if all of them do."""
        values, status = (part[..., methods, :] for part in self.recovery)
        best = directions * np.where(status == OK, directions * values, -np.inf).max(axis=3)
        return Observed(best, np.where((status == ABSENT).any(axis=3), ABSENT, status.min(axis=3)))

    @cached_property
    def p_values(self) -> Observed:
        place, table = self._read("tests", 3, "_test", "p_value")
        values = np.full((*self.shape[:3], self._sizes["tests"]), np.nan)
        values[(*place, _codes(table, "_test"))] = table["p_value"].to_numpy()
        return self._observed(values, "tests")

    @cached_property
    def modes(self) -> Ints:
        """The most modes under each test's null hypothesis."""
        _, table = self._read("tests", 1, "_test", "modes")
        modes = np.zeros(self._sizes["tests"], np.int64)
        modes[_codes(table, "_test")] = _codes(table, "modes")
        return modes

    @cached_property
    def seconds(self) -> Observed:
        place, table = self._read("timings", 4, "seconds")
        values = np.full(self.shape, np.nan)
        values[place] = table["seconds"].to_numpy()
        missing = np.where(self.fit_status == FAILED, FAILED, ABSENT)
        return Observed(values, np.where(np.isnan(values), missing, OK).astype(np.int8))


class Windows:
    """A folder's windows, for any number of passes. The first few are kept between them."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        readers = {name: TableReader(folder, name) for name in TABLES if name != "warnings"}
        self._window, self._ranges = partial(Window, manifest, readers), list(windows(manifest))
        # One replicate may be far more than a window is meant to hold.
        few = self._ranges[:MOST_KEPT] if self._ranges and len(self._ranges[0]) > 1 else []
        self._kept = list(map(self._window, few))

    def __iter__(self) -> Iterator[Window]:
        return chain(self._kept, map(self._window, self._ranges[len(self._kept) :]))
