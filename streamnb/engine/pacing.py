"""How much goes into one batch: enough to share out the cost of a commit, too little to hold the store up."""

import bisect
import itertools
from collections.abc import Sequence

from streamnb.log.protocol import Records
from streamnb.store.protocol import Commit

MOST_RECORDS = 20_000
MOST_NUMBERS = 100_000  # records times classes
FEWEST_BYTES, MOST_BYTES = 2**16, 2**23


class Pacing:
    def __init__(self, commit_fields: int) -> None:
        self._commit_fields = commit_fields
        self.records, self.bytes = 2_000, 16 * commit_fields

    def split(self, chunks: Sequence[Records]) -> tuple[list[Records], list[Records]]:
        """The next batch, which has at least one record, and the rest."""
        records, size = self.records, self.bytes
        for at, chunk in enumerate(chunks):
            records, size = records - len(chunk.values), size - sum(map(len, chunk.values[:records]))
            if records <= 0 or size <= 0:
                head = chunk.values[: records + len(chunk.values)]
                ends = list(itertools.accumulate(map(len, head)))
                taken = min(len(head), bisect.bisect_left(ends, size + ends[-1]) + 1)
                rest = [chunk.cut(taken)] if taken < len(chunk.values) else []
                return [*chunks[:at], chunk.cut(0, taken)], [*rest, *chunks[at + 1 :]]
        return list(chunks), []

    def note(self, chunks: Sequence[Records], commit: Commit, classes: int) -> None:
        """Aim the next batch by how many fields this one's bytes came to."""
        self.records = min(MOST_RECORDS, MOST_NUMBERS // max(1, classes))
        size = sum(sum(map(len, chunk.values)) for chunk in chunks)
        if size > FEWEST_BYTES // 2:
            aim = size * self._commit_fields // max(1, sum(len(fields) for _, fields, _ in commit.puts))
            self.bytes = max(FEWEST_BYTES, min(aim, 2 * self.bytes, MOST_BYTES))
