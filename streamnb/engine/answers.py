"""From a plan that has run to the results, in the order in which they came about."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from streamnb.engine.plan import Plan
from streamnb.engine.rows import Array, pick
from streamnb.engine.sheet import OUTCOMES, Sheet
from streamnb.model.loop import Run
from streamnb.model.summary import NOTHING
from streamnb.results import Outcome, Prediction, Reject, Result

OUTCOME, PREDICTION, REJECT = range(3)
_DECODERS = msgspec.json.Decoder(Outcome).decode, msgspec.json.Decoder(Prediction).decode


@dataclass
class Answers:
    """A batch's results. `kinds`, `keys` and `records` have one entry for each."""

    kinds: Array
    keys: list[bytes | None]
    records: Array  # the record of the batch that it answers, or -1 for feedback that had been waiting
    sheet: Sheet  # the predictions and outcomes
    rejects: list[Reject]

    @cached_property
    def results(self) -> list[Result]:
        lines, rejects = iter(self.sheet.text.split(b"\n")), iter(self.rejects)
        return [next(rejects) if kind == REJECT else _DECODERS[kind](next(lines)) for kind in self.kinds.tolist()]

    @property
    def own(self) -> list[Result]:
        """One for each record of the batch."""
        return pick(self.results, np.flatnonzero(self.records >= 0))

    @property
    def woken(self) -> list[Result]:
        """The outcomes of feedback that had been waiting."""
        return [self.results[at] for at in np.flatnonzero(self.records < 0).tolist()]


def outcomes(plan: Plan) -> Array:
    """The outcome of each step, as its place in OUTCOMES."""
    steps = plan.steps
    learns = steps["learn"] != NOTHING
    found: Array = learns * OUTCOMES.index("learned")
    found[len(steps) - len(plan.extras) :] = [OUTCOMES.index(extra.outcome) for extra in plan.extras]
    found[learns & (steps["weight"] == 0) & (steps["undo_weight"] == 0)] = OUTCOMES.index("confident")
    return found


def answer(name: str, plan: Plan, run: Run, step_outcomes: Array) -> Answers:
    """Each record has one result, which takes the outcome of its own vote. Feedback that had waited has one more."""
    batch, keys, order = plan.batch, plan.batch.keys, plan.order
    kinds, said = np.where(plan.steps["predict"], PREDICTION, OUTCOME), step_outcomes.copy()
    kinds[list(plan.causes)] = REJECT
    if plan.extras:
        is_shown = np.ones(len(kinds), bool)
        for step, extra in enumerate(plan.extras, len(keys)):
            if extra.own:
                said[extra.after], is_shown[step] = said[step], False
        order = order[is_shown[order]]
        if len(order) > len(keys):
            keys = np.array([*keys, *(extra.ballot.key for extra in plan.extras)], object)[order].tolist()
    sheet = Sheet.of(name, plan.model, plan.ids, run, said).select(order[kinds[order] != REJECT])
    rejects = [batch.reject(name, at, cause) for at, cause in sorted(plan.causes.items())]
    return Answers(kinds[order], keys, np.where(order < len(batch.keys), order, -1), sheet, rejects)
