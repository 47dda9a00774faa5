"""Uniform numbers from many seeds at once. Making a NumPy generator costs as much as a small fit.

The generator is NumPy's PCG64 (O'Neill 2014), with its 128 bits in two halves.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.core.seeding import Seed

_TIMES_HIGH, _TIMES_LOW = np.uint64(0x2360ED051FC65DA4), np.uint64(0x4385DF649FCCF645)
_ONE, _HALF, _LAST, _LOW_HALF = map(np.uint64, (1, 32, 63, 2**32 - 1))


@kernel
def _step(high: Any, low: Any, plus_high: Any, plus_low: Any) -> tuple[Any, Any]:
    a, b, c, d = low >> _HALF, low & _LOW_HALF, _TIMES_LOW >> _HALF, _TIMES_LOW & _LOW_HALF
    middle = a * d + (b * d >> _HALF)
    carried = a * c + (middle >> _HALF) + ((middle & _LOW_HALF) + b * c >> _HALF)
    high, low = high * _TIMES_LOW + low * _TIMES_HIGH + carried, low * _TIMES_LOW + plus_low
    return high + plus_high + np.uint64(low < plus_low), low


@kernel
def _draw(words: Any, counts: Ints, draws: Any) -> None:
    """Each stream has four words: two of its state, and two of what each step adds."""
    place = 0
    for stream in range(len(counts)):
        first, second = words[4 * stream + 2], words[4 * stream + 3]
        plus_high, plus_low = first << _ONE | second >> _LAST, second << _ONE | _ONE
        low = words[4 * stream + 1] + plus_low
        high = words[4 * stream] + plus_high + np.uint64(low < plus_low)
        high, low = _step(high, low, plus_high, plus_low)
        for row in range(len(draws)):
            for column in range(place, place + counts[stream]):
                high, low = _step(high, low, plus_high, plus_low)
                folded, turn = high ^ low, high >> np.uint64(58)
                draws[row, np.uint64(column)] = folded >> turn | folded << (-turn & _LAST)
        place += counts[stream]


@kernel
def _as_uniform(raw: Any) -> Floats:
    draws = np.empty(raw.shape)
    for row in range(len(raw)):
        for column in range(raw.shape[1]):
            draws[row, column] = np.int64(raw[row, column] >> np.uint64(11)) * 2.0**-53
    return draws


def raw_numbers(seeds: Sequence[Seed], counts: Sequence[int], rows: int = 1) -> NDArray[np.uint64]:
    """What `rng().bit_generator.random_raw((rows, count))` gives for each seed, side by side."""
    words = np.frombuffer(b"".join([seed.hashed(32) for seed in seeds]), np.uint64)
    _draw(words, np.array(counts), raw := np.empty((rows, sum(counts)), np.uint64))
    return raw


def uniforms(seeds: Sequence[Seed], counts: Sequence[int], rows: int = 1) -> Floats:
    """The same for `rng().random`."""
    return _as_uniform(raw_numbers(seeds, counts, rows))
