"""Array types, and the decorator that compiles loops over them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
import numpy as np
from numba.types import unliteral
from numpy.typing import NDArray

from simstudy.core.kernel_cache import KernelCache

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Rng = np.random.Generator

# Values that differ by less than this share differ only by the rounding of arithmetic.
LAST_DIGITS = 1e-13


def read_only[Array: NDArray[Any]](array: Array) -> Array:
    array.setflags(write=False)
    return array


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    compiled = numba.njit(function, error_model="numpy", no_cfunc_wrapper=True, **options)
    typed = compiled.get_call_template
    # Numba would compile it anew for each constant that another kernel passes to it.
    compiled.get_call_template = lambda kinds, named: typed(tuple(map(unliteral, kinds)), named)
    with suppress(RuntimeError, OSError):  # There is no folder that a cache could be kept in.
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function with its arithmetic in the order written.

    Reassociation and fused multiply-add would let the processor decide the last digits, and with
    them the ties. A sum that must vectorize is written with `core.lanes`.
    """
    return _compile(function)


def inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A `kernel` that neither makes nor returns an array, and so need not count references to any.

    On small data that counting can take a third of the time, and passing the arrays a tenth.
    """
    return _compile(function, _nrt=False, forceinline=True)
