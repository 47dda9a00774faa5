"""NumPy does not promise its streams. A changed one would change the data of saved studies."""

import json
import re

import numpy as np
import pytest
from support import ROOT

from simstudy.core.seeding import Seed
from simstudy.generators.quadrature import make_gamma_points

SIZE = 20_000
# Each algorithm behind a sampler has its own case. The size reaches the rare rejection branches.
SAMPLERS = {
    "beta": lambda rng: rng.beta(3, 2, SIZE),
    "beta/one": lambda rng: rng.beta(1, 2, SIZE),
    "chisquare": lambda rng: rng.chisquare(2.5, SIZE),
    "chisquare/small": lambda rng: rng.chisquare(1, SIZE),
    "choice": lambda rng: rng.choice(50, SIZE),
    "choice/weighted": lambda rng: rng.choice(3, SIZE, p=[0.2, 0.3, 0.5]),
    "choice/few_distinct": lambda rng: rng.choice(500, 20, replace=False),
    "choice/many_distinct": lambda rng: rng.choice(SIZE, 2000, replace=False),
    "exponential": lambda rng: rng.exponential(2, SIZE),
    "gamma": lambda rng: rng.gamma(2.5, 2, SIZE),
    "gamma/small": lambda rng: rng.gamma(0.5, 2, SIZE),
    "gumbel": lambda rng: rng.gumbel(size=SIZE),
    "integers": lambda rng: rng.integers(50, size=SIZE),
    "integers/32_bits": lambda rng: rng.integers(2**32, size=SIZE),
    "integers/64_bits": lambda rng: rng.integers(2**62, size=SIZE),
    "logistic": lambda rng: rng.logistic(size=SIZE),
    "normal": lambda rng: rng.normal(1, 2, SIZE),
    "permutation": lambda rng: rng.permutation(SIZE),
    "random": lambda rng: rng.random(SIZE),
    "standard_exponential": lambda rng: rng.standard_exponential(SIZE),
    "standard_gamma": lambda rng: rng.standard_gamma(3.5, SIZE),
    "standard_normal": lambda rng: rng.standard_normal(SIZE),
    "uniform": lambda rng: rng.uniform(-1, 3, SIZE),
}


def summarize_draws(name):
    """Return the first draw, the last, and a sum that depends on every draw and its position."""
    draws = SAMPLERS[name](Seed(name).rng()).astype(float)
    return [draws[0], draws[-1], (np.abs(draws) * np.arange(1, len(draws) + 1)).sum()]


@pytest.mark.parametrize("name", SAMPLERS)
def test_sampler_gives_the_stored_draws(name):
    expected = json.loads((ROOT / "tests/reference/random_streams.json").read_text())
    assert summarize_draws(name) == pytest.approx(expected[name], rel=1e-13)


def test_the_calibration_points_of_scipy_are_the_stored_ones():
    points = make_gamma_points(1.0, 3)
    checksum = points.ravel() @ np.arange(points.size)
    assert checksum == pytest.approx(4831716327.787595, rel=1e-12)


def test_every_sampler_in_the_source_has_stored_draws():
    source = "".join(path.read_text() for path in (ROOT / "simstudy").rglob("*.py"))
    called = set(re.findall(r"rng(?:\(\))?\.(\w+)\(", source)) & set(dir(np.random.Generator))
    assert called == {name.partition("/")[0] for name in SAMPLERS}
