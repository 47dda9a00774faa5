"""`solve` on parameters that move in steps."""

from pathlib import Path

import numpy as np
import pytest
from support import run

from simstudy.study.load import load_study

STUDY = {
    "k": {"min": 3, "max": 3},
    "data": {"normal_mixture": {"clusters": 3, "n": 20, "dimensions": 4}},
    "methods": ["average"],
}


def make_study(path, between=(0.1, 0.5), **sections):
    solve = {"for": path, "between": list(between), "target": {"adjusted_rand": 0.9}}
    return STUDY | sections | {"solve": solve}


def get_steps(path, **sections):
    return load_study(make_study(path, **sections)).ranges[0].steps_by_condition


@pytest.mark.parametrize(
    ("name", "unit_count"),
    [("outliers", 20), ("missing", 80), ("subsample", 20), ("discretize", 4)],
)
def test_a_fraction_moves_in_steps_of_one_unit(name, unit_count):
    steps = get_steps(f"perturbations.{name}.fraction", perturbations=[name])
    assert steps == ((1 / unit_count,),)


def test_a_step_in_a_chain_follows_the_earlier_steps():
    chain = {"chain": {"steps": [{"subsample": {"fraction": 0.5}}, "outliers"]}}
    assert get_steps("perturbations.chain.steps.1.fraction", perturbations=chain) == ((0.1,),)


def test_a_generator_declares_steps_and_smooth_parameters():
    data = ["overlapping_clusters"]
    assert get_steps("data.overlapping_clusters.shared", data=data) == ((1 / 60,),)
    assert get_steps("data.normal_mixture.distance") == ((0,),)


def test_the_steps_of_user_code_are_unknown():
    def draw_clusters(rng, spread=1.0):
        return rng.normal(0, spread, (30, 2)), np.arange(30) % 3

    data, path = {"user": {"use": draw_clusters}}, "perturbations.outliers.fraction"
    assert get_steps("data.user.spread", data=data) == ((None,),)
    assert get_steps(path, data=data, perturbations=["outliers"]) == ((None,),)


def test_each_condition_searches_the_values_that_it_can_have():
    data = {"normal_mixture": {"clusters": 3, "vary": {"n": [20, 25]}}}
    path = "perturbations.outliers.fraction"
    study = make_study(path, (0, 0.4), data=data, perturbations=["outliers"], replicates=300)
    results = run(study, Path("out"))
    scores = results.scores
    outlier_counts = (scores["fraction"] * scores["n"]).to_numpy(float)
    assert outlier_counts == pytest.approx(outlier_counts.round())
    # With n = 20 the mean is above 0.9 for one outlier, and 0.887 for two.
    solution = results.summary("solutions").iloc[0]
    assert solution["lower"] <= 0.05
    assert solution["upper"] >= 0.075
