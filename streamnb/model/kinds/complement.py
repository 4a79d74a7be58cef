"""A class scores by how badly all the other classes together fit the event. It has no prior, so skew hurts less."""

import math
from typing import Any

import numpy as np

from streamnb.compiled.jit import kernel, routine
from streamnb.features.arrays import Features
from streamnb.model.counts import WIDTH, add, class_total, idf, largest_idf, overwrite
from streamnb.model.loop import Kind, Run, every_label, no_notes, take_steps
from streamnb.model.state import CLASS, COUNT, JOINT, PRIOR, State, cells_of, is_known, smoothed


@routine
def score(state: State, features: Features, event: Any) -> None:
    header, joint, largest = state.header[0], state.work[JOINT], largest_idf(state)
    length = total = 0.0
    for label in range(len(joint)):
        joint[label] = state.work[PRIOR, label] = 0.0
        total += class_total(state, label, largest)
    for at in range(event.start, event.end):
        item = features.items[np.uint64(at)]
        if is_known(state, item.row):
            rarity, everywhere = idf(state, item.row, largest), 0.0
            length += item.value * rarity
            for cell in cells_of(state, item.row):
                everywhere += state.cells[cell, COUNT]
            without_cell = smoothed(state, everywhere * rarity)  # the same for all such classes, so left out
            for cell in cells_of(state, item.row):
                elsewhere = smoothed(state, (everywhere - state.cells[cell, COUNT]) * rarity)
                joint[np.uint64(int(state.cells[cell, CLASS]))] += item.value * rarity * (without_cell - elsewhere)
    if length:
        for label in range(len(joint)):
            others = max(0.0, total - class_total(state, label, largest))
            joint[label] += length * math.log(others / header.alpha + header.vocabulary)


@kernel
def stream(state: State, features: Features, run: Run, start: int) -> int:
    return take_steps(score, every_label, add, no_notes, state, features, run, start)


KIND = Kind(("counts",), WIDTH, stream, overwrite)
