"""One model on real servers: its stream, its worker processes, and the orders that strike them."""

import itertools
import multiprocessing
import os
import signal
import time
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property

from confluent_kafka import ConsumerGroupState, Producer

from streamnb import config
from streamnb.errors import OutageError
from streamnb.log import open_log
from streamnb.store import open_store
from tests.faults import saboteur
from tests.faults.stream import Stream
from tests.servers import wait_until
from tests.servers.process import PATIENCE
from tests.support import table

PARTITIONS = 3
AT_REST = (ConsumerGroupState.STABLE, ConsumerGroupState.EMPTY)
QUICK_GROUP = {"session.timeout.ms": 1500, "heartbeat.interval.ms": 100}

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["tests.faults.warm"])


class Worker:
    def __init__(self, arguments, orders, output, **options):
        output.touch()
        self._output = output
        self.process = processes.Process(target=saboteur.run, args=(arguments, orders, output), kwargs=options)
        self.process.start()

    @property
    def said(self):
        return self._output.read_text()

    def wait(self):
        self.process.join(PATIENCE)
        return self.process.exitcode

    def stop(self):
        self.process.terminate()
        assert self.wait() == 0, self.said

    @contextmanager
    def frozen(self):
        os.kill(self.process.pid, signal.SIGSTOP)
        yield
        os.kill(self.process.pid, signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self.process.join()


class Rig:
    """With `kafka` None, on the embedded log. `options` go to each worker's saboteur."""

    def __init__(self, kafka, store, model, folder, *, seed=0, rdkafka=QUICK_GROUP, **options):
        self.kafka, self.stream, self.workers, self._options = kafka, Stream(seed), [], options
        self.folder, self._numbers, self._stack = folder, itertools.count(), ExitStack()
        settings = {"store": store, "model": model, "kind": "multinomial", "memory_mb": 4096}
        settings |= {"partitions": PARTITIONS}
        settings |= {"kafka": kafka.address} if kafka else {}
        self.config = config.load(**settings)
        self._flags = [f"--set={name}={value}" for name, value in settings.items()]
        self._flags += [f'--set=rdkafka."{name}"={value}' for name, value in rdkafka.items()]
        self.log = self._stack.enter_context(closing(open_log(self.config)))
        self.log.ensure(self.config.inputs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    @cached_property
    def store(self):
        return self._stack.enter_context(closing(open_store(self.config)))

    def launch(self, *flags, **options):
        """A worker that may end as it likes."""
        output = self.folder / f"worker-{next(self._numbers)}.log"
        worker = Worker([*self._flags, *flags], self.folder, output, **self._options | options)
        self._stack.callback(worker.kill)
        return worker

    def start(self, *flags, **options):
        """A worker that must keep running."""
        self.workers.append(self.launch(*flags, **options))
        return self.workers[-1]

    def replace(self, worker):
        self.workers.remove(worker)
        self.start()

    def feed(self, events):
        self._send(self.stream.take(events))

    def until(self, condition, what, trickle=30):
        """Wait, with events coming in all the while."""

        def holds():
            for worker in [worker for worker in self.workers if worker.process.exitcode not in (None, -9)]:
                # One that finds a server away as it starts says so and ends. A supervisor would start it again.
                assert worker.said.startswith(("streamnb: cannot reach", "streamnb: no sentinel")), worker.said
                self.replace(worker)
            self.feed(trickle)
            try:
                return condition()
            except OutageError:
                return False

        return wait_until(holds, what)

    def keep_feeding(self, seconds):
        deadline = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > deadline, "time to pass")

    def order(self, mishap, step):
        """Returns the worker that was struck, and its claim, whose removal ends a stall."""
        for claim in self.folder.glob("struck-*"):
            claim.unlink()
        (self.folder / "order").write_text(mishap)
        (self.folder / "order").rename(self.folder / step)
        if step == "taking on partitions":
            self.start()
        claim = self.until(lambda: next(self.folder.glob("struck-*"), None), f"a worker to reach {step!r}")
        return next(worker for worker in self.workers if claim.name == f"struck-{worker.process.pid}"), claim

    def total(self, name):
        return table(self.store, "stats").get(name, 0)

    def await_progress(self, total="version"):
        before = self.until(lambda: [self.total(total)], "the store")[0]
        self.until(lambda: self.total(total) > before, f"{total} to rise")

    def await_group(self, members, **options):
        """Until the group has this many members, each with its share of the partitions."""
        admin = self.kafka.admin()

        def is_settled():
            described = admin.describe_consumer_groups([self.config.group])[self.config.group]
            if described.exception() or described.result().state not in AT_REST:
                return False
            shares = [len(member.assignment.topic_partitions) for member in described.result().members]
            return len(shares) == members and all(share * members == 2 * PARTITIONS for share in shares)

        self.until(is_settled, f"a group of {members}", **options)

    def flush(self):
        """See that the log has all that was fed, and every event whose feedback has gone ahead."""
        self._send(self.stream.finish())
        assert not self.kafka or self._producer.flush(PATIENCE) == 0

    def drain(self):
        """Let the workers finish the stream, and stop them."""
        self.flush()
        ends = self.ends()

        def behind():
            return self.lag(ends) + len(self.store.tables("waiting")[0])

        while self.workers and (left := behind()):  # however long it takes, so long as it moves
            self.until(lambda left=left: behind() != left, "the workers to go on", trickle=0)
        while self.workers:
            worker = self.workers.pop()
            worker.stop() if "taking on" in worker.said else worker.kill()  # else it may not heed signals yet

    def catch_up(self, *flags):
        self.flush()
        worker = self.launch("--until-idle", *flags)
        assert worker.wait() == 0, worker.said
        return worker

    def ends(self):
        return {source: span.end for topic in self.config.inputs for source, span in self.log.spans(topic).items()}

    def lag(self, ends):
        offsets = table(self.store, "offsets")
        return sum(max(0, end - offsets.get(source, 0)) for source, end in ends.items())

    def results(self, role):
        """(key, value) of every record in a topic."""
        for source, span in self.log.spans(getattr(self.config.topics, role)).items():
            for records in self.log.read(source, *span):
                yield from zip(records.keys, records.values, strict=True)

    @cached_property
    def _producer(self):
        settings = {"enable.idempotence": True, "reconnect.backoff.max.ms": 500, "log_level": 0}
        return Producer(self.kafka.admin_settings | settings | {"queue.buffering.max.messages": 10**6})

    def _send(self, records):
        topics = self.config.topics
        if self.kafka:
            for topic, key, value, timestamp in records:
                self._producer.produce(getattr(topics, topic), value, key, timestamp=timestamp)
            self._producer.poll(0)
        elif records := list(records):  # the embedded log sets the times itself, so only one topic keeps their order
            self.log.publish(topics.events, [record.key for record in records], [record.value for record in records])
