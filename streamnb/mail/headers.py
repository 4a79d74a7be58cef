"""The header block of a message or of one of its parts: its fields, and which of them the model may read."""

import re
from email.errors import HeaderParseError
from email.header import decode_header

from streamnb.mail.charsets import decode

HEADERS = 100
VALUE_CHARACTERS = 2000
HEADER_CHARACTERS = 30_000

_NAME = re.compile(r"[!-9;-~]{1,60}")
_BLANK_LINE = re.compile(rb"\n\n")
_FOLD = re.compile(r"\n[ \t]+")
# Neighbouring words are decoded together, since mailers cut a character in two between them.
_ENCODED_WORD = r"=\?[!->@-~]*+\?[bBqQ]\?[ ->@-~]*+\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?:[ \t]*+{_ENCODED_WORD})*+")

# With these in sight, a model would learn other filters' verdicts, its own, and the folder that a mail was taken from.
_UNREAD = re.compile(
    r"x-(?:spam|streamnb|bogosity|rspam|dspam|crm114|mozilla-|imap|evolution|gmail-labels|gm-thrid|forefront-antispam"
    r"|microsoft-antispam|ms-exchange-organization-scl)"
    r"|(?:status|x-status|x-uid|x-uidl|x-keywords|x-label|x-folder|content-length|lines)$"
)

# The same few names come in every mail: a name as written -> its lower case.
_names: dict[str, str] = {}


def split(entity: bytes) -> tuple[dict[str, str], bytes]:
    """The unfolded, undecoded fields (a character to a byte) and the body of an entity whose lines end in LF.

    A line among the headers that is no header goes to the body, so a text without headers is all body.
    """
    if entity.startswith(b"\n"):
        return {}, entity[1:]
    blank = _BLANK_LINE.search(entity)
    head, body = (entity[: blank.start()], entity[blank.end() :]) if blank else (entity.rstrip(b"\n"), b"")
    fields: dict[str, str] = {}
    strays = []
    for line in _FOLD.sub(" ", head.decode("latin-1")).split("\n"):
        written, colon, value = line.partition(":")
        name = (_names.get(written) or _name(written)) if colon else None
        if name not in fields:
            if name:
                fields[name] = value.strip(" \t")
            elif name is None:
                strays.append(line)
        elif len(fields[name]) < HEADER_CHARACTERS:
            fields[name] += "\n" + value.strip(" \t")
    if strays:
        body = "\n".join(strays).encode("latin-1") + b"\n\n" + body
    return fields, body


def _name(written: str) -> str | None:
    """The name in lower case; "" if it is not to be read; None if no header can have it."""
    name = written.rstrip(" \t").lower()
    if len(written) > 100 or not _NAME.fullmatch(name):
        return None
    if _UNREAD.match(name):
        return ""
    if len(_names) > 10_000:
        _names.clear()
    _names[written] = name
    return name


def readable(fields: dict[str, str]) -> dict[str, str]:
    """The fields decoded and within the limits."""
    everything = "".join(fields.values())
    if len(fields) > HEADERS or len(everything) > HEADER_CHARACTERS:
        fields = _trimmed(fields)
    longest = max(map(len, fields.values()), default=0)
    if longest <= VALUE_CHARACTERS and everything.isascii() and "?" not in everything:
        return fields
    return {
        name: (value if value.isascii() and "?" not in value else decoded(value))[:VALUE_CHARACTERS]
        for name, value in fields.items()
    }


def _trimmed(fields: dict[str, str]) -> dict[str, str]:
    """As many fields as fit. What a reader is shown comes first, so that padding cannot push it out."""
    kept, room = {}, HEADER_CHARACTERS
    for name in sorted(fields, key=lambda name: (name not in ("subject", "from", "to"), len(fields[name])))[:HEADERS]:
        kept[name] = fields[name][: min(room, 4 * VALUE_CHARACTERS)]
        room -= len(kept[name])
    return kept


def decoded(value: str) -> str:
    """A field's value as text, whether it came as raw bytes or as RFC 2047's encoded words."""
    return _ENCODED_WORDS.sub(_decoded_words, decode(value.encode("latin-1")))


def _decoded_words(run: re.Match[str]) -> str:
    try:
        words = decode_header(run[0])
    except HeaderParseError:
        return run[0]
    return "".join(decode(word, charset or "") if isinstance(word, bytes) else word for word, charset in words)
