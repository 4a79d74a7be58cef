"""The memory budget.

A worker drains a backlog of labelled events, each with three tokens that never come again, while Redis's `used_memory`
and the worker's resident size are sampled. This takes some minutes. Then the Enron streams are learned, 25 events to a
batch, with no limit and with a quarter of the bytes that that took. Last, what Redis spends on a receipt.
"""

import subprocess
import time

import numpy as np

from streamnb import Client, config
from streamnb.stats import read_stats
from tests.servers.redis import Redis
from tests.support import STREAMNB, encode, open_service, unlabelled

MB = 2**20


def run(bench):
    ever_new_tokens(bench, events=10_000_000, budget_mb=64)
    a_quarter_of_the_room(bench)
    receipts(bench)


def ever_new_tokens(bench, events, budget_mb):
    with Redis("--appendonly", "no") as server:
        settings = {"model": bench.name(), "kafka": bench.kafka.address, "store": server.url}
        _send(config.load(**settings), events)
        redis, samples = server.client(), []
        empty = redis.info("memory")["used_memory"]
        flags = [f"--{name}={value}" for name, value in settings.items()]
        flags += ["--kind=multinomial", f"--set=memory_mb={budget_mb}", "--until-idle"]
        with subprocess.Popen([*STREAMNB, "worker", *flags], stderr=subprocess.DEVNULL) as worker:
            while not samples or samples[-1][1] < events:
                if worker.poll() is not None:
                    raise RuntimeError(f"the worker ended early, with status {worker.returncode}")
                if done := int(redis.hget(f"streamnb:{{{settings['model']}}}:stats", "predictions") or 0):
                    used = redis.info("memory")["used_memory"] - empty
                    samples.append((time.monotonic(), done, used / MB, _resident_mb(worker.pid)))
                time.sleep(0.1)

    times, done, used, resident = np.array(samples).T
    tenth = events // 10
    ends = np.interp([done[0], tenth, events - tenth, events], done, times)
    first, last = (tenth - done[0]) / (ends[1] - ends[0]), tenth / (ends[3] - ends[2])
    what = f"{events:,} events of ever-new tokens"
    bench.report(f"{what}: the last tenth", last, "the first", first, unit="events/s", at_least=0.8)
    bench.report(f"{what}: Redis at its most", used.max(), "the budget", budget_mb, unit="MB", at_most=1)
    early = done <= events / 2
    for name, sizes in (("Redis", used), ("the worker", resident)):
        measure = f"{what}: {name} at its most in the second half"
        bench.report(measure, sizes[~early].max(), "in the first", sizes[early].max(), unit="MB", at_most=1.1)


def a_quarter_of_the_room(bench):
    for stream in ("enron1", "enron2", "enron3"):
        events = bench.events(stream)
        free, natural = _errors_and_bytes(events)
        pruned, _ = _errors_and_bytes(events, memory_mb=natural / 4 / MB)
        measure = f"{stream} in a quarter of its {natural / MB:.1f} MB"
        bench.report(measure, pruned, "no limit", free, unit="errors", at_most=1.25)


def receipts(bench):
    for batch, count in ((2000, 100_000), (1, 3000)):
        records, model = encode(map(unlabelled, bench.events("sms", count))), bench.name()
        with open_service(store=bench.redis.url, model=model) as service:
            for start in range(0, count, batch):
                service.submit(records[start : start + batch])
        size = bench.redis.client().memory_usage(f"streamnb:{{{model}}}:receipts", samples=0)
        bench.report(f"a receipt in Redis, {batch:,} to a batch", size / count, unit="bytes", at_most=100)


def _send(settings, events):
    with Client(settings) as client:
        for start in range(0, events, 50_000):
            records = [
                b'{"id":"%x","text":"common word%d a%x b%x c%x","label":"class%d"}' % (n, n % 1000, n, n, n, n % 2)
                for n in range(2**28 + start, 2**28 + min(events, start + 50_000))
            ]
            client.publish(settings.topics.events, [None] * len(records), records)
        client.flush()


def _resident_mb(pid):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def _errors_and_bytes(events, **settings):
    records = encode(events)
    with open_service(**settings) as service:
        results = [result for at in range(0, len(records), 25) for result in service.submit(records[at : at + 25])]
        errors = sum(result.label != event["label"] for result, event in zip(results, events, strict=True))
        return errors, read_stats(service.store, service.config.model)["memory"]["bytes"]
