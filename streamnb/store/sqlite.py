"""The embedded store: durable, no services, one machine."""

import time
from collections.abc import Iterator, Sequence
from sqlite3 import Connection

from streamnb.database import Database
from streamnb.store.protocol import JOURNALS, PAGE_OVERHEAD, Append, Commit, Page, Table, in_pairs

SCHEMA = """
CREATE TABLE IF NOT EXISTS store_names (id INTEGER PRIMARY KEY, model TEXT, name TEXT, UNIQUE (model, name));
CREATE TABLE IF NOT EXISTS store_fields (owner INTEGER, field BLOB, value BLOB, PRIMARY KEY (owner, field))
    WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS store_pages (owner INTEGER, number INTEGER, page BLOB, UNIQUE (owner, number));
"""
OWNER = "(SELECT id FROM store_names WHERE model = ? AND name = ?)"
ROWS_PER_INSERT = 200
FACTS = ("last", "bytes", "trimmed")  # of each journal


class SqliteStore:
    commit_fields = 200_000

    def __init__(self, path: str, model: str) -> None:
        self._database = Database(path, SCHEMA)
        self._model = model
        self.name = self._database.name

    def get(self, table: str, fields: Sequence[bytes]) -> list[bytes | None]:
        with self._database.transaction() as db:
            return [self._get(db, table, field) for field in fields]

    def tables(self, *tables: str) -> list[Table]:
        query = f"SELECT field, value FROM store_fields WHERE owner = {OWNER}"
        with self._database.transaction() as db:
            return [dict(db.execute(query, (self._model, table))) for table in tables]

    def scan(self, table: str) -> Iterator[Table]:
        query = f"SELECT field, value FROM store_fields WHERE owner = {OWNER} AND field >= ? ORDER BY field LIMIT 50000"
        start = b""
        while True:
            with self._database.transaction() as db:
                piece = dict(db.execute(query, (self._model, table, start)))
            if not piece:
                return
            start = next(reversed(piece)) + b"\0"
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
            for (table, name), amount in commit.increments.items():
                self._put(db, table, [name.encode()], [b"%d" % (self._number(db, table, name) + amount)])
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

    def _owner(self, db: Connection, name: str) -> int:
        known = db.execute(f"SELECT {OWNER}", (self._model, name)).fetchone()[0]
        return int(
            known or db.execute("INSERT INTO store_names VALUES (NULL, ?, ?)", (self._model, name)).lastrowid or 0
        )

    def _get(self, db: Connection, table: str, field: bytes) -> bytes | None:
        query = f"SELECT value FROM store_fields WHERE owner = {OWNER} AND field = ?"
        row = db.execute(query, (self._model, table, field)).fetchone()
        return row[0] if row else None

    def _number(self, db: Connection, table: str, name: str) -> int:
        return int(self._get(db, table, name.encode()) or 0)

    def _put(self, db: Connection, table: str, fields: Sequence[bytes], values: Sequence[bytes]) -> None:
        owner, pairs = self._owner(db, table), in_pairs(fields, values)
        for start in range(0, len(pairs), 2 * ROWS_PER_INSERT):
            some = pairs[start : start + 2 * ROWS_PER_INSERT]
            rows = ",".join([f"({owner},?,?)"] * (len(some) // 2))
            # OR FAIL spares the statement's own journal: after an error the whole transaction is rolled back anyway.
            insert = f"INSERT OR FAIL INTO store_fields VALUES {rows} ON CONFLICT DO UPDATE SET value = excluded.value"
            db.execute(insert, some)

    def _delete(self, db: Connection, table: str, fields: Sequence[bytes]) -> None:
        query = f"DELETE FROM store_fields WHERE owner = {self._owner(db, table)} AND field = ?"
        db.executemany(query, zip(fields))

    def _drop(self, db: Connection, name: str) -> None:
        owner = self._owner(db, name)
        db.execute("DELETE FROM store_fields WHERE owner = ?", (owner,))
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
        owner, names = self._owner(db, append.journal), [f"{append.journal}:{n}" for n in FACTS]
        last, size, trimmed = (self._number(db, JOURNALS, name) for name in names)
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
        self._put(db, JOURNALS, [name.encode() for name in names], [b"%d" % fact for fact in (last, size, trimmed)])
