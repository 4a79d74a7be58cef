"""A batch's results, encoded and sorted by topic: ready for the log, and for the outbox."""

from collections.abc import Mapping, Sequence

import msgspec

from streamnb.config import Topics
from streamnb.engine.answers import Answers
from streamnb.log.protocol import Log, Records
from streamnb.results import Outcome, Prediction, Reject

Parcel = dict[str, tuple[list[bytes | None], list[bytes]]]  # topic -> keys, values
unpack = msgspec.msgpack.Decoder(Parcel).decode
pack = msgspec.msgpack.Encoder().encode
_encode = msgspec.json.Encoder().encode


def wrap(topics: Topics, batch: Sequence[Records], answered: Answers, published: Mapping[str, int]) -> Parcel:
    """Records before the `published` offsets are being learned again, and get no second prediction or reject.

    They do get a second outcome: the first may have been `waiting`, and this one the last word.
    """
    results, keys = answered.results, answered.keys
    if any(chunk.offsets[0] < published[chunk.source] for chunk in batch):
        fresh = [offset >= published[chunk.source] for chunk in batch for offset in chunk.offsets]
        records = answered.records.tolist()
        kept = [at for at, result in enumerate(results) if isinstance(result, Outcome) or fresh[records[at]]]
        results, keys = [results[at] for at in kept], [keys[at] for at in kept]
    topic_of_kind: dict[type, str] = {Prediction: topics.predictions, Outcome: topics.outcomes, Reject: topics.rejects}
    kinds, values = list(map(type, results)), list(map(_encode, results))
    if len(present := set(kinds)) == 1:
        return {topic_of_kind[kinds[0]]: (keys, values)}
    places = {topic_of_kind[kind]: [at for at, other in enumerate(kinds) if other is kind] for kind in present}
    return {topic: ([keys[at] for at in own], [values[at] for at in own]) for topic, own in places.items()}


def publish(log: Log, parcel: Parcel) -> None:
    for topic, (keys, values) in parcel.items():
        log.publish(topic, keys, values)
