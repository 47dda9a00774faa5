"""Making every summary of a study, in two passes over its tables."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.core.arrays import Ints
from simstudy.core.errors import StudyError
from simstudy.core.limits import MOST_OBJECTS
from simstudy.core.values.fingerprint import CHECKSUM_TOLERANCE
from simstudy.inference import files
from simstudy.inference.design import Design
from simstudy.inference.estimation import estimate_all
from simstudy.inference.estimators import Estimators
from simstudy.inference.exploring.contrasts import Contrast
from simstudy.inference.exploring.exploration import explore
from simstudy.inference.observations import (
    NO_DATA,
    OK,
    SOLUTIONS,
    Window,
    Windows,
)
from simstudy.inference.problems import message_summary, problem_summary
from simstudy.inference.ranking import Ranking
from simstudy.inference.slices import Slice, Slicer
from simstudy.inference.solving.solutions import Curves
from simstudy.inference.summaries import (
    BOUNDED_BY_PRECISION,
    Summaries,
    first_score_in,
    largest_error_in,
)
from simstudy.inference.tallies import Tallier
from simstudy.store.manifest import Manifest
from simstudy.study.presentation import Request
from simstudy.study.sections import CAUTIONS


def _left_out(design: Design, ranking: Ranking | None, score: int) -> list[str]:
    if ranking is None or not (cells := ranking.common_cells()):
        return []
    scope, common = cells
    unused = ~common[:, :, score].any(axis=-1)
    perturbations = design.names("perturbations")
    whole = unused.all(axis=0)
    rest = zip(*np.nonzero(unused & ~whole))
    partial = Counter(design.variants["data"][scope.strata[d]].label for d, _ in rest)
    # "It leaves out none" would say the opposite.
    names = (perturbations[p] for p in np.flatnonzero(whole))
    return ["the perturbation none" if name == "none" else name for name in names] + [
        f"{count} condition{'s' * (count > 1)} of {label}" for label, count in partial.items()
    ]


def _plan(windows: Windows, manifest: Manifest) -> Estimators:
    """From a first look at what the data sets and choices are."""
    shape = [len(manifest.variants[section]) for section in ("data", "perturbations")]
    true_k, has_truth = np.zeros(shape[0], np.int64), np.zeros(shape[0], bool)
    lowest, highest, seen = np.full(shape, np.inf), np.zeros(shape), np.zeros(shape)
    modes = np.zeros(len(manifest.variants["tests"]), np.int64)
    least_k = np.full(shape[0], MOST_OBJECTS)
    ks_chosen, labelings = set(manifest.ks), dict[int, set[int]]()
    missing_data_counts = np.zeros(shape, np.int64)
    for window in windows:
        missing_data_counts += (window.data_status == NO_DATA).sum(axis=0)
        true_k = np.maximum(true_k, window.true_k.max(axis=(0, 2)))
        least_k = np.minimum(
            least_k, window.true_k.min(axis=(0, 2), where=window.true_k > 0, initial=MOST_OBJECTS)
        )
        has_truth |= window.has_truth.any(axis=(0, 2))
        for data in np.flatnonzero(window.has_labelings.any(axis=(0, 2))).tolist():
            labelings.setdefault(data, set()).update(np.unique(window.true_ks[:, data]).tolist())
        modes = np.maximum(modes, window.modes) if len(modes) else modes
        hashes, checksums = np.moveaxis(window.fingerprints, -1, 0)
        prints = np.where(np.isnan(checksums), hashes, checksums)
        lowest, highest = np.fmin.reduce([lowest, *prints]), np.fmax.reduce([highest, *prints])
        seen += np.isfinite(prints).sum(axis=0)
        if not true_k.all():
            values, status = window.choices
            ks_chosen.update(np.unique(values[status == OK]).astype(int).tolist())
    repeated = np.isclose(lowest, highest, CHECKSUM_TOLERANCE, 0) & (seen > 1)
    design = Design(manifest, true_k, has_truth, repeated, labelings, modes, least_k)
    design.missing_data_counts = missing_data_counts
    design.failures.find_worst_values(windows)
    return Estimators(design, sorted(ks_chosen))


def largest_error(folder: Path, manifest: Manifest) -> float:
    """What `precision` bounds, at less cost than all the summaries."""
    names = ["recovery"] if manifest.has_recovery else BOUNDED_BY_PRECISION
    windows = Windows(folder, manifest)
    return largest_error_in(_plan(windows, manifest).make(names, windows, windows))


def sliced(folder: Path, design: Design, request: Request) -> Slice:
    slicer, windows = Slicer(design, request), Windows(folder, design.manifest)
    estimate_all([slicer.feed], windows, windows, design.strata)
    return slicer.result()


def read_design(folder: Path, manifest: Manifest) -> Design:
    return _plan(Windows(folder, manifest), manifest).design


def _answers(
    folder: Path, design: Design, score: int
) -> tuple[dict[str, pd.DataFrame], list[Contrast]]:
    if design.manifest.target:
        return Curves(folder, design.manifest).frames(), []
    return explore(folder, design, score) if design.manifest.ranges else ({}, [])


def summarize(folder: Path, manifest: Manifest) -> Summaries:
    plan = _plan(windows := Windows(folder, manifest), manifest)
    design, true_k = plan.design, plan.design.true_k
    solutions = np.zeros([len(manifest.variants[s]) for s in ("methods", "scores")], np.int64)
    doubtful = np.zeros(len(CAUTIONS), np.int64)
    first_ks: list[Ints] = []
    tallier = Tallier(design)

    def noting_facts() -> Iterator[Window]:
        for window in windows:
            first_ks.extend(() if first_ks else window.recovered_ks[:1].copy())
            np.maximum(solutions, window.solutions, out=solutions)
            np.add(doubtful, window.doubtful, out=doubtful)
            tallier.add(window)
            yield window

    slicers, unmet = dict[tuple[str, str], Slicer](), dict[tuple[str, str], str]()

    @contextmanager
    def unless_unmet(key: tuple[str, str]) -> Iterator[None]:
        """What only the results can show to be amiss must not cost the rest of the report."""
        try:
            yield
        except StudyError as error:
            unmet[key] = str(error)

    for key, request in manifest.report.requests.items():
        with unless_unmet(key):
            slicers[key] = Slicer(design, request)
    plan.feeds["requests"] = [slicer.feed for slicer in slicers.values()]
    plan.cuts.find_available(windows)
    made = plan.make([*plan.makers, "requests"], noting_facts(), windows)
    slices = {}
    for key, slicer in slicers.items():
        with unless_unmet(key):
            slices[key] = slicer.result()
    made["problems"] = problem_summary(folder, design)
    made["messages"] = message_summary(folder, design)
    if len(made.get("recovery", ())):
        recovery, by_cut = made["recovery"], made["recovery_by_cut"]
        of_trees = (solutions == SOLUTIONS.index("tree")).any(axis=0)
        solutions[:, of_trees] = SOLUTIONS.index("tree")
        recovery["solution"] = np.take(
            SOLUTIONS, solutions[recovery["_method"], recovery["_score"]]
        )
        unlabeled = {v.label for v, k in zip(design.variants["data"], true_k) if not k}
        indices = [
            i for i, score in enumerate(manifest.variants["scores"]) if not score.needs_truth
        ]
        chose_k = recovery["data"].isin(unlabeled) & recovery["_score"].isin(indices)
        recovery.loc[chose_k & (recovery["solution"] == "at_k"), "solution"] = "best_k"
        recovery["has_clusters"] = recovery.pop("has_clusters")
        attempted = by_cut["n"] + by_cut["failed"] > 0
        made["recovery_by_cut"] = by_cut[attempted & ~of_trees[by_cut["_score"]]]
    if plan.overall and design.is_file.any():
        standings = files.Standings(design, plan.overall)
        made["leaderboard"] = standings.beside_leaderboard(made["leaderboard"])
        made["differences"] = standings.beside_differences(made["differences"])
        made["rank_tests"] = standings.tests()
    made = {name: frame for name, frame in made.items() if not frame.empty}
    asked, contrasts = _answers(folder, design, first_score_in(made))
    made |= {name: frame for name, frame in asked.items() if not frame.empty}
    if (rejections := made.get("rejections")) is not None:
        truth, allowed = true_k[rejections["_data"]], design.modes[rejections["_test"]]
        is_both = design.has_ranging_k & (design.least_k[rejections["_data"]] <= allowed)
        is_neither = (truth == 0) | (is_both & (truth > allowed))
        rejections["measures"] = np.select([is_neither, truth <= allowed], ["", "size"], "power")
    made = {name: design.labeled(design.within_range(frame)) for name, frame in made.items()}
    timings = made.pop("timings", pd.DataFrame())
    counts = dict(zip(CAUTIONS, doubtful.tolist()))
    left_out = _left_out(design, plan.overall, first_score_in(made))
    ks = first_ks[0] if first_ks else np.empty(0, np.int64)
    return Summaries(
        design,
        made,
        timings,
        left_out,
        plan.judged_methods(),
        counts,
        ks,
        slices,
        unmet,
        tallier.result(),
        contrasts,
        plan.find_omissions(first_score_in(made)),
        plan.find_leaderboard_omissions(),
    )
