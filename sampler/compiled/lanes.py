"""Lanes: WIDTH float32 numbers that compiled code computes with as if they were one.

LLVM splits each operation over the machine's vector registers. The pieces are independent, which
hides the latency of a long polynomial, and the order of every sum is fixed whatever the arrays'
alignment. Arithmetic, `<`, `>`, `abs` and `math.sqrt` work, and a scalar operand fills all lanes.
The same operators and `where` serve the float64 lanes of `doubles`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sampler.protocol import Array

WIDTH = 32
FOLDED_WIDTH = 8
Lanes: TypeAlias = Any

_CACHE_LINE = 64
_HALF = WIDTH // 2
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, WIDTH)
typed_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class _LanesType(types.Type):  # type: ignore[misc]
    """Numbers of the type `scalar`, or the outcome of comparing such numbers."""

    def __init__(self, element: ir.Type, scalar: Any) -> None:
        self.vector, self.scalar = ir.VectorType(element, WIDTH), scalar
        super().__init__(f"Lanes({element}, {scalar})")


_NUMBERS, DOUBLES = _LanesType(_FLOAT, types.float32), _LanesType(ir.DoubleType(), types.float64)
_MASKS = {kind: _LanesType(ir.IntType(1), kind.scalar) for kind in (_NUMBERS, DOUBLES)}
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def aligned(array: Array) -> Array:
    """The array, or a copy that starts on a cache line, so that no load straddles two."""
    if array.ctypes.data % _CACHE_LINE == 0:
        return array
    memory = np.empty(array.nbytes + _CACHE_LINE, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, memory, offset=-memory.ctypes.data % _CACHE_LINE)
    copy[...] = array
    return copy


def shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(lanes))(list(lanes)))


def _convert(context: Any, builder: Any, value: Any, kind: Any, result: Any) -> Any:
    """A scalar in the result's precision, repeated in every lane unless the result is a scalar."""
    if isinstance(kind, _LanesType | types.Boolean):
        return value
    if not isinstance(result, _LanesType):
        return context.cast(builder, value, kind, types.float32)
    value = context.cast(builder, value, kind, result.scalar)
    empty = ir.VectorType(value.type, WIDTH)(None)
    return shuffle(builder, builder.insert_element(empty, value, _INT(0)), [0] * WIDTH)


def lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        result = signature.return_type
        return emit(builder, *(_convert(context, builder, *pair, result) for pair in pairs))

    return lower


def _unary(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda x: x if x in _MASKS else None)
    lower_builtin(function, _LanesType)(lowering(emit))


def _binary(function: Any, emit: Callable[..., Any], *, compares: bool = False) -> None:
    def result(x: Any, y: Any) -> Any:
        numbers = next((kind for kind in (x, y) if kind in _MASKS), None)
        return _MASKS[numbers] if compares and numbers else numbers

    type_callable(function)(lambda _: result)
    for kinds in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(function, *kinds)(lowering(emit))


def _call(builder: Any, name: str, x: Any) -> Any:
    suffix = {_VECTOR: f"v{WIDTH}f32", DOUBLES.vector: f"v{WIDTH}f64", _FLOAT: "f32"}[x.type]
    name = f"llvm.{name}.{suffix}"
    kind = ir.FunctionType(x.type, [x.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [x])


_FUSED = ["contract"]
_unary(operator.neg, lambda builder, x: builder.fneg(x))
_unary(abs, lambda builder, x: _call(builder, "fabs", x))
_unary(math.sqrt, lambda builder, x: _call(builder, "sqrt", x))
_binary(operator.add, lambda builder, x, y: builder.fadd(x, y, flags=_FUSED))
_binary(operator.sub, lambda builder, x, y: builder.fsub(x, y, flags=_FUSED))
_binary(operator.mul, lambda builder, x, y: builder.fmul(x, y, flags=_FUSED))
_binary(operator.truediv, lambda builder, x, y: builder.fdiv(x, y))
_binary(operator.lt, lambda builder, x, y: builder.fcmp_ordered("<", x, y), compares=True)
_binary(operator.gt, lambda builder, x, y: builder.fcmp_ordered(">", x, y), compares=True)


def _like(kind: Any) -> Any:
    if not isinstance(kind, _LanesType):
        return types.float32
    return DOUBLES if kind.scalar == types.float64 else _NUMBERS


def _bits(builder: Any, x: Any) -> Any:
    return builder.bitcast(x, ir.VectorType(_INT, WIDTH) if x.type == _VECTOR else _INT)


def _address(context: Any, builder: Any, signature: Any, values: Any, width: int) -> Any:
    """A pointer to the `width` numbers of `array[index]`: the first two arguments."""
    kind, index_kinds = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    pairs = zip(cgutils.unpack_tuple(builder, values[1]), index_kinds, strict=True)
    index = [context.cast(builder, *pair, types.intp) for pair in pairs]
    first = cgutils.get_item_pointer(context, builder, kind, array, [*index, cgutils.intp_t(0)])
    return builder.bitcast(
        first, ir.VectorType(context.get_data_type(kind.dtype), width).as_pointer()
    )


@typed_intrinsic
def filled(_: Any, x: Any) -> Any:
    """A scalar in every lane."""
    return _NUMBERS(x), lowering(lambda _, x: x)


@typed_intrinsic
def where(_: Any, condition: Any, x: Any, y: Any) -> Any:
    """`x if condition else y` without a branch, for lanes or scalars."""
    return _like(condition)(condition, x, y), lowering(ir.IRBuilder.select)


@typed_intrinsic
def any_lane(_: Any, condition: Any) -> Any:
    def lower(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.is_not_null(builder, builder.bitcast(values[0], ir.IntType(WIDTH)))

    return types.boolean(condition), lower


@typed_intrinsic
def rounded(_: Any, x: Any) -> Any:
    """The nearest whole number, for lanes or scalars."""
    return _like(x)(x), lowering(lambda builder, x: _call(builder, "rint", x))


@typed_intrinsic
def power_of_two(_: Any, exponent: Any) -> Any:
    """2 to a whole power from −126 to 127, and 0 for −127, for lanes or scalars."""

    def emit(builder: Any, exponent: Any) -> Any:
        # Adding 2²³ leaves the biased exponent in the lowest bits.
        bits = _bits(builder, builder.fadd(exponent, exponent.type(2.0**23 + 127)))
        return builder.bitcast(builder.shl(bits, bits.type(23)), exponent.type)

    return _like(exponent)(exponent), lowering(emit)


@typed_intrinsic
def split(_: Any, x: Any) -> Any:
    """(m, e) with x = m·2ᵉ and √½ ≤ m < √2, for positive normal lanes or scalars."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x = _convert(context, builder, values[0], signature.args[0], signature.return_type[0])
        bits = _bits(builder, x)
        root_half = int(np.float32(math.sqrt(0.5)).view(np.int32))
        exponent = builder.ashr(builder.sub(bits, bits.type(root_half)), bits.type(23))
        mantissa = builder.sub(bits, builder.shl(exponent, bits.type(23)))
        parts = builder.bitcast(mantissa, x.type), builder.sitofp(exponent, x.type)
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(_like(x), 2)(x), lower


@typed_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index]`, from float32 or signed integers. The last axis is WIDTH long."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = builder.load(_address(context, builder, signature, values, WIDTH), align=1)
        return stored if stored.type == _VECTOR else builder.sitofp(stored, _VECTOR)

    return _NUMBERS(array, index), lower


@typed_intrinsic
def store(_: Any, array: Any, index: Any, x: Any) -> Any:
    """`array[index] = x`, in a float32 array whose last axis is WIDTH long."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, WIDTH), align=1)

    return types.void(array, index, x), lower


@typed_intrinsic
def store_halves(_: Any, array: Any, index: Any, x: Any) -> Any:
    """Round x to its upper 16 bits, and pack it into `array[index]`: WIDTH / 2 of int32."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        bits = _bits(builder, values[2])
        bits = builder.lshr(builder.add(bits, bits.type(1 << 15)), bits.type(16))
        upper, lower = (shuffle(builder, bits, range(at, at + _HALF)) for at in (0, _HALF))
        words = builder.or_(builder.shl(upper, upper.type(16)), lower)
        builder.store(words, _address(context, builder, signature, values, _HALF), align=1)

    return types.void(array, index, x), lower


@typed_intrinsic
def load_halves(_: Any, array: Any, index: Any) -> Any:
    """What `store_halves` put in `array[index]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = builder.load(_address(context, builder, signature, values, _HALF), align=1)
        halves = builder.and_(words, words.type(-1 << 16)), builder.shl(words, words.type(16))
        bits = builder.shuffle_vector(*halves, ir.VectorType(_INT, WIDTH)(list(range(WIDTH))))
        return builder.bitcast(bits, _VECTOR)

    return _NUMBERS(array, index), lower


@typed_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]` into the cache. The index may be out of bounds."""

    row_bytes = 4 * (WIDTH if array.dtype == types.float32 else _HALF)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = builder.bitcast(_address(context, builder, signature, values, 1), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [first.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, row_bytes, _CACHE_LINE):
            builder.call(function, [builder.gep(first, [_INT(offset)]), _INT(0), _INT(3), _INT(1)])

    return types.void(array, index), lower


@typed_intrinsic
def add_products(_: Any, array: Any, index: Any, x: Any, y: Any) -> Any:
    """Add x·y to the FOLDED_WIDTH partial sums in `array[index]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, FOLDED_WIDTH)
        sums = builder.load(address, align=1)
        for first in range(0, WIDTH, FOLDED_WIDTH):
            x, y = (shuffle(builder, v, range(first, first + FOLDED_WIDTH)) for v in values[2:])
            sums = builder.fadd(sums, builder.fmul(x, y, flags=_FUSED), flags=_FUSED)
        builder.store(sums, address, align=1)

    return types.void(array, index, x, y), lower


@typed_intrinsic
def lane(_: Any, x: Any, index: Any) -> Any:
    """The number in one lane."""

    def lower(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float32(x, index), lower


@typed_intrinsic
def highest(_: Any, x: Any) -> Any:
    """The largest of the lanes."""

    def lower(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        (x,) = values
        while (half := x.type.count // 2) > 0:
            first, second = (shuffle(builder, x, range(at, at + half)) for at in (0, half))
            x = builder.select(builder.fcmp_ordered(">", first, second), first, second)
        return builder.extract_element(x, _INT(0))

    return types.float32(x), lower
