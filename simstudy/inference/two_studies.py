"""The differences between two studies' means, in three passes over their replicates.

Two data variants are paired, replicate by replicate, if they start from the same random numbers or
are real. Fingerprints do not decide that: an edited generator may change only the hard data sets,
and those are the ones that must not be left out. Other data variants are independent, and each
side is a stratum of its own. `Ranking` then estimates three means: each side's, and the difference.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from simstudy.core.arrays import Bools, Floats, Ints
from simstudy.core.values.fingerprint import match_fingerprints
from simstudy.inference.counterparts import Block, Counterparts
from simstudy.inference.estimation import Averages, Scope, Strata
from simstudy.inference.intervals import compute_margin, is_steady_by_chance, simultaneous_level
from simstudy.inference.observations import ABSENT, NO_DATA, OK, Observed, Window
from simstudy.inference.ranking import Ranking
from simstudy.inference.summarizing import read_design
from simstudy.store.compare import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE
from simstudy.store.matching import Matching
from simstudy.store.parquet import TABLES, TableReader, windows
from simstudy.study.sections import SECTIONS

Both = tuple[Window, Window]

COLUMNS = [
    *("role", "name", "measure", "first", "first_mcse", "second", "second_mcse", "difference"),
    *("mcse", "lower", "upper", "distinct", "identical", "pairing", "conditions"),
    *("first_n", "second_n", "first_failed", "second_failed", "larger_is_better"),
]


@dataclass
class DataSets:
    """How many there are of each kind, in the conditions that both studies have."""

    same: int = 0
    altered: int = 0
    """Pairs whose data differ by more than their last digits."""
    undecided: int = 0
    """Pairs whose bytes differ, and of which one has no checksum to say by how much."""
    surplus: Any = 0
    """Per side: in paired conditions, but without a partner."""
    independent: Any = 0
    """Per side."""

    def count(self, prints: Floats, paired: Bools) -> None:
        """`prints` are indexed [replicate, data, perturbation, hash or checksum, side]."""
        present, pairs = np.isfinite(prints[..., 0, :]), prints[:, paired]
        whole = present[:, paired].all(axis=-1)
        is_same = match_fingerprints(pairs[..., 0], pairs[..., 1])
        has_checksums = ~np.isnan(pairs[..., 1, :]).any(axis=-1)
        self.same += int(is_same.sum())
        self.altered += int((~is_same & has_checksums).sum())
        self.undecided += int((whole & ~is_same & ~has_checksums).sum())
        self.surplus += present[:, paired][~whole].sum(axis=0)
        self.independent += present[:, ~paired].sum(axis=(0, 1, 2))


@dataclass(frozen=True)
class Contrasts:
    frame: pd.DataFrame
    """A row per mean that could be compared."""
    gaps: pd.DataFrame
    """For each mean that lacks some, how many `cells` it could have had, and how many it `lost`."""
    data_sets: DataSets
    real_data_sets: int


class _Contrast:
    """The rows of one block. Arrays are indexed [data, cell, row], and then by side."""

    def __init__(self, block: Block, paired: Bools) -> None:
        self.block, self.paired, self.tallies = block, paired, Averages()
        self.ranking = Ranking(np.ones(len(block.rows)))
        self.unequal: Any = False
        self.counts: Any = 0

    def _observed(self, both: Both) -> Observed:
        sides = (self.block.read(window, side) for side, window in enumerate(both))
        values, status = (np.stack(arrays, axis=-1) for arrays in zip(*sides))
        absent = (status == ABSENT) | (status == NO_DATA)
        absent |= absent.any(axis=-1, keepdims=True) & self.paired[:, None, None, None]
        absent |= ~self.block.eligible[:, None].all(axis=-1, keepdims=True)
        return Observed(values, np.where(absent, ABSENT, status))

    def tally(self, both: Both) -> None:
        values, status = observed = self._observed(both)
        self.tallies.tally(observed)
        self.counts += self._find_counted(observed).sum(axis=0)
        first, second = np.moveaxis(np.where(status != ABSENT, values, np.nan), -1, 0)
        close = np.isclose(first, second, RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE, equal_nan=True)
        close &= (status[..., 0] == OK) == (status[..., 1] == OK)
        self.unequal |= ~close.all(axis=0)

    def _find_counted(self, observed: Observed) -> Bools:
        """Return where a value is in the means. An omitted failure takes its partner with it."""
        is_omitted = np.isnan(observed.values)
        is_omitted |= is_omitted.any(axis=-1, keepdims=True) & self.paired[:, None, None, None]
        return (observed.status != ABSENT) & ~is_omitted

    def settle(self) -> None:
        """After the first pass: the cells to use, and their weights."""
        succeeded, self.used = self.tallies.counts[0] > 0, self.tallies.applies.all(axis=-1)
        self.used &= (succeeded.any(axis=-1) & self.used).any(axis=(0, 1))
        self.used &= (self.counts > 0).all(axis=-1)
        self.attempts = self.counts * self.used[..., None]
        # A cell weighs the same on both sides, however many data sets each has in it.
        self.weights = self.attempts.min(axis=-1)
        self.scales = self.weights[..., None] / np.maximum(self.attempts, 1)

    def terms(self, both: Both) -> Observed:
        """What each data set adds to the three means, with the second's own strata at the end."""
        observed = self._observed(both)
        present = self._find_counted(observed) & self.used[..., None]
        values = np.where(present, observed.values, 0) * self.scales
        first, second = np.moveaxis(values, -1, 0)
        apart = ~self.paired
        first = np.concatenate([first, 0 * first[:, apart]], axis=1)
        second = np.concatenate([second * self.paired[:, None, None], second[:, apart]], axis=1)
        present = np.concatenate([present[..., 0], present[..., 1][:, apart]], axis=1)
        status = np.where(present, OK, ABSENT).astype(np.int8)[..., None].repeat(3, axis=-1)
        return Observed(np.stack([first, second, second - first], axis=-1), status)

    def scopes(self) -> list[Scope]:
        """One for each set of data variants on which some rows are compared."""
        has = self.used.any(axis=1)
        sets, owners = np.unique(np.vstack([has, has[~self.paired]]).T, axis=0, return_inverse=True)
        cells = np.arange(self.used.shape[1])
        return [
            Scope({"rows": np.flatnonzero(owners == i)}, np.flatnonzero(strata), cells)
            for i, strata in enumerate(sets)
        ]

    def results(self, perturbations: int) -> Iterator[tuple[int, dict[str, Any]]]:
        for scope, estimate in self.ranking.estimates():
            rare_shifts = np.maximum(estimate.rare_decrease, estimate.rare_increase)
            for row in scope.identity["rows"]:
                used, n = self.used[..., row], self.attempts[:, :, row].sum(axis=(0, 1))
                failed = self.tallies.counts[1:].sum(axis=0)[:, :, row][used].sum(axis=0)
                # The estimate divides by the data sets of both sides, where they are independent.
                size = self.weights[..., row].sum()
                scale = estimate.n[row, 2] / size
                mean, mcse = estimate.mean[row] * scale, estimate.mcse[row] * scale
                paired = self.paired[used.any(axis=1)]
                yield row, {
                    "first": mean[0], "second": mean[1], "difference": mean[2],
                    "first_mcse": mcse[0], "second_mcse": mcse[1], "mcse": mcse[2],
                    "identical": paired.all() and not self.unequal[..., row][used].any(),
                    "pairing": ("unpaired", "mixed", "paired")[int(paired.any()) + paired.all()],
                    "conditions": used.reshape(len(used), perturbations, -1).any(axis=2).sum(),
                    "first_n": n[0], "second_n": n[1],
                    "first_failed": failed[0], "second_failed": failed[1],
                    "freedom": estimate.freedom[row, 2], "size": size,
                    "rare_shift": rare_shifts[row, 2] * scale,
                    "units": estimate.base_data_sets[row, 2] / scale,
                }  # fmt: skip


def _with_intervals(frame: pd.DataFrame) -> pd.DataFrame:
    """They hold together, by Šidák's correction, for all the rows that are not identical."""
    identical, is_rate, units = frame["identical"], frame["role"] != "method", frame["units"]
    level = simultaneous_level((~identical).sum())
    difference = frame["difference"].mask(identical, 0)
    by_chance = is_steady_by_chance(difference, frame["mcse"], units, level)
    mcse = frame["mcse"].mask(by_chance).mask(identical, 0)
    # Rates near 0 or 1 vary too little in a sample: allow for one more disagreement each way.
    size = frame["size"].mask(mcse == 0, units)
    error = np.sqrt(mcse**2 + is_rate * 2 / size**2)
    quantile = stdtrit(frame["freedom"], (1 + level) / 2)
    rare_shift = frame["rare_shift"].mask(is_rate, 0)
    margin = pd.Series(compute_margin(quantile, error, rare_shift)).mask(identical)
    limit = np.where(is_rate, 1, np.inf)
    return frame.assign(
        difference=difference,
        mcse=mcse,
        lower=np.maximum(difference - margin, -limit),
        upper=np.minimum(difference + margin, limit),
        distinct=difference.abs() > margin + 1e-12,
    )[COLUMNS]


def _strata(counterparts: Counterparts) -> tuple[Bools, Strata]:
    """Which data variants are paired; and the strata, in the order of `_Contrast.terms`."""
    matching, own = counterparts.matching, [design.strata for design in counterparts.designs]
    streams = [
        [f"{manifest.seed}/{variant.key}" for manifest, variant in zip(matching.manifests, pair)]
        for pair in matching.records("data")
    ]
    kin: Ints = np.unique(streams, return_inverse=True)[1].reshape(-1, 2)
    first, second = counterparts.of_data([each.sources for each in own]).T
    sources = np.where((first < 0) & (second >= 0), second + len(own[0].sources), first)
    paired = (kin[:, 0] == kin[:, 1]) | (sources >= 0)
    unvarying = counterparts.of_data([each.unvarying for each in own]).all(axis=1)
    return paired, Strata(
        np.concatenate([kin[:, 0], kin[~paired, 1]]),
        *(np.concatenate([each, each[~paired]]) for each in (sources, unvarying)),
    )


def _windows(folders: tuple[Path, Path], matching: Matching) -> Iterator[Both]:
    manifests = matching.manifests
    readers = [{n: TableReader(folder, n) for n in TABLES if n != "warnings"} for folder in folders]
    most = {"replicates": max(manifest.replicates for manifest in manifests)}
    longer = (manifest.model_copy(update=most) for manifest in manifests)
    for replicates in windows(min(longer, key=lambda manifest: len(next(windows(manifest))))):
        first, second = (Window(*side, replicates) for side in zip(manifests, readers))
        yield first, second


def contrasts(folders: tuple[Path, Path], matching: Matching) -> Contrasts:
    """`folders` hold the tables of the two studies."""
    designs = list(map(read_design, folders, matching.manifests))
    counterparts, data_sets = Counterparts(matching, designs), DataSets()
    paired, strata = _strata(counterparts)
    parts = [_Contrast(block, paired) for block in counterparts.blocks() if block.eligible.any()]
    for both in _windows(folders, matching):
        prints = [counterparts.matched(w.fingerprints, side) for side, w in enumerate(both)]
        data_sets.count(np.stack(prints, axis=-1), paired)
        for part in parts:
            part.tally(both)
    for part in parts:
        part.settle()
    for both in _windows(folders, matching):
        for part in parts:
            part.ranking.tally(part.terms(both))
    for part in parts:
        part.ranking.choose_scopes(part.scopes(), strata)
    for both in _windows(folders, matching):
        for part in parts:
            part.ranking.spread(part.terms(both))
    real = len(set(strata.sources.tolist()) - {-1})
    return Contrasts(*_frames(counterparts, parts), data_sets, real)


def _frames(
    counterparts: Counterparts, parts: list[_Contrast]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows, gaps = [], []
    for part in parts:
        results = dict(part.results(len(counterparts.matching.pairs["perturbations"])))
        cells = part.block.eligible.any(axis=-1).sum(axis=0) * part.used.shape[1]
        lost = cells - part.used.sum(axis=(0, 1))
        for place, row in enumerate(part.block.rows):
            identity = {
                "role": SECTIONS[row.section].noun,
                "name": counterparts.name(row.section, row.pair),
                "measure": row.measure,
            }
            if place in results:
                rows.append(identity | results[place] | {"larger_is_better": row.direction > 0})
            if lost[place]:
                gaps.append(identity | {"lost": lost[place], "cells": cells[place]})
    frame = _with_intervals(pd.DataFrame(rows)) if rows else pd.DataFrame(columns=COLUMNS)
    return frame, pd.DataFrame(gaps, columns=["role", "name", "measure", "lost", "cells"])
