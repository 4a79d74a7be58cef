"""The few machine operations that Numba does not offer. None checks bounds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_BYTE = ir.IntType(8)


def address(context: Any, builder: Any, kind: Any, buffer: Any, at: Any, pointee: Any = _BYTE) -> Any:
    """For an intrinsic's code: a pointer to buffer[at], as one to a value of another type."""
    element = builder.gep(context.make_array(kind)(context, builder, buffer).data, [at])
    return builder.bitcast(element, pointee.as_pointer())


def _loader(result: Any) -> Any:
    @intrinsic  # type: ignore[untyped-decorator]
    def load(_: Any, buffer: Any, at: Any) -> Any:
        """Eight bytes from any place in a buffer of bytes."""

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointee = context.get_value_type(result)
            return builder.load(
                address(context, builder, signature.args[0], arguments[0], arguments[1], pointee), align=1
            )

        return result(buffer, types.int64), generate

    return load


load_int = _loader(types.int64)
load_float = _loader(types.float64)


@intrinsic  # type: ignore[untyped-decorator]
def move(_: Any, source: Any, start: Any, end: Any, target: Any, at: Any) -> Any:
    """target[at:] = source[start:end], for buffers of bytes. Returns where that ends in the target."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, start, end, target, at = arguments
        length = builder.sub(end, start)
        to = address(context, builder, signature.args[3], target, at)
        cgutils.raw_memcpy(builder, to, address(context, builder, signature.args[0], source, start), length, 1)
        return builder.add(at, length)

    return types.int64(source, types.int64, types.int64, target, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to fetch an element of a contiguous array, counted flat, so that several misses wait side by side."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = address(context, builder, signature.args[0], *arguments)
        number = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [element, number(0), number(3), number(1)])  # to read, into every cache, as data
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def store_int(_: Any, buffer: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = address(context, builder, signature.args[0], arguments[0], arguments[1], ir.IntType(64))
        builder.store(arguments[2], place, align=1)
        return context.get_dummy_value()

    return types.none(buffer, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def trailing_zeros(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def opaque(_: Any, value: Any) -> Any:
    """The same number, hidden from the optimiser, which would turn arithmetic on a condition back into a branch."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.asm(ir.FunctionType(ir.IntType(64), [ir.IntType(64)]), "", "=r,0", arguments, False)

    return types.int64(types.int64), generate
