"""A lesson comes back exactly as it was written, whether or not its page's features recur."""

from contextlib import closing

import numpy as np
import pytest

from streamnb import schema
from streamnb.engine.lessons import Lessons, write_pages
from streamnb.store.protocol import Append, Commit
from streamnb.store.sqlite import SqliteStore


@pytest.mark.parametrize(("vocabulary", "most_bytes"), [(500, 4), (70_000, 10), (10**15, 10)])
def test_lessons_come_back_exactly(vocabulary, most_bytes):
    rng = np.random.default_rng(0)
    sizes = np.array([*rng.integers(0, 200, 1000), 0, 300_000, 0])
    hashes, values = rng.integers(-vocabulary, 0, sizes.sum()), rng.integers(1, 9, sizes.sum()).astype(float)
    pages = write_pages(7, [f"m{n}" for n in range(len(sizes))], sizes, hashes, values)
    assert sum(len(page) for _, page in pages) < most_bytes * sizes.sum()
    with closing(SqliteStore("memory", "m")) as store:
        store.commit(Commit(appends=[Append(schema.LESSONS, pages, schema.UNBOUNDED)]))
        read = list(map(Lessons(store).get, range(7, 7 + len(sizes))))
    assert [(lesson.id, len(lesson.hashes)) for lesson in read] == [(f"m{n}", size) for n, size in enumerate(sizes)]
    assert np.array_equal(np.concatenate([lesson.hashes for lesson in read]), hashes)
    assert np.array_equal(np.concatenate([lesson.values for lesson in read]), values)
