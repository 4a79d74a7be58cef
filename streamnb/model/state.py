"""A model's arrays.

A feature has a *row*. For each class that has seen it, the row has a *cell*, and a row's cells lie side by side. So
memory and time follow what has been seen, and never vocabulary times classes.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled import index
from streamnb.compiled.jit import Array, enlarged, kernel, routine
from streamnb.compiled.memory import move, prefetch
from streamnb.features.arrays import NAMELESS, Features

# A cell's columns. Its values start at COUNT; what follows is up to the kind.
CLASS, TOUCHED, COUNT = range(3)
# Rows of `State.work`, each with one number for each class.
JOINT, PRIOR, SPARE = range(3)  # a kind may use those from SPARE on
# What Redis spends on one field of a hash, beside its name.
FIELD_BYTES, FRACTION_BYTES = 62, 24
FIRST_ROWS = 4096
CACHED_ROWS = 50_000  # a model up to this size stays in the processor's cache


def _record(**fields: str) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


ROW = _record(hash="i8", spread="f8", name="u4", length="i4", first="i4", used="i2", live="i2")
CLASS_RECORD = _record(
    events="f8",
    total="f8",  # of its counts; with total_low, exact
    total_low="f8",
    weighted="f8",  # a second sum over its cells, if the kind keeps one
    weighted_low="f8",
    is_cached="?",  # whatever the kind works out only after a change
    runs="i8",
    prior="f8",  # the deployment prior, or NaN
)
HEADER = _record(
    **dict.fromkeys(("rows", "cells", "names", "saved", "vocabulary", "bytes", "version", "tables"), "i8"),
    **dict.fromkeys(("wanted_cells", "wanted_names", "widest"), "i8"),
    **dict.fromkeys(("runner_up", "alpha", "variance_floor"), "f8"),
    **dict.fromkeys(("tfidf", "has_priors", "saves"), "?"),
)


class State(NamedTuple):
    header: Array  # one record of sizes and settings
    slots: Array
    rows: Array
    names: Array
    cells: Array
    saved: Array  # cells as they were before their first change since the last commit, with the row under TOUCHED
    classes: Array
    ranked: Array  # the classes in the order of their labels
    costs: Array
    work: Array
    logs: Array  # log(1 + n / alpha) for small whole n
    runs: Array  # for each class, how many features have each count
    notes: Array  # what else the kind has learned: a row for each class, then one for the whole model


def empty(width: int, runs: int, notes: tuple[float, ...]) -> State:
    return State(
        np.zeros(1, HEADER),
        index.new_slots(FIRST_ROWS),
        np.zeros(FIRST_ROWS, ROW),
        np.zeros(8 * FIRST_ROWS, np.uint8),
        np.zeros((2 * FIRST_ROWS, COUNT + width)),
        np.zeros((128, COUNT + width)),
        np.zeros(0, CLASS_RECORD),
        np.zeros(0, np.int64),
        np.zeros((0, 0)),
        np.zeros((8, 0)),
        np.zeros(0),
        np.zeros((0, runs, 2)),
        np.array([notes], np.float64),
    )


def with_room(state: State, features: int, counts: float) -> State:
    """The state with room for the event that was last looked up: for some features whose counts add up to `counts`."""
    header = state.header[0]
    rows, slots = enlarged(state.rows, header["rows"] + features), state.slots
    if rows is not state.rows:
        slots = index.new_slots(len(rows))
        _index_rows(slots, rows, header["rows"])
    runs = state.runs
    if 0 < runs.shape[1] < (wanted := int(math.sqrt(2 * (state.classes["total"].max() + counts))) + 4):
        runs = np.pad(runs, ((0, 0), (0, wanted), (0, 0)))
    return state._replace(
        slots=slots,
        rows=rows,
        runs=runs,
        names=enlarged(state.names, header["names"] + header["wanted_names"]),
        cells=enlarged(state.cells, header["cells"] + header["wanted_cells"]),
        saved=enlarged(state.saved, header["saved"] + 2 * features if header["saves"] else 0),
    )


@kernel
def _index_rows(slots: Array, rows: Array, count: int) -> None:
    for row in range(count):
        index.enter(slots, rows["hash"], row)


@routine
def look_up(state: State, features: Features, event: Any) -> None:
    """Slot, row and cells are three misses in a row. A pass for each lets the features' misses overlap."""
    hashes, items = state.rows["hash"], features.items
    if state.header[0].rows > CACHED_ROWS:
        for at in range(event.start, event.end):
            prefetch(state.slots, index.home(state.slots, items[np.uint64(at)].hash))
        for at in range(event.start, event.end):
            prefetch(state.rows, index.likely_row(state.slots, items[np.uint64(at)].hash))
    cells = names = 0
    for at in range(event.start, event.end):
        item = items[np.uint64(at)]
        item.row = index.find(state.slots, hashes, item.hash)
        row = state.rows[np.uint64(max(item.row, 0))]
        prefetch(state.cells, row.first * state.cells.shape[1])
        prefetch(state.cells, (row.first + row.used) * state.cells.shape[1] - 1)
        cells, names = cells + 2 * row.used + 1, names + (item.row == index.ABSENT) * max(item.length, 0)
    state.header[0].wanted_cells, state.header[0].wanted_names = cells, names  # at most, if the event is learned


@routine
def has_room(state: State, event: Any, label: int, counts: float) -> bool:
    """Whether an event that has been looked up can be taken from one class and added to another."""
    header, size = state.header[0], event.end - event.start
    # The distinct counts of a class add up to at most its total, so there are at most sqrt(2 total) of them.
    runs = state.runs.shape[1]
    return bool(
        header.rows + size <= len(state.rows)
        and header.names + header.wanted_names <= len(state.names)
        and header.cells + header.wanted_cells <= len(state.cells)
        and (header.saved + 2 * size <= len(state.saved) or not header.saves)
        and (runs == 0 or label < 0 or math.sqrt(2 * (state.classes[label].total + counts)) + 2 < runs)
    )


@routine
def is_known(state: State, row: int) -> bool:
    return bool(row >= 0 and state.rows[np.uint64(row)].live > 0)


@routine
def cells_of(state: State, row: int) -> range:
    record = state.rows[np.uint64(row)]
    return range(np.uint64(record.first), np.uint64(record.first + record.used))


@routine
def find_cell(state: State, row: int, label: int) -> int:
    found = index.ABSENT
    if row != index.ABSENT:
        for cell in cells_of(state, row):  # to the end: where it would stop could not be predicted
            found += (state.cells[cell, CLASS] == label) * (np.int64(cell) + 1)
    return found


@routine
def make_cell(state: State, features: Features, item: Any, label: int) -> int:
    header = state.header[0]
    if item.row == index.ABSENT:
        if item.length == NAMELESS:
            return index.ABSENT
        item.row, header.rows = header.rows, header.rows + 1
        row = state.rows[item.row]
        row.hash, row.name, row.length = item.hash, header.names, item.length
        header.names = move(features.names, item.name, item.name + item.length, state.names, header.names)
        index.enter(state.slots, state.rows["hash"], item.row)
    row = state.rows[item.row]
    if row.used & (row.used - 1) == 0:  # its place holds a power of two, and is full
        for cell in range(row.used):
            for column in range(state.cells.shape[1]):
                state.cells[header.cells + cell, column] = state.cells[row.first + cell, column]
        row.first, header.cells = header.cells, header.cells + max(1, 2 * row.used)
    new: int = row.first + row.used
    state.cells[new, CLASS], row.used = label, row.used + 1
    return new


@routine
def save(state: State, row: int, cell: int) -> None:
    header = state.header[0]
    if header.saves and not state.cells[np.uint64(cell), TOUCHED]:
        for column in range(state.cells.shape[1]):
            state.saved[header.saved, column] = state.cells[cell, column]
        state.saved[header.saved, TOUCHED], state.cells[cell, TOUCHED] = row, 1.0
        header.saved += 1


@routine
def lives(cells: Array, cell: int) -> bool:
    column = COUNT
    while column < cells.shape[1] and cells[np.uint64(cell), np.uint64(column)] == 0:
        column += 1
    return bool(column < cells.shape[1])


@routine
def count_in_vocabulary(state: State, row: int, cells: int) -> None:
    """The row has this many more cells that hold something."""
    if cells:
        record = state.rows[row]
        state.header[0].vocabulary += (record.live + cells > 0) - (record.live > 0)
        record.live += cells


@routine
def footprint(state: State, row: int, cells: Array, cell: int) -> int:
    """About what a cell takes in Redis: its decimal tables, and an exact copy if it is more than those."""
    tables, count, has_copy = state.header[0].tables, cells[cell, COUNT], False
    for column in range(COUNT + tables, cells.shape[1]):
        has_copy |= cells[cell, column] != 0
    field: int = FIELD_BYTES + state.rows[row].length
    if has_copy:
        return int((tables + 1) * field + 8 * cells.shape[1])
    return int((count != 0) * tables * field + (count != np.floor(count)) * FRACTION_BYTES)


@routine
def smoothed(state: State, count: float) -> float:
    """log(count + alpha) - log(alpha), which is 0 for a count that has no cell."""
    whole = int(count)
    if whole == count and 0 <= whole < len(state.logs):
        found: float = state.logs[np.uint64(whole)]
        return found
    return math.log(1 + max(count, 0.0) / state.header[0].alpha)
