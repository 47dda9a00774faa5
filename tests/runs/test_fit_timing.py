"""What each fit is charged, on a simulated clock that only the tests' own code advances."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from support import run

from simstudy.core import clock
from simstudy.core.sharing import shared
from simstudy.core.values import euclidean
from simstudy.runner import data_sets

DISTANCE_SECONDS = 100


@pytest.fixture
def simulated_time(monkeypatch):
    now = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(clock, "time", SimpleNamespace(process_time=lambda: now.seconds))
    monkeypatch.setattr(data_sets, "_loaded_methods", set())
    return now


@pytest.mark.parametrize("n", [50, 2000, 2001])
def test_each_fit_that_needs_distances_is_charged_for_them_once(simulated_time, monkeypatch, n):
    fill = euclidean.fill

    def fill_slowly(*arguments):
        simulated_time.seconds += DISTANCE_SECONDS
        fill(*arguments)

    monkeypatch.setattr(euclidean, "fill", fill_slowly)
    methods = {"k_medoids": None, "again": {"use": "k_medoids"}, "average": None, "k_means": None}
    study = {"replicates": 2, "k": {"min": 2, "max": 2}, "methods": methods}
    timings = run(study | {"data": {"normal_mixture": {"n": n}}}, Path("out")).timings
    assert len(timings) == 8
    expected = np.where(timings["method"] == "k_means", 0, DISTANCE_SECONDS)
    assert timings["seconds"].tolist() == pytest.approx(expected, abs=1e-6)


def test_a_cached_value_is_charged_with_its_dependencies_in_any_order(simulated_time):
    @shared
    def compute_base(owner):
        simulated_time.seconds += 1

    @shared
    def compute_derived(owner):
        compute_base(owner)
        simulated_time.seconds += 10

    uses = [([compute_base], 1), ([compute_derived], 11), ([compute_derived, compute_base] * 2, 11)]
    for ordered_uses in (uses, uses[::-1]):
        owner = SimpleNamespace()
        for functions, expected in ordered_uses:
            with clock.Stopwatch() as stopwatch:
                for function in functions:
                    function(owner)
            assert stopwatch.standalone_seconds == pytest.approx(expected)


def test_compilation_is_not_charged(simulated_time):
    class SlowCompiler(numba.core.event.Listener):
        def on_start(self, _):
            simulated_time.seconds += 50

        def on_end(self, _):
            pass

    slow_compiler = numba.core.event.install_listener("numba:compile", SlowCompiler())
    with slow_compiler, clock.Stopwatch() as stopwatch:
        numba.njit(lambda x: x + 1)(1)
        simulated_time.seconds += 2
    assert (simulated_time.seconds >= 52, stopwatch.standalone_seconds) == (True, pytest.approx(2))


@pytest.mark.parametrize(("startup_seconds", "imports"), [(0.5, False), (5, True)])
def test_a_first_fit_is_timed_without_initialization(
    simulated_time, monkeypatch, startup_seconds, imports
):
    initialized = []
    fit = data_sets.seeds.fit

    def fit_after_initializing(*arguments):
        if not initialized:
            initialized.append(True)
            simulated_time.seconds += startup_seconds
            if imports:
                monkeypatch.setitem(sys.modules, "imported_by_a_fit", sys)
        simulated_time.seconds += 0.25
        return fit(*arguments)

    monkeypatch.setattr(data_sets.seeds, "fit", fit_after_initializing)
    study = {"replicates": 1, "data": {"milligan": {"n": 30}}, "methods": ["ward"]}
    assert run(study, Path("out")).timings["seconds"].tolist() == pytest.approx([0.25])
