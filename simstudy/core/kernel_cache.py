"""Numba's cache of compiled code, such that any trouble with it costs only a compilation."""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from numba.core import caching, serialize
from numba.core.dispatcher import Dispatcher

from simstudy.core.compiling import about_to_compile

# They have no dispatchers, and yet their options or functions are compiled into kernels.
_COMPILED_MODULES = ("simstudy.core.arrays", "simstudy.core.lanes", "simstudy.numerics.ties")


class _CheckedFile(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Damaged machine code would load, and then crash or compute something else."""

    def save(self, key: Any, data: Any) -> None:
        try:
            self._load_index()
        except Exception:
            self.flush()
        content = serialize.dumps((self._source_stamp, key, data))
        super().save(key, (hashlib.sha256(content).digest(), content))

    def load(self, key: Any) -> Any:
        if (stored := super().load(key)) is None:
            return None
        checksum, content = stored
        if hashlib.sha256(content).digest() != checksum:
            return None
        # The index is written first, so after a failed save it can point to an older entry.
        stamp, own_key, data = pickle.loads(content)
        return data if (stamp, own_key) == (self._source_stamp, key) else None


@cache
def _sources(module: str) -> frozenset[str]:
    """The file of one of our modules, and those of all that its kernels may be built from."""
    found, waiting = {module}, [module]
    while waiting:
        for value in vars(sys.modules[waiting.pop()]).copy().values():
            is_module = isinstance(value, ModuleType)
            home = value.__name__ if is_module else str(getattr(value, "__module__", ""))
            is_code = is_module or isinstance(value, Dispatcher) or home in _COMPILED_MODULES
            if is_code and home.startswith("simstudy.") and home not in found:
                found.add(home)
                waiting.append(home)
    return frozenset(sys.modules[name].__file__ or "" for name in found)


@cache
def _digest(file: str) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest()


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba's own stamp misses an edit to another file, whose kernels this one has inlined.
        stamp = sorted(map(_digest, _sources(function.__module__)))
        self._cache_file = _CheckedFile(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            if (found := super().load_overload(signature, context)) is not None:
                return found
        about_to_compile()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)
