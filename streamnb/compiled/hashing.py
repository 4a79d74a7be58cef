"""A 64-bit hash of a span of bytes. Stored lessons hold these hashes, so it is part of the stored format."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from streamnb.compiled.jit import Array, routine
from streamnb.compiled.memory import load_int

PADDING = 8  # a span is read eight bytes at a time, so its buffer must go on for this long after it
_LENGTH, _MIX = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D


@intrinsic  # type: ignore[untyped-decorator]
def high_product(_: Any, a: Any, b: Any) -> Any:
    """The upper half of the unsigned 128-bit product."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.int64(types.int64, types.int64), generate


@routine
def mix(value: int) -> int:
    folded: int = (value * _MIX) ^ high_product(value, _MIX)
    return folded


@routine
def hash_span(buffer: Array | bytes, start: int, length: int) -> int:
    state = (length + 1) * _LENGTH
    while length >= 16:
        state = mix(state ^ load_int(buffer, start))
        start += 8
        length -= 8
    is_long = length >> 3  # as arithmetic, since a branch on it could not be predicted
    state ^= (state ^ mix(state ^ load_int(buffer, start))) & -is_long
    return mix(state ^ (load_int(buffer, start + 8 * is_long) & ((1 << 8 * (length & 7)) - 1)))
