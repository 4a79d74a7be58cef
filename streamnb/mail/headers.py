"""The header block of a message: its fields, and which of them the model may read."""

import re

from fast_mail_parser import ParseError, parse_email_tree

from streamnb.mail.charsets import decode

HEADERS = 100
NAME_CHARACTERS = 60
VALUE_CHARACTERS = 2000
HEADER_CHARACTERS = 30_000

_NAME = re.compile(rf"[!-9;-~]{{1,{NAME_CHARACTERS}}}")
_FOLD = re.compile(r"\n[ \t]+")

# With these in sight, a model would learn other filters' verdicts, its own, and the folder that a mail was taken from.
_UNREAD = re.compile(
    r"x-(?:spam|streamnb|bogosity|rspam|dspam|crm114|mozilla-|imap|evolution|gmail-labels|gm-thrid|forefront-antispam"
    r"|microsoft-antispam|ms-exchange-organization-scl)"
    r"|(?:status|x-status|x-uid|x-uidl|x-keywords|x-label|x-folder|content-length|lines)$"
)


class _Names(dict[str, str | None]):
    """A name as written -> its lower case; "" if it is not to be read; None if it is no header's name."""

    def __missing__(self, written: str) -> str | None:
        name = written.rstrip(" \t").lower()
        if not _NAME.fullmatch(name):
            return None
        if len(self) > 10_000:
            self.clear()
        self[written] = known = "" if _UNREAD.match(name) else name
        return known


_NAMES = _Names()


def split(message: bytes) -> tuple[dict[str, str], bytes]:
    """The unfolded, undecoded fields (a character to a byte) and the body of a message whose lines end in LF.

    A line among the headers that is no header goes to the body, so a text without headers is all body.
    """
    head, _, body = (b"", b"", message[1:]) if message.startswith(b"\n") else message.partition(b"\n\n")
    fields: dict[str, str] = {}
    repeats: dict[str, list[str]] = {}
    strays = []
    for line in _FOLD.sub(" ", head.decode("latin-1")).split("\n"):
        written, colon, value = line.partition(":")
        name = _NAMES[written] if colon else None
        if name in fields:
            repeats.setdefault(name, [fields[name]]).append(value.strip(" \t"))
        elif name:
            fields[name] = value.strip(" \t")
        elif name is None and line:
            strays.append(line)
    for name, values in repeats.items():
        fields[name] = "\n".join(values)
    if strays:
        body = "\n".join(strays).encode("latin-1") + b"\n\n" + body
    return fields, body


def readable(fields: dict[str, str]) -> dict[str, str]:
    """The fields decoded and within the limits."""
    everything = "".join(fields.values())
    if len(fields) > HEADERS or len(everything) > HEADER_CHARACTERS:
        fields = _trimmed(fields)
    elif everything.isascii() and "=?" not in everything:
        return {name: value[:VALUE_CHARACTERS] for name, value in fields.items()}
    return {name: _decoded(value)[:VALUE_CHARACTERS] for name, value in fields.items()}


def _trimmed(fields: dict[str, str]) -> dict[str, str]:
    """As many fields as fit. What a reader is shown comes first, so that padding cannot push it out."""
    kept, room = {}, HEADER_CHARACTERS
    for name in sorted(fields, key=lambda name: (name not in ("subject", "from", "to"), len(fields[name])))[:HEADERS]:
        kept[name] = fields[name][: min(room, 4 * VALUE_CHARACTERS)]
        room -= len(kept[name])
    return kept


def _decoded(value: str) -> str:
    if not value.isascii():
        value = decode(value.encode("latin-1"))
    if "=?" not in value:
        return value
    try:
        block = "".join(f"x: {line}\n" for line in value.split("\n"))
        return "\n".join(parse_email_tree(block.encode() + b"\n", mode="metadata").headers["x"])
    except ParseError:
        return value
