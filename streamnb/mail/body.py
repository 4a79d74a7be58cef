"""The body of a message: its MIME parts read as text, links and the names of attachments."""

import binascii
import re
from contextlib import suppress

from fast_mail_parser import ParseError, PyLazyMimePart, parse_email_tree

from streamnb.mail.charsets import decode
from streamnb.mail.markup import read_html

TEXT_CHARACTERS = 6000
LINKS = 100
LINK_CHARACTERS = 300
ATTACHMENTS = 50
NAME_CHARACTERS = 200
# How much is read at all: of a body, and of its text parts together.
BODY_BYTES = 64 << 20
CONTENT_BYTES = 1 << 20

_MIME_FIELDS = ("content-type", "content-transfer-encoding", "content-disposition")
_CHARSET = re.compile(r"""charset\s*+=[\s"']*+(?:3D)?"?([^\s"';]{1,40})""", re.IGNORECASE)
_ENCODING_FIELD = re.compile(rb"^content-transfer-encoding:\s*+base64", re.IGNORECASE | re.MULTILINE)
_BASE64_LINES = re.compile(rb"(?:\s*+[A-Za-z0-9+/]++=*+[ \t\r]*+(?:\n|\Z))*+")
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]")
_DAMAGED = "x-damaged-base64"

Body = tuple[str, list[str], list[tuple[str, str]]]


def read_body(fields: dict[str, str], body: bytes) -> Body:
    """The text, links and attachments of a body, as far as it can be read."""
    head = "".join([f"{name}: {fields[name]}".partition("\n")[0] + "\n" for name in _MIME_FIELDS if name in fields])
    entity = head.encode("latin-1") + b"\n" + body[:BODY_BYTES]
    with suppress(ParseError):
        return _read_parts(entity)
    with suppress(ParseError):
        # The parser refuses damaged base64, but hands over an encoding that it does not know as it stands.
        return _read_parts(_ENCODING_FIELD.sub(f"Content-Transfer-Encoding: {_DAMAGED}".encode(), entity))
    return decode(body[:CONTENT_BYTES]).strip()[:TEXT_CHARACTERS], [], []


def _read_parts(entity: bytes) -> Body:
    texts: list[str] = []
    links: list[str] = []
    attachments: list[tuple[str, str]] = []
    room = CONTENT_BYTES
    parts = [parse_email_tree(entity, mode="lazy")]
    while parts:
        part = parts.pop()
        kind = part.content_type
        is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/") or "/" not in kind
        attached = part.disposition == "attachment"
        if part.filename or attached or not (is_text or part.children):
            attachments.append((part.filename[:NAME_CHARACTERS], kind[:NAME_CHARACTERS]))
        if children := part.children:
            # A reader is shown the last alternative, so that one is read first: a decoy cannot use up the room.
            parts += children if kind == "multipart/alternative" else reversed(children)
        elif is_text and room and not (attached and texts):
            content = part.content
            if content is None:  # a multipart whose boundary never comes
                content = b"" if texts or parts else entity.partition(b"\n\n")[2]
            content = content[:room]
            room -= len(content)
            text = _text(part, content)
            if kind == "text/html":
                text, targets = read_html(text)
                links += targets
            if text := text.strip():
                texts.append(text)
    if links:
        links = list(dict.fromkeys([link[:LINK_CHARACTERS] for link in links]))[:LINKS]
    return "\n".join(texts)[:TEXT_CHARACTERS], links, attachments[:ATTACHMENTS]


def _text(part: PyLazyMimePart, content: bytes) -> str:
    charset = ""
    for name, values in part.headers.items():
        if values[0].startswith(_DAMAGED):
            content = _salvage(content)
        elif name.lower() == "content-type" and (declared := _CHARSET.search(values[0])):
            charset = declared[1]
    text = decode(content, charset)
    return text.replace("\r\n", "\n") if "\r" in text else text


def _salvage(content: bytes) -> bytes:
    """Decode base64 that is cut short, holds stray characters, or has a mailing list's footer after it."""
    lines = _BASE64_LINES.match(content)
    end = lines.end() if lines else 0
    if not end and b" " not in content.strip():
        end = len(content)
    decoded = []
    for run in content[:end].split(b"="):
        digits = _NOT_BASE64.sub(b"", run)
        decoded.append(binascii.a2b_base64((digits[:-1] if len(digits) % 4 == 1 else digits) + b"=="))
    return b"".join(decoded) + b"\n" + content[end:]
