"""P(feature | class) = (count + alpha) / (the class's total + alpha * vocabulary). Unseen features are ignored."""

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
    for label, record in enumerate(state.classes):
        joint[label] = state.work[PRIOR, label] = math.log(max(record.events, 1.0))
    length = 0.0
    for at in range(event.start, event.end):
        item = features.items[np.uint64(at)]
        if is_known(state, item.row):
            rarity = idf(state, item.row, largest)
            length += item.value * rarity
            for cell in cells_of(state, item.row):
                evidence = smoothed(state, state.cells[cell, COUNT] * rarity)
                joint[np.uint64(int(state.cells[cell, CLASS]))] += item.value * rarity * evidence
    if length:
        for label in range(len(joint)):
            joint[label] -= length * math.log(class_total(state, label, largest) / header.alpha + header.vocabulary)


@kernel
def stream(state: State, features: Features, run: Run, start: int) -> int:
    return take_steps(score, every_label, add, no_notes, state, features, run, start)


KIND = Kind(("counts",), WIDTH, stream, overwrite)
