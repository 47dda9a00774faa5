"""The methods paragraph of a tuned method, whose record lacks the parameters that are tuned."""

from pathlib import Path

import pytest
from support import run

from simstudy.report.methods_paragraph import methods_paragraph


def make_pipeline(step):
    return {"use": "pipeline", "steps": [step], "method": "average"}


METRIC = make_pipeline({"use": "metric", "name": "manhattan"})


@pytest.mark.parametrize(
    ("method", "over", "stated", "idle"),
    [
        (METRIC, {"steps.0.name": ["euclidean", "manhattan"]}, "[euclidean, manhattan]", "power"),
        (METRIC, {"steps.0.name": ["euclidean", "minkowski"]}, "metric (power = ", "(name ="),
        (make_pipeline("impute"), {"steps.0.by": ["mean", "iterative"]}, "rounds", "neighbors"),
        ("mixture_em", {"init": ["k_means", "ward"]}, "starts = 1", "a search over"),
        ("mixture_em", {"starts": [1, 2]}, "init = k_means", "a search over"),
    ],
)
def test_a_parameter_is_stated_if_any_candidate_uses_it(method, over, stated, idle):
    tuned = {"use": "tuned", "method": method, "over": over, "by": "silhouette"}
    study = {"replicates": 1, "k": {"min": 2, "max": 3}, "data": {"milligan": {"n": 40}}}
    text = methods_paragraph(run(study | {"methods": {"best": tuned}}, Path("out")).summaries)
    assert stated in text
    assert idle not in text
