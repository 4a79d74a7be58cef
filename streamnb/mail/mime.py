"""The parts of a MIME body, taken as they come: no damage to one part keeps the others from being read.

Nothing is decoded until it is asked for, so an attachment costs only the search for its end.
"""

import binascii
import re
from collections.abc import Iterator
from email.message import Message

from streamnb.mail import charsets, headers

DEPTH = 30
PARTS = 1000
PARAMETERS = 50  # of one field; the time to read them grows with the square

_TYPE = re.compile(r"[\w.+-]{1,60}/[\w.+-]{1,100}", re.ASCII)
_CHARSET = re.compile(r"""charset\s*+=[\s"']*+([^\s"';]{1,40})""", re.IGNORECASE)
_BOUNDARY = re.compile(r"""boundary\s*+=\s*+(?:"([^"\n]+)|([^\s;]+))""", re.IGNORECASE)
_AFTER_BOUNDARY = re.compile(rb"(--)?[ \t\r]*+(?:\n|\Z)")
_BASE64_LINES = re.compile(rb"(?:\s*+(?:\S{20,}+|[A-Za-z0-9+/=]++)[ \t]*+(?=\n|\Z))*+")
_NOT_BASE64 = re.sub(rb"[A-Za-z0-9+/=]", b"", bytes(range(256)))

Fields = dict[str, str]
Part = tuple[str, Fields, bytes]  # MIME type, header fields, body as it was sent


def parts(fields: Fields, body: bytes) -> Iterator[Part]:
    """The leaves of a message; a forwarded message, and then its leaves."""
    pending = [(fields, body, 0)]
    for _ in range(PARTS):
        if not pending:
            return
        fields, body, depth = pending.pop()
        declared = _TYPE.match(fields.get("content-type", ""))
        kind = declared[0].lower() if declared else "text/plain"
        if kind.startswith("multipart/"):
            inner = _sections(fields, body) if depth < DEPTH else []
            if not inner:
                yield "text/plain", fields, body
            # A reader is shown the last alternative, so that one comes first: a decoy cannot use up the room.
            elif kind != "multipart/alternative":
                inner.reverse()
        else:
            yield kind, fields, body
            inner = [content(fields, body)] if kind == "message/rfc822" and depth < DEPTH else []
        for entity in inner:
            pending.append((*headers.split(entity), depth + 1))


def _sections(fields: Fields, body: bytes) -> list[bytes]:
    declared = _BOUNDARY.search(fields["content-type"])
    if not declared:
        return []
    boundary = b"\n--" + (declared[1] or declared[2]).rstrip().encode("latin-1")
    sections: list[list[bytes]] = [[]]  # the first is the preamble
    for piece in (b"\n" + body).split(boundary, 10 * PARTS)[1:]:
        if not (rest := _AFTER_BOUNDARY.match(piece)):  # another boundary, which only begins like this one
            sections[-1].append(piece)
        elif rest[1]:
            break
        else:
            sections.append([piece[rest.end() :]])
    return [boundary.join(pieces) for pieces in sections[1 : PARTS // 2]]


def content(fields: Fields, body: bytes) -> bytes:
    """A part's bytes with the transfer encoding undone."""
    encoding = fields.get("content-transfer-encoding", "").lower()
    if "quoted" in encoding:
        return binascii.a2b_qp(body)
    if "base64" in encoding:
        return _from_base64(body).replace(b"\r\n", b"\n")
    return body


def _from_base64(body: bytes) -> bytes:
    """Decode base64 that may be cut short, hold stray characters, or have a mailing list's footer after it."""
    lines = _BASE64_LINES.match(body)
    end = lines.end() if lines else 0
    runs = body[:end].translate(None, _NOT_BASE64).split(b"=")
    return b"".join([binascii.a2b_base64(run[: len(run) - (len(run) % 4 == 1)] + b"==") for run in runs]) + body[end:]


def text(fields: Fields, body: bytes) -> str:
    declared = _CHARSET.search(fields.get("content-type", ""))
    return charsets.decode(content(fields, body), declared[1] if declared else "")


def file_name(fields: Fields) -> str:
    """The name that a part would be saved under, or ""."""
    for field, parameter in (("content-disposition", "filename"), ("content-type", "name")):
        value = fields.get(field, "")[: headers.WRITTEN_CHARACTERS]
        if "name" in value.lower() and value.count(";") <= PARAMETERS:
            holder = Message()
            holder[field] = value
            try:
                name = holder.get_param(parameter, "", field)
            except (TypeError, ValueError):  # RFC 2231 sections, misnumbered
                continue
            if isinstance(name, tuple):
                return charsets.decode(name[2].encode("latin-1"), name[0] or "")
            if name:
                return headers.decoded(name)
    return ""
