"""An event, and how a record's bytes become one."""

import base64
import binascii
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from streamnb import limits
from streamnb.errors import UnusableError, attempt
from streamnb.mail.message import Mail, parse
from streamnb.mapping import Mapping, spelling

Id = Annotated[str, Meta(min_length=1, max_length=limits.ID_CHARACTERS)]
Label = Annotated[str, Meta(min_length=1, max_length=limits.LABEL_CHARACTERS)]
Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class Retraction(Struct, frozen=True):
    """Names one recorded vote, to be struck out as if it had never been cast."""

    event: Int64
    time: Int64
    source: Annotated[int, Meta(ge=0, lt=2**32)]
    offset: Int64


class Event(Struct, omit_defaults=True, gc=False):
    """Content to classify, a vote on its label, or both. Once made, `id`, `label` and `by` are strings or None."""

    id: Id | int | bool | None = None
    label: Label | int | bool | None = None
    by: Annotated[str, Meta(max_length=limits.ID_CHARACTERS)] | int | None = None
    forget: bool | None = None
    retract: Retraction | None = None
    text: Annotated[str, Meta(max_length=limits.TEXT_CHARACTERS)] | None = None
    features: dict[str, Any] | None = None
    mail: str | None = None
    mail_base64: str | None = None
    parsed_mail: Mail | None = None  # a raw mail is reduced to this as soon as it is read

    def __post_init__(self) -> None:
        if type(self.id) is not str and self.id is not None:
            self.id = _spell(self.id, "id", limits.ID_CHARACTERS)
        if type(self.label) is not str and self.label is not None:
            self.label = _spell(self.label, "label", limits.LABEL_CHARACTERS)
        if self.by is not None:
            self.by = _spell(self.by, "by", limits.ID_CHARACTERS) or None
        if self.mail is not None or self.mail_base64 is not None or self.parsed_mail is not None:
            self._read_mail()
        elif self.text is None and self.features is None:
            if not self.votes:
                raise UnusableError("the event has no content (text, mail, mail_base64 or features) and no label")
            if self.id is None:
                raise UnusableError("feedback without content needs the id of its event")
        if (self.forget or self.retract) and self.label is not None:
            raise UnusableError("the event has both a label and forget; send one of them")

    @property
    def has_content(self) -> bool:
        return self.text is not None or self.features is not None or self.parsed_mail is not None

    @property
    def votes(self) -> bool:
        return self.label is not None or bool(self.forget) or self.retract is not None

    def _read_mail(self) -> None:
        if (self.text, self.mail, self.mail_base64, self.parsed_mail).count(None) < 3:
            raise UnusableError("the event has more than one of text, mail and mail_base64; send one of them")
        if self.parsed_mail is None:
            self.parsed_mail = parse(self.mail.encode() if self.mail is not None else _unwrap(self.mail_base64 or ""))
            self.mail = self.mail_base64 = None
        if self.id is None:
            self.id = _spell(self.parsed_mail.identity, "id", limits.ID_CHARACTERS)


_UNUSABLE = Event(id="", forget=True)
_events = msgspec.json.Decoder(Event)
_objects = msgspec.json.Decoder(dict[str, Any])
_UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError)


def decode(record: bytes, mapping: Mapping | None = None) -> Event:
    """Raises UnusableError with the cause in plain words."""
    (event,), causes = decode_all([record], mapping)
    if causes:
        raise UnusableError(causes[0])
    return event


def decode_all(records: Sequence[bytes], mapping: Mapping | None = None) -> tuple[list[Event], dict[int, str]]:
    """An event for each record, with a stand-in for any that is unusable, and the causes of those by place."""
    read = partial(_reshaped, mapping) if mapping else _events.decode
    small = records
    if max(map(len, records), default=0) > limits.EVENT_BYTES:
        small = [record if len(record) <= limits.EVENT_BYTES else b"" for record in records]
    events, errors = attempt(map(read, small), _UNREADABLE, _UNUSABLE)
    return events, {at: _cause(records[at], error) for at, error in errors.items()}


def fit(record: bytes, most_bytes: int) -> bytes:
    """A record too large for a log, reduced to what the model reads if it is a mail. It may still be too large."""
    if len(record) > most_bytes:
        with suppress(UnusableError):
            return msgspec.json.encode(decode(record))
    return record


def _reshaped(mapping: Mapping, record: bytes) -> Event:
    return msgspec.convert(mapping.reshape(_objects.decode(record)), Event)


def _cause(record: bytes, error: Exception) -> str:
    if len(record) > limits.EVENT_BYTES:
        return f"the record is over the limit of {limits.EVENT_BYTES:,} bytes for an event"
    if not record:
        return "the record is empty; send one JSON object"
    if isinstance(error, RecursionError):
        return f"the event is nested deeper than the limit of {limits.NESTING} levels"
    if "utf-8" in str(error).lower():
        return "the record is not UTF-8; send raw mail as mail_base64"
    if isinstance(error, UnusableError) or isinstance(error.__cause__, UnusableError):
        return str(error)
    message = str(error).replace("$.", "")
    if too_long := re.search(r"length <= (\d+) - at `(\w+)`", message):
        return f"the {too_long[2]} is over the limit of {int(too_long[1]):,} characters"
    if isinstance(error, msgspec.ValidationError):
        return f"the record is not a valid event: {message}"
    cause = f"the record is not valid JSON: {message.removeprefix('JSON is malformed: ')}"
    if (where := re.search(r"\(byte (\d+)\)", message)) and record.startswith((b"NaN", b"Infinity"), int(where[1])):
        return f"{cause}; JSON has no NaN or Infinity, so send null"
    if re.match(rb"From |[\w-]+: ", record):
        return f"{cause}; a raw mail goes to `streamnb classify`, in a `mail` field, or over HTTP as message/rfc822"
    return cause


def _spell(value: str | int, name: str, limit: int) -> str:
    if len(text := spelling(value)) > limit:
        raise UnusableError(f"the {name} is over the limit of {limit:,} characters")
    return text


def _unwrap(encoded: str) -> bytes:
    try:
        return base64.b64decode("".join(encoded.split()), validate=True)
    except (binascii.Error, ValueError) as error:
        raise UnusableError(f"mail_base64 is not base64: {error}") from None
