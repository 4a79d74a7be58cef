"""A batch's results, encoded and sorted by topic: ready for the log, and for the outbox."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from streamnb.config import Topics
from streamnb.engine.answers import OUTCOME, PREDICTION, REJECT, Answers
from streamnb.engine.rows import pick
from streamnb.log.protocol import Log, Records

Parcel = dict[str, tuple[list[bytes | None], list[bytes]]]  # topic -> keys, values
unpack = msgspec.msgpack.Decoder(Parcel).decode
pack = msgspec.msgpack.Encoder().encode


def wrap(topics: Topics, batch: Sequence[Records], answered: Answers, published: Mapping[str, int]) -> Parcel:
    """Records before the `published` offsets are being learned again, and get no second prediction or reject.

    They do get a second outcome: the first may have been `waiting`, and this one the last word.
    """
    kinds, is_due = answered.kinds, np.ones(len(answered.kinds), bool)
    if any(chunk.offsets[0] < published[chunk.source] for chunk in batch):
        fresh = np.concatenate([np.array(chunk.offsets) >= published[chunk.source] for chunk in batch])
        is_due = (kinds == OUTCOME) | fresh[answered.records]
    lines, is_line = answered.text.split(b"\n")[:-1], kinds != REJECT
    parcel = {}
    for kind, topic, values, among in (
        (PREDICTION, topics.predictions, lines, is_line),
        (OUTCOME, topics.outcomes, lines, is_line),
        (REJECT, topics.rejects, list(map(msgspec.json.encode, answered.rejects)), ~is_line),
    ):
        if (own := is_due & (kinds == kind)).any():
            parcel[topic] = pick(answered.keys, np.flatnonzero(own)), pick(values, np.flatnonzero(own[among]))
    return parcel


def publish(log: Log, parcel: Parcel) -> None:
    for topic, (keys, values) in parcel.items():
        log.publish(topic, keys, values)
