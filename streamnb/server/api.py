"""classify and feedback. They are called for every event, so no framework stands between them and the socket."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl

import msgspec

from streamnb import limits
from streamnb.errors import UnusableError
from streamnb.events import Event, decode
from streamnb.mail.message import parse
from streamnb.results import Outcome, Prediction, Reject
from streamnb.server.desk import Desk, Item

T = TypeVar("T")
MOST_EVENTS = 1_000
QUICK_BYTES = 32 * 2**10  # a larger body is worked on in a thread
_LIST = re.compile(rb"\s*+\[")
_lists = msgspec.json.Decoder(list[msgspec.Raw])


class Options(msgspec.Struct, frozen=True):
    """The query string. All but `explain` stand in for the fields that a raw mail cannot carry."""

    explain: bool = False
    id: str | None = None
    label: str | None = None
    by: str | None = None
    forget: bool | None = None


class Call(NamedTuple):
    desk: Desk
    body: bytes
    media: bytes
    query: bytes


Endpoint = Callable[[Call], Awaitable[tuple[int, Any]]]
_NO_OPTIONS = Options()


async def classify(call: Call) -> tuple[int, Any]:
    desk, options = call.desk, _options(call.query)
    is_quick = len(call.body) <= QUICK_BYTES
    items, is_list = _read(call, options) if is_quick else await asyncio.to_thread(_read, call, options)
    if desk.receipts.is_crowded:
        await desk.keep_pace()
    if is_quick and not is_list and items[0].event.has_content and not items[0].event.votes:
        return 200, desk.classify(items[0], options.explain)

    def predict(item: Item) -> Prediction:
        if not item.event.has_content:
            raise UnusableError("the event has no content (text, mail, mail_base64 or features); send it to /feedback")
        return desk.reader.predict(item.event, options.explain)

    # Nothing is kept until every event has proved usable.
    answers: list[Any] = await asyncio.to_thread(_each, predict, items, is_list)
    voters = [at for at, item in enumerate(items) if item.event.votes]
    for item, prediction in zip(items, answers, strict=True):
        if not item.event.votes:
            desk.receipts.add(item.record, prediction)
    for at, result in zip(voters, await desk.vote([items[at] for at in voters]) if voters else (), strict=True):
        if isinstance(result, Prediction) and result.label == answers[at].label:
            result.explanation = answers[at].explanation
        if not desk.queues_labels:
            answers[at] = result
    return 202 if voters and desk.queues_labels else 200, _shaped(answers, is_list)


async def feedback(call: Call) -> tuple[int, Any]:
    desk = call.desk

    def check(item: Item) -> None:
        if not item.event.votes:
            raise UnusableError("feedback needs a label, or forget")
        if item.event.has_content:
            desk.reader.predict(item.event)

    items, is_list = await asyncio.to_thread(_read, call, _options(call.query))
    await asyncio.to_thread(_each, check, items, is_list)
    answers = [
        Outcome(str(result.id), result.model, result.outcome)
        if isinstance(result, Prediction) and result.outcome
        else result
        for result in (await desk.vote(items) if items else ())
    ]
    return 202 if desk.queues_labels else 200, _shaped(answers, is_list)


def mail_item(raw: bytes, options: Options = _NO_OPTIONS) -> Item:
    event = Event(options.id, options.label, options.by, options.forget, parsed_mail=parse(raw))
    record = msgspec.json.encode(event)
    return Item(record, event if options is _NO_OPTIONS else decode(record))  # which checks the fields' limits


def _options(query: bytes) -> Options:
    if not query:
        return _NO_OPTIONS
    try:
        return msgspec.convert(dict(parse_qsl(query.decode(), errors="strict")), Options, strict=False)
    except (msgspec.ValidationError, ValueError) as error:
        raise UnusableError(f"the query string is not valid: {str(error).replace('$.', '')}") from None


def _read(call: Call, options: Options) -> tuple[list[Item], bool]:
    """The body's events, and whether they came as a list."""
    body = call.body
    if call.media.lower().startswith(b"message/rfc822"):
        if not body:
            raise UnusableError("the body is empty; send the message as it is")
        return [mail_item(body, options)], False
    if call.query and options != Options(options.explain):
        raise UnusableError("id, label, by and forget in the query string are for message/rfc822; put them in the JSON")
    if not _LIST.match(body):
        return [Item(body, decode(body))], False
    try:
        records = _lists.decode(body)
    except msgspec.DecodeError as error:
        raise UnusableError(f"the list is not valid JSON: {str(error).removeprefix('JSON is malformed: ')}") from None
    except RecursionError:
        raise UnusableError(f"the list is nested deeper than the limit of {limits.NESTING} levels") from None
    if len(records) > MOST_EVENTS:
        raise UnusableError(f"the list is over the limit of {MOST_EVENTS:,} events; send fewer at a time")
    return _each(lambda record: Item(record, decode(record)), list(map(bytes, records)), True), True


def _each(work: Callable[[Any], T], things: list[Any], is_list: bool) -> list[T]:
    done: list[T] = []
    try:
        done.extend(map(work, things))
    except UnusableError as error:
        raise UnusableError(f"item {len(done)} of the list: {error}" if is_list else str(error)) from None
    return done


def _shaped(answers: list[Any], is_list: bool) -> Any:
    if is_list:
        return answers
    if isinstance(answers[0], Reject):
        raise UnusableError(answers[0].cause)
    return answers[0]
