"""Reading a model as of one moment, while workers go on writing.

The cells come from a replica, which is at exactly one head. The small tables are read in one call, at that head. A
journal's pages never change, so its last number at that moment says which of them belong.
"""

import itertools
from collections.abc import Iterator

import msgspec
import numpy as np

from streamnb import schema
from streamnb.backup.parts import Fields, Header, Pages, Part
from streamnb.engine import cell_tables
from streamnb.engine.replica import Replica
from streamnb.errors import OutageError, StreamnbError
from streamnb.model.cells import Change
from streamnb.model.model import Model
from streamnb.stats import numbers
from streamnb.store.protocol import JOURNALS, Commit, Page, Store, Table, pages

PART_FIELDS = 10_000
PART_BYTES = 2**20
POLITE_TRIES = 20  # after these, learners are asked to wait for their lease
POSITION = (schema.MODEL, schema.OFFSETS, schema.COMMITS, schema.TOPICS, schema.OUTBOX, JOURNALS)


def capture(store: Store, model: str) -> Iterator[Part]:
    """The moment is that of this call; the parts may be read at leisure."""
    (about,) = store.tables(schema.MODEL)
    if not about:
        raise StreamnbError(f"{store.name} has no model {model!r}; check --store and --model")
    replica = Replica(store, schema.manifest(about))
    tables = _moment(store, replica)
    about, offsets, marks, topics, outbox, journals = map(tables.pop, POSITION)
    about.pop(b"lease", None)
    header = Header(
        model,
        about,
        dict(numbers(offsets)),
        sorted(source.decode() for source in marks),
        {topic.decode(): identity.decode() for topic, identity in topics.items()},
        {source.decode(): parcel for source, parcel in outbox.items()},
    )
    tables[schema.WAITING] = {ballot.field: msgspec.msgpack.encode(ballot) for ballot in replica.waiting}
    return itertools.chain(
        [header],
        *(_journal(store, name, journals) for name in schema.KEPT_JOURNALS),  # first, since their old pages go
        *(_table(name, table) for name, table in tables.items()),
        _cells(replica.model),
    )


def _moment(store: Store, replica: Replica) -> dict[str, Table]:
    """The small tables, with the replica at their head."""
    tries = 0
    while True:
        replica.sync()
        (minutes,) = store.tables(schema.MINUTES)
        names = [*POSITION, *schema.counter_tables(replica.model.labels, minutes)]
        tables = dict(zip(names, store.tables(*names), strict=True))
        if tables[schema.MODEL].get(b"head") == replica.head and tables[schema.MINUTES] == minutes:
            return tables
        if (tries := tries + 1) > POLITE_TRIES:
            replica.lease.hold()


def _journal(store: Store, name: str, facts: Table) -> Iterator[Pages]:
    """Pages that are dropped meanwhile may leave a hole, so the last part drops all before it: a shorter window."""
    last, trimmed = (int(facts.get(f"{name}:{fact}".encode(), 0)) for fact in ("last", "trimmed"))
    if trimmed:
        yield Pages(name, [(trimmed, b"")], trimmed)  # dropped at once, which tells the store where the window starts
    some: list[Page] = []
    size, reached = 0, trimmed
    for reached, page in itertools.takewhile(lambda page: page[0] <= last, pages(store, name, trimmed)):
        some.append((reached, page))
        if (size := size + len(page) + 100) > PART_BYTES:
            yield Pages(name, some, 0)
            some, size = [], 0
    trimmed = int(store.get(JOURNALS, [f"{name}:trimmed".encode()])[0] or 0)
    if max(reached, trimmed) < last:
        raise OutageError(f"the model in {store.name} was replaced or rolled back during the export; export again")
    yield Pages(name, some, min(trimmed, last))


def _table(name: str, table: Table) -> Iterator[Fields]:
    fields, values = list(table), list(table.values())
    for start in range(0, len(fields), PART_FIELDS):
        yield Fields(name, fields[start : start + PART_FIELDS], values[start : start + PART_FIELDS])


def _cells(model: Model) -> Iterator[Fields]:
    rows = int(model.state.header[0]["rows"])
    for start in range(0, rows, PART_FIELDS):
        commit = Commit()
        for cells in model.export(np.arange(start, min(rows, start + PART_FIELDS))):
            cell_tables.write(commit, model, Change(cells, np.zeros_like(cells.values)))
        for table, fields, values in commit.puts:
            yield Fields(table, list(fields), list(values))
