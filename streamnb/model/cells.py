"""Cells by name: the form in which they leave a model and enter another."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamnb.compiled.jit import Array, kernel
from streamnb.compiled.memory import move
from streamnb.features.arrays import ranges
from streamnb.model.state import CLASS, COUNT, TOUCHED, State, find_cell, footprint


class Cells(NamedTuple):
    """Some cells of one class. A cell whose values are all 0 is gone."""

    label: int
    names: bytes  # each ends in a NUL
    values: Array


class Change(NamedTuple):
    cells: Cells
    before: Array


def live(state: State, rows: Array | None = None) -> tuple[Array, Array]:
    """The row and the place of each cell that holds something, in all rows or in some."""
    rows = np.arange(state.header[0]["rows"]) if rows is None else rows
    used = state.rows["used"][rows]
    places = ranges(state.rows["first"][rows], used)
    holds = state.cells[places, COUNT:].any(axis=1)
    return np.repeat(rows, used)[holds], places[holds]


def export(state: State, rows: Array | None = None) -> Iterator[Cells]:
    owners, places = live(state, rows)
    for label, chosen in _by_class(state.cells[places, CLASS]):
        yield Cells(label, spell(state, owners[chosen]), state.cells[places[chosen], COUNT:])


def take_changes(state: State) -> list[Change]:
    """The cells that have changed since the last call."""
    before = state.saved[: state.header[0]["saved"]]
    after = np.empty_like(before)
    _collect(state, after)
    return [
        Change(Cells(label, spell(state, before[chosen, TOUCHED]), after[chosen, COUNT:]), before[chosen, COUNT:])
        for label, chosen in _by_class(before[:, CLASS])
    ]


def spell(state: State, rows: Array) -> bytes:
    rows = rows.astype(np.int64)
    names = np.empty(int(state.rows["length"][rows].sum()) + len(rows), np.uint8)
    _spell(state, rows, names)
    return names.tobytes()


def _by_class(labels: Array) -> Iterator[tuple[int, Array]]:
    small = labels.astype(np.int16)
    order, start = np.argsort(small, kind="stable"), 0
    for label, count in enumerate(np.bincount(small).tolist()):
        if count:
            yield label, order[start : start + count]
            start += count


@kernel
def _collect(state: State, after: Array) -> None:
    for at in range(len(after)):
        row = int(state.saved[at, TOUCHED])
        cell = find_cell(state, row, int(state.saved[at, CLASS]))
        state.header[0].bytes += footprint(state, row, state.cells, cell) - footprint(state, row, state.saved, at)
        state.cells[cell, TOUCHED] = 0.0
        for column in range(after.shape[1]):
            after[at, column] = state.cells[cell, column]
    state.header[0].saved = 0


@kernel
def _spell(state: State, rows: Array, names: Array) -> None:
    cursor = 0
    for row in rows:
        record = state.rows[row]
        cursor = move(state.names, record.name, record.name + record.length, names, cursor) + 1
        names[cursor - 1] = 0
