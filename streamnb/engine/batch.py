"""Records decoded and their features extracted: all that can be done without the model."""

import base64
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamnb import limits
from streamnb.config import Config
from streamnb.engine.rows import PLACE, Array, digests, source_key
from streamnb.errors import UnusableError, attempt
from streamnb.events import Retraction, decode, decode_all
from streamnb.features.arrays import Features
from streamnb.features.extractor import Extractor
from streamnb.log.protocol import PIECE_RECORDS, Records, partition_of, topic_of
from streamnb.results import Reject

ORIGINAL_BYTES = 600_000  # in base64, this still fits a Kafka record


class Batch(NamedTuple):
    """Columns, with one entry for each record. An unusable record has neither content nor a vote."""

    chunks: Sequence[Records]
    size: int  # in bytes
    keys: list[bytes | None]
    ids: list[str]
    labels: list[str | None]
    reporters: list[str | None]
    retractions: list[Retraction | None]
    id_keys: Array
    event_keys: Array
    has_content: Array
    has_vote: Array
    places: Array
    features: Features
    causes: dict[int, str]  # of the unusable records

    @property
    def ends(self) -> dict[str, int]:
        """The offset after each source's last record."""
        return {chunk.source: chunk.offsets[-1] + 1 for chunk in self.chunks}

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
    read = _Columns(config, extractor)
    for chunk in chunks:
        for start in range(0, len(chunk.values), PIECE_RECORDS):
            read.add(chunk.cut(start, start + PIECE_RECORDS))
    places = np.empty(len(read.ids), PLACE)
    places["time"], places["offset"], places["source"] = read.times, read.offsets, read.sources
    features, id_keys = extractor.many(read.documents), np.frombuffer(read.id_keys, np.int64)
    event_keys = 3 * id_keys + np.frombuffer(read.content_keys, np.int64) + features.events["digest"]
    flags = np.frombuffer(read.has_content, bool), np.frombuffer(read.has_vote, bool)
    votes = read.labels, read.reporters, read.retractions
    batch = Batch(chunks, read.size, read.keys, read.ids, *votes, id_keys, event_keys, *flags, places, features, {})

    for at in np.flatnonzero(features.events["unusable"]).tolist():
        chunk, inside = batch.locate(at)
        event = decode(chunk.values[inside], config.mappings.get(topic_of(chunk.source)))
        batch.causes[at] = str(extractor.objection(event.features))
    batch.causes.update(read.causes)
    batch.has_content[list(batch.causes)] = batch.has_vote[list(batch.causes)] = False
    return batch


class _Columns:
    """What only Python can take from each record. The events themselves are let go while they are in the cache."""

    def __init__(self, config: Config, extractor: Extractor) -> None:
        self._config, self._lay_out = config, extractor.document
        self._spellings: dict[Any, Any] = {}
        self.size = 0
        self.keys: list[bytes | None] = []
        self.ids: list[str] = []
        self.labels: list[Any] = []
        self.reporters: list[Any] = []
        self.retractions: list[Retraction | None] = []
        self.documents: list[bytes] = []
        self.causes: dict[int, str] = {}
        self.times, self.offsets, self.sources = array("q"), array("q"), array("q")
        self.id_keys, self.content_keys = array("Q"), array("Q")
        self.has_content, self.has_vote = bytearray(), bytearray()

    def add(self, piece: Records) -> None:
        events, causes = decode_all(piece.values, self._config.mappings.get(topic_of(piece.source)))
        texts, mails = [event.text for event in events], [event.parsed_mail for event in events]
        laid_out = map(self._lay_out, texts, mails, [event.features for event in events])
        documents, errors = attempt(laid_out, UnusableError, b"")
        causes |= {at: str(error) for at, error in errors.items()}
        keys = list(piece.keys)
        if max(map(len, filter(None, keys)), default=0) > limits.KEY_BYTES:
            for at in [at for at, key in enumerate(keys) if key and len(key) > limits.KEY_BYTES]:
                keys[at], causes[at] = None, f"the record's key is over the limit of {limits.KEY_BYTES:,} bytes"
        ids: list[Any] = [event.id for event in events]
        if not all(ids):
            ids = [given or f"{piece.source}:{offset}" for given, offset in zip(ids, piece.offsets, strict=True)]
        if any(mails):  # a mail is its identity, whatever headers delivery has added since
            texts = [mail.identity if mail else text for text, mail in zip(texts, mails, strict=True)]

        self.causes |= {len(self.ids) + at: cause for at, cause in causes.items()}
        self.size += sum(map(len, piece.values))
        self.keys += keys
        self.ids += ids
        self.documents += documents
        labels = [event.label for event in events]
        self.labels += map(self._spellings.setdefault, labels, labels)  # one string for each, which stays in the cache
        self.reporters += [event.by for event in events]
        self.retractions += [event.retract for event in events]
        # As Event.has_content and Event.votes, without a call for each event.
        self.has_content.extend([e.text is not None or e.has_content for e in events])
        self.has_vote.extend([e.label is not None or e.forget is True or e.retract is not None for e in events])
        self.id_keys += digests(ids)
        self.content_keys += digests([text or "" for text in texts])
        self.times += array("q", piece.times)
        self.offsets += array("q", piece.offsets)
        self.sources += array("q", [source_key(piece.source, self._config.topics.feedback)]) * len(events)
