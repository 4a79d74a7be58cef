"""What a batch adds to the totals, the per-minute series and the measures of quality.

A label is judged against the prediction that was served. People report mistakes far more often than successes, so
only *fair* labels count towards accuracy; the others fill a matrix of their own, and the count of corrections.
"""

from collections import Counter

import numpy as np

from streamnb import schema
from streamnb.engine.plan import Plan
from streamnb.engine.rows import CERTAIN, FAIR, LATE, Array
from streamnb.engine.sheet import OUTCOMES
from streamnb.model.summary import NOTHING
from streamnb.store.protocol import Commit

BINS = 10


def count(commit: Commit, plan: Plan, outcomes: Array, now: float) -> None:
    steps, labels = plan.steps, plan.model.labels
    predicted = steps["predict"] > 0
    totals = Counter(predictions=int(predicted.sum()), rejects=len(plan.causes))
    totals["unsure"] = int((predicted & (steps["confidence"] < plan.model.settings.unsure_below)).sum())
    for label, events in zip(labels, np.bincount(steps["verdict"] + 1)[1:].tolist(), strict=False):
        totals[f"predicted:{label}"] = events
    if len(plan.votes) or plan.extras:
        for outcome, times in zip(OUTCOMES[1:], np.bincount(outcomes)[1:].tolist(), strict=False):
            totals[f"outcome:{outcome}"] = times
            totals["outcomes"] += times
        _judge(commit, totals, plan)
    add(commit, totals, now)


def add(commit: Commit, totals: Counter[str], now: float) -> None:
    minute = str(int(now // 60 * 60))
    for name, amount in totals.items():
        if amount:
            commit.increments[schema.STATS, name] = commit.increments[schema.SERIES + minute, name] = amount
    commit.put(schema.MINUTES, {minute: 1})


def _judge(commit: Commit, totals: Counter[str], plan: Plan) -> None:
    """A vote that changes its event's label moves the event from one cell of a matrix to another."""
    votes, links, labels = plan.votes, plan.links, plan.model.labels
    moved = (votes["standing"] != links["was"]) & (votes["served"] != NOTHING)
    served = votes["served"].astype(np.int64)
    for truths, flags, sign in ((votes["standing"], votes["flags"], 1), (links["was"], links["was_flags"], -1)):
        cells = ((truths.astype(np.int64) * len(labels) + served) * 4 + flags)[moved & (truths != NOTHING)]
        for cell, events in zip(*(column.tolist() for column in np.unique(cells, return_counts=True)), strict=True):
            truth, verdict = (labels[label] for label in divmod(cell // 4, len(labels)))
            amount, right = sign * events, truth == verdict
            commit.increments[(schema.CONFUSION if cell & FAIR else schema.REPORTS) + truth, verdict] += amount
            if cell & LATE and not right:
                totals["corrections"] += amount
            if cell & FAIR:
                names = ["judged", f"judged:{truth}", f"called:{verdict}"] + ["right", f"right:{truth}"] * right
                totals.update(dict.fromkeys(names, amount))
        _calibrate(commit, votes, truths, moved & (truths != NOTHING) & (flags & FAIR > 0), sign)


def _calibrate(commit: Commit, votes: Array, truths: Array, chosen: Array, sign: int) -> None:
    if not chosen.any():
        return
    confidence = votes["confidence"][chosen] / CERTAIN
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    sums = {"judged": None, "right": votes["served"][chosen] == truths[chosen], "millionths": np.rint(confidence * 1e6)}
    for name, weights in sums.items():
        for place, amount in enumerate(np.bincount(bins, weights).tolist()):
            if amount:
                commit.increments[schema.CALIBRATION, f"{name}:{place}"] += sign * int(amount)
