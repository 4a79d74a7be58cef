"""A process's own copy of the model, kept in step with the store.

The store's *head* names the last commit that touched a label: its number and a random part. Each such commit leaves
an entry in the change log that names its parent, so a replica can tell a store that has moved on, which it follows,
from one that was rolled back or replaced, which it loads afresh.
"""

import itertools
import logging
import secrets
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from streamnb import schema
from streamnb.engine import cell_tables
from streamnb.engine.lease import Lease
from streamnb.engine.packing import Packed, pack
from streamnb.engine.waiting import Waiting
from streamnb.errors import GapError
from streamnb.log.protocol import gap
from streamnb.model.cells import Cells, Change
from streamnb.model.model import Model
from streamnb.model.summary import Summary
from streamnb.store.protocol import JOURNALS, Append, Commit, Store, Table, pages

logger = logging.getLogger("streamnb")
SHORTEST_LOG = 2**20


class Entry(Struct, array_like=True):
    parent: bytes
    head: bytes
    summary: Summary
    cells: list[tuple[int, bytes, Packed]]
    waiting: dict[bytes, bytes | None]


_entries = msgspec.msgpack.Decoder(Entry)


class Replica:
    def __init__(self, store: Store, manifest: schema.Manifest) -> None:
        self._store, self._capacity = store, store.capacity()
        self.model = Model(*manifest, saves=True)
        self.budget = schema.Budget.of(manifest.settings, self._capacity)
        self.waiting = Waiting()
        self.lease = Lease(store)
        self.head: bytes | None = None
        self.loads = 0
        # The store's `model` and `journals` tables, as of the head.
        self.about: Table = {}
        self.journals: Table = {}
        self._committed = Summary()
        self._staged: tuple[Entry, list[Change]] | None = None

    def sync(self) -> bool:
        """Catch up with the store. Returns whether another process had moved the head."""
        before = self.head
        if not self._catch_up():
            self._reload()
        return before not in (None, self.head)

    def journal(self, name: str, fact: str) -> int:
        return int(self.journals.get(f"{name}:{fact}".encode(), 0))

    def resize(self) -> None:
        """Take note of a new memory limit on the server."""
        self._capacity = self._store.capacity()
        self.budget = schema.Budget.of(self.model.settings, self._capacity)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Whatever the model learns in here is undone at the end, unless it has been staged and committed."""
        head = self.head
        try:
            yield
        finally:
            if self.head == head:
                self._roll_back()

    def stage(self, commit: Commit, waiting: Mapping[bytes, bytes | None]) -> None:
        """Add what the model has learned to a commit."""
        assert self.head is not None
        model, summary, changes = self.model, self.model.summary, self.model.take_changes()
        number = _number(self.head) + 1
        cells = [(label, names, pack(values)) for (label, names, values), _ in changes]
        entry = Entry(self.head, b"%d-%b" % (number, secrets.token_hex(6).encode()), summary, cells, dict(waiting))
        self._staged = entry, changes
        commit.guards.append((schema.MODEL, b"head", self.head))
        _write_summary(commit, model, entry.head, self._committed)
        for change in changes:
            cell_tables.write(commit, model, change)
        if waiting:
            added = {field: value for field, value in waiting.items() if value is not None}
            commit.deletes.append((schema.WAITING, [field for field in waiting if field not in added]))
            commit.puts.append((schema.WAITING, list(added), list(added.values())))
        # Past a fraction of the model's own size, loading is about as quick as following.
        keep = min(self.budget.changes, max(SHORTEST_LOG, model.stored_bytes // 10))
        commit.appends.append(Append(schema.CHANGES, [(number, msgspec.msgpack.encode(entry))], keep))

    def commit(self, commit: Commit) -> bool:
        applied = self._store.commit(commit)
        if self._staged:
            self.lease.note_commit(applied)
        if applied and self._staged:
            (entry, _), self._staged = self._staged, None
            _warn_of_twins(entry.summary.labels, len(self._committed.labels))
            self._advance(entry)
            self.model.compact()
        return applied

    def _roll_back(self) -> None:
        changes, self._staged = self._staged[1] if self._staged else self.model.take_changes(), None
        if self.model.labels != self._committed.labels:
            self.head = None  # a class cannot be taken back, so load afresh
            return
        for cells, before in changes:
            self.model.apply(cells._replace(values=before))
        self.model.summary = self._committed

    def _heed(self, about: Table) -> None:
        if not about:
            raise gap(f"the model is gone from {self._store.name}")
        if any(about[field] != self.about.get(field) for field in (b"format", b"recipe", b"settings")):
            recipe, settings = schema.manifest(about)
            if recipe != self.model.recipe:
                raise GapError(f"the model in {self._store.name} was replaced by one of another recipe; start again")
            self.model.tune(settings)
            self.budget = schema.Budget.of(settings, self._capacity)
        self.about = about

    def _catch_up(self) -> bool:
        about, self.journals = self._store.tables(schema.MODEL, JOURNALS)
        self._heed(about)
        return self.head == about[b"head"] or self._follow(about[b"head"])

    def _reload(self) -> None:
        """A scan mixes many moments. It is a model once it has caught up, if one server gave all of it."""
        try:
            for attempt in itertools.count():
                server = self._store.incarnation()
                self._load(patient=attempt > 0)
                if self._catch_up() and self._store.incarnation() == server:
                    return
        except BaseException:
            self.head = None
            raise

    def _follow(self, head: bytes) -> bool:
        if self.head is None or _number(head) <= _number(self.head):
            return False
        for _, page in pages(self._store, schema.CHANGES, _number(self.head)):
            entry = _entries.decode(page)
            if entry.parent != self.head:
                return False
            self.model.summary = entry.summary
            for label, names, values in entry.cells:
                self.model.apply(Cells(label, names, values.unpack().reshape(-1, self.model.kind.width)))
            self._advance(entry)
            if self.head == head:
                self.model.compact()
                return True
        return False

    def _load(self, *, patient: bool) -> None:
        """Note the head, then scan. What changes meanwhile is in the change log, which is followed next."""
        self.head, self.loads = None, self.loads + 1
        if patient:  # learners outran the last load, so ask them to wait
            self.lease.hold()
        about, summary = self._store.tables(schema.MODEL, schema.SUMMARY)
        self._heed(about)
        self._committed = msgspec.json.decode(summary.get(b"summary", b"{}"), type=Summary)
        model, waiting = Model(self.model.recipe, self.model.settings, saves=True), Waiting()
        model.summary = self._committed
        for cells in cell_tables.read(self._store, model):
            model.apply(cells)
            if patient:
                self.lease.hold()
        for piece in self._store.scan(schema.WAITING):
            waiting.apply(piece)
        self.model, self.waiting, self.head = model, waiting, about[b"head"]

    def _advance(self, entry: Entry) -> None:
        self.waiting.apply(entry.waiting)
        self.head, self._committed = entry.head, entry.summary


def _write_summary(commit: Commit, model: Model, head: bytes, before: Summary) -> None:
    summary = model.summary
    events, earlier = (dict(zip(s.labels, s.events, strict=True)) for s in (summary, before))
    changed = {label: count for label, count in events.items() if count != earlier.get(label, 0)}
    commit.put(schema.MODEL, {"head": head})
    commit.put(schema.SUMMARY, {"summary": msgspec.json.encode(summary)})
    commit.put(schema.CLASSES, {label: count for label, count in changed.items() if count})
    commit.deletes.append((schema.CLASSES, [label.encode() for label, count in changed.items() if not count]))
    sizes = {"version": summary.version, "features": model.vocabulary, "feature_bytes": model.stored_bytes}
    commit.put(schema.STATS, sizes)


def _warn_of_twins(labels: list[str], known: int) -> None:
    firsts: dict[str, str] = {}
    for at, label in enumerate(labels if len(labels) > known else ()):
        first = firsts.setdefault(unicodedata.normalize("NFKC", label).strip().casefold(), label)
        if at >= known and first != label:
            logger.warning("the label %a is a new class beside %a; if they are one, correct its events", label, first)


def _number(head: bytes) -> int:
    return int(head.partition(b"-")[0])
