"""The messages in a file, an mbox, a Maildir, a folder or standard input."""

import logging
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from streamnb.errors import StreamnbError
from streamnb.files.source import chunks, display_name

logger = logging.getLogger("streamnb")
# Not every writer quotes "From " in a body. A true separator has a date (or, from Thunderbird, nothing at all), and
# a header follows it.
_SEPARATOR = re.compile(
    rb"\nFrom (?:-? ?|.{0,300}?\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? .{0,20}\d:\d\d.{0,100})\r?\n"
    rb"(?=>From |[!-9;-~]{1,100}:)"
)
_SEPARATOR_BYTES = 600  # no match is longer, with what it looks ahead to
_NOT_MAIL = re.compile(r"\.|dovecot[.-]|(?:subscriptions|maildirfolder|maildirsize|Thumbs\.db)$|.*\.(?:msf|lock)$")


def messages(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each message with a name to show for it. The bytes are as stored, with an mbox's "From " line."""
    try:
        if str(path) == "-" or not path.is_dir():
            yield from _file(path)
        elif (path / "cur").is_dir() or (path / "new").is_dir():
            yield from _maildir([path / "cur", path / "new"])
        elif path.name in ("cur", "new") and (path.parent / "tmp").is_dir():
            yield from _maildir([path])
        else:
            yield from _folder(path)
    except OSError as error:
        raise StreamnbError(f"cannot read {error.filename or path}: {error.strerror}; check its permissions") from error


def stored_bytes(path: Path) -> int:
    """About how much `messages` will read, or 0 if that cannot be known."""
    try:
        folders = [folder for folder in (path, path / "cur", path / "new") if folder.is_dir()]
        files = [file for folder in folders for file in _files_in(folder)] if folders else [path]
        return 0 if str(path) == "-" else sum(file.stat().st_size for file in files)
    except OSError:  # reading will name the cause
        return 0


def _file(path: Path) -> Iterator[tuple[str, bytes]]:
    name = display_name(path)
    with closing(chunks(path)) as source:
        start = b""
        while len(start) < 8 and (chunk := next(source, b"")):
            start += chunk
        if not start.removeprefix(b"\xef\xbb\xbf").startswith(b"From "):
            if whole := b"".join([start, *source]):
                yield name, whole
            return
        for number, (raw, is_last) in enumerate(_mbox(chain([start], source)), 1):
            yield name if is_last and number == 1 else f"{name}:{number}", raw


def _mbox(source: Iterator[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each message, and whether it is the last."""
    held = bytearray()
    for chunk in source:
        searched = max(0, len(held) - _SEPARATOR_BYTES)
        held += chunk
        start = 0
        for end in [separator.start() + 1 for separator in _SEPARATOR.finditer(held, searched)]:
            yield bytes(held[start:end]), False
            start = end
        del held[:start]
    yield bytes(held), True


def _maildir(folders: list[Path]) -> Iterator[tuple[str, bytes]]:
    """Sub-folders such as .Junk are other mailboxes, with other labels, and are left alone."""
    for listed in [file for folder in folders if folder.is_dir() for file in _files_in(folder)]:
        file = listed if listed.exists() else _renamed(listed)
        if file and "T" not in file.name.partition(":2,")[2] and (raw := b"".join(chunks(file))):
            yield str(file), raw


def _renamed(file: Path) -> Path | None:
    """A mail program renames a message when its flags change, and may do so while we read the others."""
    unique = file.name.partition(":")[0]
    return next((other for other in (file.parent.parent / "cur").iterdir() if other.name.split(":")[0] == unique), None)


def _folder(folder: Path) -> Iterator[tuple[str, bytes]]:
    files = _files_in(folder)
    inner = sorted(entry for entry in folder.iterdir() if entry.is_dir())
    if inner and not files:
        raise StreamnbError(f"{folder} holds folders but no messages: name the ones to read, such as {inner[0]}")
    if inner:
        logger.warning("leaving out the folders in %s, such as %s; name any that you want read", folder, inner[0].name)
    for file in files:
        yield from _file(file)


def _files_in(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not _NOT_MAIL.match(entry.name) and entry.is_file())
