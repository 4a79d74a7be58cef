"""A normal distribution for each feature in each class.

A cell shows Welford's moments: n, mean and m2. Run backwards, Welford's update cannot forget an outlier, which has
already rounded away the rest. So the moments are read off the sums of the values and of their squares, each kept in
four doubles, from which a value leaves as exactly as it came.

Every variance gets a floor added: `variance_floor` times the largest variance that any feature has over all classes.
A class that has never seen a feature takes that feature's distribution over all classes.
"""

import math
from typing import Any

import numpy as np

from streamnb.compiled.exact import two_product, two_sum
from streamnb.compiled.jit import Array, kernel, routine
from streamnb.features.arrays import Features
from streamnb.model.loop import Kind, Run, every_label, no_notes, set_cells, take_steps
from streamnb.model.state import CLASS, COUNT, JOINT, PRIOR, SPARE, State, cells_of, is_known

MEAN, M2, SUM = range(COUNT + 1, COUNT + 4)
PARTS = 4
SQUARES = SUM + PARTS


@routine
def score(state: State, features: Features, event: Any) -> None:
    joint, fit, cells, floor = state.work[JOINT], state.work[SPARE], state.cells, _floor(state)
    for label, record in enumerate(state.classes):
        joint[label] = state.work[PRIOR, label] = math.log(max(record.events, 1.0))
    for at in range(event.start, event.end):
        item = features.items[np.uint64(at)]
        if not is_known(state, item.row):
            continue
        if state.rows[item.row].live < len(joint):
            mean, variance = _pooled(state, item.row)
            for label in range(len(joint)):
                fit[label] = _log_density(item.value, mean, variance + floor)
        for cell in cells_of(state, item.row):
            if cells[cell, COUNT] > 0:
                variance = cells[cell, M2] / cells[cell, COUNT]
                fit[int(cells[cell, CLASS])] = _log_density(item.value, cells[cell, MEAN], variance + floor)
        # Only differences count, and a huge term that all classes share would round away the other features.
        best = -math.inf
        for label in range(len(joint)):
            best = max(best, fit[label]) if state.classes[label].events > 0 else best
        for label in range(len(joint)):
            joint[label] += fit[label] - best


@routine
def add(state: State, row: int, cell: int, value: float, weight: float) -> None:
    values = state.cells[cell]
    values[COUNT] += weight
    square, lost = two_product(value, value)
    _accumulate(values, SUM, weight * value)
    _accumulate(values, SQUARES, weight * square)
    _accumulate(values, SQUARES, weight * lost)
    if values[COUNT] > 0:
        values[MEAN], values[M2] = _moments(values)
    else:
        for column in range(COUNT, len(values)):
            values[column] = 0.0
    tally(state, row, cell, 1.0)


@routine
def tally(state: State, row: int, cell: int, sign: float) -> None:
    """Follow the widest feature. `runner_up` is at least as wide as any other."""
    if sign > 0:
        header, spread = state.header[0], _pooled(state, row)[1]
        state.rows[row].spread = spread
        if row != header.widest:
            widest = state.rows[header.widest].spread
            header.runner_up = max(header.runner_up, min(spread, widest))
            header.widest = row if spread > widest else header.widest


@routine
def _floor(state: State) -> float:
    header = state.header[0]
    if state.rows[header.widest].spread < header.runner_up:
        header.widest, header.runner_up = 0, 0.0
        for row in range(1, header.rows):
            spread, widest = state.rows[row].spread, state.rows[header.widest].spread
            header.runner_up = max(header.runner_up, min(spread, widest))
            header.widest = row if spread > widest else header.widest
    widest = state.rows[header.widest].spread
    floor: float = header.variance_floor * (widest if widest > 0 else 1.0)
    return max(floor, 1e-200)  # small enough never to matter, large enough that no square overflows


@routine
def _log_density(value: float, mean: float, variance: float) -> float:
    return -0.5 * (math.log(variance) + (value - mean) ** 2 / variance)


@routine
def _pooled(state: State, row: int) -> tuple[float, float]:
    """A feature's mean and variance over all classes."""
    count = mean = m2 = 0.0
    for cell in cells_of(state, row):
        more = state.cells[cell, COUNT]
        if more > 0:
            apart, share = state.cells[cell, MEAN] - mean, more / (count + more)
            m2 += state.cells[cell, M2] + apart * apart * count * share
            count, mean = count + more, mean + apart * share
    return mean, m2 / count if count else 0.0


@routine
def _accumulate(values: Array, first: int, amount: float) -> None:
    """Each part takes what the one before it lost."""
    for part in range(first, first + PARTS - 1):
        values[part], amount = two_sum(values[part], amount)
    values[first + PARTS - 1] += amount


@routine
def _two_parts(values: Array, first: int) -> tuple[float, float]:
    high, low = two_sum(values[first], values[first + 1])
    for part in range(first + 2, first + PARTS):
        high, lost = two_sum(high, values[part])
        high, low = two_sum(high, low + lost)
    return high, low


@routine
def _moments(values: Array) -> tuple[float, float]:
    """The mean, and m2 = squares - sum * mean, in twice the usual precision since the two nearly cancel."""
    (total, total_low), (squares, squares_low) = _two_parts(values, SUM), _two_parts(values, SQUARES)
    mean = total / values[COUNT]
    back, lost = two_product(mean, values[COUNT])
    mean_low = ((total - back) - lost + total_low) / values[COUNT]
    product, lost = two_product(total, mean)
    m2 = (squares - product) + (squares_low - lost - total * mean_low - total_low * mean)
    return mean + mean_low, m2 if m2 > 1e-30 * squares and values[COUNT] > 1 else 0.0


@kernel
def stream(state: State, features: Features, run: Run, start: int) -> int:
    return take_steps(score, every_label, add, no_notes, state, features, run, start)


@kernel
def overwrite(state: State, features: Features, label: int, values: Array) -> bool:
    return set_cells(tally, state, features, label, values)


KIND = Kind(("n", "mean", "m2"), 3 + 2 * PARTS, stream, overwrite)
