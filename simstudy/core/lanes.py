"""Arithmetic on several neighboring numbers at once, for kernels.

A compiler vectorizes a long loop well, but leaves most of one over 50 objects to scalar code. So
the busiest kernels say it themselves, on rows that are padded to a multiple of `WIDTH`. LLVM splits
the lanes into whatever registers a machine has. Each function's body states what its compiled form
does; `+ - * /` work too, with a number standing for that number in every lane.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from simstudy.core.arrays import Floats, kernel

WIDTH = 16
Lanes = Any
Index = int | np.integer[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_CACHE_LINE = 64
_WHOLE, _REAL = ir.IntType(64), ir.DoubleType()
_VECTOR, _WHOLES = ir.VectorType(_REAL, WIDTH), ir.VectorType(_WHOLE, WIDTH)
_PLACES = ir.VectorType(ir.IntType(32), WIDTH)


class _Type(types.Type):  # type: ignore[misc]
    pass


_LANES = _Type("Lanes")
register_model(_Type)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), number, _PLACES.element(0))
    return builder.shuffle_vector(first, first, _PLACES(None))


def _compiled_as(emit: Callable[..., Any], result: Any = _LANES) -> Callable[[Function], Function]:
    """`emit` gets the builder and each argument as lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = (
            v if kind == _LANES else _spread(builder, context.cast(builder, v, kind, types.float64))
            for v, kind in zip(values, signature.args)
        )
        return emit(builder, *vectors)

    def register(function: Function) -> Function:
        if function.__module__ == __name__:
            _returns(function, lambda *kinds: result)
            lower_builtin(function, types.VarArg(types.Any))(lower)
        else:
            _returns(function, lambda *kinds: result if _LANES in kinds else None)
            for kinds in ((_Type, _Type), (_Type, types.Number), (types.Number, _Type)):
                lower_builtin(function, *kinds)(lower)
        return function

    return register


def _returns(function: Any, result: Callable[..., Any]) -> None:
    class Template(templates.AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: Any, _: Any) -> Any:
            return None if (kind := result(*kinds)) is None else kind(*kinds)

    templates.infer_global(function, types.Function(templates.infer(Template)))


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, vectors)


def _folded(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Half against half, and so in the same order on every machine."""
    while (half := vector.type.count // 2) > 0:
        places = ir.VectorType(_PLACES.element, half)
        low, high = (places(list(range(first, first + half))) for first in (0, half))
        vector = combine(*(builder.shuffle_vector(vector, vector, part) for part in (low, high)))
    return builder.extract_element(vector, _PLACES.element(0))


def _select(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return _select(builder, b, a, b, a)


def _power_of_two(builder: Any, exponents: Any) -> Any:
    # Next to 2^52, a number's last bits are the whole number that was added.
    biased = builder.bitcast(builder.fadd(exponents, _VECTOR([2.0**52 + 1023] * WIDTH)), _WHOLES)
    return builder.bitcast(builder.shl(biased, _WHOLES([52] * WIDTH)), _VECTOR)


def _running_totals(builder: Any, vector: Any) -> Any:
    for shift in (2**step for step in range(WIDTH.bit_length() - 1)):
        places = _PLACES([i - shift if i >= shift else WIDTH for i in range(WIDTH)])
        vector = builder.fadd(vector, builder.shuffle_vector(vector, _VECTOR(None), places))
    return vector


def _count_at_most(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(WIDTH))
    return builder.zext(builder.ctpop(bits), _WHOLE)


def _bits_of_unequal(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_unordered("!=", a, b), ir.IntType(WIDTH))
    return builder.zext(bits, _WHOLE)


for _name, _emit in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (_name, f"i{_name}"):
        _compiled_as(getattr(ir.IRBuilder, _emit))(getattr(operator, _operator))


@_compiled_as(lambda builder, vector: vector)
def full(number: float) -> Lanes:
    return np.full(WIDTH, float(number))


@_compiled_as(lambda builder, first: builder.fadd(first, _VECTOR(list(map(float, range(WIDTH))))))
def counting(first: int) -> Lanes:
    return first + np.arange(float(WIDTH))


@_compiled_as(_select)
def if_less(a: Lanes, b: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return np.where(a < b, then, otherwise)


@_compiled_as(_lesser)
def least(a: Lanes, b: Lanes) -> Lanes:
    return np.where(b < a, b, a)


@_compiled_as(lambda builder, a, b: _select(builder, a, b, b, a))
def largest(a: Lanes, b: Lanes) -> Lanes:
    return np.where(a < b, b, a)


@_compiled_as(lambda builder, vector: _call(builder, "floor", vector))
def floor(values: Lanes) -> Lanes:
    return np.floor(values)


@_compiled_as(lambda builder, vector: _call(builder, "sqrt", vector))
def sqrt(values: Lanes) -> Lanes:
    return np.sqrt(values)


@_compiled_as(_power_of_two)
def power_of_two(exponents: Lanes) -> Lanes:
    """For whole exponents from -1022 to 1023."""
    return np.exp2(exponents)


@_compiled_as(lambda builder, vector: _folded(builder, vector, builder.fadd), types.float64)
def total(values: Lanes) -> float:
    return float(np.sum(values))


@_compiled_as(lambda builder, vector: _folded(builder, vector, builder.fmul), types.float64)
def product(values: Lanes) -> float:
    return float(np.prod(values))


@_compiled_as(lambda builder, v: _folded(builder, v, partial(_lesser, builder)), types.float64)
def minimum(values: Lanes) -> float:
    return float(np.min(values))


@_compiled_as(_running_totals)
def running_totals(values: Lanes) -> Lanes:
    return np.cumsum(values)


@_compiled_as(_count_at_most, types.int64)
def count_at_most(values: Lanes, limit: Lanes) -> int:
    return int(np.count_nonzero(values <= limit))


@_compiled_as(_bits_of_unequal, types.int64)
def unequal(a: Lanes, b: Lanes) -> int:
    """A bit for each lane in which they differ, the first lane's lowest."""
    return int((a != b) @ 2 ** np.arange(WIDTH))


def load(array: Floats, *place: Index) -> Lanes:
    """The lanes that begin at `array[place]`. No index may be negative, and none is checked."""
    return array[place[:-1]][place[-1] :][:WIDTH].copy()


def store(values: Lanes, array: Floats, *place: Index) -> None:
    array[place[:-1]][place[-1] :][:WIDTH] = values


def at(array: Floats, *place: Index) -> float:
    """`array[place]`, without the test for a negative index."""
    return float(array[place])


def _address(context: Any, builder: Any, kinds: Any, values: Any, of: Any = _VECTOR) -> Any:
    array = context.make_array(kinds[0])(context, builder, values[0])
    place = [context.cast(builder, v, kind, types.intp) for v, kind in zip(values[1:], kinds[1:])]
    first = cgutils.get_item_pointer(context, builder, kinds[0], array, place)
    return builder.bitcast(first, of.as_pointer())


def _is_place(array: Any, *place: Any) -> bool:
    return bool(array.dtype == types.float64 and array.layout == "C" and array.ndim == len(place))


_returns(load, lambda *kinds: _LANES if _is_place(*kinds) else None)
_returns(at, lambda *kinds: types.float64 if _is_place(*kinds) else None)
_returns(store, lambda _, *kinds: types.none if _is_place(*kinds) and kinds[0].mutable else None)


@lower_builtin(load, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature.args, values), align=8)


@lower_builtin(at, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _at(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature.args, values, _REAL))


@lower_builtin(store, _Type, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[0], _address(context, builder, signature.args[1:], values[1:]), align=8)
    return context.get_dummy_value()


@kernel
def empty(rows: int, length: int) -> Floats:
    """Rows of at least this length, in whole lanes. Each begins a line of the cache."""
    length = -(-length // WIDTH) * WIDTH
    room = np.empty(rows * length + _CACHE_LINE // 8)
    first = (-np.int64(room.ctypes.data) % _CACHE_LINE) // 8
    return room[first : first + rows * length].reshape(rows, length)


@kernel
def padded(rows: Floats) -> Floats:
    """A copy in whole lanes, with zeros after each row."""
    copy = empty(*rows.shape)
    for row in range(len(rows)):
        store(full(0), copy, row, copy.shape[1] - WIDTH)
        for i in range(rows.shape[1]):
            copy[row, i] = rows[row, i]
    return copy
