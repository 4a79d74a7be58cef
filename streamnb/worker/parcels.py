"""A batch's results on their way to the log, and in the outbox until they are safe there."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np
from msgspec import Struct

from streamnb.config import Topics
from streamnb.engine.answers import OUTCOME, REJECT, Answers
from streamnb.engine.rows import pick
from streamnb.engine.sheet import Sheet
from streamnb.log.protocol import Log, Records

Keyed = tuple[list[bytes | None], list[bytes]]


class Parcel(Struct, array_like=True):
    keys: list[bytes | None]
    sheet: Sheet


unpack = msgspec.msgpack.Decoder(Parcel).decode
pack = msgspec.msgpack.Encoder().encode


def wrap(batch: Sequence[Records], answered: Answers, published: Mapping[str, int]) -> tuple[Parcel | None, Keyed]:
    """The predictions and outcomes, if there are any, and the rejects.

    Records before the `published` offsets are being learned again, and get no second prediction or reject. They do
    get a second outcome: the first may have been `waiting`, and this one the last word.
    """
    is_reject, is_due = answered.kinds == REJECT, np.ones(len(answered.kinds), bool)
    if any(chunk.offsets[0] < published[chunk.source] for chunk in batch):
        fresh = np.concatenate([np.array(chunk.offsets) >= published[chunk.source] for chunk in batch])
        is_due = (answered.kinds == OUTCOME) | fresh[answered.records]
    keys, reject_keys = (pick(answered.keys, np.flatnonzero(is_due & own)) for own in (~is_reject, is_reject))
    rejects = list(map(msgspec.json.encode, pick(answered.rejects, np.flatnonzero(is_due[is_reject]))))
    parcel = Parcel(keys, answered.sheet.select(np.flatnonzero(is_due[~is_reject]))) if keys else None
    return parcel, (reject_keys, rejects)


def publish(log: Log, topics: Topics, parcel: Parcel) -> None:
    lines, predicts = parcel.sheet.text.split(b"\n")[:-1], parcel.sheet.predicts
    for topic, own in ((topics.predictions, np.flatnonzero(predicts)), (topics.outcomes, np.flatnonzero(~predicts))):
        if len(own):
            log.publish(topic, pick(parcel.keys, own), pick(lines, own))
