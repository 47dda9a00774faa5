"""Quick data sets take turns at each step, and nothing depends on whether they do."""

import gc
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from support import assert_same_frames, run

import simstudy
from simstudy.core.errors import RunError
from simstudy.runner import data_sets, guard, seeds

STUDY = {
    "replicates": 12,
    "k": {"min": 1, "max": 6},
    "keep": ["partitions"],
    "data": {"milligan": {"dimensions": 7, "vary": {"n": [6, 40]}}},
    "perturbations": ["none", "outliers", "perturbed_coordinates"],
    "methods": {"average": None, "k_means": None, "mixture_em": {"starts": 1, "iterations": 2}},
    "criteria": {"bic": {"covariance": "VVV"}, "gap": {"references": 2}, "mojena": None},
    "scores": ["adjusted_rand"],
    "tests": ["dip"],
    "exclude": [{"method": "average", "perturbation": "outliers"}],
}


@pytest.fixture
def sizes(monkeypatch):
    """Of the groups that were run, as large as they would be on a very quick machine."""
    found, run_group = [], data_sets.DataSets._run_group
    monkeypatch.setattr(data_sets, "SECONDS_PER_GROUP", 1e9)
    monkeypatch.setattr(
        data_sets.DataSets,
        "_run_group",
        lambda *arguments: found.append(run_group(*arguments)) or found[-1],
    )
    return found


def test_groups_give_the_rows_of_single_data_sets(sizes, monkeypatch):
    together = run(STUDY, Path("together"))
    assert max(sizes) > 1
    monkeypatch.setattr(data_sets, "MOST_IN_GROUP", 1)
    apart = run(STUDY, Path("apart"))
    assert_same_frames(together, apart)
    for name in ("warnings", "partitions"):
        pd.testing.assert_frame_equal(together.frame(name), apart.frame(name))
    assert {"failed", "not_applicable"} <= set(apart.problems["status"])
    assert len(apart.frame("warnings")) and len(apart.frame("tests"))


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (data_sets, "BYTES_PER_GROUP", 1000),
        (data_sets, "SECONDS_PER_GROUP", 0),
        (guard, "is_watching", lambda: True),
    ],
)
def test_large_slow_or_guarded_data_sets_go_alone(sizes, monkeypatch, small, owner, name, value):
    monkeypatch.setattr(owner, name, value)
    run(small | {"replicates": 10}, Path("out"))
    assert sizes == [1] * 40


def test_running_out_of_memory_in_a_group_leaves_only_that_data_set(sizes, monkeypatch, small):
    study, fit = small | {"replicates": 10, "perturbations": ["none"]}, seeds.fit

    def starved(method, sample, seed):
        if (method.label, sample.true_k, seed.path.rpartition("/")[2]) == ("k_means", 3, "6"):
            raise MemoryError
        return fit(method, sample, seed)

    with monkeypatch.context() as patch, pytest.raises(RunError, match="could not do 1 of"):
        patch.setattr(seeds, "fit", starved)
        run(study, Path("out"))
    with pytest.warns(UserWarning, match="partial"):
        assert len(simstudy.load("out").data_sets) == 19
    assert_same_frames(run(study, Path("out")), run(study, Path("fresh")))


def test_a_run_leaves_arrows_allocator_as_it_found_it(small):
    before = pa.default_memory_pool().backend_name
    run(small, Path("out"))
    assert pa.default_memory_pool().backend_name == before


def test_a_run_leaves_the_collector_as_it_found_it(small):
    before = gc.get_threshold()
    try:
        gc.set_threshold(1234, 5, 6)
        run(small, Path("out"))
        assert gc.get_threshold() == (1234, 5, 6)
    finally:
        gc.set_threshold(*before)
