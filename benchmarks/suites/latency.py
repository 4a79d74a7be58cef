"""Delays at 1,000 events a second, from handing a record to the producer until its result has been consumed.

For feedback, a classifier and a learner are separate processes. The clock runs from sending a label by id until a
copy of its event, sent every millisecond, comes back with the other verdict.
"""

import itertools
import time

import msgspec
import numpy as np
from confluent_kafka import Consumer, Producer, TopicPartition

from benchmarks.lanes import Lane, without_labels
from streamnb.log.kafka_clients import PRODUCER, Clients

WARM_UP, MEASURED, CORRECTIONS = 2_000, 8_000, 200


class Probe:
    def __init__(self, lane):
        clients, self._lane = Clients(lane.bench.kafka.address, {}), lane
        self._producer = Producer(clients.settings(PRODUCER))
        self._consumer = Consumer(clients.consumer_settings("probe"))
        self._consumer.assign([TopicPartition(lane.topics.predictions, number, 0) for number in range(4)])
        lane.callback(self._consumer.close)
        lane.callback(self._producer.flush)

    def send(self, event, topic=None):
        self._producer.produce(topic or self._lane.topics.events, msgspec.json.encode(event), event["id"].encode())
        self._producer.poll(0)
        return time.perf_counter()

    def results(self, until):
        while (left := until - time.perf_counter()) > 0:
            if message := self._consumer.poll(max(left, 0.001)):
                yield msgspec.json.decode(message.value())

    def ask(self, event):
        self.send(event)
        return next(result for result in self.results(time.perf_counter() + 60) if result["id"] == event["id"])


def run(bench):
    seeds = bench.events("sms")
    events = [event | {"id": f"new-{n}"} for n, event in enumerate(without_labels(bench.events("sms", 10_000)))]

    def ours():
        with Lane(bench) as lane:
            lane.send(seeds)
            lane.worker()
            return _round_trips(Probe(lane), events)

    def bare():
        with Lane(bench) as lane:
            lane.peer("bare", 10**9)
            return _round_trips(Probe(lane), events)

    def corrections():
        with Lane(bench) as lane:
            lane.send(seeds)
            lane.worker("--only=events"), lane.worker("--only=feedback")
            probe = Probe(lane)
            return np.percentile([_correction(probe, lane, n) for n in range(10 + CORRECTIONS)][10:], [50, 99]) * 1000

    bare()  # warms the broker
    rounds = [(ours(), bare(), corrections()) for _ in range(bench.rounds)]
    (median, tail), (bare_median, bare_tail), (turn_median, turn_tail) = np.median(rounds, axis=0)
    bench.report("event to prediction, median", median, "bare loop", bare_median, unit="ms")
    bench.report("event to prediction, 99th percentile", tail, "bare loop", bare_tail, unit="ms", at_most=2)
    bench.report("label by id to changed verdict, median", turn_median, "bare round trip", bare_median, unit="ms")
    bench.report("label by id to changed verdict, 99th percentile", turn_tail, "bare round trip", bare_tail, unit="ms")


def _round_trips(probe, events):
    probe.ask({"id": "ready", "text": "ready?"})
    start, sent, delays = time.perf_counter(), {}, {}
    for n, event in enumerate([*events[: WARM_UP + MEASURED], None]):
        if event:
            sent[event["id"]] = probe.send(event)
        for result in probe.results(start + (n + 1) / 1000 + (event is None)):
            if result["id"] in sent:
                delays.setdefault(result["id"], time.perf_counter() - sent[result["id"]])
    return np.percentile([delays[id] for id in list(sent)[WARM_UP:]], [50, 99]) * 1000


def _correction(probe, lane, number):
    word = "".join(chr(ord("a") + int(digit)) for digit in f"{number:04}")
    event = {"id": f"wrong-{number}", "text": f"{word}x {word}y {word}z"}
    other = {"ham": "spam", "spam": "ham"}[probe.ask(event)["label"]]
    start = probe.send({"id": event["id"], "label": other, "by": "reporter"}, lane.topics.feedback)
    for n in itertools.count():
        assert n < 30_000, "the verdict never changed"
        probe.send(event | {"id": f"copy-{number}-{n}"})
        for result in probe.results(start + (n + 1) / 1000):
            if result["id"].startswith(f"copy-{number}-") and result["label"] == other:
                return time.perf_counter() - start
    return None
