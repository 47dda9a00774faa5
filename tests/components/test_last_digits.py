"""Moving continuous data by one unit in the last place changes no partition, k or verdict.

Another processor or BLAS moves generated and transformed data by about that much.
"""

import numpy as np
import pytest
from catalog import default, fit_for, names, on_features
from support import build, canonical, choose, fit, rng, sample

from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.values.cover import Cover
from simstudy.core.values.data import Data
from simstudy.core.values.sample import Sample

pytestmark = pytest.mark.filterwarnings("ignore::simstudy.FitWarning")

SEEDS = range(2)
KS = range(1, 7)


def draw(use, seed, **parameters):
    return sample(use, seed=seed, **parameters).data


def transform(data, use, **parameters):
    return build("perturbations", use, **parameters).transform(data, rng())


# Each has its own kind of exact tie: none, near pairs, equal loadings, equal singular values.
DATA = {
    "separated": lambda seed: draw("milligan", seed, n=30),
    "uniform": lambda seed: draw("uniform", seed, n=24, dimensions=3),
    "standardized_pair": lambda seed: transform(
        draw("normal_mixture", seed, n=40, dimensions=2), "standardize"
    ),
    "whitened": lambda seed: transform(
        draw("normal_mixture", seed, n=40, dimensions=3), "pca", components=3, whiten=True
    ),
    "univariate": lambda seed: draw("normal_mixture", seed, n=30, dimensions=1),
    "wide": lambda seed: draw("uniform", seed, n=16, dimensions=20),
}
METHODS = [
    *((name, {}) for name in [*on_features("methods"), "jardine_sibson"]),
    *(
        ("k_means", {"algorithm": name})
        for name in ("jancey", "macqueen", "convergent", "hartigan")
    ),
    *(("k_means", {"starts": 1, "init": init}) for init in ("k_means_plus_plus", "random")),
    ("trimmed_k_means", {"alpha": 0.1}),
    ("high_density", {"density": "kernel"}),
    ("mixture_em", {"covariance": "VEV"}),
    ("mixture_em", {"starts": 3}),
]
# docs/reference/results.md gives their rates.
UNSTABLE_ON_TIES = {"t_mixture", "latent_class", "wagner", "gaussian_tree"}
CRITERIA = [
    *((name, "k_means") for name in names("criteria")),
    *((name, "ward") for name in names("criteria") if name != "bootstrap_lrt"),
]


def move_last_place(values, seed):
    return np.nextafter(values, rng(seed).choice([-np.inf, np.inf], values.shape))


def iterate_data_pairs(kind):
    for seed in SEEDS:
        data = DATA[kind](seed)
        yield seed, data, Data(move_last_place(data.features, seed))


def describe_solution(solution):
    if isinstance(solution, Cover):
        return sorted(map(tuple, solution.members.T.tolist()))
    return canonical(solution.labels), (solution.labels < 0).tolist()


def describe_fit(fitted):
    solutions = [fitted.solution(k) for k in KS] if fitted.can_be_cut else []
    if fitted.has_own:
        solutions.append(fitted.own_solution)
    assert solutions
    return list(map(describe_solution, solutions))


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize(("name", "parameters"), METHODS, ids=str)
def test_partitions_are_unchanged(name, parameters, kind):
    for seed, *pair in iterate_data_pairs(kind):
        original, moved = (describe_fit(fit(name, data, seed=seed, **parameters)) for data in pair)
        assert original == moved, f"seed {seed}"


@pytest.mark.parametrize(
    "name", [name for name in on_features("methods") if name not in UNSTABLE_ON_TIES]
)
def test_partitions_of_rounded_data_are_unchanged(name):
    """As after a rotation, which leaves equal distances unequal in their last digits."""
    for seed in SEEDS:
        rounded = draw("uniform", seed, n=40, dimensions=2).features.round(1) + 1
        pair = rounded, move_last_place(rounded, seed)
        original, moved = (describe_fit(fit(name, features, seed=seed)) for features in pair)
        assert original == moved, f"seed {seed}"


@pytest.mark.parametrize(("name", "method"), CRITERIA)
def test_chosen_k_and_curve_are_unchanged(name, method):
    if name in ("own_choice", "as_automatic"):
        method = "automatic"
    parameters = {"bootstrap_lrt": {"samples": 19}, "silverman": {"resamples": 99}}.get(name, {})
    compared_count = 0
    for kind in DATA:
        for seed, *pair in iterate_data_pairs(kind):
            fits = [fit_for(name, method, data) for data in pair]
            try:
                original = choose(name, fits[0], KS, seed=seed, **parameters)
            except (NotApplicable, Undefined) as error:
                with pytest.raises(type(error)):
                    choose(name, fits[1], KS, seed=seed, **parameters)
                continue
            moved = choose(name, fits[1], KS, seed=seed, **parameters)
            assert original.k == moved.k, f"{kind}, seed {seed}"
            np.testing.assert_allclose(
                original.values, moved.values, 1e-6, 1e-9, err_msg=f"{kind}, seed {seed}"
            )
            compared_count += 1
    assert compared_count or (method, name) in {("k_means", "mojena"), ("k_means", "step_size")}


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("dip", {}),
        ("dip", {"projection": "held_out"}),
        ("silverman", {}),
        ("silverman", {"kernel": "triangular", "resamples": 19}),
    ],
    ids=str,
)
def test_p_values_are_unchanged(name, parameters, kind):
    for seed, *pair in iterate_data_pairs(kind):
        original, moved = (build("tests", name, **parameters).run(data, rng(seed)) for data in pair)
        assert original.p_value == pytest.approx(moved.p_value, rel=1e-9), f"seed {seed}"


@pytest.mark.parametrize("kind", [kind for kind in DATA if kind != "univariate"])
@pytest.mark.parametrize("name", on_features("perturbations"))
def test_perturbed_data_move_only_by_rounding(name, kind):
    for seed, *pair in iterate_data_pairs(kind):
        labels = np.arange(pair[0].n) % 2
        original, moved = (
            default("perturbations", name).apply(Sample(data, labels), rng(seed)).data
            for data in pair
        )
        values = [data.values if data.has_values else data.distances for data in (original, moved)]
        np.testing.assert_allclose(*values, 1e-9, 1e-9, err_msg=f"seed {seed}")
