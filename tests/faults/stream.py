"""A seeded stream of events and feedback, and what must come of it, worked out from the contract alone."""

import heapq
import itertools
import random
import time
from collections import Counter, defaultdict
from typing import NamedTuple

import msgspec

WORDS = [f"w{number}" for number in range(20_000)]
FREQUENCIES = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
LABELS = ["ham", "spam", "news", "bills", "travel", "work"]
REPORTERS = [None, "ann", "bob", "cy"]
UNUSABLE = [b"not json", b'{"id": "nothing"}', b'{"text": 5}', b"\xff\xfe"]


class Record(NamedTuple):
    topic: str
    key: bytes  # its number in the stream, by which its result is found
    value: bytes
    time: int


class Stream:
    """Each record has a key of its own, so an event and its votes scatter over partitions and arrive in any order."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._start = int(time.time() * 1000) - 86_400_000
        self._late = []  # a heap of events whose feedback has gone ahead
        self.records = 0
        self.texts = []
        self.votes = defaultdict(list)  # event -> (reporter, label), oldest first
        # The keys of the records that must get a prediction, an outcome or a reject.
        self.with_content, self.with_vote, self.unusable = set(), {}, set()

    def take(self, events):
        """Records, until there have been this many more new events."""
        goal = len(self.texts) + events
        while len(self.texts) < goal:
            yield self._next()

    def finish(self):
        while self._late:
            yield self._event(heapq.heappop(self._late)[1])

    def labelled(self):
        """The events as a batch fit would be given them."""
        standing = {event: standing_label(votes) for event, votes in self.votes.items()}
        return [{"text": self.texts[event], "label": label} for event, label in standing.items() if label]

    def _next(self):
        chance = self._random.random()
        if self._late and self._late[0][0] <= self.records:
            return self._event(heapq.heappop(self._late)[1])
        if chance < 0.40 or not self.texts:
            return self._event(self._new(), self._label())
        if chance < 0.78:
            return self._event(self._new())
        if chance < 0.81:
            event = self._new()
            heapq.heappush(self._late, (self.records + self._random.randrange(2000), event))
            return self._feedback(event, self._label())
        if chance < 0.93:
            return self._feedback(self._recent(), self._label())
        if chance < 0.96:
            return self._feedback(self._recent(), None)
        if chance < 0.995:  # sent again, with or without a label
            return self._event(self._recent(), self._random.choice([None, self._label()]))
        self.unusable.add(self.records)
        return self._record(self._random.choice(["events", "feedback"]), self._random.choice(UNUSABLE))

    def _new(self):
        words = self._random.choices(WORDS, cum_weights=FREQUENCIES, k=self._random.randint(1, 8))
        self.texts.append(" ".join(words))
        return len(self.texts) - 1

    def _recent(self):
        return max(0, len(self.texts) - 1 - int(self._random.expovariate(1 / self._random.choice([5, 500]))))

    def _label(self):
        """New classes turn up along the way."""
        return self._random.choice(LABELS[: len(str(self.records))])

    def _event(self, event, label=None):
        self.with_content.add(self.records)
        fields = {"id": f"e{event}", "text": self.texts[event]}
        return self._record("events", msgspec.json.encode(fields | (self._vote(event, None, label) if label else {})))

    def _feedback(self, event, label):
        fields = {"id": f"e{event}"} | self._vote(event, self._random.choice(REPORTERS), label)
        return self._record("feedback", msgspec.json.encode(fields))

    def _vote(self, event, by, label):
        self.votes[event].append((by, label))
        self.with_vote[self.records] = event
        return ({"label": label} if label else {"forget": True}) | ({"by": by} if by else {})

    def _record(self, topic, value):
        self.records += 1
        return Record(topic, b"%d" % (self.records - 1), value, self._start + self.records)


def standing_label(votes):
    """Each reporter's latest vote counts, those with a name outrank the rest, most votes win, then the latest."""
    wiped = max((at + 1 for at, vote in enumerate(votes) if vote == (None, None)), default=0)
    latest = {by: (at, label) for at, (by, label) in enumerate(votes[wiped:])}
    named = [vote for by, vote in latest.items() if by and vote[1]]
    if not named:
        return latest.get(None, (0, None))[1]
    tally = Counter(label for _, label in named)
    return max(named, key=lambda vote: (tally[vote[1]], vote[0]))[1]
