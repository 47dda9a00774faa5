"""A varied parameter can be tabulated even if its name has another meaning in summaries."""

from pathlib import Path

import pytest
from support import run

OUT = Path("out")
STUDY = {
    "replicates": 2,
    "k": {"min": 1, "max": 3},
    "data": {"normal_mixture": {"n": 30, "means": [[0], [3]]}},
}


def test_alpha_is_a_parameter_unless_the_value_is_a_rejection_rate():
    study = STUDY | {"methods": {"trimmed_k_means": {"vary": {"alpha": [0.05, 0.25]}}}}
    for directory, tests in (("without", []), ("with", {"dip": {"resamples": 9}})):
        results = run(study | {"tests": tests}, Path(directory))
        expected = results.scores.query("k == 2").groupby("method_alpha")["value"].mean()
        for options in ({"by": "alpha", "value": "adjusted_rand"}, {"by": ["alpha", "method"]}):
            means = results.summarize(**options).set_index("method_alpha")["mean"]
            assert means.to_dict() == pytest.approx(expected.to_dict())
        mean = results.summarize("method", where={"alpha": 0.25})["mean"].item()
        assert mean == pytest.approx(expected[0.25])
    assert results.summarize("alpha")["alpha"].tolist() == [0.01, 0.05, 0.1]


@pytest.mark.parametrize(
    "name",
    [
        *("alpha", "balanced", "not_applicable", "tied_with_best", "mean", "rank", "test"),
        *("criterion", "condition", "level", "factor", "cut", "variant", "error"),
    ],
)
def test_a_parameter_is_tabulated_under_its_own_name(name):
    Path("own.py").write_text(f"def split(x, k, {name}=1):\n    return x[:, 0] > {name}\n")
    study = STUDY | {"k": {"min": 2, "max": 2}, "criteria": ["silhouette"]}
    study["methods"] = {"split": {"use": "own.split", "vary": {name: [1, 2]}}}
    results = run(study, OUT, plugins=[Path("own.py")])
    column = results.manifest.factors[0].column
    expected = results.scores.groupby(column)["value"].mean()
    frame = results.summarize(name, "adjusted_rand")
    assert frame.iloc[:, 0].tolist() == [1, 2]
    assert frame["mean"].tolist() == pytest.approx(expected.tolist())
    assert results.table(rows=name, value="adjusted_rand").iloc[:, 0].tolist() == ["1", "2"]


def test_a_prefixed_column_does_not_replace_a_parameter_of_that_name():
    source = (
        "def split(x, k, alpha=1, method_alpha=1):\n    return x[:, 0] > alpha * method_alpha\n"
    )
    Path("own.py").write_text(source)
    methods = {
        "split": {"use": "own.split", "vary": {"alpha": [1, 2], "method_alpha": [0.5, 0.75]}}
    }
    study = STUDY | {"k": {"min": 2, "max": 2}, "methods": methods}
    results = run(study, OUT, plugins=[Path("own.py")])
    assert results.summarize("alpha").iloc[:, 0].tolist() == [1, 2]
    assert results.summarize("method_alpha").iloc[:, 0].tolist() == [0.5, 0.75]
