"""The features of a batch of events, as flat arrays."""

from typing import NamedTuple

import numpy as np

from streamnb.compiled.hashing import PADDING, hash_span
from streamnb.compiled.jit import Array, kernel

NAMELESS = -1
FIELD = 2.0  # the auto kind counts nothing twice, so an item's value only tells a field from a word
# `row` is the model's own note of where it keeps the feature.
ITEM = np.dtype([("hash", "i8"), ("value", "f8"), ("name", "i8"), ("length", "i4"), ("row", "i4")], align=True)
# An event's items run from `start` to `end`. `size` is their number, even in a part of it. `digest` sums up its fields.
EVENT = np.dtype([("start", "i8"), ("end", "i8"), ("size", "i8"), ("digest", "i8"), ("unusable", "?")], align=True)


class Features(NamedTuple):
    events: Array
    items: Array
    names: Array

    def name(self, item: int) -> str:
        start, length = self.items[item][["name", "length"]].item()
        return bytes(self.names[start : start + length]).decode()


def named(names: bytes) -> Features:
    """One event with these features, whose names each end in a NUL."""
    count = names.count(0)
    features = Features(
        _one_event(count), np.zeros(count, ITEM), np.frombuffer(bytearray(names + bytes(PADDING)), "u1")
    )
    _hash_names(features)
    return features


def nameless(hashes: Array, values: Array) -> Features:
    """One event with features that the model knows already."""
    items = np.zeros(len(hashes), ITEM)
    items["hash"], items["value"], items["length"] = hashes, values, NAMELESS
    return Features(_one_event(len(items)), items, np.zeros(PADDING, np.uint8))


def joined(parts: list[Features]) -> Features:
    if len(parts) == 1:
        return parts[0]
    events, items, names = (_extended(*arrays) for arrays in zip(*parts, strict=True))
    lengths = np.array([tuple(map(len, part)) for part in parts])
    starts = np.cumsum(lengths, axis=0) - lengths
    for bound in ("start", "end"):
        events[bound] += np.repeat(starts[:, 1], lengths[:, 0])
    items["name"][lengths[0, 1] :] += np.repeat(starts[1:, 2], lengths[1:, 1])
    return Features(events, items, names)


def ranges(starts: Array, lengths: Array) -> Array:
    """Every index of some ranges, one range after the other."""
    ends = np.cumsum(lengths)
    indexes: Array = np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1] if len(ends) else 0)
    return indexes


def _extended(first: Array, *more: Array) -> Array:
    """An extractor's arrays are the start of longer ones. Where the rest fits there, a whole batch is not copied."""
    rest, whole = np.concatenate([array.view(np.uint8) for array in more]), first.base
    if isinstance(whole, np.ndarray) and whole.dtype == first.dtype and whole.nbytes >= first.nbytes + len(rest):
        whole[len(first) :].view(np.uint8)[: len(rest)] = rest
        return whole[: len(first) + len(rest) // first.itemsize]
    return np.concatenate([first.view(np.uint8), rest]).view(first.dtype)


def _one_event(count: int) -> Array:
    return np.array([(0, count, count, 0, False)], EVENT)


@kernel
def _hash_names(features: Features) -> None:
    start = 0
    for item in features.items:
        end = start
        while features.names[end] != 0:
            end += 1
        item.hash, item.name, item.length = hash_span(features.names, start, end - start), start, end - start
        start = end + 1
