"""Putting one model in the place of another: its tables are written aside, and one commit renames them all.

That commit brings a head that follows from no other, so every replica loads afresh, and a new mark for every source,
so every worker's next commit fails its guard and the worker goes on from the stored offsets.
"""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from streamnb import schema
from streamnb.backup.parts import Fields, Pages
from streamnb.errors import FullError, StreamnbError
from streamnb.model.summary import Summary
from streamnb.store.protocol import Append, Commit, Store
from streamnb.worker.starts import new_mark

OWNER = b""  # in the table `aside`, whose other fields name what has been written aside


def check_vacant(store: Store, model: str) -> None:
    """Refuse to overwrite anything that has been learned."""
    if int(store.get(schema.STATS, [b"version"])[0] or 0):
        raise StreamnbError(
            f"{store.name} has a model {model!r} already; pass --replace to overwrite it, or choose another --model"
        )


def swap_in(store: Store, model: str, parts: Iterable[Fields | Pages], last: Commit, *, replace: bool) -> None:
    """`last` writes the `model` table and the offsets. Whatever goes wrong, one of the two is whole."""
    owner = secrets.token_hex(8).encode()
    while not _clear(store, store.get(schema.ASIDE, [OWNER])[0], owner):
        pass
    try:
        names = {_write_aside(store, owner, part) for part in parts}
        while not store.commit(_swap(store, model, owner, names, last, replace=replace)):
            if store.get(schema.ASIDE, [OWNER]) != [owner]:
                raise _overtaken()
    except BaseException:
        with suppress(StreamnbError):  # else the next import clears it
            _clear(store, owner, None)
        raise


def _clear(store: Store, owner: bytes | None, next_owner: bytes | None) -> bool:
    (written,) = store.tables(schema.ASIDE)
    drops = [schema.ASIDE, *(_aside(name.decode()) for name in written if name != OWNER)]
    commit = Commit([(schema.ASIDE, OWNER, owner)], drops, frees_memory=True)
    if next_owner:
        commit.puts.append((schema.ASIDE, [OWNER], [next_owner]))
    return store.commit(commit)


def _write_aside(store: Store, owner: bytes, part: Fields | Pages) -> str:
    commit = Commit([(schema.ASIDE, OWNER, owner)])
    if isinstance(part, Fields):
        commit.puts.append((_aside(name := part.table), part.fields, part.values))
    else:
        commit.appends.append(Append(_aside(name := part.journal), part.pages, schema.UNBOUNDED, part.trimmed))
    commit.put(schema.ASIDE, {name: ""})
    try:
        if not store.commit(commit):
            raise _overtaken()
    except FullError as error:
        raise FullError(f"the new model must fit beside the old one, which is unchanged, but {error}") from None
    return name


def _swap(store: Store, model: str, owner: bytes, names: set[str], last: Commit, *, replace: bool) -> Commit:
    about, summary, minutes, marks = store.tables(schema.MODEL, schema.SUMMARY, schema.MINUTES, schema.COMMITS)
    if not replace:
        check_vacant(store, model)
    if about:  # of a later format, we would not know all the tables
        schema.check_format(int(about[b"format"]), "the model")
    head, minute = about.get(b"head"), b"%d" % (time.time() // 60 * 60)
    labels = msgspec.json.decode(summary.get(b"summary", b"{}"), type=Summary).labels
    # The old model's tables are named after its labels and its minutes, so neither may change meanwhile.
    guards = [
        (schema.ASIDE, OWNER, owner),
        (schema.MODEL, b"head", head),
        (schema.MINUTES, minute, minutes.get(minute)),
    ]
    old = [*schema.counter_tables(labels, minutes), *schema.cell_tables(labels), schema.WAITING, *schema.KEPT_JOURNALS]
    commit = Commit(
        guards,
        drops=[schema.ASIDE, schema.MODEL, schema.CHANGES, *old],
        renames=[(_aside(name), name) for name in sorted(names)],
        frees_memory=True,
    )
    number = int((head or schema.FIRST_HEAD).partition(b"-")[0]) + 1
    commit.put(schema.MODEL, {"head": f"{number}-{secrets.token_hex(6)}", "birth": owner})
    commit.put(schema.COMMITS, {source.decode(): new_mark() for source in marks})
    commit.puts += last.puts
    return commit


def _aside(name: str) -> str:
    return f"{schema.ASIDE}:{name}"


def _overtaken() -> StreamnbError:
    return StreamnbError("another import or rebuild of this model has started; let that one finish")
