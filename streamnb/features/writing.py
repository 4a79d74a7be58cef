"""Writing features from compiled code. Nothing checks bounds, so every writer asks `fits` first."""

from typing import Any

import numpy as np

from streamnb.compiled.jit import routine
from streamnb.compiled.memory import load_int, move, store_int
from streamnb.features.arrays import Features
from streamnb.features.document import TAG_BYTES

NO_ROOM = -1
SLACK = TAG_BYTES + 64  # for whatever a name gains beyond the bytes that it copies


@routine
def fits(length: int, out: Features, cursor: int, count: int) -> bool:
    """Whether there is room for one more item, with a name that copies up to `length` bytes."""
    return cursor + length + SLACK <= len(out.names) and count < len(out.items)


@routine
def emit(out: Features, count: int, name: int, end: int, value: float) -> int:
    item = out.items[np.uint64(count)]
    item.name, item.length, item.value = name, end - name, value
    return count + 1


@routine
def copy(source: Any, start: int, end: int, out: Features, cursor: int) -> int:
    """Eight bytes at a time, so it reads and writes up to seven too many."""
    at = 0
    while at < end - start:
        store_int(out.names, cursor + at, load_int(source, start + at))
        at += 8
    return cursor + end - start


@routine
def put_text(text: bytes, out: Features, cursor: int) -> int:
    end: int = move(text, 0, len(text), out.names, cursor)
    return end


@routine
def put(byte: int, out: Features, cursor: int) -> int:
    out.names[np.uint64(cursor)] = byte
    return cursor + 1


@routine
def put_number(number: int, out: Features, cursor: int) -> int:
    cursor = put(ord("-"), out, cursor) if number < 0 else cursor
    number, scale = abs(number), 1
    while scale * 10 <= number:
        scale *= 10
    while scale:
        cursor, scale = put(ord("0") + number // scale % 10, out, cursor), scale // 10
    return cursor
