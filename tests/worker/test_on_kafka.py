"""Worker processes on a real broker and a real Redis."""

import json
import signal
import subprocess
from contextlib import ExitStack, closing

import pytest
from confluent_kafka import Producer

from streamnb import Client, config
from streamnb.store import open_store
from tests.servers import wait_until
from tests.support import STREAMNB, batch_counts, command, encode, stored_counts, table, texts, unlabelled


class Site:
    """One model's servers, and the worker processes on them."""

    def __init__(self, kafka, redis, model, stack):
        self.kafka, self.redis, self._stack = kafka, redis.client(), stack
        settings = {"kafka": kafka.address, "store": redis.url, "model": model, "kind": "multinomial"}
        self.flags = [f"--{name}={value}" for name, value in settings.items()]
        self.flags += ['--set=rdkafka."session.timeout.ms"=2000']
        self.config = config.load(**settings)
        self.client = stack.enter_context(Client(self.config))
        self.store = stack.enter_context(closing(open_store(self.config)))

    def start(self, *flags):
        worker = self._stack.enter_context(subprocess.Popen([*STREAMNB, "worker", *self.flags, *flags]))
        self._stack.callback(worker.kill)
        return worker

    def catch_up(self):
        return command("worker", *self.flags, "--until-idle")

    def send(self, events, topic="events"):
        keys = [None if isinstance(event, bytes) else f"key of {event['id']}".encode() for event in events]
        self.client.publish(getattr(self.config.topics, topic), keys, encode(events))
        self.client.flush()

    def read(self, topic):
        return [json.loads(message.value()) for message in self.kafka.read(getattr(self.config.topics, topic))]

    def wait_for(self, total, at_least):
        wait_until(lambda: table(self.store, "stats").get(total, 0) >= at_least, f"{at_least} {total}")


@pytest.fixture
def site(kafka, redis_server, model_name):
    with ExitStack() as stack:
        yield Site(kafka, redis_server, model_name, stack)


def test_kills_restarts_and_a_second_worker_change_no_count_and_lose_no_prediction(site):
    events = texts(60_000)
    parts = [events[start : start + 12_000] for start in range(0, len(events), 12_000)]

    def send_and_wait_for_some(number):
        site.send(parts[number])
        site.wait_for("predictions", number * 12_000 + 1)

    for number in (0, 1):
        first = site.start()
        send_and_wait_for_some(number)
        first.kill()
    first, second = site.start(), site.start()
    send_and_wait_for_some(2)
    send_and_wait_for_some(3)
    second.send_signal(signal.SIGTERM)
    assert second.wait() == 0
    send_and_wait_for_some(4)
    first.kill()
    site.catch_up()

    assert stored_counts(site.store) == batch_counts(events)
    assert table(site.store, "stats")["predictions"] == len(events)
    published = site.kafka.read(site.config.topics.predictions)
    results = [json.loads(message.value()) for message in published]
    assert {result["id"] for result in results} == {event["id"] for event in events}
    assert {result["outcome"] for result in results} == {"learned"}
    assert all(m.key() == f"key of {result['id']}".encode() for m, result in zip(published, results, strict=True))


def test_javas_console_clients_and_a_plain_redis_client_see_the_contract(site):
    site.client.log.ensure([site.config.topics.events])
    lines = ['{"id": "m1", "text": "Free free cruise", "label": "spam"}', "not json", '{"id": "m2", "text": "lunch?"}']
    site.kafka.console_produce(site.config.topics.events, lines)
    site.catch_up()

    predictions = [json.loads(line) for line in site.kafka.console_consume(site.config.topics.predictions, 2)]
    assert {(p["id"], p.get("outcome")) for p in predictions} == {("m1", "learned"), ("m2", None)}
    (reject,) = site.read("rejects")
    assert (reject["original"], reject["topic"]) == ("not json", site.config.topics.events)
    prefix = f"streamnb:{{{site.config.model}}}:"
    assert site.redis.hgetall(prefix + "classes") == {b"spam": b"1"}
    assert site.redis.hget(prefix + "counts:spam", "free") == b"2"
    assert site.redis.hmget(prefix + "stats", "version", "features", "predictions", "rejects") == [
        b"1",
        b"2",
        b"2",
        b"1",
    ]


def test_a_label_sent_by_id_to_a_learner_changes_the_classifiers_next_verdict(site):
    site.start("--only", "events"), site.start("--only", "feedback")
    site.send([{"id": "early", "label": "ham"}], "feedback")
    site.wait_for("outcome:waiting", 1)
    site.send([{"id": "a", "text": "cheap pills", "label": "spam"}, {"id": "early", "text": "project"}])
    site.wait_for("outcome:learned", 2)
    site.send([{"id": "before", "text": "cheap flights"}])
    site.wait_for("predictions", 3)
    site.send([{"id": "before", "label": "ham", "by": "ann"}], "feedback")
    site.wait_for("outcome:learned", 3)
    site.send([{"id": "after", "text": "cheap flights"}])

    wait_until(lambda: len(site.read("predictions")) >= 4 and len(site.read("outcomes")) >= 3, "the results")
    verdicts = {prediction["id"]: prediction["label"] for prediction in site.read("predictions")}
    assert (verdicts["before"], verdicts["after"]) == ("spam", "ham")
    said = {(outcome["id"], outcome["outcome"]) for outcome in site.read("outcomes")}
    assert said == {("early", "waiting"), ("early", "learned"), ("before", "learned")}


def test_feedback_by_id_finds_events_that_an_earlier_worker_classified(site):
    events = texts(6000)
    site.send([unlabelled(event) for event in events])
    site.catch_up()
    chosen = events[::701] + events[2000:2050]
    site.send([{"id": event["id"], "label": event["label"]} for event in chosen], "feedback")
    site.catch_up()
    assert stored_counts(site.store) == batch_counts(chosen)
    assert not any(b"word1 " in site.redis.dump(key) for key in site.redis.keys(f"streamnb:{{{site.config.model}}}:*"))


def test_aborted_transactions_are_not_learned_and_their_markers_do_not_keep_a_worker_waiting(site):
    site.client.log.ensure([site.config.topics.events])
    producer = Producer({"bootstrap.servers": site.kafka.address, "transactional.id": site.config.model})
    producer.init_transactions(60)
    events = texts(20)
    for some, end in ((events[:10], producer.commit_transaction), (events[10:], producer.abort_transaction)):
        producer.begin_transaction()
        for record in encode(some):
            producer.produce(site.config.topics.events, record, partition=0)
        producer.flush()
        end(60)
    site.catch_up()
    assert stored_counts(site.store) == batch_counts(events[:10])


def test_a_worker_warns_when_the_log_forgets_sooner_than_the_feedback_window(site):
    site.kafka.create_topic(site.config.topics.events, retention_ms=86_400_000)
    assert "keeps events for 1 days, less than the feedback window of 7" in site.catch_up().stderr.decode()
