"""Mailboxes as batches of events, read by a second process while the first loads the model and runs it."""

import heapq
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec

from streamnb.errors import StreamnbError
from streamnb.events import Event
from streamnb.mail.boxes import messages
from streamnb.mail.message import parse

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
BATCH_BYTES = 4 << 20  # of records: each commit writes the common words again, so few and large ones cost less
BATCHES_AHEAD = 8
BULK_BYTES = 1 << 20  # a smaller file is read before another process would have started
_encode = msgspec.json.Encoder().encode


class Box(NamedTuple):
    path: Path
    label: str | None
    size: int  # in bytes, or 0 if unknown


class Letters(NamedTuple):
    """Columns, with one entry for each message."""

    names: list[str]
    ids: list[str]
    records: list[bytes]
    bytes_read: int  # of all messages so far


def read(boxes: Sequence[Box], **vote: Any) -> AbstractContextManager[Iterator[Letters]]:
    """Every message as an event with its box's label and this `by` or `forget`. Reading starts on entry."""
    if sum(box.size for box in boxes) > BULK_BYTES and all(box.path != Path("-") for box in boxes):
        return in_background(_from_boxes, boxes, vote)
    return nullcontext(_from_boxes(boxes, vote))


def letters(named: Iterable[tuple[str, bytes, str | None]], **vote: Any) -> Iterator[Letters]:
    """From each message's name, bytes and label."""
    names, ids, records, size, bytes_read = [], [], [], 0, 0
    for name, raw, label in named:
        mail = parse(raw)
        names.append(name)
        ids.append(mail.identity)
        records.append(_encode(Event(mail.identity, label, parsed_mail=mail, **vote)))
        size, bytes_read = size + len(records[-1]), bytes_read + len(raw)
        if size >= BATCH_BYTES:
            yield Letters(names, ids, records, bytes_read)
            names, ids, records, size = [], [], [], 0
    if records:
        yield Letters(names, ids, records, bytes_read)


def _from_boxes(boxes: Sequence[Box], vote: dict[str, Any]) -> Iterator[Letters]:
    """The labels take turns so as to end together. A model can then skip what it knows already, as on a stream."""

    def paced(label: str | None) -> Iterator[tuple[float, tuple[str, bytes, str | None]]]:
        own = [box for box in boxes if box.label == label]
        size, done = sum(box.size for box in own) or max(1, *(box.size for box in boxes)), 0
        for box in own:
            for name, raw in messages(box.path):
                yield done / size, (name, raw, label)
                done += len(raw)

    mixed = heapq.merge(*map(paced, dict.fromkeys(box.label for box in boxes)), key=itemgetter(0))
    return letters(map(itemgetter(1), mixed), **vote)


@contextmanager
def in_background(produce: Callable[..., Iterable[T]], *arguments: Any) -> Iterator[Iterator[T]]:
    """What `produce` yields or raises in another process. If that dies, the iterator raises StreamnbError."""
    from multiprocessing import Pipe, Process

    ours, theirs = Pipe()
    child = Process(target=_serve, args=(ours, theirs, produce, arguments))
    child.start()
    theirs.close()

    def received() -> Iterator[T]:
        with suppress(EOFError, OSError):
            while not isinstance(item := ours.recv(), Exception):
                yield item
            if isinstance(item, StopIteration):
                return
            raise item if isinstance(item, StreamnbError) else StreamnbError(f"unexpected {item!r}")
        child.join()
        raise StreamnbError(f"a second process ended early, with status {child.exitcode}; run the command again")

    try:
        yield received()
    finally:
        child.kill()
        child.join()
        ours.close()


def _serve(parents: "Connection", ours: "Connection", produce: Callable[..., Iterable[Any]], arguments: Any) -> None:
    from concurrent.futures import Future, ThreadPoolExecutor

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    parents.close()  # so that a send fails once the parent is gone
    sending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as sender:  # a pipe holds too little to run ahead by
        try:
            for item in produce(*arguments):
                sending.append(sender.submit(ours.send, item))
                if len(sending) > BATCHES_AHEAD:
                    sending.popleft().result()
            sender.submit(ours.send, StopIteration())
        except Exception as error:
            sender.submit(ours.send, error)
