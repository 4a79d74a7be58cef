"""A lane is one contender's own topics on the shared broker. Contenders are whole processes, watched from outside."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import msgspec

from streamnb import Client, config
from tests.servers import wait_until

STREAMNB = [sys.executable, "-m", "streamnb"]


class Lane(ExitStack):
    def __init__(self, bench, partitions=4):
        super().__init__()
        self.bench, name = bench, bench.name()
        self.settings = {"kafka": bench.kafka.address, "store": bench.redis.url, "model": name}
        self.config = config.load(**self.settings, topics={"predictions": f"streamnb.{name}.events.out"})
        self.topics = self.config.topics
        self.redis = self.enter_context(bench.redis.client())
        self.callback(self.redis.flushall)
        for topic in (self.topics.events, self.topics.feedback, self.topics.predictions, self.topics.outcomes):
            bench.kafka.create_topic(topic, partitions)
            self.callback(bench.kafka.delete_topic, topic)
        self.client = self.enter_context(Client(self.config))

    def send(self, events, topic=None):
        keys = [event["id"].encode() for event in events]
        self.client.publish(topic or self.topics.events, keys, list(map(msgspec.json.encode, events)))
        self.client.flush()

    def worker(self, *flags):
        flags = [*flags, *(f"--{name}={value}" for name, value in self.settings.items())]
        return self._start([*STREAMNB, "worker", *flags, f"--set=topics.predictions={self.topics.predictions}"])

    def peer(self, name, count, labels=("ham", "spam")):
        where = [self.bench.kafka.address, self.topics.events, str(count)]
        return self._start([sys.executable, "-m", "benchmarks.peers", name, ",".join(labels), *where])

    def total(self, name):
        return int(self.redis.hget(f"streamnb:{{{self.config.model}}}:stats", name) or 0)

    def wait_for(self, name, count):
        wait_until(lambda: self.total(name) >= count, f"{count} {name}", 600)

    def times(self, topic, starts=None):
        """When the first and the last record of a topic were made, in seconds, and how many there are."""
        log, times, count = self.client.log, [], 0
        for source, (_, end) in log.spans(topic).items():
            first = (starts or {}).get(source, 0)
            count += end - first
            for offset in (first, end - 1) if end > first else ():
                times += next(iter(log.read(source, offset, end))).times[:1]
        return min(times) / 1000, max(times) / 1000, count

    def _start(self, command):
        process = self.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        self.callback(process.terminate)
        return process


def throughput(bench, events, start, seeds=()):
    """Events a second through a backlog, from the first result to the last. `seeds` are learned beforehand."""
    with Lane(bench) as lane:
        if seeds:
            lane.send(seeds)
            assert start(lane).wait() == 0
        before = {source: span.end for source, span in lane.client.log.spans(lane.topics.predictions).items()}
        lane.send(events)
        assert start(lane).wait() == 0
        first, last, count = lane.times(lane.topics.predictions, before)
        assert count >= sum("text" in event or "features" in event for event in events)
        return len(events) / (last - first)


def ours(bench, events, *flags, seeds=()):
    return lambda: throughput(bench, events, lambda lane: lane.worker("--until-idle", *flags), seeds)


def theirs(bench, events, name):
    labels = sorted({event.get("label", "") for event in events})
    return lambda: throughput(bench, events, lambda lane: lane.peer(name, len(events), labels))


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def without_labels(events):
    return [{name: value for name, value in event.items() if name != "label"} for event in events]
