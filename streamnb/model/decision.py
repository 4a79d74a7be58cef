"""From each class's log joint to probabilities, log-odds and a verdict."""

import math

from streamnb.compiled.jit import Array, routine
from streamnb.model.state import JOINT, PRIOR, State
from streamnb.model.summary import NOTHING


@routine
def decide(state: State, probabilities: Array, scores: Array) -> tuple[int, float]:
    """The verdict and the best probability. Before two classes have events there is neither, and all is NaN."""
    joint = state.work[JOINT]
    if state.header[0].has_priors:
        _swap_priors(state)
    best = second = -1
    for label in state.ranked:  # so that a tie goes to the label that sorts first
        probabilities[label] = scores[label] = math.nan
        if state.classes[label].events > 0:
            if best < 0 or joint[label] > joint[best]:
                best, second = label, best
            elif second < 0 or joint[label] > joint[second]:
                second = label
    if second < 0:
        return NOTHING, 0.0

    # Log-sum-exp twice: the rest is summed around its own largest, so the best's log-odds survive any lead.
    rest = 0.0
    for label in state.ranked:
        if state.classes[label].events > 0 and label != best:
            probabilities[label] = 1.0 if label == second else math.exp(joint[label] - joint[second])
            rest += probabilities[label]
    lead = joint[best] - joint[second]
    scale = math.exp(-lead)
    for label in state.ranked:
        if state.classes[label].events > 0 and label != best:
            others = (rest - probabilities[label]) * scale
            scores[label] = joint[label] - joint[best] - (math.log1p(others) if others else 0.0)
            probabilities[label] *= scale / (1 + rest * scale)
    scores[best] = lead - (math.log(rest) if rest > 1 else 0.0)
    probabilities[best] = 1 / (1 + rest * scale)
    return _cheapest(state, probabilities) if len(state.costs) else best, probabilities[best]


@routine
def _swap_priors(state: State) -> None:
    """Take out the prior that the kind assumed and put in the deployment's. Unnamed classes share what is left."""
    joint, assumed = state.work[JOINT], state.work[PRIOR]
    left, unnamed = 1.0, 0.0
    for label in state.ranked:
        record = state.classes[label]
        if not math.isnan(record.prior):
            left -= record.prior
        elif record.events > 0:
            unnamed += math.exp(assumed[label])
    for label in state.ranked:
        record = state.classes[label]
        if record.events > 0:
            prior = left * math.exp(assumed[label]) / unnamed if math.isnan(record.prior) else record.prior
            joint[label] += math.log(max(prior, 1e-300)) - assumed[label]


@routine
def _cheapest(state: State, probabilities: Array) -> int:
    cheapest, least = -1, math.inf
    for verdict in state.ranked:
        if state.classes[verdict].events > 0:
            cost = 0.0
            for truth in state.ranked:
                if state.classes[truth].events > 0:
                    cost += probabilities[truth] * state.costs[truth, verdict]
            if cost < least:
                cheapest, least = verdict, cost
    return cheapest
