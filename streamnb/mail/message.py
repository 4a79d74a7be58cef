"""A raw message reduced to what the model reads, under a name that survives delivery."""

import re
from hashlib import sha256

import msgspec

from streamnb.mail import headers
from streamnb.mail.body import TEXT_CHARACTERS, read_body

__all__ = ["TEXT_CHARACTERS", "Mail", "parse"]

# Servers and mail programs add headers without end, so those that count are listed, and not those that don't.
_SENDERS_FIELDS = ("from", "to", "cc", "reply-to", "subject", "date", "message-id", "in-reply-to", "content-type")
_ENVELOPE = re.compile(rb"(?:\xef\xbb\xbf)?(?:>?From (?![ \t]*:).*\n?)*+")
_QUOTED_FROM = re.compile(rb"^>+From ", re.MULTILINE)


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
    if b">From " in body:
        body = _QUOTED_FROM.sub(b"From ", body)
    body = body.rstrip()
    return Mail(_identity(fields, body), headers.readable(fields), *read_body(fields, body))


def _identity(fields: dict[str, str], body: bytes) -> str:
    """128 bits of SHA-256: a spammer cannot make a message that takes over another's name and its labels."""
    own = [fields.get(name, "") for name in _SENDERS_FIELDS]
    if not body and not any(own):  # no mail, but perhaps a line of text with a colon in it
        own = [f"{name}:{value}" for name, value in fields.items()]
    # Folding adds and removes blanks anywhere. With none left in a value, a blank keeps the fields apart.
    named = b" ".join([value.encode("latin-1").translate(None, b" \t") for value in own])
    digest = sha256(b"%d:%b" % (len(named), named))
    digest.update(body)
    return digest.hexdigest()[:32]
