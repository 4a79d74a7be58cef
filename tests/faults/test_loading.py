"""A replica that loads while the store changes under it."""

from contextlib import ExitStack

import pytest

from streamnb.events import Event
from tests.servers.redis import Redis
from tests.support import feed, open_service, table, texts

PROBES = [Event(text=event["text"]) for event in texts(50, seed=9, labels=("ham", "spam", "new"), vocabulary=9000)]


@pytest.fixture
def server():
    with Redis("--appendonly", "no") as started:
        yield started


@pytest.fixture
def connect(server):
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(open_service(store=server.url, kind="multinomial", **settings))


def before_scans(service, *happenings):
    """Have one of these happen before each of the service's next scans."""
    left, scan = list(happenings), service.store.scan

    def disturbed(name):
        if left:
            left.pop(0)()
        return scan(name)

    service.store.scan = disturbed


def test_others_add_a_class_and_prune(connect):
    learner, loader = connect(memory_mb=0.5), connect()
    feed(learner, *texts(200))
    flood = [{"text": f"rare{n} once{n}", "label": ("ham", "spam")[n % 2]} for n in range(5000)]
    more = texts(200, seed=1, labels=("new", "ham"), prefix="n")
    before_scans(
        loader, lambda: feed(learner, *more), lambda: None, lambda: feed(learner, *flood) + feed(learner, *more)
    )
    loader.refresh()
    assert table(learner.store, "stats")["pruned"] > 0
    assert loader.predict(PROBES) == learner.predict(PROBES)
    assert loader.engine.replica.model.vocabulary == learner.engine.replica.model.vocabulary


def test_the_store_moves_on_and_goes_back_to_the_same_head(connect, server):
    learner, loader = connect(), connect()
    feed(learner, *texts(200))
    expected = learner.predict(PROBES)
    server.client().save()

    def lose_it_again():
        server.kill()
        server.start()

    before_scans(loader, lambda: feed(learner, *texts(200, seed=1, prefix="lost")), lose_it_again)
    assert loader.predict(PROBES) == expected
