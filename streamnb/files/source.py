"""The bytes and the lines of a file or of standard input, gzipped or not, as they arrive."""

import codecs
import gzip
import sys
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import nullcontext
from io import BufferedReader
from pathlib import Path
from typing import cast

from streamnb.errors import StreamnbError
from streamnb.files.shapes import BATCH_BYTES, LINE_BYTES, LineError


def display_name(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def chunks(path: Path, progress: Callable[[int], None] | None = None) -> Generator[bytes, None, None]:
    """Up to a batch's worth of bytes at a time. From a pipe that is whatever has arrived: we never wait for more."""
    name = display_name(path)
    held = bytearray()
    try:
        with nullcontext(cast(BufferedReader, sys.stdin.buffer)) if str(path) == "-" else path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(1).startswith(b"\x1f") else file
            is_pipe, arrived = not file.seekable(), 0
            while True:
                piece = stream.read1(BATCH_BYTES - len(held))
                held += piece
                arrived += len(piece)
                if is_pipe or not piece or len(held) == BATCH_BYTES:
                    if progress:
                        progress(arrived if is_pipe else file.tell())
                    if not held:
                        return
                    yield bytes(held)
                    held.clear()
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        if held:
            yield bytes(held)
        raise StreamnbError(f"{name} is a gzip file that is cut short or damaged ({error}): copy it again") from error
    except OSError as error:
        raise StreamnbError(f"cannot read {name}: {error.strerror}; give the path of a file you may read") from error


def as_utf8(source: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for chunk in source:
            text = decoder.decode(chunk)
            line += text.count("\n")
            yield text.encode()
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            text = error.object[: error.start].decode(encoding, "replace")
            line += text.count("\n")
            yield text.encode()
        raise LineError(line, f"this is not {encoding}: give the file's own encoding with --encoding") from error


def lines(source: Iterable[bytes]) -> Iterator[list[bytes]]:
    """The lines that each chunk completes, without their endings. One past the limit keeps a byte more than it."""
    unfinished = bytearray()
    for chunk in source:
        *whole, rest = chunk.split(b"\n")
        if whole:
            has_returns = b"\r" in chunk or unfinished.endswith(b"\r")
            whole[0] = bytes(unfinished) + whole[0]
            unfinished.clear()
            if has_returns:
                whole = [line.removesuffix(b"\r") for line in whole]
            whole[0] = whole[0][: LINE_BYTES + 1]
            yield whole
        unfinished += rest[: LINE_BYTES + 2 - len(unfinished)]
    if unfinished:
        yield [bytes(unfinished).removesuffix(b"\r")[: LINE_BYTES + 1]]
