"""The receipts and the votes, indexed in memory.

The store keeps them as pages of rows, a page to a commit, which costs it a few bytes and no work for each event. Only
a process that meets a label reads them.
"""

from typing import Any

import numpy as np

from streamnb import schema
from streamnb.compiled import index
from streamnb.compiled.jit import enlarged
from streamnb.engine.replica import Replica
from streamnb.engine.rows import RECEIPT, VOTE, Array
from streamnb.store.protocol import Store, pages

DAY = 86_400


def page_number(seconds: float) -> int:
    """Pages are numbered by the microsecond, so that a window of time is a range of numbers."""
    return max(0, int(seconds * 1e6))


class IndexedJournal:
    def __init__(self, name: str, dtype: np.dtype[Any], keys: tuple[str, ...]) -> None:
        self.name, self._keys = name, keys
        self.rows, self._numbers = np.zeros(64, dtype), np.zeros(64, np.int64)
        self._first = self._count = self._cursor = 0
        self._reindex()

    def find(self, key: str, wanted: Array) -> Array:
        """The latest row with each wanted key, or ABSENT."""
        found = np.empty(len(wanted), np.int64)
        index.find_all(self._slots[key], self.rows[key], np.ascontiguousarray(wanted), found)
        found[found < self._first] = index.ABSENT
        return found

    def history(self, row: int) -> Array:
        """A row, and the earlier ones that share its last key."""
        chain = []
        while row >= self._first:
            chain.append(row)
            row = self._earlier[row]
        return self.rows[chain]

    def follow(self, store: Store, last: int, expired: int) -> None:
        """Read the pages up to number `last`, and let go of those up to `expired`."""
        self._cursor = max(self._cursor, expired)
        numbers, found = [], []
        for number, page in pages(store, self.name, self._cursor) if self._cursor < last else ():
            if number > last:
                break
            numbers.append(number)
            found.append(page)
        self._cursor = max(self._cursor, last)
        self._first = int(np.searchsorted(self._numbers[: self._count], expired, "right"))
        if found:
            sizes = np.fromiter(map(len, found), np.int64) // self.rows.itemsize
            self._add(np.frombuffer(b"".join(found), self.rows.dtype), np.repeat(numbers, sizes))

    def _add(self, rows: Array, numbers: Array) -> None:
        if self._count + len(rows) > len(self.rows):
            live = slice(self._first, self._count)
            self._first, self._count = 0, self._count - self._first
            room = 2 * self._count + len(rows) + 64
            self.rows, self._numbers = enlarged(self.rows[live], room), enlarged(self._numbers[live], room)
            self._reindex()
        new = slice(self._count, self._count + len(rows))
        self.rows[new].view(np.uint8)[:], self._numbers[new], self._count = rows.view(np.uint8), numbers, new.stop
        self._enter(new)

    def _reindex(self) -> None:
        self._slots = {key: index.new_slots(len(self.rows)) for key in self._keys}
        self._earlier = np.zeros(len(self.rows), np.int32)
        self._enter(slice(0, self._count))

    def _enter(self, new: slice) -> None:
        if new.start < new.stop:
            for key in self._keys:
                index.enter_all(self._slots[key], self.rows[key], new.start, self._earlier[new])


class Ledger:
    def __init__(self, store: Store, replica: Replica) -> None:
        self._store, self._replica = store, replica
        self._reset()

    def sync(self, now: float) -> None:
        """Be as of the replica's head."""
        replica, settings = self._replica, self._replica.model.settings
        if self._loads != replica.loads:
            self._reset()
        # Votes stay for as long as receipts, or the same label could be learned a second time.
        feedback, longer = settings.feedback_window_days, max(settings.feedback_window_days, settings.undo_window_days)
        for journal, days in ((self.receipts, feedback), (self.votes, longer)):
            trimmed = max(replica.journal(journal.name, "trimmed"), replica.journal(schema.VOTES, "trimmed"))
            expired = max(trimmed, page_number(now - days * DAY))
            journal.follow(self._store, replica.journal(journal.name, "last"), expired)

    def knows(self, id_keys: Array) -> Array:
        known: Array = (self.receipts.find("id", id_keys) >= 0) | (self.votes.find("id", id_keys) >= 0)
        return known

    def _reset(self) -> None:
        self.receipts = IndexedJournal(schema.RECEIPTS, RECEIPT, ("id",))
        self.votes = IndexedJournal(schema.VOTES, VOTE, ("id", "event"))
        self._loads = self._replica.loads
