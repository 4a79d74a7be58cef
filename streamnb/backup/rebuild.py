"""Rebuild: the log is learned again into a scratch store, which then takes the model's place as a snapshot would."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import msgspec

from streamnb import schema
from streamnb.backup.capture import capture
from streamnb.backup.parts import Fields, Header, Part
from streamnb.backup.places import Places
from streamnb.backup.relearn import Tally, Without, relearn
from streamnb.backup.swap import swap_in
from streamnb.config import Config
from streamnb.errors import GapError, StreamnbError
from streamnb.log.protocol import Log, Span
from streamnb.service import check_log
from streamnb.store.protocol import Commit, Store
from streamnb.store.sqlite import SqliteStore


class Scratch(SqliteStore):
    """Keeps to the budget of the store that it stands in for."""

    def __init__(self, folder: str, model: str, capacity: int | None) -> None:
        super().__init__(str(Path(folder, "rebuild.db")), model)
        self._capacity = capacity

    def capacity(self) -> int | None:
        return self._capacity


class Rebuild:
    """Making one checks that the log will do, and changes nothing."""

    def __init__(self, config: Config, store: Store, log: Log, *, accept_gap: bool = False) -> None:
        check_log(config, store, log)
        (about,) = store.tables(schema.MODEL)
        self._config, self._store, self._log = _inheriting(config, about), store, log
        self._places = places = Places(config, store, log)
        if not any(span.end > span.first for span in places.spans.values()):
            raise StreamnbError(f"{log.name} has no records for the model {config.model!r}; check --kafka and --model")
        if (lack := _lack(places, imported=b"imported" in about)) and not accept_gap:
            raise GapError(
                f"{lack}, so a rebuild would lose what that taught; `streamnb import` a snapshot, "
                "or pass --accept-gap to learn from what is left"
            )
        self.spans = _answered(places, log.acknowledged(config.inputs, config.group))

    @property
    def records(self) -> int:
        return sum(span.end - span.first for span in self.spans.values())

    @property
    def unanswered(self) -> int:
        """The records that are left to workers."""
        return sum(self._places.spans[source].end - span.end for source, span in self.spans.items())

    def run(self, without: Without | None = None, advance: Callable[[int], None] = lambda _: None) -> Tally:
        config, store, log, places = self._config, self._store, self._log, self._places
        ends = {source: span.end for source, span in self.spans.items()}
        with (
            tempfile.TemporaryDirectory(prefix="streamnb-") as folder,
            closing(Scratch(folder, config.model, store.capacity())) as scratch,
        ):
            naming = Commit()
            naming.put(schema.OFFSETS, ends)
            scratch.commit(naming)
            tally = relearn(config, scratch, log, self.spans, without, advance)
            last = places.commit(schema.manifest(*scratch.tables(schema.MODEL)), ends)
            parts = (part for part in capture(scratch, config.model) if not isinstance(part, Header))
            swap_in(store, config.model, (part for part in parts if not _is_series(part)), last, replace=True)
        # Meanwhile front ends have taught the old model. Workers go back by themselves; for these, nobody would.
        direct = log.spans(config.topics.direct).items()
        if missed := {s: Span(ends.get(s, 0), end) for s, (_, end) in direct if end > ends.get(s, 0)}:
            naming = Commit()
            naming.put(schema.OFFSETS, {source: span.end for source, span in missed.items()})
            store.commit(naming)
            more = relearn(config, store, log, missed, without)
            tally = Tally(tally.records + more.records, tally.left_out + more.left_out)
        return tally


def _inheriting(config: Config, about: dict[bytes, bytes]) -> Config:
    """What is not given stays as the old model has it; another kind starts from its own defaults."""
    if not about:
        return config
    recipe, settings = map(msgspec.structs.asdict, schema.manifest(about))
    recipe = recipe if config.recipe.get("kind", recipe["kind"]) == recipe["kind"] else {}
    return msgspec.structs.replace(config, recipe=recipe | config.recipe, settings=settings | config.settings)


def _lack(places: Places, *, imported: bool) -> str | None:
    if imported:
        return "the model was imported with what it had learned from another log"
    for source, span in places.spans.items():
        if span.first:
            return f"the log has dropped the first {span.first:,} records of {source}"
    for source, offset in places.old_offsets.items():
        if offset and not places.holds(source, offset, places.old_identities):
            return f"the model has read {source}, which is gone, was made again, or is no longer among its topics"
    return None


def _answered(places: Places, group_offsets: dict[str, int]) -> dict[str, Span]:
    """A rebuild publishes nothing, so it leaves to the group, if there is one, what that has not yet answered."""
    spans = {}
    for source, (first, end) in places.spans.items():
        if group_offsets and not places.is_direct(source):
            at = group_offsets.get(source, first)
            end = max(first, at) if places.holds(source, at, places.old_identities) else first
        spans[source] = Span(first, end)
    return spans


def _is_series(part: Part) -> bool:
    """They would show the whole log as served in the last minutes."""
    return isinstance(part, Fields) and (part.table.startswith(schema.SERIES) or part.table == schema.MINUTES)
