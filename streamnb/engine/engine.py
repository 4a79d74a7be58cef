"""The engine. Every front end goes through `Engine.process`."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial

import numpy as np

from streamnb import schema
from streamnb.config import Config
from streamnb.engine import answers, counters
from streamnb.engine.answers import Answers
from streamnb.engine.batch import Batch, read_batch
from streamnb.engine.cases import Cases
from streamnb.engine.intake import Intake
from streamnb.engine.ledger import Ledger
from streamnb.engine.lessons import Lessons
from streamnb.engine.plan import Plan, Served
from streamnb.engine.pruning import prune
from streamnb.engine.recall import Recall
from streamnb.engine.records import record
from streamnb.engine.replica import Replica
from streamnb.engine.rows import Array
from streamnb.engine.waiting import Ballot
from streamnb.features.extractor import Extractor
from streamnb.log.protocol import Log
from streamnb.model.summary import NOTHING
from streamnb.store.protocol import Commit, Store

Clock = Callable[[], float]
Stage = Callable[[Commit, Answers], None]


class OvertakenError(Exception):
    """A guard of the caller's own failed: another process has moved these sources on."""


class Engine:
    """Not for two threads at once."""

    def __init__(self, config: Config, store: Store, log: Log, clock: Clock | None = None) -> None:
        self.config, self.store, self.log = config, store, log
        self.clock = clock or (lambda: self._clock_zero + time.monotonic())
        self.set_clock()
        manifest = schema.open_model(store, config.model, config.recipe, config.settings)
        self.extractor = Extractor(manifest.recipe)
        self.replica = Replica(store, manifest)
        self.ledger = Ledger(store, self.replica)
        self.recall = Recall(config, store, log, self.extractor)
        self.intake = Intake(partial(read_batch, config=config, extractor=self.extractor), store.commit_fields)

    def process(self, batch: Batch, stage: Stage, due: Sequence[Ballot] = (), served: Served = ()) -> Answers:
        """Answer a batch from `intake`, and the `due` feedback that had been waiting, in one commit.

        `stage` adds the caller's own guards and writes. If this raises, the replica is as it was before.
        `served` has the verdicts that a front end has given for these records already, which their receipts must show.
        """
        replica = self.replica
        while True:
            # 1. Catch up. To learn, wait for our turn.
            if replica.sync():
                replica.lease.note_rival()
            due = [ballot for ballot in due if ballot in replica.waiting]
            learns = bool(due or batch.has_vote.any() or self._wakes(batch).any())
            if learns and not replica.lease.acquire(replica.about):
                continue
            if learns and replica.model.stored_bytes > replica.budget.features:
                prune(self.store, replica)
                continue
            with replica.changing() if learns else nullcontext():
                # 2. Work out what each vote means, then score and learn event by event.
                plan, now = Plan(batch, replica.model, partial(self.intake.during_the_loop, batch)), self.clock()
                if learns:
                    self._plan_votes(plan, due, now)
                run = plan.run()
                plan.note_served(served)
                outcomes = answers.outcomes(plan)
                answered = answers.answer(self.config.model, plan, run, outcomes)
                # 3. Commit all of it, or none.
                commit = Commit([(schema.MODEL, field, replica.about.get(field)) for field in (b"recipe", b"birth")])
                record(commit, plan, replica, answered.rejects, now)
                counters.count(commit, plan, outcomes, now)
                if learns:
                    replica.stage(commit, plan.waiting)
                    replica.lease.release(commit)
                stage(commit, answered)
                commit.meanwhile = partial(self.intake.during_the_commit, answered.sheet)
                if replica.commit(commit):
                    self.intake.note(batch, commit, len(replica.model.labels))
                    return answered
            # 4. A guard failed. If the model has moved on, do it again on top of that.
            if all(
                self.store.get(name, [field]) == [was] for name, field, was in commit.guards if name == schema.MODEL
            ):
                raise OvertakenError
            replica.lease.note_rival()

    def set_clock(self) -> None:
        """By the store's. On a clock of its own that ran ahead, one process would end everybody's windows."""
        self._clock_zero = self.store.time() - time.monotonic()

    def _wakes(self, batch: Batch) -> Array:
        """Which records are events that some feedback is waiting for."""
        if not (waiting := self.replica.waiting.by_id):
            return np.zeros(len(batch.ids), bool)
        awaited: Array = np.fromiter(map(waiting.__contains__, batch.id_keys.tolist()), bool, len(batch.ids))
        return awaited & batch.has_content

    def _plan_votes(self, plan: Plan, due: Sequence[Ballot], now: float) -> None:
        """A label that comes with a new event simply stands. Any other vote needs a look at its event's past."""
        batch = plan.batch
        self.ledger.sync(now)
        voters, ordered = np.flatnonzero(batch.has_vote), np.sort(batch.id_keys)
        ids, choices = batch.id_keys[voters], plan.classes_of(voters)
        repeated = np.isin(ids, ordered[1:][ordered[1:] == ordered[:-1]])
        plain = (choices != NOTHING) & batch.has_content[voters] & ~repeated & ~self.ledger.knows(ids)
        tangled = np.concatenate([ids[~plain], batch.id_keys[self._wakes(batch)]])
        has_past = np.isin(batch.id_keys, tangled)
        first = ~has_past[voters]
        plan.add_first_votes(voters[first], choices[first])
        has_past[list(plan.causes)] = False
        if len(tangled) or due:
            cases = Cases(plan, self.replica, self.ledger, Lessons(self.store), self.recall, now)
            cases.decide(np.flatnonzero(has_past), due)
