"""Reading events back from the log, by the positions on their receipts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from streamnb import schema
from streamnb.config import Config
from streamnb.engine.batch import Batch, read_batch
from streamnb.engine.rows import source_key
from streamnb.features.extractor import Extractor
from streamnb.log.protocol import Log
from streamnb.store.protocol import Store

SKIP = 2000  # reading through this many records costs about as much as asking again


class Recall:
    def __init__(self, config: Config, store: Store, log: Log, extractor: Extractor) -> None:
        self._config, self._store, self._log, self._extractor = config, store, log, extractor
        self._sources: dict[int, str] = {}
        self._threads = ThreadPoolExecutor(4)  # a read mostly waits for the broker

    def source(self, key: int) -> str | None:
        if key not in self._sources:
            (offsets,) = self._store.tables(schema.OFFSETS)
            self._sources = {source_key(name.decode(), self._config.topics.feedback): name.decode() for name in offsets}
        return self._sources.get(key)

    def fetch(self, positions: Iterable[tuple[int, int]]) -> Batch:
        """Whatever the log now holds at these (source, offset). The caller checks that they are the same events."""
        wanted: dict[int, set[int]] = defaultdict(set)
        for key, offset in positions:
            wanted[key].add(offset)
        reads = [
            self._log.read(source, start, end, offsets)
            for key, offsets in wanted.items()
            if (source := self.source(key))
            for start, end in _stretches(sorted(offsets))
        ]
        found = self._threads.map(list, reads) if len(reads) > 1 else reads
        return read_batch(list(chain.from_iterable(found)), self._config, self._extractor)


def _stretches(offsets: list[int]) -> Iterator[tuple[int, int]]:
    start = offsets[0]
    for offset, following in zip(offsets, [*offsets[1:], None], strict=True):
        if following is None or following - offset > SKIP:
            yield start, offset + 1
            start = following or 0
