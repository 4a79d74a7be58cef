"""The faults that three workers must ride out, with nobody's help but a supervisor's that starts a dead one again."""

import random
from collections import Counter
from functools import partial

from streamnb.engine import lease

WORKERS = 3
STEPS = [
    "taking on partitions",
    "consumed",
    "reading an event back",
    "holding the lease",
    "learned",
    "about to commit",
    "committed",
    "half published",
    "published",
    "about to acknowledge",
]


def kill(rig, _, step):
    victim, _ = rig.order("kill", step)
    victim.wait()
    rig.workers.remove(victim)
    if len(rig.workers) < WORKERS:
        rig.start()


def freeze(rig, _, step="about to commit"):
    """Past its lease and its session, until the others have taken over its partitions and gone on."""
    rig.await_group(WORKERS)
    victim, claim = rig.order("stall", step)
    with victim.frozen():
        rig.keep_feeding(lease.SECONDS)
        rig.await_group(WORKERS - 1)
        ends = rig.ends()
        rig.until(lambda: not rig.lag(ends), "the others to take over")
        claim.unlink()
    rig.await_group(WORKERS)


def stall(rig, _):
    """Past its lease. It keeps its partitions, so only the head can tell it that the model has moved."""
    rig.await_group(WORKERS)
    _, claim = rig.order("stall", "about to commit")
    rig.await_progress()
    claim.unlink()


def mishap(rig, _, what, step):
    rig.order(what, step)


def rebalance(rig, _):
    leaver = rig.until(lambda: next((w for w in rig.workers if "taking on" in w.said), None), "a worker to start")
    leaver.stop()
    rig.replace(leaver)


def restart_broker(rig, _):
    rig.kafka.kill()
    rig.kafka.start()
    rig.await_progress()


def restart_redis(rig, sentinel):
    sentinel.primary.kill()
    rig.keep_feeding(0.5)
    sentinel.primary.start()
    rig.await_progress()


def fail_over(rig, sentinel):
    """The replica that takes over lacks commits that were acknowledged, and whose results are out."""
    sentinel.settle()
    sentinel.cut_replication()
    rig.await_progress()
    rig.keep_feeding(0.5)
    sentinel.failover()
    rig.await_progress()


def fill_redis(rig, sentinel):
    sentinel.settle()
    client = sentinel.primary.client()

    def refusals():
        return client.info("errorstats").get("errorstat_OOM", {"count": 0})["count"]

    before = refusals()
    client.config_set("maxmemory", 1)
    rig.until(lambda: refusals() >= before + 2 * WORKERS, "Redis to refuse commits")
    client.config_set("maxmemory", 0)
    rig.await_progress()


# Each with how often it strikes in the long form.
FAULTS = {f"SIGKILL: {step}": (partial(kill, step=step), 10) for step in STEPS} | {
    "frozen before its commit": (freeze, 6),
    "frozen after its commit": (partial(freeze, step="committed"), 4),
    "stalled past its lease": (stall, 8),
    "rebalance": (rebalance, 20),
    "commit lost": (partial(mishap, what="fail", step="about to commit"), 8),
    "commit's answer lost": (partial(mishap, what="fail", step="committed"), 14),
    "commit's answer lost, commit resent": (partial(mishap, what="lose the answer", step="about to commit"), 14),
    "publishing broken off": (partial(mishap, what="fail", step="half published"), 8),
    "clock put forward": (partial(mishap, what="wrong clock", step="consumed"), 3),
    "broker restart": (restart_broker, 3),
    "Redis restart": (restart_redis, 6),
    "Redis full": (fill_redis, 6),
    "failover that loses writes": (fail_over, 6),
}
LONG = [name for name, (_, times) in FAULTS.items() for _ in range(times)]


def weather(rig, sentinel, names, events, seed=0, report=lambda *_: None):
    """Strike with these faults in a seeded order, over at least this many events. Returns how often each struck."""
    names, struck = random.Random(seed).sample(names, len(names)), Counter()
    for _ in range(WORKERS):
        rig.start()
    rig.await_group(WORKERS)
    rig.await_progress()
    for number, name in enumerate(names, 1):
        rig.feed(events * number // len(names) - len(rig.stream.texts))
        FAULTS[name][0](rig, sentinel)
        struck[name] += 1
        report(number, name)
    rig.drain()
    return struck
