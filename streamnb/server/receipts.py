"""Predictions that have been served, on their way into the store.

An event with an id goes through the engine, which logs it and gives it a receipt, so that feedback can name it.
Any other is only counted.
"""

import threading
import time
from collections import Counter, deque
from itertools import islice

from streamnb import schema
from streamnb.engine import counters
from streamnb.results import Prediction, Result
from streamnb.service import Service
from streamnb.store.protocol import Commit

MOST_BYTES = 64 * 2**20
ENTRY_BYTES = 250  # what an entry takes besides its record
BATCH = 2_000


class Receipts:
    """Any thread may `add`. Only the service's own may `write`."""

    def __init__(self) -> None:
        self.dropped = 0  # events that were only counted, for want of room
        self._lock, self._bytes = threading.Lock(), 0
        self._queue: deque[tuple[bytes, str | None, float]] = deque()
        self._counted: Counter[tuple[str | None, bool]] = Counter()

    def __len__(self) -> int:
        return len(self._queue)

    @property
    def is_crowded(self) -> bool:
        return self._bytes > MOST_BYTES // 2

    def add(self, record: bytes, served: Prediction) -> None:
        with self._lock:
            if served.id is not None and self._bytes < MOST_BYTES:
                self._queue.append((record, served.label, max(served.probabilities.values(), default=0.0)))
                self._bytes += len(record) + ENTRY_BYTES
            else:
                self._counted[served.label, served.unsure] += 1
                self.dropped += served.id is not None

    def write(self, service: Service, woken: list[Result]) -> None:
        """Store all that is there now, or keep the rest for the next try. Adds the outcomes that it woke to `woken`."""
        for _ in range(0, len(self._queue), BATCH):
            with self._lock:
                batch = list(islice(self._queue, BATCH))
            for answered in service.answer([entry[0] for entry in batch], [entry[1:] for entry in batch]):
                woken += answered.woken
                with self._lock:
                    for _ in range((answered.records >= 0).sum()):
                        self._bytes -= len(self._queue.popleft()[0]) + ENTRY_BYTES
        self._write_counts(service)

    def _write_counts(self, service: Service) -> None:
        with self._lock:
            counted = self._counted.copy()
        if not counted:
            return
        totals: Counter[str] = Counter()
        for (label, unsure), events in counted.items():
            names = ["predictions"] + ["unsure"] * unsure + [f"predicted:{label}"] * (label is not None)
            totals.update(dict.fromkeys(names, events))
        commit = Commit(guards=[(schema.MODEL, b"recipe", service.engine.replica.about[b"recipe"])])
        counters.add(commit, totals, time.time())
        service.store.commit(commit)
        with self._lock:
            self._counted -= counted
