"""Pass a mail through with our verdict headers on it, and without any that its sender forged."""

import re
from email.header import Header

from streamnb.results import Prediction

_ENVELOPE = re.compile(rb"(?:From (?![ \t]*:).*\n)?")
_BLANK_LINE = re.compile(rb"^\r?\n", re.MULTILINE)
_CONTINUATIONS = re.compile(rb"(?:[ \t].*\n)*+")
_NAME = re.compile(r"[!-9;-~]+")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")
_LINE_CHARACTERS = 998


def in_brief(prediction: Prediction) -> tuple[str, str]:
    """The label or "unsure", and the best label's probability or "-"."""
    chance = prediction.probabilities.get(prediction.label or "")
    return "unsure" if prediction.unsure else str(prediction.label), "-" if chance is None else f"{chance:.4f}"


def verdict_headers(prediction: Prediction) -> dict[str, str]:
    verdict, probability = in_brief(prediction)
    return {
        "X-Streamnb-Verdict": verdict,
        "X-Streamnb-Probability": probability,
        "X-Streamnb-Id": str(prediction.id),
        "X-Spam-Flag": "YES" if verdict == "spam" else "NO",
    }


def stamp(raw: bytes, headers: dict[str, str]) -> bytes:
    """The mail with these headers first, and without earlier ones of their names, X-Streamnb-* or X-Spam-*."""
    start = _end_of(_ENVELOPE, raw)
    blank = _BLANK_LINE.search(raw, start)
    end = blank.start() if blank else len(raw)
    first_line = raw[start : raw.find(b"\n", start) + 1] or raw[:start]
    ending = "\r\n" if first_line.endswith(b"\r\n") else "\n"
    ours = "".join(_field(name, value, ending) for name, value in headers.items()).encode()

    names = "|".join([r"x-(?:streamnb|spam)(?:-[^:\n]*+)?", *map(re.escape, headers)])
    head = re.sub(rf"(?im)^(?:{names})[ \t]*:.*(?:\n[ \t].*)*+\n?".encode(), b"", raw[start:end])
    # An indented first line would read as more of our last header, so ours go after it.
    place = _end_of(_CONTINUATIONS, head)
    return b"".join((raw[:start], head[:place], ours, head[place:], raw[end:]))


def _end_of(prefix: re.Pattern[bytes], data: bytes) -> int:
    found = prefix.match(data)
    return found.end() if found else 0


def _field(name: str, value: str, ending: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot be a header's name: use printable ASCII without spaces or colons")
    value = _CONTROLS.sub(" ", value)
    if not value.isascii() or "=?" in value or len(name) + 2 + len(value) > _LINE_CHARACTERS:
        value = Header(value, "utf-8", header_name=name).encode(linesep=ending)
    return f"{name}: {value}{ending}"
