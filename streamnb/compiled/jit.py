"""Three ways to compile a function.

Compiled code here allocates nothing, counts no references and checks no bounds. Python owns every array; a kernel
that lacks room says so and is called again with larger ones.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit, typeof
from numba.core.caching import FunctionCache
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

F = TypeVar("F", bound=Callable[..., Any])
Array = NDArray[Any]
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Called from Python. Compiled on its first call, and kept on disk."""
    compiled = njit(**_OPTIONS, nogil=True)(function)
    compiled._cache = _Cache(function)
    return cast(F, compiled)


def routine(function: F) -> F:
    """Called from compiled code only."""
    return cast(F, njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function))


def template(function: F) -> F:
    """A routine that takes routines. It is pasted into its caller, which can then be kept on disk."""
    return cast(F, njit(**_OPTIONS, inline="always")(function))


def pinned(function: F, *arguments: Any) -> F:
    """A kernel without its 2 µs check of the arguments' types, for callers that always pass ones like these."""
    return cast(F, cast(Any, function).compile(tuple(map(typeof, arguments))))


def enlarged(array: Array, length: int) -> Array:
    """The array itself if it is that long, else a copy with room to grow."""
    if length <= len(array):
        return array
    larger = np.zeros((max(length, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)].view(np.uint8)[...] = array.view(np.uint8)  # as bytes: NumPy copies records field by field
    return larger


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba watches only the kernel's own file, and would miss a change to a routine that it calls.
        self._cache_file._source_stamp = self._cache_file._source_stamp, _source_digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first load its whole compiler, and SciPy with it: half a second that a hit does not need.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@cache
def _source_digest() -> str:
    package = Path(__file__).parent.parent
    files = sorted(file for folder in ("compiled", "features", "model") for file in (package / folder).rglob("*.py"))
    return xxh3_64_hexdigest(b"".join(file.read_bytes() for file in files))
