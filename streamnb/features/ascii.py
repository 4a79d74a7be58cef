"""ASCII many bytes at a time, with no branch for any one of them. Each routine reads and writes a whole stride."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from streamnb.compiled.memory import address

STRIDE = 64  # of `between`
WORD_STRIDE = 16  # of the moves
_BYTE = ir.IntType(8)


@intrinsic  # type: ignore[untyped-decorator]
def between(_: Any, text: Any, at: Any, lowest: Any, highest: Any) -> Any:
    """A bit for each byte from `at` on that lies in a range, the first in the lowest place."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = ir.VectorType(_BYTE, STRIDE)
        source = builder.load(address(context, builder, signature.args[0], arguments[0], arguments[1], lanes), align=1)
        return builder.bitcast(_in_range(builder, source, *arguments[2:]), ir.IntType(STRIDE))

    return types.int64(text, types.int64, types.uint8, types.uint8), generate


def _mover(lowest: str, highest: str, change: Callable[[Any, Any], Any]) -> Any:
    @intrinsic  # type: ignore[untyped-decorator]
    def move(_: Any, text: Any, at: Any, target: Any, to: Any) -> Any:
        """Copy from text[at] to target[to], changing the bytes in the range. Returns a bit for each of those."""

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            lanes = ir.VectorType(_BYTE, WORD_STRIDE)
            source = builder.load(
                address(context, builder, signature.args[0], arguments[0], arguments[1], lanes), align=1
            )
            chosen = _in_range(builder, source, _BYTE(ord(lowest)), _BYTE(ord(highest)))
            place = address(context, builder, signature.args[2], arguments[2], arguments[3], lanes)
            builder.store(builder.select(chosen, change(builder, source), source), place, align=1)
            return builder.zext(builder.bitcast(chosen, ir.IntType(WORD_STRIDE)), ir.IntType(64))

        return types.int64(text, types.int64, target, types.int64), generate

    return move


move_in_lower_case = _mover("A", "Z", lambda builder, lanes: builder.or_(lanes, lanes.type([0x20] * WORD_STRIDE)))
move_with_nines = _mover("0", "9", lambda _, lanes: lanes.type([ord("9")] * WORD_STRIDE))


def _in_range(builder: Any, lanes: Any, lowest: Any, highest: Any) -> Any:
    above = builder.sub(lanes, _repeated(builder, lowest, lanes.type))
    return builder.icmp_unsigned("<=", above, _repeated(builder, builder.sub(highest, lowest), lanes.type))


def _repeated(builder: Any, byte: Any, lanes: Any) -> Any:
    first = builder.insert_element(lanes(None), byte, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes.count)(None))
