"""A generator that runs in a second process."""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from streamnb.errors import StreamnbError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
ITEMS_AHEAD = 8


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
                if len(sending) > ITEMS_AHEAD:
                    sending.popleft().result()
            sender.submit(ours.send, StopIteration())
        except Exception as error:
            sender.submit(ours.send, error)
