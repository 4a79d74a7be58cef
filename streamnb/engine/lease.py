"""Taking turns to learn. The lease only saves wasted work; the commit's guards give the safety."""

import secrets
import time

from streamnb import schema
from streamnb.store.protocol import Commit, Store, Table

SECONDS, LONGEST_SECONDS = 2.0, 64.0
QUIET_SECONDS = 5.0  # a learner that has been alone for this long takes no lease


class Lease:
    def __init__(self, store: Store) -> None:
        self._store, self._holder = store, secrets.token_hex(6).encode()
        self._contended_until = self._taken_at = 0.0
        self._seconds = SECONDS
        self._own: bytes | None = None

    def note_rival(self) -> None:
        self._contended_until = time.monotonic() + QUIET_SECONDS

    def note_commit(self, applied: bool) -> None:
        """A learner whose batches outlast its lease would lose to a quicker one for ever, so its lease grows."""
        took = time.monotonic() - self._taken_at
        if self._own and not applied and took > self._seconds:
            self._seconds = min(2 * self._seconds, LONGEST_SECONDS)
        elif applied and took < self._seconds / 4:
            self._seconds = max(self._seconds / 2, SECONDS)

    def acquire(self, about: Table) -> bool:
        """Whether to go ahead, given the store's `model` table. If not, read that again and ask again."""
        lease, self._own = about.get(b"lease"), None
        if lease and not lease.endswith(self._holder):
            self.note_rival()
            if 0 < float(lease.split()[0]) - self._store.time() <= LONGEST_SECONDS:  # else the clock was put back
                time.sleep(0.002)
                return False
        if lease or time.monotonic() < self._contended_until:
            return self._write([(schema.MODEL, b"lease", lease), (schema.MODEL, b"head", about[b"head"])])
        return True

    def hold(self) -> None:
        """Take or renew it, whoever has it."""
        self._write([(schema.MODEL, b"format", b"%d" % schema.FORMAT)])

    def release(self, commit: Commit) -> None:
        """Only if we took it. One that a rival has taken meanwhile must stand, or we would never notice it."""
        if self._own:
            commit.deletes.append((schema.MODEL, [b"lease"]))

    def give_up(self) -> None:
        """Where no commit has released it."""
        if self._own:
            self.release(commit := Commit([(schema.MODEL, b"lease", self._own)], frees_memory=True))
            self._store.commit(commit)

    def _write(self, guards: list[tuple[str, bytes, bytes | None]]) -> bool:
        lease = b"%.3f %b" % (self._store.time() + self._seconds, self._holder)
        if taken := self._store.commit(Commit(guards, puts=[(schema.MODEL, [b"lease"], [lease])], frees_memory=True)):
            self._own, self._taken_at = lease, time.monotonic()
        return taken
