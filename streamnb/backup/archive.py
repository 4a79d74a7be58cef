"""A snapshot as a file.

After the line `streamnb snapshot FORMAT` come frames: a length, a checksum, and one part in MessagePack. Each checksum
is seeded with the one before, so a frame that is missing or out of place shows too. An empty frame ends the file.
"""

import os
import re
import struct
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec
from xxhash import xxh3_64_intdigest

from streamnb import schema
from streamnb.backup.parts import Part
from streamnb.errors import StreamnbError

FRAME = struct.Struct("<IQ")
MOST_FRAME_BYTES = 2**29
_parts = msgspec.msgpack.Decoder(Part)


def encode(parts: Iterable[Part]) -> Iterator[bytes]:
    yield b"streamnb snapshot %d\n" % schema.FORMAT
    checksum = 0
    for body in map(msgspec.msgpack.encode, parts):
        checksum = xxh3_64_intdigest(body, checksum)
        yield FRAME.pack(len(body), checksum) + body
    yield FRAME.pack(0, xxh3_64_intdigest(b"", checksum))


def decode(file: IO[bytes], name: str) -> Iterator[Part]:
    """Yields only parts that are as they were written, and ends without an error only if the file is whole."""

    def refusal(fault: str) -> StreamnbError:
        return StreamnbError(f"{name} {fault}, and nothing was changed; give a whole file from `streamnb export`")

    def take(size: int) -> bytes:
        if len(data := file.read(size)) < size:
            raise refusal("is cut short")
        return data

    if not (first_line := re.fullmatch(rb"streamnb snapshot (\d+)\n", file.readline(32))):
        raise refusal("is not a snapshot (if it is compressed, unpack it)")
    schema.check_format(int(first_line[1]), name)
    checksum, size = 0, None
    while size != 0:
        size, expected = FRAME.unpack(take(FRAME.size))
        if size > MOST_FRAME_BYTES or (checksum := xxh3_64_intdigest(body := take(size), checksum)) != expected:
            raise refusal("is damaged")
        if size:
            try:
                yield _parts.decode(body)
            except msgspec.DecodeError:
                raise refusal("is damaged") from None
    if file.read(1):
        raise refusal("goes on after its end")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file, for its owner's eyes only, that takes the place of `path` once it is whole and on the disk."""
    if path.exists() and not path.is_file():  # a pipe or a device must stay what it is
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    handle, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with open(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
