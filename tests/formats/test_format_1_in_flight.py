"""What format 1 may hold beside a model at rest: results that a worker still owes, and SQLite's unfolded notes."""

import sqlite3
from contextlib import closing

from streamnb.store.protocol import Commit
from streamnb.store.sqlite import SqliteStore
from streamnb.worker import parcels

OWED = bytes.fromhex(
    "9292c4016bc095a16d92a47370616da368616d92a26d31a26d30c41a070000000000000001000101010800000000000000ff"
    "ff000107c440000000000000d03f000000000000e83f000000000000f8bf000000000000f83f000000000000000000000000"
    "0000000000000000000000000000000000000000"
)


def test_an_outbox_reads_as_it_was_written():
    parcel = parcels.unpack(OWED)
    assert parcel.keys == [b"k", None]
    assert parcel.sheet.text == (
        b'{"id":"m1","model":"m","label":"ham","probabilities":{"ham":0.75,"spam":0.25},'
        b'"scores":{"ham":1.5,"spam":-1.5},"unsure":true,"version":7,"outcome":"learned"}\n'
        b'{"id":"m0","model":"m","outcome":"waiting"}\n'
    )


def test_a_note_reads_as_it_was_written(tmp_path):
    path = str(tmp_path / "store.db")
    with closing(SqliteStore(path, "m")) as store, closing(sqlite3.connect(path, isolation_level=None)) as db:
        store.commit(Commit(puts=[("t", [b"a", b"b"], [b"1", b"1"])]))
        db.execute("INSERT INTO store_notes SELECT id, x'9292c40161c4016392c0c40132' FROM store_names")
        assert store.tables("t") == [{b"b": b"1", b"c": b"2"}]
