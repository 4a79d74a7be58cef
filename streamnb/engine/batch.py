"""Records decoded and their features extracted: all that can be done without the model."""

import base64
import itertools
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamnb import limits
from streamnb.config import Config
from streamnb.engine.rows import PLACE, Array, digests, source_key
from streamnb.errors import UnusableError, attempt
from streamnb.events import UNUSABLE, Event, decode_all
from streamnb.features.arrays import Features
from streamnb.features.extractor import Extractor
from streamnb.log.protocol import Records, partition_of, topic_of
from streamnb.results import Reject

ORIGINAL_BYTES = 600_000  # in base64, this still fits a Kafka record


class Batch(NamedTuple):
    """Columns, with one entry for each record. An unusable record has neither content nor a vote."""

    chunks: Sequence[Records]
    size: int  # in bytes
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
    causes: dict[int, str] = {}
    places = np.empty(sum(len(chunk.values) for chunk in chunks), PLACE)
    for chunk in chunks:
        decoded, failed = decode_all(chunk.values, config.mappings.get(topic_of(chunk.source)))
        causes |= {len(events) + at: cause for at, cause in failed.items()}
        own = places[len(events) : len(events) + len(decoded)]
        own["time"], own["offset"] = _column(chunk.times), _column(chunk.offsets)
        own["source"] = source_key(chunk.source, config.topics.feedback)
        events += decoded

    texts, mails = [event.text for event in events], [event.parsed_mail for event in events]
    laid_out = map(extractor.document, texts, mails, [event.features for event in events])
    documents, errors = attempt(laid_out, UnusableError, b"")
    for at, error in errors.items():
        events[at], causes[at] = UNUSABLE, str(error)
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
    has_content = _flags([event.text is not None or event.has_content for event in events])
    has_vote = _flags([e.label is not None or e.forget is True or e.retract is not None for e in events])
    has_content[list(causes)] = has_vote[list(causes)] = False
    id_keys = digests(ids)
    # A mail is its identity, whatever headers delivery has added since.
    contents = [text or (mail.identity if mail else "") for text, mail in zip(texts, mails, strict=True)]
    event_keys = 3 * id_keys + digests(contents) + features.events["digest"]
    size = sum(sum(map(len, chunk.values)) for chunk in chunks)
    return Batch(
        chunks, size, keys, events, ids, labels, id_keys, event_keys, has_content, has_vote, places, features, causes
    )


def _column(numbers: Sequence[int]) -> Array:
    return np.frombuffer(array("q", numbers), np.int64)


def _flags(truths: list[bool]) -> Array:
    return np.frombuffer(bytearray(truths), bool)
