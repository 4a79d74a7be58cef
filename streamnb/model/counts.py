"""Cells that add up counts, for the multinomial and complement kinds.

Counts may be fractions, and still a forget must leave nothing behind, so each sum keeps what rounding lost.

TF-IDF is applied when scoring, never when counting, so that it always uses today's document frequencies. With
idf = 1 + log(1 + events) - log(1 + documents), a class's weighted total needs one more running sum: `weighted`.
"""

import math

import numpy as np

from streamnb.compiled.exact import two_sum
from streamnb.compiled.jit import Array, kernel, routine
from streamnb.features.arrays import Features
from streamnb.model.loop import set_cells
from streamnb.model.state import CLASS, COUNT, State, cells_of

# ZEROS counts the events that named the feature with a count of 0, which is enough to be in the vocabulary.
RESIDUE, ZEROS, DOCUMENTS = range(COUNT + 1, COUNT + 4)
WIDTH = 4


@routine
def add(state: State, row: int, cell: int, value: float, weight: float) -> None:
    cells, tfidf = state.cells, state.header[0].tfidf
    if value < 16:
        value = (value + 16) - 16  # to a multiple of 2^-48, so that two doubles hold any sum exactly
    if value == 0:
        cells[cell, ZEROS] += weight
        return
    if tfidf:
        _tally_weighted(state, row, -1.0)
    cells[cell, COUNT], lost = two_sum(cells[cell, COUNT], weight * value)
    if lost or cells[cell, RESIDUE]:
        cells[cell, COUNT], cells[cell, RESIDUE] = two_sum(cells[cell, COUNT], lost + cells[cell, RESIDUE])
    _add_to_total(state, int(cells[cell, CLASS]), weight * value)
    if tfidf:
        cells[cell, DOCUMENTS] += weight
        _tally_weighted(state, row, 1.0)


@routine
def tally(state: State, row: int, cell: int, sign: float) -> None:
    _add_to_total(state, int(state.cells[cell, CLASS]), sign * state.cells[cell, COUNT])
    _add_to_total(state, int(state.cells[cell, CLASS]), sign * state.cells[cell, RESIDUE])
    if state.header[0].tfidf:
        _tally_weighted(state, row, sign)


@routine
def largest_idf(state: State) -> float:
    """That of a feature in no document; 1 without TF-IDF."""
    events = 0.0
    if state.header[0].tfidf:
        for record in state.classes:
            events += record.events
    return 1 + math.log1p(events) if events else 1.0


@routine
def idf(state: State, row: int, largest: float) -> float:
    return largest - _commonness(state, row) if state.header[0].tfidf else 1.0


@routine
def class_total(state: State, label: int, largest: float) -> float:
    record = state.classes[label]
    total: float = record.total + record.total_low
    return max(0.0, largest * total - (record.weighted + record.weighted_low)) if total else 0.0


@routine
def _add_to_total(state: State, label: int, amount: float) -> None:
    record = state.classes[np.uint64(label)]
    record.total, lost = two_sum(record.total, amount)
    record.total_low += lost


@routine
def _commonness(state: State, row: int) -> float:
    documents = 0.0
    for cell in cells_of(state, row):
        documents += state.cells[cell, DOCUMENTS]
    return math.log1p(documents)


@routine
def _tally_weighted(state: State, row: int, sign: float) -> None:
    commonness = _commonness(state, row)
    for cell in cells_of(state, row):
        record = state.classes[int(state.cells[cell, CLASS])]
        record.weighted, lost = two_sum(record.weighted, sign * commonness * state.cells[cell, COUNT])
        record.weighted_low += lost


@kernel
def overwrite(state: State, features: Features, label: int, values: Array) -> bool:
    return set_cells(tally, state, features, label, values)
