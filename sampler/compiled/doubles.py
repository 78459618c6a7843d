"""Lanes of float64, for sums whose terms are too large for float32, and their exp and log.

They have the operators of `lanes`. They are loaded from any place in an array's last axis, which
must be contiguous and have WIDTH numbers from there on.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sampler.compiled.jit import inlined
from sampler.compiled.lanes import (
    DOUBLES,
    WIDTH,
    Lanes,
    lowering,
    rounded,
    shuffle,
    typed_intrinsic,
    where,
)

_WORDS = ir.VectorType(ir.IntType(64), WIDTH)
_MANTISSA_BITS, _BIAS = 52, 1023
_LOG_2 = math.log(2)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A pointer to WIDTH numbers from `array[index]` on: the first two arguments."""
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    pairs: Any = [(values[1], index_kind)]
    if isinstance(index_kind, types.BaseTuple):
        pairs = zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True)
    index = [context.cast(builder, *pair, types.intp) for pair in pairs]
    first = cgutils.get_item_pointer(context, builder, kind, array, index)
    vector = ir.VectorType(context.get_data_type(kind.dtype), WIDTH)
    return builder.bitcast(first, vector.as_pointer())


@typed_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The float32 or float64 numbers from `array[index]` on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = builder.load(_address(context, builder, signature, values), align=1)
        return builder.fpext(stored, DOUBLES.vector)

    return DOUBLES(array, index), lower


@typed_intrinsic
def gather(_: Any, array: Any, indices: Any, first: Any) -> Any:
    """`array[indices[first : first + WIDTH]]`, for a float64 vector and unsigned indices."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        numbers, places = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args[:2], values, strict=False)
        )
        places, result = builder.gep(places, [values[2]]), DOUBLES.vector(None)
        for lane in map(_WORDS.element, range(WIDTH)):
            place = builder.zext(builder.load(builder.gep(places, [lane])), lane.type)
            number = builder.load(builder.gep(numbers, [place]))
            result = builder.insert_element(result, number, lane)
        return result

    return DOUBLES(array, indices, first), lower


@typed_intrinsic
def store(_: Any, array: Any, index: Any, x: Any) -> Any:
    """Write x to a float64 array, from `array[index]` on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=1)

    return types.void(array, index, x), lower


@typed_intrinsic
def add(_: Any, array: Any, index: Any, x: Any) -> Any:
    """Add x to a float64 array, from `array[index]` on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        added = builder.fadd(builder.load(address, align=1), values[2], flags=["contract"])
        builder.store(added, address, align=1)

    return types.void(array, index, x), lower


@typed_intrinsic
def filled(_: Any, x: Any) -> Any:
    """A scalar in every lane."""
    return DOUBLES(x), lowering(lambda _, x: x)


@typed_intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum of the lanes, in a fixed order."""

    def lower(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        (x,) = values
        while (half := x.type.count // 2) > 0:
            x = builder.fadd(*(shuffle(builder, x, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(x, ir.IntType(32)(0))

    return types.float64(x), lower


@typed_intrinsic
def _power_of_two(_: Any, exponent: Any) -> Any:
    """2 to a whole power from −1022 to 1023; 0 for −1023 and infinity for 1024."""

    def emit(builder: Any, exponent: Any) -> Any:
        # Adding 2⁵² leaves the biased exponent in the lowest bits.
        biased = builder.fadd(exponent, exponent.type(2.0**_MANTISSA_BITS + _BIAS))
        bits = builder.shl(builder.bitcast(biased, _WORDS), _WORDS(_MANTISSA_BITS))
        return builder.bitcast(bits, exponent.type)

    return DOUBLES(exponent), lowering(emit)


@typed_intrinsic
def _split(_: Any, x: Any) -> Any:
    """(m, e) with x = m·2ᵉ and √½ ≤ m < √2, for a positive normal x."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits, shift = builder.bitcast(values[0], _WORDS), _WORDS(_MANTISSA_BITS)
        root_half = int(np.float64(math.sqrt(0.5)).view(np.int64))
        exponent = builder.ashr(builder.sub(bits, _WORDS(root_half)), shift)
        mantissa = builder.sub(bits, builder.shl(exponent, shift))
        parts = builder.bitcast(mantissa, DOUBLES.vector), builder.sitofp(exponent, DOUBLES.vector)
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(DOUBLES, 2)(x), lower


@inlined
def exp(x: Lanes) -> Lanes:
    """eˣ to 12 digits. It stays at e⁻⁷⁰⁰ below −700, and is infinite above 709.5."""
    x = where(x < -700.0, -700.0, where(x > 710.0, 710.0, x))
    whole = rounded(x * (1 / _LOG_2))
    r = x - whole * _LOG_2
    # Estrin's scheme, whose chain of dependent operations is a third as long as Horner's.
    square = r * r
    fourth = square * square
    low = (1 + r) + square * (1 / 2 + r * (1 / 6))
    middle = (1 / 24 + r * (1 / 120)) + square * (1 / 720 + r * (1 / 5040))
    high = (1 / 40320 + r * (1 / 362880)) + square * (1 / 3628800)
    series = low + fourth * (middle + fourth * high)
    return series * _power_of_two(whole)


@inlined
def _log_near_one(excess: Lanes) -> Lanes:
    """log(1 + excess) = 2 artanh(s), for √½ ≤ 1 + excess ≤ √2."""
    s = excess / (2 + excess)
    r = s * s
    square = r * r
    low = (2 + r * (2 / 3)) + square * (2 / 5 + r * (2 / 7))
    high = (2 / 9 + r * (2 / 11)) + square * (2 / 13 + r * (2 / 15))
    return s * (low + square * square * high)


@inlined
def log(x: Lanes) -> Lanes:
    """The logarithm of a finite x ≥ 2.3e-308, to 12 digits."""
    mantissa, exponent = _split(x)
    return exponent * _LOG_2 + _log_near_one(mantissa - 1)


@inlined
def log1p(x: Lanes) -> Lanes:
    """log(1 + x) for a finite x > −1, to 12 digits however small x is."""
    mantissa, exponent = _split(1 + x)
    return exponent * _LOG_2 + _log_near_one(where(abs(exponent) < 0.5, x, mantissa - 1))
