"""Quick fits are judged together, and no digit depends on whether they are."""

import warnings
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from support import assert_same_frames, run

from simstudy import Choice
from simstudy.criteria.base import Index
from simstudy.criteria.likelihood import InformationCriterion
from simstudy.criteria.sums_of_squares import CalinskiHarabasz
from simstudy.runner import judging
from simstudy.runner.recording import Recorder
from simstudy.scores.base import PartitionScore
from simstudy.study import installed
from simstudy.study.sections import SECTIONS


def built_in(section, kinds):
    return [name for name, own in SECTIONS[section].built_in.items() if issubclass(own, kinds)]


CRITERIA = built_in("criteria", (Index, InformationCriterion))
SCORES = built_in("scores", PartitionScore)
STUDY = {
    "replicates": 2,
    "data": {"milligan": {"vary": {"n": [9, 45], "dimensions": [1, 5]}}, "normal_mixture": None},
    "perturbations": {
        **dict.fromkeys(["none", "outliers", "perturbed_distances"]),
        "chain": {"steps": [{"use": "discretize", "to": "nominal", "fraction": 1}, "one_hot"]},
    },
    "methods": {
        "single": None,
        "mixture_em": {"starts": 1, "iterations": 3},
        "centroid": None,
        "ward": None,
        "k_means": {"starts": 1},
        "trimmed_k_means": {"starts": 1},
        "high_density": None,
        "pipeline": {"steps": ["standardize"], "method": "ward"},
    },
    "criteria": {
        **dict.fromkeys([*CRITERIA, "hartigan", "majority"]),
        "smallest": {"use": "dunn", "rule": "smallest"},
        "bend": {"use": "trace_w", "rule": "sharpest_bend"},
        "singular": {"use": "bic", "covariance": ["VVV", "VEV"]},
    },
    "scores": [*SCORES, "silhouette"],
}


@pytest.fixture
def joined(monkeypatch):
    """How often the steps of each entry were joined, as on a very quick machine."""
    counts, attempt = Counter(), Recorder.attempt_joined

    def counting(self, section, position, work):
        result = attempt(self, section, position, work)
        counts[self._variants[section][position].label] += result is not None
        return result

    monkeypatch.setattr(judging, "SECONDS_PER_RIVAL", 1e9)
    monkeypatch.setattr(Recorder, "attempt_joined", counting)
    return counts


def same_both_ways(study, monkeypatch):
    together = run(study, Path("together"))
    monkeypatch.setattr(judging, "SECONDS_PER_RIVAL", -1e9)
    apart = run(study, Path("apart"))
    assert_same_frames(together, apart)
    pd.testing.assert_frame_equal(together.frame("warnings"), apart.frame("warnings"))
    return apart


@pytest.mark.parametrize(("least", "most"), [(1, 7), (3, 5)])
def test_rivals_get_the_rows_of_single_fits(joined, monkeypatch, least, most):
    apart = same_both_ways(STUDY | {"k": {"min": least, "max": most}}, monkeypatch)
    assert {"failed", "not_applicable"} <= set(apart.problems["status"])
    assert len(apart.frame("warnings"))
    if least == 1:
        never = {*CRITERIA, *SCORES} - set(+joined)
        assert never == {"krzanowski_lai", "marriott", "bayes_agreement"}
    assert joined["bic"] and not joined["bend"]


def test_more_methods_than_wait_at_once_are_all_judged(joined, monkeypatch, small):
    methods = {"k_means": {"vary": {"starts": list(range(1, 2 * judging.MOST_RIVALS + 2))}}}
    same_both_ways(small | {"methods": methods, "criteria": ["calinski_harabasz"]}, monkeypatch)
    assert joined["calinski_harabasz"] == 2 * 12


def test_a_warning_goes_to_the_method_that_it_concerns(joined, monkeypatch, small):
    def wary(self, cuts):
        if cuts.data.n > 30:
            warnings.warn("look out", stacklevel=1)
        return cuts.within_ss

    monkeypatch.setattr(CalinskiHarabasz, "statistic", wary)
    heard = same_both_ways(small, monkeypatch).frame("warnings")
    assert heard["method"].value_counts().to_dict() == {"ward": 6, "k_means": 6}
    assert joined["calinski_harabasz"] == 6


def test_an_interrupt_in_a_joined_step_stops_the_run(joined, monkeypatch, small):
    def interrupted(*_):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr(CalinskiHarabasz, "choose_each", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(small, Path("out"))


class Always(CalinskiHarabasz):
    def choose(self, fit, ks, rng):
        return Choice(4)


def test_another_packages_subclass_is_not_bypassed(joined, monkeypatch, small):
    monkeypatch.setattr(installed, "import_installed", lambda path: Always)
    results = run(small | {"criteria": ["theirs.Always"]}, Path("out"))
    assert set(results.choices["k"]) == {4} and joined["adjusted_rand"]
