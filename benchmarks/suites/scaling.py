"""What an event costs as workers, events and vocabulary grow.

CPU is that of the workers and of Redis, read from /proc while they drain a backlog that was written while they were
stopped. The other rows time the engine on Redis, on generated texts of twelve words.
"""

import itertools
import signal
import time

from benchmarks.generated import texts
from benchmarks.lanes import Lane, cpu_seconds, without_labels
from streamnb import config
from streamnb.service import Service
from tests.support import encode

CPU = "µs of CPU/event"


def run(bench):
    labelled = [event | {"id": f"new-{n}"} for n, event in enumerate(bench.events("sms", 1_000_000))]
    for name, events, goal in (("unlabelled", without_labels(labelled), 1.25), ("labelled", labelled, 1.5)):
        rounds = [(_cpu(bench, events, 4), _cpu(bench, events, 1)) for _ in range(bench.rounds)]
        four, one = (sorted(column, key=sum)[len(column) // 2] for column in zip(*rounds, strict=True))
        bench.report(f"four workers, {name}", sum(four), "one worker", sum(one), unit=CPU, at_most=goal)
        bench.report(f"Redis's part of it, with one worker, {name}", one[1], unit=CPU)

    for kind, labelled in itertools.product(("auto", "multinomial"), (True, False)):
        base, more_events, more_words = bench.medians(
            _timer(bench, kind, 50_000, 10_000, labelled),
            _timer(bench, kind, 500_000, 10_000, labelled),
            _timer(bench, kind, 500_000, 100_000, labelled),
        )
        name = f"{kind}, {'labelled' if labelled else 'unlabelled'}"
        bench.report(f"500,000 events, {name}", more_events, "50,000", base, unit="µs/event", at_most=1.3)
        bench.report(f"100,000 words, {name}", more_words, "10,000", more_events, unit="µs/event", at_most=1.3)


def _cpu(bench, events, count):
    seeds = bench.events("sms")
    with Lane(bench) as lane:
        workers = [lane.worker("--set=rdkafka.'session.timeout.ms'=30000") for _ in range(count)]
        admin, deadline = bench.kafka.admin(), time.monotonic() + 120
        while sum(bool(member.assignment.topic_partitions) for member in _members(admin, lane)) < count:
            assert time.monotonic() < deadline, "the group never settled"
            time.sleep(0.2)
        lane.send(seeds)
        lane.wait_for("predictions", len(seeds))
        for worker in workers:
            worker.send_signal(signal.SIGSTOP)
        lane.send(events)
        pids = [worker.pid for worker in workers], [bench.redis.pid]
        before = [sum(map(cpu_seconds, some)) for some in pids]
        for worker in workers:
            worker.send_signal(signal.SIGCONT)
        lane.wait_for("predictions", len(seeds) + len(events))
        return [
            (sum(map(cpu_seconds, some)) - start) * 1e6 / len(events) for some, start in zip(pids, before, strict=True)
        ]


def _members(admin, lane):
    group = admin.describe_consumer_groups([lane.config.group])[lane.config.group]
    return [] if group.exception() else [member for member in group.result().members if member.assignment]


def _timer(bench, kind, count, vocabulary, labelled):
    """Unlabelled events meet a model that has learned 200,000 others."""
    taught = 100 if labelled else 200_000
    events = texts(taught + count, vocabulary=vocabulary)
    seeds, rest = events[:taught], events[taught:]
    seeds, records = encode(seeds), encode(rest if labelled else without_labels(rest))

    def timed():
        with Service(config.load(store=bench.redis.url, model=bench.name(), kind=kind)) as service:
            list(service.answer(seeds))
            start = time.perf_counter()
            for at in range(0, len(records), 100_000):
                list(service.answer(records[at : at + 100_000]))
            seconds = time.perf_counter() - start
        bench.redis.client().flushall()
        return seconds * 1e6 / count

    return timed
