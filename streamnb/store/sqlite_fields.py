"""The fields of SQLite's tables. A table is known here by its number, its *owner*.

A write of many fields would touch most pages of the B-tree, so it is only noted down, as one row. Notes are folded
into the tree, in order, once there are enough of them. Until then a read lays them over it.
"""

from collections.abc import Mapping, Sequence
from itertools import compress
from sqlite3 import Connection

import msgspec

from streamnb.store.protocol import Table, in_pairs

SCHEMA = """
CREATE TABLE IF NOT EXISTS store_fields (owner INTEGER, field BLOB, value BLOB, PRIMARY KEY (owner, field))
    WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS store_notes (owner INTEGER, note BLOB);
CREATE INDEX IF NOT EXISTS store_notes_by_owner ON store_notes (owner);
"""
MANY_FIELDS = 500
MOST_NOTES, MOST_NOTE_BYTES = 32, 2**24  # of one table; every load reads them all
ROWS_PER_INSERT = 200
Notes = Mapping[bytes, bytes | None]  # None: deleted
_decode = msgspec.msgpack.Decoder(tuple[list[bytes], list[bytes | None]]).decode


def get(db: Connection, owner: int, fields: Sequence[bytes]) -> list[bytes | None]:
    noted, query = notes(db, owner), "SELECT (SELECT value FROM store_fields WHERE owner = ? AND field = ?)"
    return [noted[field] if field in noted else db.execute(query, (owner, field)).fetchone()[0] for field in fields]


def piece(db: Connection, owner: int, start: bytes = b"", limit: int = -1) -> Table:
    """Of the tree alone."""
    query = "SELECT field, value FROM store_fields WHERE owner = ? AND field >= ? ORDER BY field LIMIT ?"
    return dict(db.execute(query, (owner, start, limit)))


def notes(db: Connection, owner: int) -> Notes:
    found: dict[bytes, bytes | None] = {}
    for (note,) in db.execute("SELECT note FROM store_notes WHERE owner = ? ORDER BY rowid", (owner,)):
        found.update(zip(*_decode(note), strict=True))
    return found


def present(fields: Notes) -> Table:
    return {field: value for field, value in fields.items() if value is not None}


def write(db: Connection, owner: int, fields: Sequence[bytes], values: Sequence[bytes | None]) -> None:
    """None deletes a field."""
    count, size = db.execute(
        "SELECT count(*), total(length(note)) FROM store_notes WHERE owner = ?", (owner,)
    ).fetchone()
    if count or len(fields) >= MANY_FIELDS:
        note = msgspec.msgpack.encode((fields, values))
        db.execute("INSERT INTO store_notes VALUES (?, ?)", (owner, note))
        if count < MOST_NOTES and size + len(note) < MOST_NOTE_BYTES:
            return
        noted = notes(db, owner)
        db.execute("DELETE FROM store_notes WHERE owner = ?", (owner,))
        fields = sorted(noted)
        values = list(map(noted.__getitem__, fields))
    if None in values:
        gone = compress(fields, (value is None for value in values))
        db.executemany(f"DELETE FROM store_fields WHERE owner = {owner} AND field = ?", zip(gone))
        kept = present(dict(zip(fields, values, strict=True)))
        fields, values = list(kept), list(kept.values())
    pairs = in_pairs(fields, values)
    for start in range(0, len(pairs), 2 * ROWS_PER_INSERT):
        some = pairs[start : start + 2 * ROWS_PER_INSERT]
        rows = ",".join([f"({owner},?,?)"] * (len(some) // 2))
        # OR FAIL spares the statement's own journal: after an error the whole transaction is rolled back anyway.
        insert = f"INSERT OR FAIL INTO store_fields VALUES {rows} ON CONFLICT DO UPDATE SET value = excluded.value"
        db.execute(insert, some)


def drop(db: Connection, owner: int) -> None:
    db.execute("DELETE FROM store_fields WHERE owner = ?", (owner,))
    db.execute("DELETE FROM store_notes WHERE owner = ?", (owner,))
