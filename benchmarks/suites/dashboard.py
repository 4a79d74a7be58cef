"""What the dashboard costs Redis, at a small vocabulary and at one 100 times as large.

Both models have learned 1,000 events in two classes; only the words differ. A round is a first, whole reading of the
overview, telling features and drift included, by a server whose replica is loaded. Redis's own counters give the
commands, the bytes sent and the time in commands. The last row is the longest that one part held the server's model.
"""

import asyncio
import time

from streamnb.server.dashboard.overview import Overview
from tests.support import feed, open_service

EVENTS, READINGS = 1000, 10


def run(bench):
    redis = bench.redis.client()
    small, large = (bench.enter_context(learned(bench, words)) for words in (5, 500))
    holds = []

    def counters():
        commands = redis.info("commandstats")
        del commands["cmdstat_info"]
        # A script's time includes that of the commands that it calls.
        direct = ("cmdstat_evalsha", "cmdstat_xrange", "cmdstat_hmget", "cmdstat_hscan")
        return {
            "commands": sum(command["calls"] for command in commands.values()),
            "bytes": redis.info("stats")["total_net_output_bytes"],
            "µs": sum(commands[name]["usec"] for name in direct if name in commands),
        }

    def cost(service, unit):
        before = counters()[unit]
        for _ in range(READINGS):
            asyncio.run(read(service, holds))
        return (counters()[unit] - before) / READINGS

    redis.info()
    for service in (small, large):
        asyncio.run(read(service, []))  # loads river
    few, many = (f"{service.engine.replica.model.vocabulary:,} features" for service in (small, large))
    for unit, goal in (("commands", 1.05), ("bytes", 1.05), ("µs", 2)):
        ours, theirs = bench.medians(lambda unit=unit: cost(large, unit), lambda unit=unit: cost(small, unit))
        bench.report(f"Redis {unit} for an overview, {many}", ours, few, theirs, unit=unit, at_most=goal)
    bench.report(f"longest hold on the model, {many}", 1000 * max(holds), unit="ms of CPU")


def learned(bench, words):
    service = open_service(store=bench.redis.url, model=bench.name(), kind="multinomial")
    texts = (" ".join(f"w{n}x{at}" for at in range(words)) for n in range(EVENTS))
    feed(service, *({"id": n, "text": text, "label": n % 2} for n, text in enumerate(texts)))
    return service


async def read(service, holds):
    async def look(_, work):
        start = time.thread_time()
        found = work(service)
        holds.append(time.thread_time() - start)
        return found

    overview = Overview(look, service.config.model)
    while None in (await overview.read()).values():
        pass
