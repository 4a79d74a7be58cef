"""The SQLite file that the embedded log and the embedded store share."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamnb.errors import FullError, OutageError, StreamnbError

MEMORY = "memory"
LOCK_SECONDS = 30
PRAGMAS = """
PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = -65536; PRAGMA secure_delete = FAST;
"""


class Database:
    """One connection, which threads take in turn. Other processes may have the same file open."""

    def __init__(self, path: str, schema: str) -> None:
        self.name = "memory" if path == MEMORY else f"the SQLite file {path}"
        self._turn = threading.Lock()
        with self._errors():
            self._connection = sqlite3.connect(
                ":memory:" if path == MEMORY else _private_file(path),
                timeout=LOCK_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                with self._errors():
                    self._connection.executescript(PRAGMAS + schema)
                return
            except OutageError as error:  # SQLite does not wait when two processes turn a new file to WAL at once
                if isinstance(error, FullError) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        with self._turn, self._errors(), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StreamnbError(f"cannot open {self.name} ({error.strerror}); choose another --store") from None
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise FullError(f"cannot write {self.name} ({error}); free some disk space") from None
            if code == sqlite3.SQLITE_BUSY:
                raise OutageError(f"another process keeps {self.name} locked; let it finish") from None
            raise StreamnbError(f"cannot use {self.name} ({error}); check --store") from None


def _private_file(path: str) -> Path:
    """The log holds people's mail, so a new file is for its owner's eyes only."""
    file = Path(path).expanduser()
    file.parent.mkdir(parents=True, exist_ok=True)
    if not file.exists():  # closing a file that is in use would drop this process's locks on it
        os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
    return file
