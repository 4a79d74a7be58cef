"""P(present | class) = (count + alpha) / (events + 2 alpha), and every absent feature counts too.

The sum over all absent features changes with each event that a class learns. Features with the same count add the
same term, so a class keeps its *runs*: each distinct count, in order, with how many features have it. That sum then
costs the number of runs, and not the vocabulary.
"""

import math
from typing import Any

import numpy as np

from streamnb.compiled.jit import Array, kernel, routine
from streamnb.features.arrays import Features
from streamnb.model.loop import Kind, Run, every_label, set_cells, take_steps
from streamnb.model.state import CLASS, COUNT, JOINT, PRIOR, SPARE, State, cells_of, is_known, smoothed

ZEROS = COUNT + 1  # events that named the feature as absent, which is enough to be in the vocabulary
VALUE, MEMBERS = range(2)


@routine
def score(state: State, features: Features, event: Any) -> None:
    header, joint, unseen = state.header[0], state.work[JOINT], state.work[SPARE]
    for label, record in enumerate(state.classes):
        unseen[label] = smoothed(state, record.events)
        if not record.is_cached:
            record.weighted, record.is_cached = 0.0, True
            for run in range(record.runs):
                absent = smoothed(state, record.events - state.runs[label, run, VALUE]) - unseen[label]
                record.weighted += state.runs[label, run, MEMBERS] * absent
        state.work[PRIOR, label] = math.log(max(record.events, 1.0))
        all_absent = record.weighted - header.vocabulary * math.log1p(header.alpha / (record.events + header.alpha))
        joint[label] = state.work[PRIOR, label] + all_absent
    present = 0
    for at in range(event.start, event.end):
        item = features.items[np.uint64(at)]
        if item.value and is_known(state, item.row):
            present += 1
            for cell in cells_of(state, item.row):
                label, count = int(state.cells[cell, CLASS]), state.cells[cell, COUNT]
                absent = smoothed(state, state.classes[label].events - count)
                joint[label] += smoothed(state, count) - absent + unseen[label]
    for label in range(len(joint)):
        joint[label] -= present * unseen[label]


@routine
def add(state: State, row: int, cell: int, value: float, weight: float) -> None:
    if value == 0:
        state.cells[cell, ZEROS] += weight
        return
    tally(state, row, cell, -1.0)
    state.cells[cell, COUNT] += weight
    tally(state, row, cell, 1.0)


@routine
def note(state: State, event: Any, label: int, weight: float, marked: bool) -> None:
    state.classes[label].is_cached = False


@routine
def tally(state: State, row: int, cell: int, sign: float) -> None:
    label, count = int(state.cells[cell, CLASS]), state.cells[cell, COUNT]
    if count <= 0:
        return
    record, runs = state.classes[label], state.runs[label]
    record.total, record.is_cached = record.total + sign * count, False
    at, size = 0, min(record.runs, int(count))
    while size:
        half = size // 2
        at, size = (at + half + 1, size - half - 1) if runs[at + half, VALUE] < count else (at, half)
    if at == record.runs or runs[at, VALUE] != count:
        for run in range(record.runs, at, -1):
            runs[run, VALUE], runs[run, MEMBERS] = runs[run - 1, VALUE], runs[run - 1, MEMBERS]
        runs[at, VALUE], runs[at, MEMBERS], record.runs = count, 0.0, record.runs + 1
    runs[at, MEMBERS] += sign
    if runs[at, MEMBERS] == 0:
        record.runs -= 1
        for run in range(at, record.runs):
            runs[run, VALUE], runs[run, MEMBERS] = runs[run + 1, VALUE], runs[run + 1, MEMBERS]


@kernel
def stream(state: State, features: Features, run: Run, start: int) -> int:
    return take_steps(score, every_label, add, note, state, features, run, start)


@kernel
def overwrite(state: State, features: Features, label: int, values: Array) -> bool:
    return set_cells(tally, state, features, label, values)


KIND = Kind(("counts",), 2, stream, overwrite, runs=16)
