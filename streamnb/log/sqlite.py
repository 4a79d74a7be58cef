"""The embedded log. A topic has one partition, and each write is one row, however many records it holds."""

import bisect
import secrets
import time
from collections.abc import Collection, Container, Iterator, Sequence
from sqlite3 import Connection

import msgspec

from streamnb import limits
from streamnb.database import Database
from streamnb.errors import FullError
from streamnb.log.protocol import OnAssign, OnRevoke, Records, Span, topic_of

SCHEMA = """
CREATE TABLE IF NOT EXISTS log_topics (topic TEXT PRIMARY KEY, identity TEXT, first, end, bytes, time);
CREATE TABLE IF NOT EXISTS log_pages (topic TEXT, end INTEGER, time INTEGER, page BLOB, UNIQUE (topic, end));
CREATE TABLE IF NOT EXISTS log_groups (topic TEXT, name TEXT, offset INTEGER, PRIMARY KEY (topic, name));
"""
PAGE_RECORDS = 256  # reading one record back reads its page
ROW_OVERHEAD = 96
_pages = msgspec.msgpack.Decoder(tuple[list[bytes | None], list[bytes]])


class SqliteLog:
    record_bytes = limits.EVENT_BYTES

    def __init__(self, path: str, topic_bytes: int, inputs: Collection[str] = ()) -> None:
        """A topic drops its oldest records past `topic_bytes`; one of `inputs` drops none that is still unread."""
        self._database = Database(path, SCHEMA)
        self._topic_bytes, self._inputs = topic_bytes, inputs
        self.name = self._database.name

    def ensure(self, topics: Sequence[str]) -> None:
        with self._database.transaction(write=True) as db:
            for topic in topics:
                self._create(db, topic)

    def publish(self, topic: str, keys: Sequence[bytes | None], values: Sequence[bytes]) -> None:
        if values:
            self._write(topic, keys, values)

    def flush(self) -> None:
        """Every write is safe at once."""

    def append(self, topic: str, values: Sequence[bytes]) -> Records:
        return self._write(topic, [None] * len(values), values)

    def read(self, source: str, start: int, end: int, only: Container[int] | None = None) -> Iterator[Records]:
        query = "SELECT end, time, page FROM log_pages WHERE topic = ? AND end > ? ORDER BY end LIMIT 1"
        while start < end:
            with self._database.transaction() as db:
                row = db.execute(query, (topic_of(source), start)).fetchone()
            if row is None:
                return
            keys, values = _pages.decode(row[2])
            offsets = range(row[0] - len(values), row[0])
            page = Records(source, offsets, [row[1]] * len(values), keys, values)
            wanted = page.cut(bisect.bisect_left(offsets, start), bisect.bisect_left(offsets, end))
            if only is not None:
                kept = [at for at, offset in enumerate(wanted.offsets) if offset in only]
                wanted = Records(source, *([column[at] for at in kept] for column in wanted[1:]))  # type: ignore[arg-type]
            if wanted.values:
                yield wanted
            start = row[0]

    def spans(self, topic: str) -> dict[str, Span]:
        with self._database.transaction() as db:
            rows = db.execute("SELECT first, end FROM log_topics WHERE topic = ?", (topic,))
            return {f"{topic}:0": Span(*row) for row in rows}

    def identity(self, topic: str) -> str:
        with self._database.transaction() as db:
            return "".join(row[0] for row in db.execute("SELECT identity FROM log_topics WHERE topic = ?", (topic,)))

    def retention_seconds(self, topic: str) -> float | None:
        return None

    def acknowledged(self, topics: Sequence[str], group: str) -> dict[str, int]:
        with self._database.transaction() as db:
            rows = db.execute("SELECT topic, offset FROM log_groups WHERE name = ?", (group,))
            return {f"{topic}:0": offset for topic, offset in rows if topic in topics}

    def subscribe(
        self, topics: Sequence[str], group: str, on_assign: OnAssign, on_revoke: OnRevoke
    ) -> "SqliteSubscription":
        return SqliteSubscription(self, self._database, topics, group, on_assign)

    def close(self) -> None:
        self._database.close()

    def _create(self, db: Connection, topic: str) -> None:
        db.execute("INSERT OR IGNORE INTO log_topics VALUES (?, ?, 0, 0, 0, 0)", (topic, secrets.token_hex(8)))

    def _write(self, topic: str, keys: Sequence[bytes | None], values: Sequence[bytes]) -> Records:
        with self._database.transaction(write=True) as db:
            self._create(db, topic)
            state = db.execute("SELECT first, end, bytes, time FROM log_topics WHERE topic = ?", (topic,))
            first, start, size, now = state.fetchone()
            now, end = max(now, time.time_ns() // 10**6), start + len(values)
            for at in range(0, len(values), PAGE_RECORDS):
                page = msgspec.msgpack.encode((keys[at : at + PAGE_RECORDS], values[at : at + PAGE_RECORDS]))
                row = (topic, min(end, start + at + PAGE_RECORDS), now, page)
                db.execute("INSERT INTO log_pages VALUES (?, ?, ?, ?)", row)
                size += len(page) + ROW_OVERHEAD
            if size > self._topic_bytes:
                first, size = self._trim(db, topic, first, start, size)
            state_now = (first, end, size, now, topic)
            db.execute("UPDATE log_topics SET first = ?, end = ?, bytes = ?, time = ? WHERE topic = ?", state_now)
        return Records(f"{topic}:0", range(start, end), [now] * len(values), keys, values)

    def _trim(self, db: Connection, topic: str, first: int, newest: int, size: int) -> tuple[int, int]:
        read = db.execute("SELECT max(offset) FROM log_groups WHERE topic = ?", (topic,)).fetchone()[0] or 0
        query = "SELECT end, length(page) FROM log_pages WHERE topic = ? AND end <= ? ORDER BY end"
        for end, length in (oldest := db.execute(query, (topic, newest))):
            if size <= self._topic_bytes:
                break
            if topic in self._inputs and end > read:
                raise FullError(f"{topic} is full of unread events; run `streamnb worker`, or raise log_mb")
            first, size = end, size - length - ROW_OVERHEAD
        oldest.close()
        db.execute("DELETE FROM log_pages WHERE topic = ? AND end <= ?", (topic, first))
        return first, size


class SqliteSubscription:
    """Every member is given every source. The store's guards let only one of them learn each record."""

    def __init__(
        self, log: SqliteLog, database: Database, topics: Sequence[str], group: str, on_assign: OnAssign
    ) -> None:
        self._log, self._database, self._topics, self._group, self._on_assign = log, database, topics, group, on_assign
        self._next: dict[str, int] = {}

    def poll(self, limit: int, timeout: float) -> list[Records]:
        if not self._next:
            sources = dict.fromkeys(f"{topic}:0" for topic in self._topics)
            self._next = self._on_assign(sources | self._log.acknowledged(self._topics, self._group))
        deadline = time.monotonic() + timeout
        while not (found := self._take(limit)) and self._next and time.monotonic() < deadline:
            time.sleep(0.01)
        return found

    def seek(self, source: str, offset: int) -> None:
        self._next[source] = offset

    def positions(self) -> dict[str, int]:
        return dict(self._next)

    def acknowledge(self, offsets: dict[str, int]) -> None:
        rows = [(topic_of(source), self._group, offset) for source, offset in offsets.items()]
        with self._database.transaction(write=True) as db:
            db.executemany("INSERT OR REPLACE INTO log_groups VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        """There is no group to leave."""

    def _take(self, limit: int) -> list[Records]:
        found: list[Records] = []
        after: dict[str, int] = {}
        for source, start in self._next.items():
            room = 2**23
            for records in self._log.read(source, start, start + limit):
                if records.offsets[0] > after.get(source, start):
                    self._next = {}  # another member may have read on; being assigned again will tell
                    return []
                found.append(records)
                after[source] = records.offsets[-1] + 1
                if (room := room - sum(map(len, records.values))) < 0:
                    break
        self._next |= after
        return found
