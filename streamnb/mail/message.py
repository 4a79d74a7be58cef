"""A raw message reduced to what the model reads, under a name that survives delivery."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import chain

import msgspec

from streamnb.mail import headers, mime
from streamnb.mail.markup import read_html

TEXT_CHARACTERS = 6000
LINK_CHARACTERS = 500  # of all targets together
_ONE_LINK_CHARACTERS = 300
ATTACHMENTS = 50
NAME_CHARACTERS = 200
CONTENT_BYTES = 1 << 20  # of all text parts together: enough to reach the text behind inlined styles and images

# Servers and mail programs add headers without end, so those that count are listed, and not those that don't.
_SENDERS_FIELDS = ("from", "to", "cc", "reply-to", "subject", "date", "message-id", "in-reply-to", "content-type")
_ENVELOPE = re.compile(rb"(?:\xef\xbb\xbf)?(?:>?From (?![ \t]*:).*\n?)*+")
_QUOTED_FROM = re.compile(rb"\n>++From ")


class Mail(msgspec.Struct):
    """What the model reads. Every field is bounded, so that it fits a Kafka record however large the message was."""

    identity: str
    headers: dict[str, str]  # lower-case name -> decoded value; repeats are joined by a newline
    text: str
    links: list[str]
    attachments: list[tuple[str, str]]  # name, MIME type


def parse(raw: bytes) -> Mail:
    """Read a message. This never raises: a malformed one is read as far as it can be."""
    message = raw.replace(b"\r\n", b"\n") if b"\r" in raw else raw
    if envelope := _ENVELOPE.match(message):
        message = message[envelope.end() :]
    fields, body = headers.split(message)
    body = (_QUOTED_FROM.sub(b"\nFrom ", b"\n" + body)[1:] if b">From " in body else body).rstrip()
    own = [fields.get(name, "") for name in _SENDERS_FIELDS]
    if not body and not any(own):  # no mail, but perhaps a line of text with a colon in it
        own = [message.rstrip().decode("latin-1")]
    return Mail(_identity(own, body), headers.readable(fields), *_read_body(fields, body))


def _identity(own: list[str], body: bytes) -> str:
    """128 bits of SHA-256: a spammer cannot make a message that takes over another's name and its labels."""
    # Folding adds and removes blanks anywhere. The separator lies outside Latin-1, so no value holds it.
    digest = sha256("\u0100".join(own).encode().translate(None, b" \t") + b" ")
    digest.update(body)
    return digest.hexdigest()[:32]


def _read_body(fields: dict[str, str], body: bytes) -> tuple[str, list[str], list[tuple[str, str]]]:
    texts: list[str] = []
    links: list[Iterator[str]] = []
    attachments: list[tuple[str, str]] = []
    room = CONTENT_BYTES
    for kind, part, sent in mime.parts(fields, body):
        is_text = kind in ("text/plain", "text/html", "text/enriched")
        attached = part.get("content-disposition", "").lower().startswith("attachment")
        if len(attachments) < ATTACHMENTS and ((name := mime.file_name(part)) or attached or not is_text):
            attachments.append((name[:NAME_CHARACTERS], kind))
        if is_text and room > 0 and not (attached and texts):
            text = mime.text(part, sent[:room])
            room -= len(sent)
            if kind != "text/plain":
                text, targets = read_html(text)
                links.append(targets)
            if text := text.strip():
                texts.append(text)
    return "\n".join(texts)[:TEXT_CHARACTERS], _first_links(chain(*links)) if links else [], attachments


def _first_links(targets: Iterable[str]) -> list[str]:
    links, room = [], LINK_CHARACTERS
    for target in targets:
        if (link := target[:_ONE_LINK_CHARACTERS]) not in links:
            links.append(link)
            if (room := room - len(link) - 1) <= 0:
                break
    return links
