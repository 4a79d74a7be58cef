"""Turning the auto kind's raw scores into probabilities: softmax(slope * score + the class's bias).

Each fair label takes one diagonal Newton step on the log loss. The slope is learned as a factor, so it stays positive
and no run of labels can turn the model upside down.
"""

import math

from streamnb.compiled.jit import Array, routine
from streamnb.model.state import State

# Columns of `State.notes`: in each class's row, and in the model's.
BIAS, BIAS_CURVE, SEEN = range(3)
SLOPE, SLOPE_CURVE, LAST_LABEL, RUN = range(4)

FIRST_SLOPE = 3.0
MEMORY = 0.998
SLOPE_PRIOR, BIAS_PRIOR = 20.0, 10.0
SETTLE = 5


@routine
def calibrated(state: State, raw: Array, label: int) -> float:
    logit: float = state.notes[-1, SLOPE] * raw[label] + state.notes[label, BIAS]
    return logit


@routine
def calibrate(state: State, raw: Array, truth: int, can_judge: bool, chances: Array) -> None:
    notes, whole = state.notes, state.notes[-1]
    notes[truth, SEEN] += 1
    if not can_judge:
        return
    whole[RUN], whole[LAST_LABEL] = whole[RUN] + 1 if whole[LAST_LABEL] == truth else 1.0, truth
    seen, top = 0.0, -math.inf
    for label, record in enumerate(state.classes):
        seen += notes[label, SEEN]
        chances[label] = calibrated(state, raw, label) if record.events > 0 else -math.inf
        top = max(top, chances[label])
    if notes[truth, SEEN] <= SETTLE or whole[RUN] * (1 - notes[truth, SEEN] / seen) > SETTLE:
        return  # a new class, or a run too long for chance: somebody is feeding a sorted file

    total = mean = spread = 0.0
    for label in range(len(chances)):
        chances[label] = math.exp(chances[label] - top)
        total += chances[label]
    for label in range(len(chances)):
        chances[label] /= total
        mean += chances[label] * raw[label]
    for label in range(len(chances)):
        chance = chances[label]
        spread += chance * (whole[SLOPE] * (raw[label] - mean)) ** 2
        notes[label, BIAS_CURVE] = MEMORY * notes[label, BIAS_CURVE] + chance * (1 - chance)
        notes[label, BIAS] += ((label == truth) - chance) / (notes[label, BIAS_CURVE] + BIAS_PRIOR)
    whole[SLOPE_CURVE] = MEMORY * whole[SLOPE_CURVE] + spread
    step = whole[SLOPE] * (raw[truth] - mean) / (whole[SLOPE_CURVE] + SLOPE_PRIOR)
    whole[SLOPE] = min(max(whole[SLOPE] * math.exp(min(max(step, -0.1), 0.1)), 0.1), 100.0)
