"""Mailboxes as batches of events, read by a second process while the first loads the model and runs it."""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec

from streamnb.errors import StreamnbError
from streamnb.events import Event
from streamnb.files.shapes import BATCH_BYTES
from streamnb.mail.boxes import messages
from streamnb.mail.message import parse

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
BATCHES_AHEAD = 32
_encode = msgspec.json.Encoder().encode


class Letters(NamedTuple):
    """Columns, with one entry for each message."""

    names: list[str]
    ids: list[str]
    records: list[bytes]
    bytes_read: int  # of all messages so far


def read(paths: Sequence[Path], **vote: Any) -> AbstractContextManager[Iterator[Letters]]:
    """Every message of these paths as an event with this `label`, `by` or `forget`. Reading starts on entry."""
    is_bulk = any(path.is_dir() or (path.is_file() and path.stat().st_size > BATCH_BYTES) for path in paths)
    if is_bulk and Path("-") not in paths:
        return in_background(_from_paths, paths, vote)
    return nullcontext(_from_paths(paths, vote))


def letters(named: Iterable[tuple[str, bytes]], **vote: Any) -> Iterator[Letters]:
    names, ids, records, size, bytes_read = [], [], [], 0, 0
    for name, raw in named:
        mail = parse(raw)
        names.append(name)
        ids.append(mail.identity)
        records.append(_encode(Event(mail.identity, parsed_mail=mail, **vote)))
        size, bytes_read = size + len(records[-1]), bytes_read + len(raw)
        if size >= BATCH_BYTES:
            yield Letters(names, ids, records, bytes_read)
            names, ids, records, size = [], [], [], 0
    if records:
        yield Letters(names, ids, records, bytes_read)


def _from_paths(paths: Sequence[Path], vote: dict[str, Any]) -> Iterator[Letters]:
    return letters((message for path in paths for message in messages(path)), **vote)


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
