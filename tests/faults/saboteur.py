"""The real worker command, with traps patched in from outside.

An order is a file named after a step, holding the name of a mishap. The first worker to reach that step claims it by
renaming it to `struck-PID`, and suffers the mishap.
"""

import os
import signal
import sys
import time
from functools import wraps

import redis
from confluent_kafka import Consumer, KafkaError, KafkaException

from streamnb import cli, config
from streamnb.engine import lease
from streamnb.engine.engine import Engine
from streamnb.engine.plan import Plan
from streamnb.engine.replica import Replica
from streamnb.errors import OutageError
from streamnb.log import kafka_group
from streamnb.log.kafka import KafkaLog
from streamnb.log.kafka_group import KafkaSubscription
from streamnb.service import Service
from streamnb.store.redis import RedisStore
from streamnb.store.sqlite import SqliteStore
from streamnb.worker.progress import Progress

GUARDS = {"marks": lambda table, field: table == "commits", "head": lambda *guard: guard == ("model", b"head")}


def run(arguments, orders, output, without=None, prepare=None):
    """`without` names a guard to take out."""
    with output.open("a") as file:
        os.dup2(file.fileno(), sys.stderr.fileno())
    _lay_traps(orders)
    if without:
        _take_out(GUARDS[without])
    if prepare:
        prepare()
    sys.argv = ["streamnb", "worker", *arguments]
    cli.main()


def hide_the_memory_limit():
    """As if neighbours had filled the server: a limit that we could see would also shrink the model's budget."""
    RedisStore.capacity = lambda _: None


def fail_once(method):
    """Have this method of the group's consumer time out the first time."""

    class Unlucky(Consumer):
        pass

    def fail(*_):
        delattr(Unlucky, method)
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT))

    setattr(Unlucky, method, fail)
    kafka_group.Consumer = Unlucky


def learn_slowly():
    def run_slowly(plan, run=Plan.run):
        time.sleep(1.2 * lease.SECONDS)
        return run(plan)

    Plan.run = run_slowly


def _lay_traps(orders):
    def trap(step):
        claim = orders / f"struck-{os.getpid()}"
        try:
            (orders / step).rename(claim)
        except FileNotFoundError:
            return
        MISHAPS[claim.read_text()](claim)

    def at(owner, method, *, before=None, after=None, when=lambda *_: True):
        original = getattr(owner, method)

        @wraps(original)
        def trapped(self, *arguments):
            if before and when(self, *arguments):
                trap(before)
            result = original(self, *arguments)
            if after and result is not False and when(self, *arguments):
                trap(after)
            return result

        setattr(owner, method, trapped)

    def classifies_and_learns(_, commit):
        return ("stats", "predictions") in commit.increments and any(a.journal == "votes" for a in commit.appends)

    def publish_in_halves(log, topic, keys, values, publish=KafkaLog.publish):
        half = len(values) // 2
        publish(log, topic, keys[:half], values[:half])
        if half and topic.endswith("predictions") and (orders / "half published").exists():
            log.flush()
            trap("half published")
        publish(log, topic, keys[half:], values[half:])

    at(Engine, "process", before="consumed")
    at(Plan, "run", before="holding the lease", after="learned", when=lambda plan: len(plan.votes))
    at(Replica, "commit", before="about to commit", when=classifies_and_learns)
    for store in (RedisStore, SqliteStore):
        at(store, "commit", after="committed", when=classifies_and_learns)
    KafkaLog.publish = publish_in_halves
    at(Progress, "committed", after="published")
    at(KafkaSubscription, "acknowledge", before="about to acknowledge")
    at(Progress, "adopt", before="taking on partitions", when=lambda _, sources: sources)
    at(KafkaLog, "read", before="reading an event back")


def _take_out(is_guard):
    def commit_unguarded(store, commit, original=RedisStore.commit):
        commit.guards = [guard for guard in commit.guards if not is_guard(*guard[:2])]
        return original(store, commit)

    RedisStore.commit = commit_unguarded


def _stall(claim):
    """Only this thread, so the group still hears from the worker."""
    while claim.exists():
        time.sleep(0.01)


def _fail(_):
    raise OutageError("the connection broke")


def _lose_the_next_answer(_):
    """Below the Redis client, which then sends the commit again."""
    read = redis.connection.AbstractConnection.read_response

    def lose(connection, *arguments, **options):
        redis.connection.AbstractConnection.read_response = read
        read(connection, *arguments, **options)
        connection.disconnect()
        raise redis.ConnectionError("the answer was lost")

    redis.connection.AbstractConnection.read_response = lose


def _put_the_clock_forward(_, now=time.time):
    time.time = lambda: now() + 400 * 86_400


MISHAPS = {
    "kill": lambda _: os.kill(os.getpid(), signal.SIGKILL),
    "stall": _stall,
    "fail": _fail,
    "lose the answer": _lose_the_next_answer,
    "wrong clock": _put_the_clock_forward,
}


def warm_up():
    """Load the kernels."""
    with Service(config.load(store="memory", kind="multinomial")) as service:
        service.submit([b'{"id": "a", "text": "aa bb", "label": "x"}', b'{"id": "b", "text": "cc"}'])
        service.submit([b'{"id": "a", "label": "y"}', b'{"id": "b", "label": "x"}'])
