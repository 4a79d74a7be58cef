"""Cutting a backlog into batches, and reading the next while the model or the store is busy with the last.

A batch is large enough to share out the cost of its commit, and too small to hold the store up for long.
"""

import bisect
import itertools
import operator
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

from streamnb import limits
from streamnb.engine.batch import Batch
from streamnb.engine.sheet import Sheet
from streamnb.log.protocol import Records
from streamnb.store.protocol import Commit

T = TypeVar("T")
MANY_FEATURES = 30  # for each record
MOST_RECORDS = 20_000
MOST_NUMBERS = 100_000  # records times classes
MOST_FEATURES = 500_000  # arrays for many more would not stay in the cache
FEWEST_BYTES, MOST_BYTES = 2**16, 2**24


class Intake:
    def __init__(self, read: Callable[[Sequence[Records]], Batch], commit_fields: int) -> None:
        self.read, self._commit_fields = read, commit_fields
        self.records, self.bytes = 2_000, 16 * commit_fields
        self._record_bytes = 0.0  # the mean in the last batch
        self._thread = ThreadPoolExecutor(1)
        self._next: list[Records] = []  # the head of the rest, as `take` last left it
        self._ahead: Future[Batch] | None = None

    def take(self, backlog: Sequence[Records]) -> tuple[Batch, list[Records]]:
        """The next batch, read, and the rest. If that rest is the next backlog, its head can be read ahead."""
        ahead, self._ahead = self._ahead, None
        if ahead and _same(self._next, backlog[: len(self._next)]):
            batch, rest = ahead.result(), list(backlog[len(self._next) :])
        else:
            chunks, rest = self._cut(backlog)
            batch = self.read(chunks)
        if len(batch.ids) * (classes := min(len(set(batch.labels)), limits.CLASSES)) > 4 * MOST_NUMBERS:
            self.records = MOST_NUMBERS // classes  # it brings far more classes than were known
            return self.take(backlog)
        self._next, rest = self._cut(rest)
        return batch, self._next + rest

    def runs_short(self, backlog: Sequence[Records]) -> bool:
        """Whether it holds less than two batches."""
        records = sum(len(chunk.values) for chunk in backlog)
        return records < 2 * self.records and records * self._record_bytes < 2 * self.bytes

    def during_the_loop(self, batch: Batch) -> None:
        """The model's loop leaves the interpreter free. With few features it is over too soon to be of use."""
        if len(batch.features.items) > MANY_FEATURES * len(batch.ids):
            self._read_ahead()

    def during_the_commit(self, sheet: Sheet) -> None:
        if self._next:
            self._start(lambda: sheet.text)
            self._read_ahead()

    def note(self, batch: Batch, commit: Commit, classes: int) -> None:
        """Aim later batches by how many fields and features this one's bytes came to."""
        self.records = min(MOST_RECORDS, MOST_NUMBERS // max(1, classes))
        self._record_bytes = batch.size / max(1, len(batch.ids))
        if batch.size > FEWEST_BYTES // 2:
            fields, features = sum(len(fields) for _, fields, _ in commit.puts), len(batch.features.items)
            aim = int(batch.size / max(fields / self._commit_fields, features / MOST_FEATURES, 0.01))
            self.bytes = max(FEWEST_BYTES, min(aim, 4 * self.bytes, MOST_BYTES))

    def _read_ahead(self) -> None:
        """Reading depends on nothing but the records, so at worst it is wasted."""
        if self._next and not self._ahead:
            self._ahead = self._start(partial(self.read, self._next))

    def _start(self, work: Callable[[], T]) -> Future[T] | None:
        with suppress(RuntimeError):  # no thread starts once the main one has ended
            return self._thread.submit(work)
        return None

    def _cut(self, chunks: Sequence[Records]) -> tuple[list[Records], list[Records]]:
        records, size = self.records, self.bytes
        for at, chunk in enumerate(chunks):
            head = chunk.values[:records]
            records, size = records - len(head), size - sum(map(len, head))
            if records == 0 or size <= 0:
                ends = list(itertools.accumulate(map(len, head))) if size < 0 else []
                taken = bisect.bisect_left(ends, size + ends[-1]) + 1 if ends else len(head)
                rest = [chunk.cut(taken)] if taken < len(chunk.values) else []
                return [*chunks[:at], chunk.cut(0, taken)], [*rest, *chunks[at + 1 :]]
        return list(chunks), []


def _same(some: Sequence[Records], others: Sequence[Records]) -> bool:
    return len(some) == len(others) and all(map(operator.is_, some, others))
