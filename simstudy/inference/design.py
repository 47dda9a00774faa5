"""The parts of a design that summaries average over, and the columns that name them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Bools, Floats, Ints
from simstudy.core.roles import FILE
from simstudy.core.wording import listed
from simstudy.inference.estimation import Scope, Strata
from simstudy.inference.failures import FailurePolicy
from simstudy.store.export import level_array
from simstudy.store.manifest import Manifest, VariantRecord
from simstudy.store.parquet import position_column
from simstudy.study.model import show
from simstudy.study.sections import SECTIONS
from simstudy.study.vocabulary import Axis, Vocabulary

Group = tuple[dict[str, Any], list[int]]


class Shown(VariantRecord):
    """A variant under its display names."""

    stored_id: str

    @property
    def id(self) -> str:
        return self.stored_id


class Design:
    def __init__(
        self, manifest: Manifest, true_k: Ints, has_truth: Bools, repeated: Bools,
        labelings: dict[int, set[int]], modes: Ints | None = None, least_k: Ints | None = None,
    ) -> None:  # fmt: skip
        """`repeated`: for each data variant and perturbation, whether the replicates are equal."""
        self.manifest, names = manifest, manifest.report.names
        self.vocabulary = words = Vocabulary(
            manifest.variants, manifest.factors, manifest.ks, names, true_k.tolist()
        )

        def shown(s: str, v: VariantRecord) -> VariantRecord:
            own = {
                "label": words.shown(v.label, s),
                "name": words.name(s, v),
                "file": words.shown(v.file, FILE),
                "stored_id": v.id,
            }
            return Shown.model_construct(**dict(v) | own)

        self.variants = {s: [shown(s, v) for v in own] for s, own in manifest.variants.items()}
        self.directions = np.where([v.larger_is_better for v in self.variants["scores"]], 1.0, -1)
        self.failures = FailurePolicy(manifest, self.names("methods"))
        self.missing_data_counts = np.zeros(
            (len(true_k), len(self.variants["perturbations"])), np.int64
        )
        """The data sets whose generator or perturbation failed, indexed [data, perturbation]."""
        self.modes = np.zeros(0, np.int64) if modes is None else modes
        """The most modes under each test's null hypothesis."""
        self.true_k = true_k
        """For each data variant, the largest seen; 0 if it is unknown."""
        self.least_k = true_k if least_k is None else np.minimum(least_k, true_k)
        self.has_ranging_k = bool(manifest.ranges and (self.least_k < true_k).any())
        """Whether a range changes the true k, so that no condition has one of its own."""
        self.has_truth = has_truth
        self.labelings = labelings
        """The true k's of each data variant that has several labelings."""
        has_index = not all(score.needs_truth for score in self.variants["scores"])
        self.structured = (has_truth | has_index) & (true_k != 1)
        """Whether there is something to rank on: clusters, a tree, a response or an index."""
        data = self.variants["data"]
        self.is_file: Bools = np.array([variant.file is not None for variant in data])
        """Whether it is of a collection."""
        # A plug-in need not say that it returns real data: its replicates show it.
        sources = [v.source or (v.key if same.any() else None) for v, same in zip(data, repeated)]
        twins, numbers = (
            pd.factorize(pd.Series(keys))[0] for keys in ([v.key for v in data], sources)
        )
        self.strata = Strata(twins, numbers, np.asarray(repeated.all(axis=1)))
        self.real_data_sets = int(numbers.max()) + 1

    @property
    def about_real_data(self) -> str:
        """What the standard errors mean, where that is not what they mean for simulated data."""
        one = (
            "reflect only the methods' own randomness and any random perturbation, and say nothing "
            "about other data; a difference that never varies is not called distinct."
        )
        if self.real_data_sets and self.manifest.target:
            return "An interval on real data holds for those data, and says nothing about others."
        if self.real_data_sets > 1:
            return (
                "Repeating real data is no new evidence, so standard errors and intervals are "
                f"across the real data sets ({self.real_data_sets} in all). For a single one "
                f"they {one}"
            )
        return f"On the real data set, standard errors {one}" if self.real_data_sets else ""

    @property
    def over_ranges(self) -> str:
        """What every mean of a study with `explore` is also over."""
        if self.manifest.target or not self.manifest.ranges:
            return ""
        spans = [
            f"{self.vocabulary.shown(each.column)} from {each.extent}" + " (log)" * each.is_log
            for each in self.manifest.ranges
        ]
        return f"Averaged evenly over {listed(spans, None)}."

    @property
    def first_usable_score(self) -> int:
        usable = [self.has_truth.any() or not v.needs_truth for v in self.variants["scores"]]
        return usable.index(True) if any(usable) else 0

    def get_bounds(self, scores: Any) -> Floats:
        """Return the ranges of the scores at these indices, as [score, end]; for None, a rate's."""
        if scores is None:
            return np.array([[0.0, 1.0]])
        ranges = np.array([v.value_range for v in self.variants["scores"]], float).reshape(-1, 2)
        return ranges[np.asarray(scores, int)]

    def within_range(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Its intervals, cut off where the score, or a difference in it, can go no further."""
        low, high = self.get_bounds(frame.get("_score")).T
        if "difference" in frame:
            low, high = low - high, high - low
        elif "_score" not in frame:
            return frame
        ends = frame.columns.intersection(["lower", "upper", "_lower", "_upper"])
        low, high = np.nan_to_num(low, nan=-np.inf), np.nan_to_num(high, nan=np.inf)
        return frame.assign(**{end: np.clip(frame[end].to_numpy(), low, high) for end in ends})

    def names(self, section: str) -> list[str]:
        return [variant.name for variant in self.variants[section]]

    def _grouped(self, keys: dict[int, dict[str, Any]]) -> list[Group]:
        groups = defaultdict(list)
        for position, key in keys.items():
            groups[tuple(key.items())].append(position)
        return [(dict(key), positions) for key, positions in groups.items()]

    def grouped(self, axes: Sequence[Axis], chosen: Bools) -> list[Group]:
        """A section's chosen variants by their levels, in the order of those."""
        own = np.flatnonzero(chosen).tolist()
        keys = [axis.places(axis.levels[position] for position in own) for axis in axes]
        ordered = (position for *_, position in sorted(zip(*keys, own)))
        return self._grouped({p: {axis.name: axis.levels[p] for axis in axes} for p in ordered})

    def pooled(self, chosen: Bools) -> list[Group]:
        """One group of the chosen data variants, if there are any."""
        return self.grouped((), chosen)

    def by_entry(self) -> list[Group]:
        """A group per data entry, or two if only some of its variants have clusters."""
        return self._grouped(
            {
                d: {"data": variant.label, "has_clusters": bool(self.true_k[d] != 1)}
                for d, variant in enumerate(self.variants["data"])
            }
        )

    def by_variant(self) -> list[Group]:
        return self._each("data")

    def by_file(self) -> list[Group]:
        return [
            group for group in self.by_variant() if (self.is_file & self.structured)[group[1][0]]
        ]

    def by_true_k(self) -> list[Group]:
        is_fixed = (self.least_k == self.true_k) | (not self.has_ranging_k)
        return self.grouped([self.vocabulary.axes["true_k"]], (self.true_k > 1) & is_fixed)

    def by_level(self) -> list[Group]:
        """Of the data with structure: each entry if there are several, and each factor level.

        The files of a collection are too many for that, and have `by_file`.
        """
        groups = []
        for axis in self.vocabulary.axes.values():
            if axis.section == "data" and (axis.factor or axis.name == "data"):
                chosen = self.structured & [level is not None for level in axis.levels]
                own = self.grouped([axis], chosen & ~(self.is_file & (axis.factor == FILE)))
                factor = self.factor_columns.get(axis.factor, axis.name)
                named = [({"factor": factor, "level": show(k[axis.name])}, d) for k, d in own]
                groups += named if axis.factor or len(own) > 1 else []
        return groups

    @property
    def factor_columns(self) -> dict[str | None, str]:
        return {f.name: f.column for f in self.manifest.factors if f.section == "data"}

    def scopes(
        self, groups: list[Group], cells: tuple[str, ...], *apart: str | tuple[str, list[Group]]
    ) -> Iterator[Scope]:
        """Each group of strata, crossed with each variant or group of the sections kept `apart`.

        `cells` names the sections whose combinations make up the quantity's cells.
        """
        sizes = {section: len(self.variants[section]) for section in cells}
        numbers = np.arange(np.prod([*sizes.values()])).reshape([*sizes.values()])
        given = dict((s, self._each(s)) if isinstance(s, str) else s for s in apart)
        parts = [given.get(s, [({}, list(range(size)))]) for s, size in sizes.items()]
        for (identity, strata), *own in product(groups, *parts):
            named = {name: level for key, _ in own for name, level in key.items()}
            part = numbers[np.ix_(*(positions for _, positions in own))]
            yield Scope(identity | named, np.array(strata), part.ravel())

    def _each(self, section: str) -> list[Group]:
        return [({position_column(section): p}, [p]) for p in range(len(self.variants[section]))]

    def labeled(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame with a label and factor levels in front of each column of positions."""
        sections = {position_column(section): section for section in self.variants}
        columns = {}
        for name in frame.columns:
            if section := sections.get(name):
                variants, positions = self.variants[section], frame[name].to_numpy(int)
                columns[SECTIONS[section].noun] = np.array([v.label for v in variants])[positions]
                for factor in (f for f in self.manifest.factors if f.section == section):
                    levels = level_array(
                        [
                            self.vocabulary.shown(v.levels.get(factor.name), factor.name)
                            for v in variants
                        ]
                    )
                    taken = levels.take(positions).to_pandas(types_mapper=pd.ArrowDtype)
                    clashes = factor.column in frame.columns
                    columns[f"{SECTIONS[section].noun}_" * clashes + factor.column] = taken.array
            columns[name] = frame[name].array
        return pd.DataFrame(columns, copy=False)
