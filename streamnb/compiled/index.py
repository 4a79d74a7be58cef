"""An open-addressing index from 64-bit keys to the rows of an array that holds those keys.

A slot has the upper half of its key, so that a miss need not visit the row, and its row + 1. The last slot is a
random multiplier: whoever writes the text cannot choose where it lands.
"""

import secrets

import numpy as np

from streamnb.compiled.hashing import high_product
from streamnb.compiled.jit import Array, kernel, routine
from streamnb.compiled.memory import prefetch

ABSENT = -1
_ROW = 2**32 - 1
_AHEAD = 16


def new_slots(rows: int) -> Array:
    slots = np.zeros(2 * rows + 3, np.int64)
    slots[-1] = secrets.randbits(63) | 1
    return slots


@routine
def home(slots: Array, key: int) -> int:
    size = len(slots) - 1
    at: int = high_product(key * slots[np.uint64(size)], size)
    return at


@routine
def likely_row(slots: Array, key: int) -> int:
    """A guess, good for a prefetch."""
    row: int = (slots[np.uint64(home(slots, key))] & _ROW) - 1
    return row


@routine
def seek(slots: Array, keys: Array, key: int) -> int:
    """The slot that holds the key, or the empty one where it belongs."""
    size, at = len(slots) - 1, home(slots, key)
    while True:
        slot = slots[np.uint64(at)]
        if slot == 0 or ((slot ^ key) >> 32 == 0 and keys[np.uint64((slot & _ROW) - 1)] == key):
            return at
        at = at + 1 if at + 1 < size else 0


@routine
def find(slots: Array, keys: Array, key: int) -> int:
    row: int = (slots[np.uint64(seek(slots, keys, key))] & _ROW) - 1
    return row


@routine
def enter(slots: Array, keys: Array, row: int) -> int:
    """Make a row the one that its key finds. Returns the row that it found before."""
    at = seek(slots, keys, keys[row])
    before: int = (slots[at] & _ROW) - 1
    slots[at] = (keys[row] & ~_ROW) | (row + 1)
    return before


@kernel
def enter_all(slots: Array, keys: Array, start: int, before: Array) -> None:
    for row in range(start, start + len(before)):
        prefetch(slots, home(slots, keys[min(row + _AHEAD, len(keys) - 1)]))
        before[row - start] = enter(slots, keys, row)


def distinct(keys: Array) -> tuple[Array, Array]:
    """Each key once, and every key's place among those. As `np.unique`, but without the time to sort."""
    found, places = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    return found[: _distinct(new_slots(len(keys)), keys, found, places)], places


@kernel
def _distinct(slots: Array, keys: Array, found: Array, places: Array) -> int:
    count = 0
    for at, key in enumerate(keys):
        row = find(slots, found, key)
        if row == ABSENT:
            found[count], row, count = key, count, count + 1
            enter(slots, found, row)
        places[at] = row
    return count


@kernel
def find_all(slots: Array, keys: Array, wanted: Array, rows: Array) -> None:
    for at in range(len(wanted)):
        prefetch(slots, home(slots, wanted[min(at + _AHEAD, len(wanted) - 1)]))
        rows[at] = find(slots, keys, wanted[at])
