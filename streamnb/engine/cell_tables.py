"""Cells as the store's tables: plain decimals for dashboards, and an exact copy of any cell that is more than those."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import msgspec
import numpy as np

from streamnb import schema
from streamnb.engine.rows import Array
from streamnb.model.cells import Cells, Change
from streamnb.model.model import Model
from streamnb.store.protocol import Commit, Store, Table


def write(commit: Commit, model: Model, change: Change) -> None:
    (label, joined, values), shown = change.cells, model.kind.tables
    names, suffix = joined.split(b"\0")[:-1], model.labels[label]

    def chosen(mask: Any) -> list[bytes]:
        return names if mask.all() else list(compress(names, mask.tolist())) if mask.any() else []

    exact, was_exact = (cells[:, len(shown) :].any(axis=1) for cells in (values, change.before))
    lives = exact | (values[:, 0] != 0)
    living, gone = chosen(lives), chosen(~lives)
    for column, table in enumerate(shown):
        if living:
            commit.puts.append((f"{table}:{suffix}", living, _decimals(values[lives, column])))
        if gone:
            commit.deletes.append((f"{table}:{suffix}", gone))
    if exact.any():
        copies = values[exact].astype("<f8").view(f"V{8 * values.shape[1]}")
        commit.puts.append((schema.EXACT + suffix, chosen(exact), copies.ravel().tolist()))
    if plain_again := chosen(was_exact & ~exact):
        commit.deletes.append((schema.EXACT + suffix, plain_again))


def read(store: Store, model: Model) -> Iterator[Cells]:
    """Every cell; one with an exact copy comes twice, the copy last."""
    for label, suffix in enumerate(model.labels):
        for piece in store.scan(f"{model.kind.tables[0]}:{suffix}"):
            values = np.zeros((len(piece), model.kind.width))
            values[:, 0] = msgspec.json.decode(b"[%b]" % b",".join(piece.values()))
            yield Cells(label, _names(piece), values)
        for piece in store.scan(schema.EXACT + suffix):
            yield Cells(label, _names(piece), np.frombuffer(b"".join(piece.values()), "<f8").reshape(len(piece), -1))


def _names(piece: Table) -> bytes:
    return b"\0".join(piece) + b"\0"


def _decimals(values: Array) -> list[bytes]:
    """Each reads back as the same double, and a whole number has no point."""
    if (values == np.floor(values)).all() and abs(values).max() < 2**53:
        values = values.astype(np.int64)  # which are written several times faster
    return (msgspec.json.encode(values.tolist())[1:-1] + b",").replace(b".0,", b",").split(b",")[:-1]
