"""Votes on events that have a past: feedback, repeats, disputes, forgets, and votes that must wait."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
import numpy as np

from streamnb import limits
from streamnb.engine import votes
from streamnb.engine.ledger import Ledger
from streamnb.engine.lessons import Lessons
from streamnb.engine.plan import LINK, Extra, Plan
from streamnb.engine.recall import Recall
from streamnb.engine.replica import Replica
from streamnb.engine.rows import FAIR, LATE, VOTE, Array, digest
from streamnb.engine.votes import ANONYMOUS, STRUCK, Vote
from streamnb.engine.waiting import ENTRY_OVERHEAD, Ballot
from streamnb.errors import UnusableError
from streamnb.features.arrays import nameless
from streamnb.model.summary import NOTHING
from streamnb.results import OutcomeName

REPEATS = 50  # past this many votes on an event, a reporter who only repeats itself is not recorded again


@dataclass(slots=True)
class Case:
    """One event, as it stands at some point of the batch."""

    id: int
    event: int
    votes: list[Vote] = field(default_factory=list)
    standing: int = NOTHING
    flags: int = 0
    # What it added and what it was served: from the ledger, or still to come from a step of this batch.
    lesson: int = 0
    weight: int = 0
    taught_by: int = NOTHING
    served: int = NOTHING
    confidence: int = 0
    served_by: int = NOTHING
    # Its features among the plan's: as last seen, and as added.
    seen: int | None = None
    added: int | None = None
    position: tuple[int, int] | None = None
    is_new: bool = True


class Cases:
    def __init__(
        self, plan: Plan, replica: Replica, ledger: Ledger, lessons: Lessons, recall: Recall, now: float
    ) -> None:
        self._plan, self._ledger, self._lessons, self._recall, self._now = plan, ledger, lessons, recall, now
        self._stored, self._room = replica.waiting, replica.budget.waiting - replica.waiting.size
        self._complete = plan.model.settings.feedback_complete
        self._by_event: dict[int, Case] = {}
        self._by_id: dict[int, Case] = {}  # the event that has the id now
        self._waiting: dict[int, dict[bytes, Ballot]] = {}
        self._rows: list[tuple[int, ...]] = []
        self._links: list[tuple[int, ...]] = []

    def decide(self, records: Array, due: Sequence[Ballot]) -> None:
        """Go through these records in order, after the `due` ballots, which wait no longer."""
        plan, batch = self._plan, self._plan.batch
        ballots = {at: self._ballot(at) for at in records[batch.has_vote[records]].tolist()}
        self._open(records, due, [ballot for at, ballot in ballots.items() if not batch.has_content[at]])
        for ballot in due:
            self._wake(ballot, -1)
        for at, id_key in zip(records.tolist(), batch.id_keys[records].tolist(), strict=True):
            try:
                if batch.has_content[at]:
                    self._see(at, id_key, ballots.get(at))
                elif case := self._case_of(ballots[at]):
                    self._cast(ballots[at], case, at, own=True, late=True)
                else:
                    self._wait(ballots[at], id_key, at)
            except UnusableError as error:
                plan.refuse(at, str(error))
        plan.add_votes(np.array(self._rows, VOTE), np.array(self._links, LINK))

    def _ballot(self, at: int) -> Ballot:
        batch = self._plan.batch
        vote = batch.labels[at], batch.reporters[at], batch.retractions[at]
        time, offset, source = batch.places[at].item()
        return Ballot(batch.ids[at], *vote, time, offset, source, batch.keys[at])

    def _open(self, records: Array, due: Sequence[Ballot], by_id_alone: list[Ballot]) -> None:
        """Bring in what the ledger knows of these events, and from the log the content that their votes will need."""
        batch, receipts, ledger = self._plan.batch, self._ledger.receipts, self._ledger.votes
        asking = [*due, *by_id_alone]
        ids = np.unique(np.concatenate([batch.id_keys[records], np.array([digest(b.id) for b in due], np.int64)]))
        found, voted = receipts.find("id", ids), ledger.find("id", ids)
        for id_key, event, offset, source, served, confidence in receipts.rows[found[found >= 0]].tolist():
            case = Case(id_key, event, served=served, confidence=confidence, position=(source, offset), is_new=False)
            self._by_id[id_key] = self._by_event[event] = case
        for id_key, event in ledger.rows[["id", "event"]][voted[(found < 0) & (voted >= 0)]].tolist():
            self._by_id[id_key] = self._by_event[event] = Case(id_key, event)
        named = [ballot.retract.event for ballot in asking if ballot.retract]
        events = np.unique(np.array([*self._by_event, *batch.event_keys[records].tolist(), *named], np.int64))
        for row in (latest := ledger.find("event", events))[latest >= 0].tolist():
            self._restore(ledger.history(row).tolist())

        cases = [(ballot, self._case_of(ballot)) for ballot in asking]
        wanted = [
            case.position
            for ballot, case in cases
            if case and case.position and not case.weight and (ballot.label is not None or case.votes)
        ]
        if wanted:
            recalled = self._recall.fetch(wanted)
            first = self._plan.add_features(recalled.features)
            for at, event in enumerate(recalled.event_keys.tolist()):
                if event in self._by_event and recalled.has_content[at]:
                    self._by_event[event].seen = first + at

    def _restore(self, history: list[tuple[int, ...]]) -> None:
        id_key, event, *_, standing, lesson, weight, served, confidence, flags = history[0]
        case = self._by_event.setdefault(event, Case(id_key, event))
        case.votes = [Vote(time, source, offset, by, choice) for _, _, by, time, offset, source, choice, *_ in history]
        case.standing, case.lesson, case.weight, case.flags, case.is_new = standing, lesson, weight, flags, False
        case.served, case.confidence = served, confidence

    def _case_of(self, ballot: Ballot) -> Case | None:
        return self._by_event.get(ballot.retract.event) if ballot.retract else self._by_id.get(digest(ballot.id))

    def _see(self, at: int, id_key: int, ballot: Ballot | None) -> None:
        event = int(self._plan.batch.event_keys[at])
        case = self._by_id[id_key] = self._by_event.setdefault(event, Case(id_key, event))
        case.seen = at
        if not case.votes and (case.is_new or ballot is None):  # a label is judged against the verdict before it
            case.served_by = at
        if ballot:
            self._cast(ballot, case, at, own=True, late=ballot.by is not None or not case.is_new)
        case.is_new = False
        for early in [*self._stored.by_id.get(id_key, {}).values(), *self._waiting.pop(id_key, {}).values()]:
            self._wake(early, at)

    def _wait(self, ballot: Ballot, id_key: int, at: int) -> None:
        ballot.since = self._now
        entry = msgspec.msgpack.encode(ballot)
        if has_room := self._room >= len(entry) + ENTRY_OVERHEAD and not ballot.retract:
            self._room -= len(entry) + ENTRY_OVERHEAD
            self._plan.waiting[ballot.field] = entry
            self._waiting.setdefault(id_key, {})[ballot.field] = ballot
        self._plan.extras.append(Extra(at, ballot, True, "waiting" if has_room else "unknown"))

    def _wake(self, ballot: Ballot, after: int) -> None:
        if self._plan.waiting.get(ballot.field, b"") is None:
            return  # woken already
        self._plan.waiting[ballot.field] = None
        with suppress(UnusableError):  # its record is long gone, so it cannot be rejected
            if case := self._case_of(ballot):
                self._cast(ballot, case, after, own=False, late=True)
                return
        self._plan.extras.append(Extra(after, ballot, False, "unknown"))

    def _cast(self, ballot: Ballot, case: Case, after: int, *, own: bool, late: bool) -> None:
        plan, vote = self._plan, self._vote(ballot)
        if vote.choice >= 0 and len(case.votes) >= REPEATS:
            if len(case.votes) >= limits.VOTES:
                raise UnusableError(f"the event has reached the limit of {limits.VOTES:,} votes")
            if votes.latest_choices(case.votes).get(vote.by) == vote.choice == case.standing:
                plan.extras.append(Extra(after, ballot, own, "duplicate"))
                return
        choices = votes.latest_choices([*case.votes, vote])
        was, was_flags, standing = case.standing, case.flags, votes.standing(choices)
        outcome: OutcomeName = "unknown" if case.is_new and standing < 0 else votes.outcome(vote.choice, was, standing)
        extra, step = Extra(after, ballot, own, outcome), len(plan.steps) + len(plan.extras)
        if not case.votes:
            case.flags = FAIR if not late or self._complete else 0
        if standing != was:
            content = self._content(case)
            if content is None and (case.weight or vote.choice >= 0):  # past its window: nothing can be done
                case.flags = was_flags
                plan.extras.append(Extra(after, ballot, own, "unknown"))
                return
            if content is not None:
                fair = not late or self._complete
                insist = standing != NOTHING and (
                    ballot.by is not None or not fair or any(choices.keys() - {ANONYMOUS})
                )
                extra = Extra(*extra[:4], content, was, case.weight, case.taught_by, standing, insist, fair)
            case.standing, case.added, case.flags = standing, content, case.flags | late * LATE
        if standing != was or not case.votes:
            case.taught_by, case.weight = step, 0
        case.votes.append(vote)
        plan.extras.append(extra)
        state = (case.standing, case.lesson, case.weight, case.served, case.confidence, case.flags)
        self._rows.append((case.id, case.event, vote.by, vote.time, vote.offset, vote.source, vote.choice, *state))
        self._links.append((step, case.taught_by, case.served_by, was, was_flags))

    def _vote(self, ballot: Ballot) -> Vote:
        if struck := ballot.retract:
            return Vote(struck.time, struck.source, struck.offset, ANONYMOUS, STRUCK)
        choice = NOTHING if ballot.label is None else self._plan.model.class_of(ballot.label)
        return Vote(ballot.time, ballot.source, ballot.offset, digest(ballot.by), choice)

    def _content(self, case: Case) -> int | None:
        """The features to take out and put in. What is in the counts must leave exactly as it came."""
        if case.weight:
            lesson = self._lessons.get(case.lesson)
            return None if lesson is None else self._plan.add_features(nameless(lesson.hashes, lesson.values))
        if case.added is not None and (case.standing != NOTHING or case.seen is None):
            return case.added
        return case.seen
