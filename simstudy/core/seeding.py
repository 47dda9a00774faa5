"""Seeds that depend on what is being drawn, never on its place in the design."""

import hashlib
import json
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from simstudy.core.arrays import Rng


def digest(value: Any) -> str:
    """SHA-256 of plain data in canonical form."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class Seed(NamedTuple):
    """A path of names, each of which has its own random stream."""

    path: str

    def child(self, *names: str | int) -> Seed:
        path = self.path
        for name in names:
            path = f"{path}/{name}"
        return tuple.__new__(Seed, (path,))

    def hashed(self, size: int) -> bytes:
        return hashlib.shake_256(self.path.encode()).digest(size)

    def rng(self) -> Rng:
        return np.random.Generator(np.random.PCG64(cast(Any, _HashedState(self))))


class _HashedState(ISpawnableSeedSequence):
    """Fills a generator's state straight from the hash. NumPy's mixing costs as much as a fit."""

    def __init__(self, seed: Seed) -> None:
        self._seed, self._spawned = seed, 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        width = 8 if dtype is np.uint64 else np.dtype(dtype).itemsize
        return np.frombuffer(self._seed.hashed(n_words * width), dtype)

    def spawn(self, n_children: int) -> list[Self]:
        numbers = range(self._spawned, self._spawned + n_children)
        self._spawned += n_children
        return [type(self)(self._seed.child("spawned", number)) for number in numbers]
