"""Taking turns to learn. The lease only saves wasted work; the commit's guards give the safety."""

import secrets
import time

from streamnb import schema
from streamnb.store.protocol import Commit, Store, Table

SECONDS = 2.0
QUIET_SECONDS = 5.0  # a learner that has been alone for this long takes no lease


class Lease:
    def __init__(self, store: Store) -> None:
        self._store, self._holder = store, secrets.token_hex(6).encode()
        self._contended_until = 0.0

    def note_rival(self) -> None:
        self._contended_until = time.monotonic() + QUIET_SECONDS

    def acquire(self, about: Table) -> bool:
        """Whether to go ahead, given the store's `model` table. If not, read that again and ask again."""
        lease = about.get(b"lease")
        expiry, _, holder = (lease or b"0 ").partition(b" ")
        if 0 < float(expiry) - time.time() <= 2 * SECONDS:  # any further off, and somebody's clock is wrong
            if holder != self._holder:
                time.sleep(0.002)
            return holder == self._holder
        if time.monotonic() < self._contended_until:
            self._write([(schema.MODEL, b"lease", lease), (schema.MODEL, b"head", about[b"head"])])
            return False
        return True

    def hold(self) -> None:
        """Take or renew it, whoever has it."""
        self._write([(schema.MODEL, b"format", b"%d" % schema.FORMAT)])

    def release(self, commit: Commit) -> None:
        commit.deletes.append((schema.MODEL, [b"lease"]))

    def give_up(self, about: Table) -> None:
        """After a commit that failed, and so did not release it."""
        if (lease := about.get(b"lease", b"")).endswith(self._holder):
            commit = Commit([(schema.MODEL, b"lease", lease)], frees_memory=True)
            self.release(commit)
            self._store.commit(commit)

    def _write(self, guards: list[tuple[str, bytes, bytes | None]]) -> None:
        commit = Commit(guards, frees_memory=True)
        commit.put(schema.MODEL, {"lease": b"%.3f %b" % (time.time() + SECONDS, self._holder)})
        self._store.commit(commit)
