"""What lies between an answer and the store."""

import asyncio
import json
import threading
from contextlib import closing
from unittest.mock import Mock

import pytest

from streamnb import config
from streamnb.errors import OutageError
from streamnb.events import decode
from streamnb.server import receipts
from streamnb.server.desk import Desk, Item
from streamnb.server.reader import Reader
from streamnb.stats import read_stats
from tests.server.serving import HAM, SPAM
from tests.support import encode, feed, open_service


def item(**event):
    (record,) = encode([event])
    return Item(record, decode(record))


@pytest.fixture
def desk(tmp_path):
    with closing(Desk(config.load(store=str(tmp_path / "model.db")))) as opened:
        asyncio.run(opened.vote([item(text=SPAM, label="spam"), item(text=HAM, label="ham")]))
        yield opened


def test_a_label_is_judged_against_the_verdict_that_was_served(desk):
    assert desk.classify(item(id="m1", text="free cruise")).label == "spam"
    with open_service(store=desk.config.store) as other:  # turns the verdict before the receipt is written
        feed(other, {"text": "free cruise", "label": "ham", "by": "ann"})
        assert other.predict([item(text="free cruise").event])[0].label == "ham"
    before = read_stats(desk.store, "default")
    asyncio.run(desk.vote([item(id="m1", label="ham", by="bob")]))
    after = read_stats(desk.store, "default")
    assert after["reports"] == {"ham": {"spam": before["reports"]["ham"]["spam"] + 1}}
    assert after["predicted"]["spam"] == before["predicted"]["spam"] + 1


def test_an_outage_between_two_commits_loses_no_late_outcome_and_counts_nothing_twice(desk, monkeypatch):
    asyncio.run(desk.vote([item(id="m0", label="ham")]))
    for n in range(10):
        desk.classify(item(id=f"m{n}", text=SPAM))
    desk._service.engine.intake.records, commit = 4, desk._service.store.commit
    tries = iter([commit, Mock(side_effect=OutageError("away"))])
    monkeypatch.setattr(desk._service.store, "commit", lambda it: next(tries, commit)(it))
    asyncio.run(desk.keep_pace())
    assert len(desk.receipts) == 6
    asyncio.run(desk.keep_pace())
    (late,) = [value for records in desk.log.read(f"{desk.config.topics.outcomes}:0", 0, 9) for value in records.values]
    assert (json.loads(late)["outcome"], read_stats(desk.store, "default")["predictions"]) == ("learned", 12)


def test_past_its_bound_the_queue_only_counts(desk, monkeypatch):
    monkeypatch.setattr(receipts, "MOST_BYTES", 10 * receipts.ENTRY_BYTES)
    for n in range(100):
        desk.classify(item(id=n, text=SPAM))
    assert len(desk.receipts) <= 10 and len(desk.receipts) + desk.receipts.dropped == 100
    asyncio.run(desk.keep_pace())
    assert not desk.receipts.is_crowded
    assert read_stats(desk.store, "default")["predicted"] == {"spam": 100}


@pytest.mark.parametrize("call", ["tables", "read"])
def test_a_store_that_hangs_holds_up_no_prediction(desk, monkeypatch, call):
    reader = Reader("default", desk.store)
    asyncio.run(desk.vote([item(text="okapi", label="spam", by="ann")]))
    asked, answered, ask = threading.Event(), threading.Event(), getattr(desk.store, call)

    def hang(*arguments):
        asked.set()
        answered.wait(30)
        return ask(*arguments)

    monkeypatch.setattr(desk.store, call, hang)
    (refresh := threading.Thread(target=reader.refresh)).start()
    assert asked.wait(30)
    assert reader.predict(item(text="okapi").event).version == 2
    answered.set()
    refresh.join()
    assert reader.predict(item(text="okapi").event).version == 3
