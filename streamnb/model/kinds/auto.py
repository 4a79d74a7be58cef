"""The default kind: still counts, but of the events that the model needed, and read with care.

With x a feature's count in a class, scaled to even out the classes' sizes, the feature adds

    reliability * log(1 + x / (alpha / 2)),  where reliability = sum of x^2 / (1 + sum of x)^2

to that class. Reliability nears 1 for a feature that is both frequent and one-sided. The sum is divided by the square
root of the event's number of features, and then calibrated.

The *margin rule*: an event is added only if its class does not already lead by MARGIN. Counts chosen so are nearly
balanced by themselves, and want their classes' sizes evened out only half way. Counts that were poured in a class at a
time (the *surplus*: before there was a rival, or to let a small class catch up) want it done in full.
"""

import math
from typing import Any

import numpy as np

from streamnb.compiled.jit import Array, kernel, routine
from streamnb.features.arrays import FIELD, Features
from streamnb.model.calibration import FIRST_SLOPE, SEEN, calibrate, calibrated
from streamnb.model.decision import decide
from streamnb.model.loop import MARK, Kind, Run, set_cells, take_steps
from streamnb.model.state import CLASS, COUNT, JOINT, PRIOR, SPARE, State, cells_of

MARGIN = 1.5
FIELD_WEIGHT = 4.0
# To turn a verdict. Fields are shared with most other events, so a heavy weight on them alone does more harm than good.
MOST_WEIGHT, MOST_FIELD_WEIGHT = 64, 4

MASS, WEIGHT, SURPLUS = range(SEEN + 1, SEEN + 4)  # notes: sums of weight * features, of weight, and the surplus mass
RAW, WORD_SCALE, FIELD_SCALE, CHANCES, ODDS = range(SPARE, SPARE + 5)


@routine
def score(state: State, features: Features, event: Any) -> None:
    raw, cells, per_alpha = state.work[RAW], state.cells, 2 / state.header[0].alpha
    _even_out(state)
    for label in range(len(raw)):
        raw[label] = 0.0
    for at in range(event.start, event.end):
        item = features.items[np.uint64(at)]
        if item.row < 0:
            continue
        scale, total, squares = state.work[FIELD_SCALE if item.value == FIELD else WORD_SCALE], 1.0, 0.0
        for cell in cells_of(state, item.row):
            x = cells[cell, COUNT] * scale[np.uint64(int(cells[cell, CLASS]))]
            total, squares = total + x, squares + x * x
        reliability = (FIELD_WEIGHT if item.value == FIELD else 1.0) * squares / (total * total)
        for cell in cells_of(state, item.row):
            own = np.uint64(int(cells[cell, CLASS]))
            raw[own] += reliability * math.log(1 + cells[cell, COUNT] * scale[own] * per_alpha)
    for label in range(len(raw)):
        raw[label] /= math.sqrt(max(event.size, 1))
        state.work[JOINT, label] = calibrated(state, raw, label)


@routine
def _even_out(state: State) -> None:
    """Scale each class's counts towards the geometric mean of the classes' sizes. Done again only after learning."""
    notes, work, header = state.notes, state.work, state.header[0]
    known = mass = surplus = mean_mass = mean_weight = 0.0
    if header.has_priors:
        for label in range(len(state.classes)):
            work[PRIOR, label] = math.log(1 + notes[label, SEEN])
    if len(state.classes) == 0 or state.classes[0].is_cached:
        return
    for label, record in enumerate(state.classes):
        record.is_cached = True
        work[WORD_SCALE, label] = math.log(max(notes[label, MASS], 1.0))
        work[FIELD_SCALE, label] = math.log(max(notes[label, WEIGHT], 1.0))
        if record.events > 0:
            known, mass, surplus = known + 1, mass + notes[label, MASS], surplus + notes[label, SURPLUS]
            mean_mass, mean_weight = mean_mass + work[WORD_SCALE, label], mean_weight + work[FIELD_SCALE, label]
    power = min(1.0, 0.5 + 2 * (surplus / max(mass, 1.0)) ** 2)
    for label in range(len(state.classes)):
        work[WORD_SCALE, label] = math.exp(power * (mean_mass / max(known, 1.0) - work[WORD_SCALE, label]))
        work[FIELD_SCALE, label] = math.exp(mean_weight / max(known, 1.0) - work[FIELD_SCALE, label])


@routine
def weigh(state: State, features: Features, event: Any, step: Any, scored: bool) -> int:
    truth, weight, raw = step.learn, step.weight % MARK, state.work[RAW]
    if weight and not step.insist:
        return 0
    if not scored:
        score(state, features, event)
    rivals, best_rival, most_mass = 0, -math.inf, 0.0
    for label, record in enumerate(state.classes):
        if record.events > 0 and label != truth:
            rivals, best_rival = rivals + 1, max(best_rival, raw[label])
            most_mass = max(most_mass, state.notes[label, MASS])
    is_known = state.classes[truth].events > 0
    if weight == 0:
        if step.fair:
            calibrate(state, raw, truth, is_known and rivals > 0, state.work[CHANCES])
        if rivals + is_known >= 2 and (not is_known or raw[truth] - best_rival < MARGIN):
            return 1
        if rivals + is_known < 2 or 2 * state.notes[truth, MASS] < most_mass:
            return 1 + MARK
    if not step.insist or not rivals or not event.size:
        return 0
    for label in range(len(raw)):
        state.work[JOINT, label] = calibrated(state, raw, label)
    has_turned = decide(state, state.work[CHANCES], state.work[ODDS])[0] == truth
    has_words = features.items[event.start].value != FIELD
    return 0 if has_turned or weight >= (MOST_WEIGHT if has_words else MOST_FIELD_WEIGHT) else 1


@routine
def add(state: State, row: int, cell: int, value: float, weight: float) -> None:
    state.cells[cell, COUNT] += weight


@routine
def note(state: State, event: Any, label: int, weight: float, is_surplus: bool) -> None:
    state.notes[label, MASS] += weight * event.size
    state.notes[label, WEIGHT] += weight
    state.notes[label, SURPLUS] += weight * event.size * is_surplus
    state.classes[0].is_cached = False


@routine
def tally(state: State, row: int, cell: int, sign: float) -> None:
    """The classes' sizes are in the notes, and stay as they are when rare features are pruned."""


@kernel
def stream(state: State, features: Features, run: Run, start: int) -> int:
    return take_steps(score, weigh, add, note, state, features, run, start)


@kernel
def overwrite(state: State, features: Features, label: int, values: Array) -> bool:
    return set_cells(tally, state, features, label, values)


KIND = Kind(("counts",), 1, stream, overwrite, notes=(FIRST_SLOPE, 0.0, -1.0, 0.0, 0.0, 0.0))
