"""What every benchmark is given: data, servers, and a way to report."""

import gzip
import itertools
import json
import statistics
import tempfile
import uuid
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path

from tests.servers.kafka import Kafka
from tests.servers.redis import Redis


class Bench(ExitStack):
    def __init__(self, data, rounds):
        super().__init__()
        self.data, self.rounds, self.missed = Path(data), rounds, []

    def events(self, stream, count=None):
        """A stream of the data folder. With a count, it is cut or repeated, and no id comes twice."""
        events = _load(self.data / f"{stream}.jsonl.gz")
        if count is None:
            return list(events)
        return [event | {"id": f"{stream}-{n}"} for n, event in zip(range(count), itertools.cycle(events))]

    @cached_property
    def kafka(self):
        return self.enter_context(Kafka(full_jit=True))

    @cached_property
    def redis(self):
        return self.enter_context(Redis())

    def folder(self):
        return Path(self.enter_context(tempfile.TemporaryDirectory()))

    def name(self):
        return f"bench-{uuid.uuid4().hex[:8]}"

    def medians(self, *contenders):
        """Each contender returns a figure. They take turns, so that the machine's noise falls on all alike."""
        figures = [[contender() for contender in contenders] for _ in range(self.rounds)]
        return [statistics.median(column) for column in zip(*figures, strict=True)]

    def report(self, measure, ours, peer=None, theirs=None, *, unit="", at_least=None, at_most=None):
        """One row of a Markdown table. A goal is about ours / theirs, or without a peer about the figure itself."""
        value = ours if peer is None else ours / theirs
        goal = "" if at_least is None else f"≥ {at_least:g}"
        goal += "" if at_most is None else f"≤ {at_most:g}"
        if (at_least is not None and value < at_least) or (at_most is not None and value > at_most):
            self.missed.append(measure)
            goal += ", **missed**"
        against = ("", "") if peer is None else (f"{peer}: {_figure(theirs)}", f"{value:.2f}")
        print("|", " | ".join([measure, f"{_figure(ours)} {unit}".strip(), *against, goal]), "|", flush=True)


def _figure(number):
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}"


@cache
def _load(path):
    with gzip.open(path) as lines:
        return [json.loads(line) for line in lines]
