"""Records decoded and their features extracted: all that can be done without the model."""

import base64
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamnb import limits
from streamnb.config import Config
from streamnb.engine.rows import PLACE, Array, digests, source_key
from streamnb.errors import UnusableError
from streamnb.events import Event, decode
from streamnb.features.arrays import Features
from streamnb.features.extractor import Extractor
from streamnb.log.protocol import Records, partition_of, topic_of
from streamnb.results import Reject

ORIGINAL_BYTES = 600_000  # in base64, this still fits a Kafka record
_UNUSABLE = Event(id="", forget=True)


class Batch(NamedTuple):
    """Columns, with one entry for each record. An unusable record has neither content nor a vote."""

    chunks: Sequence[Records]
    keys: list[bytes | None]
    events: list[Event]
    ids: list[str]
    labels: list[str | None]
    id_keys: Array
    event_keys: Array
    has_content: Array
    has_vote: Array
    places: Array
    features: Features
    causes: dict[int, str]  # of the unusable records

    def locate(self, at: int) -> tuple[Records, int]:
        for chunk in self.chunks:
            if at < len(chunk.values):
                break
            at -= len(chunk.values)
        return chunk, at

    def reject(self, model: str, at: int, cause: str) -> Reject:
        chunk, inside = self.locate(at)
        value = chunk.values[inside]
        return Reject(
            model,
            topic_of(chunk.source),
            partition_of(chunk.source),
            chunk.offsets[inside],
            cause,
            value[:2000].decode(errors="replace"),
            base64.b64encode(value[:ORIGINAL_BYTES]).decode(),
            len(value) > ORIGINAL_BYTES,
        )


def read_batch(chunks: Sequence[Records], config: Config, extractor: Extractor) -> Batch:
    events: list[Event] = []
    documents: list[bytes] = []
    causes: dict[int, str] = {}
    places = np.empty(sum(len(chunk.values) for chunk in chunks), PLACE)
    lay_out = extractor.document
    for chunk in chunks:
        mapping, start = config.mappings.get(topic_of(chunk.source)), len(events)
        for value in chunk.values:
            try:
                event = decode(value, mapping)
                documents.append(lay_out(event.text, event.parsed_mail, event.features))
            except UnusableError as error:
                event, causes[len(events)] = _UNUSABLE, str(error)
                documents.append(b"")
            events.append(event)
        own = places[start : len(events)]
        own["time"], own["offset"] = chunk.times, chunk.offsets
        own["source"] = source_key(chunk.source, config.topics.feedback)

    features = extractor.many(documents)
    for at in np.flatnonzero(features.events["unusable"]).tolist():
        causes[at] = str(extractor.objection(events[at].features))
    keys = list(itertools.chain.from_iterable(chunk.keys for chunk in chunks))
    if max(map(len, filter(None, keys)), default=0) > limits.KEY_BYTES:
        for at in [at for at, key in enumerate(keys) if key and len(key) > limits.KEY_BYTES]:
            keys[at], causes[at] = None, f"the record's key is over the limit of {limits.KEY_BYTES:,} bytes"

    ids: list[Any] = [event.id for event in events]
    if None in ids:
        positions = (f"{chunk.source}:{offset}" for chunk in chunks for offset in chunk.offsets)
        ids = [given or position for given, position in zip(ids, positions, strict=True)]
    labels: list[Any] = [event.label for event in events]
    # A mail is its identity, whatever headers delivery has added since.
    texts = [event.text or (event.parsed_mail.identity if event.parsed_mail else "") for event in events]
    has_content = np.array([e.text is not None or e.has_content for e in events], bool)
    has_vote = np.array([bool(e.label or e.forget or e.retract) for e in events], bool)
    has_content[list(causes)] = has_vote[list(causes)] = False
    id_keys = digests(ids)
    event_keys = 3 * id_keys + digests(texts) + features.events["digest"]
    return Batch(
        chunks, keys, events, ids, labels, id_keys, event_keys, has_content, has_vote, places, features, causes
    )
