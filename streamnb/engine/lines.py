"""Predictions and outcomes as JSON Lines, written straight from the model's arrays.

Making an object for each result, only to encode it, took longer than classifying. So msgspec encodes whole columns,
and a kernel puts their pieces in order. results.py has the shapes that the lines decode to.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, get_args

import msgspec
import numpy as np

from streamnb.compiled.jit import Array, kernel, routine
from streamnb.compiled.memory import move
from streamnb.model.loop import Run
from streamnb.model.model import Model
from streamnb.results import OutcomeName

OUTCOMES: tuple[OutcomeName | None, ...] = (None, *get_args(OutcomeName))
LINE = np.dtype([("step", "i8"), ("predicts", "?"), ("outcome", "u1")], align=True)  # `outcome` is a place in OUTCOMES

_OPEN, _MODEL, _LABEL, _PROBABILITIES, _SCORES, _SURE, _UNSURE, _COLON, _COMMA, _NULL, _ENDS = range(11)
_LABELS = _ENDS + len(OUTCOMES)
_encode, _encode_lines = msgspec.json.Encoder().encode, msgspec.json.Encoder().encode_lines


class Pieces(NamedTuple):
    """Piece n runs from just after `marks[n]` up to `marks[n + 1]`."""

    text: bytes
    marks: Array


def write_lines(name: str, model: Model, ids: Sequence[str | None], run: Run, lines: Array) -> bytes:
    """One line for each of `lines`. `ids` has one entry for each step of the run."""
    fixed = _fixed_pieces(name, tuple(model.labels))
    numbers = [*run.probabilities.ravel().tolist(), *run.scores.ravel().tolist(), *run.steps["version"].tolist()]
    columns = _pieces(_encode_lines(ids)), _pieces(_encode_lines(numbers))
    # No line has any fixed piece more than three times, nor more than four marks for each class.
    room = len(lines) * (3 * len(fixed.text) + 4 * len(model.labels)) + sum(len(column.text) for column in columns)
    out = np.empty(room, np.uint8)
    return out[
        : _write(lines, run, model.state.ranked, model.settings.unsure_below + 0.0, fixed, *columns, out)
    ].tobytes()


@lru_cache(maxsize=16)
def _fixed_pieces(name: str, labels: tuple[str, ...]) -> Pieces:
    pieces = [b'{"id":', b',"model":' + _encode(name), b',"label":', b',"probabilities":{', b'},"scores":{']
    pieces += [b'},"unsure":false,"version":', b'},"unsure":true,"version":', b":", b",", b"null"]
    pieces += [b',"outcome":"%b"}' % outcome.encode() if outcome else b"}" for outcome in OUTCOMES]
    return _pieces(b"\n".join(pieces) + b"\n" + _encode_lines(labels))


def _pieces(lines: bytes) -> Pieces:
    return Pieces(lines, np.concatenate([[-1], np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))]))


@kernel
def _write(
    lines: Array, run: Run, ranked: Array, unsure_below: float, fixed: Pieces, ids: Pieces, numbers: Pieces, out: Array
) -> int:
    steps, classes = run.probabilities.shape
    at = 0
    for line in lines:
        at = _put(fixed, _MODEL, out, _put(ids, line.step, out, _put(fixed, _OPEN, out, at)))
        if line.predicts:
            step = run.steps[line.step]
            at = _put(fixed, _NULL if step.verdict < 0 else _LABELS + step.verdict, out, _put(fixed, _LABEL, out, at))
            for column in range(2):
                at = opened = _put(fixed, _PROBABILITIES + column, out, at)
                for label in ranked:
                    if not math.isnan(run.probabilities[line.step, label]):
                        at = _put(fixed, _LABELS + label, out, at if at == opened else _put(fixed, _COMMA, out, at))
                        number = (column * steps + line.step) * classes + label
                        at = _put(numbers, number, out, _put(fixed, _COLON, out, at))
            at = _put(fixed, _UNSURE if step.verdict < 0 or step.confidence < unsure_below else _SURE, out, at)
            at = _put(numbers, 2 * steps * classes + line.step, out, at)
        at = _put(fixed, _ENDS + line.outcome, out, at)
        out[at] = ord("\n")
        at += 1
    return at


@routine
def _put(pieces: Pieces, piece: int, out: Array, at: int) -> int:
    end: int = move(pieces.text, pieces.marks[np.uint64(piece)] + 1, pieces.marks[np.uint64(piece + 1)], out, at)
    return end
