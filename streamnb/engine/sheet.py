"""A batch's predictions and outcomes as columns, and the JSON Lines that are written straight from those.

An object for each result would cost more than classifying it, and the lines take three times the room in the outbox.
So msgspec encodes whole columns, and a kernel puts their pieces in order. results.py has the shapes of the lines.
"""

import math
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, get_args

import msgspec
import numpy as np
from msgspec import Struct

from streamnb.compiled.jit import Array, kernel, routine
from streamnb.compiled.memory import move
from streamnb.model.loop import Run
from streamnb.model.model import Model
from streamnb.model.summary import NOTHING
from streamnb.results import OutcomeName

OUTCOMES: tuple[OutcomeName | None, ...] = (None, *get_args(OutcomeName))
# `outcome` is a place in OUTCOMES, and `verdict` one in the sheet's labels.
LINE = np.dtype([("version", "<i8"), ("verdict", "<i2"), ("predicts", "?"), ("unsure", "?"), ("outcome", "u1")])

_OPEN, _MODEL, _LABEL, _PROBABILITIES, _SCORES, _SURE, _UNSURE, _COLON, _COMMA, _NULL, _ENDS = range(11)
_LABELS = _ENDS + len(OUTCOMES)
_encode, _encode_lines = msgspec.json.Encoder().encode, msgspec.json.Encoder().encode_lines


class Pieces(NamedTuple):
    """Piece n runs from just after `marks[n]` up to `marks[n + 1]`."""

    text: bytes
    marks: Array


class Sheet(Struct, array_like=True, dict=True):
    model: str
    labels: list[str]
    ids: list[str | None]
    lines: bytes
    numbers: bytes  # each line's probabilities, then its scores, as in a Run

    @classmethod
    def of(cls, name: str, model: Model, ids: list[Any], run: Run, outcomes: Array | int = 0) -> "Sheet":
        """A line for each step of a run."""
        steps, lines = run.steps, np.empty(len(run.steps), LINE)
        lines["version"], lines["verdict"], lines["predicts"] = steps["version"], steps["verdict"], steps["predict"]
        lines["unsure"] = (steps["verdict"] == NOTHING) | (steps["confidence"] < model.settings.unsure_below)
        lines["outcome"] = outcomes
        numbers = np.hstack([run.probabilities, run.scores], dtype="<f8")
        return cls(name, model.labels, ids, lines.tobytes(), numbers.tobytes())

    def select(self, places: Array) -> "Sheet":
        """The lines at some places, in that order."""
        if np.array_equal(places, np.arange(len(self.ids))):
            return self
        lines, numbers = (
            np.frombuffer(column, np.uint8).reshape(len(self.ids), -1)[places].tobytes()
            for column in (self.lines, self.numbers)
        )
        return Sheet(self.model, self.labels, [self.ids[at] for at in places.tolist()], lines, numbers)

    @property
    def predicts(self) -> Array:
        return np.frombuffer(self.lines, LINE)["predicts"]

    @cached_property
    def text(self) -> bytes:
        lines = np.frombuffer(self.lines, LINE)
        numbers = np.frombuffer(self.numbers, "<f8").reshape(len(lines), 2, len(self.labels))
        is_stray = (lines["verdict"] >= len(self.labels)) | (lines["outcome"] >= len(OUTCOMES))
        if len(lines) != len(self.ids) or is_stray.any():
            raise ValueError("these columns are not of one sheet")  # the kernel would not notice
        fixed, ranked = _fixed_pieces(self.model, tuple(self.labels))
        columns = [_pieces(_encode_lines(c)) for c in (self.ids, numbers.ravel().tolist(), lines["version"].tolist())]
        # No line has any fixed piece more than three times, nor more than four marks for each class.
        room = len(lines) * (3 * len(fixed.text) + 4 * len(self.labels)) + sum(len(column.text) for column in columns)
        out = np.empty(room, np.uint8)
        return out[: _write(lines, numbers, ranked, fixed, (columns[0], columns[1], columns[2]), out)].tobytes()


@lru_cache(maxsize=16)
def _fixed_pieces(name: str, labels: tuple[str, ...]) -> tuple[Pieces, Array]:
    """With the classes in the order of their labels."""
    pieces = [b'{"id":', b',"model":' + _encode(name), b',"label":', b',"probabilities":{', b'},"scores":{']
    pieces += [b'},"unsure":false,"version":', b'},"unsure":true,"version":', b":", b",", b"null"]
    pieces += [b',"outcome":"%b"}' % outcome.encode() if outcome else b"}" for outcome in OUTCOMES]
    ranked = np.array(sorted(range(len(labels)), key=labels.__getitem__), np.int64)
    return _pieces(b"\n".join(pieces) + b"\n" + _encode_lines(labels)), ranked


def _pieces(lines: bytes) -> Pieces:
    return Pieces(lines, np.concatenate([[-1], np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))]))


@kernel
def _write(
    lines: Array, numbers: Array, ranked: Array, fixed: Pieces, columns: tuple[Pieces, Pieces, Pieces], out: Array
) -> int:
    (ids, digits, versions), at = columns, 0
    for row, line in enumerate(lines):
        at = _put(fixed, _MODEL, out, _put(ids, row, out, _put(fixed, _OPEN, out, at)))
        if line.predicts:
            at = _put(fixed, _NULL if line.verdict < 0 else _LABELS + line.verdict, out, _put(fixed, _LABEL, out, at))
            for half in range(2):
                at = opened = _put(fixed, _PROBABILITIES + half, out, at)
                for label in ranked:
                    if not math.isnan(numbers[row, 0, label]):
                        at = _put(fixed, _LABELS + label, out, at if at == opened else _put(fixed, _COMMA, out, at))
                        at = _put(digits, (2 * row + half) * len(ranked) + label, out, _put(fixed, _COLON, out, at))
            at = _put(versions, row, out, _put(fixed, _UNSURE if line.unsure else _SURE, out, at))
        at = _put(fixed, _ENDS + line.outcome, out, at)
        out[at] = ord("\n")
        at += 1
    return at


@routine
def _put(pieces: Pieces, piece: int, out: Array, at: int) -> int:
    end: int = move(pieces.text, pieces.marks[np.uint64(piece)] + 1, pieces.marks[np.uint64(piece + 1)], out, at)
    return end
