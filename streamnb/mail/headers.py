"""The header block of a message or of one of its parts: the fields that we have a use for."""

import re
from email.errors import HeaderParseError
from email.header import decode_header

from streamnb.mail.charsets import decode

# What the model reads. Being a list, it holds nobody's verdict, and no trace of the folder that a mail was taken from.
HEADERS = (
    *("from", "to", "cc", "reply-to", "sender", "return-path", "subject", "received"),
    *("message-id", "list-id", "content-type", "x-mailer", "user-agent"),
)
HEADER_CHARACTERS = 300
WRITTEN_CHARACTERS = 4000  # of a field and its repeats, before decoding

_WANTED = (*HEADERS, "date", "in-reply-to", "content-transfer-encoding", "content-disposition")
_NAME = r"[!-9;-~]{1,60}+[ \t]*+:"
# A wanted field, or a line that is no field at all. The other lines are passed over without a step in Python.
_LINE = re.compile(rf"\n(?:((?i:{'|'.join(_WANTED)}))[ \t]*+:[ \t]*+(.*)|(?!{_NAME})(.+))", re.ASCII)
_FOLD = re.compile(r"\n[ \t]+")
# Neighbouring words are decoded together, since mailers cut a character in two between them.
_ENCODED_WORD = r"=\?[!->@-~]*+\?[bBqQ]\?[ ->@-~]*+\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?:[ \t]*+{_ENCODED_WORD})*+")


def split(entity: bytes) -> tuple[dict[str, str], bytes]:
    """The unfolded, undecoded fields (a character to a byte) and the body of an entity whose lines end in LF.

    A line among the headers that is no header goes to the body, so a text without headers is all body.
    """
    if entity.startswith(b"\n"):
        return {}, entity[1:]
    head, _, body = entity.partition(b"\n\n")
    fields: dict[str, str] = {}
    strays = []
    for written, value, stray in _LINE.findall("\n" + _FOLD.sub(" ", head.decode("latin-1"))):
        if stray:
            strays.append(stray)
        elif (name := written.lower()) not in fields:
            fields[name] = value
        elif len(fields[name]) < WRITTEN_CHARACTERS:
            fields[name] += "\n" + value
    if strays:
        body = "\n".join(strays).encode("latin-1") + b"\n\n" + body
    return fields, body


def readable(fields: dict[str, str]) -> dict[str, str]:
    """The model's fields, decoded and cut."""
    return {
        name: (value if value.isascii() and "=?" not in value else decoded(value))[:HEADER_CHARACTERS]
        for name in HEADERS
        if (value := fields.get(name))
    }


def decoded(value: str) -> str:
    """A field's value as text, whether it came as raw bytes or as RFC 2047's encoded words."""
    return _ENCODED_WORDS.sub(_decoded_words, decode(value.encode("latin-1"))[:WRITTEN_CHARACTERS])


def _decoded_words(run: re.Match[str]) -> str:
    try:
        words = decode_header(run[0])
    except HeaderParseError:
        return run[0]
    return "".join(decode(word, charset or "") if isinstance(word, bytes) else word for word, charset in words)
