"""The embedded store: durable, no services, one machine."""

import operator
import time
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from sqlite3 import Connection

from streamnb.database import Database
from streamnb.store import sqlite_fields
from streamnb.store.protocol import JOURNALS, PAGE_OVERHEAD, Append, Commit, Page, Table

SCHEMA = """
CREATE TABLE IF NOT EXISTS store_names (id INTEGER PRIMARY KEY, model TEXT, name TEXT, UNIQUE (model, name));
CREATE TABLE IF NOT EXISTS store_pages (owner INTEGER, number INTEGER, page BLOB, UNIQUE (owner, number));
"""
OWNER = "(SELECT id FROM store_names WHERE model = ? AND name = ?)"
PIECE_FIELDS = 50_000
FACTS = ("last", "bytes", "trimmed")  # of each journal


class SqliteStore:
    commit_fields = 200_000

    def __init__(self, path: str, model: str) -> None:
        self._database = Database(path, SCHEMA + sqlite_fields.SCHEMA)
        self._model = model
        self.name = self._database.name

    def get(self, table: str, fields: Sequence[bytes]) -> list[bytes | None]:
        with self._database.transaction() as db:
            return sqlite_fields.get(db, self._find(db, table), fields)

    def tables(self, *tables: str) -> list[Table]:
        with self._database.transaction() as db:
            owners = [self._find(db, table) for table in tables]
            return [sqlite_fields.present({**sqlite_fields.piece(db, o), **sqlite_fields.notes(db, o)}) for o in owners]

    def scan(self, table: str) -> Iterator[Table]:
        with self._database.transaction() as db:
            noted, start = sqlite_fields.notes(db, self._find(db, table)), b""
        while True:
            with self._database.transaction() as db:
                piece = sqlite_fields.piece(db, self._find(db, table), start, PIECE_FIELDS)
            if not piece:
                break
            start = next(reversed(piece)) + b"\0"
            if piece := {field: value for field, value in piece.items() if field not in noted} if noted else piece:
                yield piece
        rest = iter(noted.items())
        while some := dict(islice(rest, PIECE_FIELDS)):
            if piece := sqlite_fields.present(some):
                yield piece

    def read(self, journal: str, after: int, limit: int) -> list[Page]:
        query = f"SELECT number, page FROM store_pages WHERE owner = {OWNER} AND number > ? ORDER BY number LIMIT ?"
        with self._database.transaction() as db:
            return db.execute(query, (self._model, journal, after, limit)).fetchall()

    def commit(self, commit: Commit) -> bool:
        with self._database.transaction(write=True) as db:
            if any(self._get(db, table, field) != expected for table, field, expected in commit.guards):
                return False
            for name in commit.drops:
                self._drop(db, name)
            for old, new in commit.renames:
                self._rename(db, old, new)
            for table, fields in commit.deletes:
                self._delete(db, table, fields)
            for table, fields, values in commit.puts:
                self._put(db, table, fields, values)
            for table, increments in groupby(sorted(commit.increments.items()), lambda item: item[0][0]):
                self._add(db, table, {name.encode(): amount for (_, name), amount in increments})
            for append in commit.appends:
                self._append(db, append)
            commit.meanwhile()
            return True

    def capacity(self) -> int | None:
        return None

    def incarnation(self) -> str:
        return ""

    def time(self) -> float:
        return time.time()

    def close(self) -> None:
        self._database.close()

    def _find(self, db: Connection, name: str) -> int:
        """0, which owns nothing, for a name that is not in use."""
        return int(db.execute(f"SELECT {OWNER}", (self._model, name)).fetchone()[0] or 0)

    def _owner(self, db: Connection, name: str) -> int:
        insert = "INSERT INTO store_names VALUES (NULL, ?, ?)"
        return self._find(db, name) or db.execute(insert, (self._model, name)).lastrowid or 0

    def _get(self, db: Connection, table: str, field: bytes) -> bytes | None:
        return sqlite_fields.get(db, self._find(db, table), [field])[0]

    def _numbers(self, db: Connection, table: str, fields: Sequence[bytes]) -> list[int]:
        return [int(value or 0) for value in sqlite_fields.get(db, self._find(db, table), fields)]

    def _add(self, db: Connection, table: str, amounts: dict[bytes, int]) -> None:
        sums = map(operator.add, self._numbers(db, table, list(amounts)), amounts.values())
        self._put(db, table, list(amounts), [b"%d" % number for number in sums])

    def _put(self, db: Connection, table: str, fields: Sequence[bytes], values: Sequence[bytes]) -> None:
        sqlite_fields.write(db, self._owner(db, table), fields, values)

    def _delete(self, db: Connection, table: str, fields: Sequence[bytes]) -> None:
        if fields and (owner := self._find(db, table)):
            sqlite_fields.write(db, owner, fields, [None] * len(fields))

    def _drop(self, db: Connection, name: str) -> None:
        owner = self._owner(db, name)
        sqlite_fields.drop(db, owner)
        db.execute("DELETE FROM store_pages WHERE owner = ?", (owner,))
        db.execute("DELETE FROM store_names WHERE id = ?", (owner,))
        self._delete(db, JOURNALS, [f"{name}:{fact}".encode() for fact in FACTS])

    def _rename(self, db: Connection, old: str, new: str) -> None:
        self._drop(db, new)
        db.execute("UPDATE store_names SET name = ? WHERE model = ? AND name = ?", (new, self._model, old))
        for fact in FACTS:
            if (value := self._get(db, JOURNALS, f"{old}:{fact}".encode())) is not None:
                self._put(db, JOURNALS, [f"{new}:{fact}".encode()], [value])
        self._drop(db, old)

    def _append(self, db: Connection, append: Append) -> None:
        owner, names = self._owner(db, append.journal), [f"{append.journal}:{n}".encode() for n in FACTS]
        last, size, trimmed = self._numbers(db, JOURNALS, names)
        for number, page in append.pages:
            last, size = max(last + 1, number), size + len(page) + PAGE_OVERHEAD
            db.execute("INSERT INTO store_pages VALUES (?, ?, ?)", (owner, last, page))
        oldest = db.execute("SELECT number, length(page) FROM store_pages WHERE owner = ? ORDER BY number", (owner,))
        for number, length in oldest:
            if number > append.keep_after and (size <= append.keep_bytes or number == last):
                break
            trimmed, size = number, size - length - PAGE_OVERHEAD
        oldest.close()
        db.execute("DELETE FROM store_pages WHERE owner = ? AND number <= ?", (owner, trimmed))
        self._put(db, JOURNALS, names, [b"%d" % fact for fact in (last, size, trimmed)])
