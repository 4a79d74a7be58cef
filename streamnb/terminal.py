"""Progress, signals and output, as all commands want them."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def progress(
    title: str, total: int | None, unit: str = "events", *, show: bool = True
) -> Iterator[Callable[..., None]]:
    """Yields `advance(count, done=None)`: how many more are through, and how far of `total` that is, if not the same.

    Shows nothing unless standard error is a terminal.
    """
    if not (show and sys.stderr.isatty()):
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), "{task.fields[status]}", TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False, transient=True) as bar:
        task, through = bar.add_task(title, total=total, status=""), 0

        def advance(count: int, done: int | None = None) -> None:
            nonlocal through
            through += count
            status = f"{through:,} {unit}, {through / (bar.tasks[0].elapsed or 1):,.0f} a second"
            bar.update(task, completed=through if done is None else done, status=status)

        yield advance


def size_of(path: Path) -> int | None:
    return path.stat().st_size if path.is_file() else None


def until_stopped(items: Iterable[T]) -> Iterator[T]:
    """Ends early on SIGTERM, but lets the caller finish with the item that it has."""
    is_waiting, is_stopped = True, False

    def stop(*_: object) -> None:
        nonlocal is_stopped
        is_stopped = True
        if is_waiting:
            raise _StoppedError

    before = signal.signal(signal.SIGTERM, stop)
    try:
        for item in items:
            is_waiting = False
            yield item
            is_waiting = True
            if is_stopped:
                return
    except _StoppedError:
        return
    finally:
        signal.signal(signal.SIGTERM, before)


def write(data: bytes, *, to_errors: bool = False) -> None:
    stream = sys.stderr.buffer if to_errors else sys.stdout.buffer
    view = memoryview(data)
    while view:  # unbuffered, a signal can cut a write short
        view = view[stream.write(view) :]
    stream.flush()


class _StoppedError(BaseException):
    pass
