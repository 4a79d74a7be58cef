"""Import: a snapshot becomes the model, and workers are told where to go on."""

import logging
from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from streamnb import schema
from streamnb.backup.parts import Fields, Header, Pages, Part
from streamnb.backup.places import Places
from streamnb.backup.swap import check_vacant, swap_in
from streamnb.config import Config
from streamnb.engine.rows import source_key
from streamnb.engine.waiting import Ballot
from streamnb.errors import GapError, StreamnbError
from streamnb.log.protocol import Log, Span, topic_of
from streamnb.store.protocol import Store

logger = logging.getLogger("streamnb")
Start = Literal["replay", "from-now"]


def restore(
    config: Config,
    store: Store,
    log: Log,
    parts: Iterator[Part],
    *,
    start: Start | None = None,
    ask: Callable[[], Start] | None = None,
    replace: bool = False,
    accept_gap: bool = False,
) -> None:
    """`ask` is called if the snapshot has workers' offsets and `start` does not say what to do with them."""
    header = next(parts, None)
    if not isinstance(header, Header):
        raise StreamnbError("the snapshot has no header; give a whole file from `streamnb export`")
    manifest = schema.amended(header.model, schema.manifest(header.about), config.recipe, config.settings)
    if not replace:
        check_vacant(store, config.model)
    if start is None and header.consumed:
        if ask is None:
            raise StreamnbError(
                "the snapshot has workers' offsets; pass --replay to learn what the log has had since, "
                "or --from-now to skip that"
            )
        start = ask()

    places = Places(config, store, log)
    starts = _replay_starts(header, places, accept_gap) if start == "replay" else _other_starts(places, start)
    direct = {source: span.end for source, span in places.spans.items() if places.is_direct(source)}
    last = places.commit(manifest, _other_models_offsets(header, places, log) | starts | direct)
    if start == "replay":
        last.put(schema.OUTBOX, {s: owed for s, owed in header.outbox.items() if places.is_same(s, header.topics)})
    if b"imported" in header.about or any(
        at and not places.holds(source, at, header.topics) for source, at in header.offsets.items()
    ):
        last.put(schema.MODEL, {"imported": 1})
    swap_in(store, config.model, _rehomed(parts, config, places), last, replace=replace)

    # No worker reads what front ends answered themselves.
    if start == "replay" and (missed := {s: Span(starts[s], end) for s, end in direct.items() if starts[s] < end}):
        from streamnb.backup.relearn import relearn

        relearn(config, store, log, missed)


def _replay_starts(header: Header, places: Places, accept_gap: bool) -> dict[str, int]:
    starts = {}
    for source, span in places.spans.items():
        if not places.holds(source, at := header.offsets.get(source, 0), header.topics):
            logger.warning("%s is not what the snapshot had read, and will be learned from its beginning", source)
            at = 0
        if at < span.first and not accept_gap:
            raise GapError(
                f"the log has dropped offsets {at} to {span.first - 1} of {source}, which the snapshot lacks too; "
                "add --accept-gap to replay what is left, or pass --from-now"
            )
        starts[source] = max(at, span.first)
    return starts


def _other_starts(places: Places, start: Start | None) -> dict[str, int]:
    """With no word on it, workers stay where they are, or else begin at the beginning."""
    if start == "from-now":
        return {source: span.end for source, span in places.spans.items()}
    return {source: span.first for source, span in places.spans.items() if source not in places.old_offsets}


def _other_models_offsets(header: Header, places: Places, log: Log) -> dict[str, int]:
    """Under a new name, receipts still lead to the old topics, and feedback finds a source by its offset's name."""
    topics = {topic for topic in set(map(topic_of, header.offsets)) - set(places.topics) if log.identity(topic)}
    return {source: at for source, at in header.offsets.items() if topic_of(source) in topics}


def _rehomed(parts: Iterator[Part], config: Config, places: Places) -> Iterator[Fields | Pages]:
    """Waiting feedback from a source that is not here falls to this model's feedback topic, or it would never end."""
    feedback = config.topics.feedback
    here = {source_key(source, feedback) for source in places.spans}
    for part in parts:
        if isinstance(part, Header):
            raise StreamnbError("the snapshot has two headers; give a whole file from `streamnb export`")
        if isinstance(part, Fields) and part.table == schema.WAITING:
            ballots = [msgspec.msgpack.decode(value, type=Ballot) for value in part.values]
            for ballot in ballots:
                if ballot.source not in here:
                    ballot.source = source_key(f"{feedback}:0", feedback)
            part = Fields(part.table, [b.field for b in ballots], list(map(msgspec.msgpack.encode, ballots)))
        yield part
