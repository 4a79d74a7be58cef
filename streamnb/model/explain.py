"""Why an event got its verdict: each feature's share of the score, measured with the kind's own scoring."""

import numpy as np

from streamnb.compiled.jit import Array
from streamnb.features.arrays import Features
from streamnb.model.model import Model
from streamnb.results import Explanation, Reason

REASONS = 10


def explain(model: Model, features: Features, event: int, verdict: int) -> Explanation:
    whole = features.events[event]
    items = np.arange(whole["start"], whole["end"])
    # The event whole, then emptied, then with each feature alone.
    parts = np.repeat(features.events[event : event + 1], 2 + len(items))
    parts["end"][1] = whole["start"]
    parts["start"][2:], parts["end"][2:] = items, items + 1
    joints = model.joints(features._replace(events=parts))
    rivals = (model.state.classes["events"] > 0) & (np.arange(len(model.labels)) != verdict)
    # Against the rest, each rival counts by its probability among the rest. What that leaves over is in the bias.
    strongest = joints[0, rivals].max()
    shares = np.exp(joints[0, rivals] - strongest)
    score = joints[0, verdict] - strongest - np.log(shares.sum())
    leads = joints[:, verdict] - joints[:, rivals] @ (shares / shares.sum())
    weights = leads[2:] - leads[1]

    def reasons(ranked: Array, sign: int) -> list[Reason]:
        chosen = [at for at in ranked[:REASONS].tolist() if sign * weights[at] > 1e-12]
        return [Reason(features.name(items[at]), float(weights[at])) for at in chosen]

    order = np.argsort(-weights, kind="stable")
    supporting, opposing = reasons(order, 1), reasons(order[::-1], -1)
    others = float(weights.sum() - sum(reason.weight for reason in supporting + opposing))
    return Explanation(model.labels[verdict], supporting, opposing, others, float(score - weights.sum()))
