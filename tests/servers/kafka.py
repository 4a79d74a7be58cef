"""Apache Kafka as a single KRaft node, with the few things that tests do to a broker from outside."""

import logging
import secrets
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

from tests.servers.java import FULL_SPEED, QUICK_START, java, write_properties
from tests.servers.process import HOST, PATIENCE, Server, free_port, run, wait_until

SINGLE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "CLIENT",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "group.consumer.min.heartbeat.interval.ms": 200,
    "group.consumer.heartbeat.interval.ms": 200,
    # After a crash the broker may not come back until its old session has run out.
    "broker.heartbeat.interval.ms": 200,
    "broker.session.timeout.ms": 4000,
    # Retention acts promptly, but only on a topic that asks for it: records with old timestamps stay.
    "log.retention.ms": -1,
    "log.retention.check.interval.ms": 500,
    "log.initial.task.delay.ms": 500,
    "log.flush.start.offset.checkpoint.interval.ms": 200,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
}


class Kafka(Server):
    """A broker at `address`. Keywords are broker settings, with underscores for dots: `message_max_bytes=1000`.

    The JVM is tuned to start quickly; `full_jit` tunes it for throughput instead, as benchmarks need.
    """

    ready_line = "Kafka Server started"
    protocol = "PLAINTEXT"

    def __init__(self, *, full_jit=False, **properties):
        self._java = java(FULL_SPEED if full_jit else QUICK_START)
        self._extra_properties = _dotted(properties)
        self.port = free_port()
        self.address = f"{HOST}:{self.port}"

    @property
    def admin_settings(self):
        """librdkafka settings for a client that may do anything."""
        return {"bootstrap.servers": self.address}

    def admin(self):
        """A new admin client. Keep it in a variable for as long as its requests are under way."""
        # The logger keeps its complaints about a broker that a test has stopped off standard error.
        return AdminClient(self.admin_settings, logger=logging.getLogger(__name__))

    def create_topic(self, name, partitions=1, **config):
        """Block until the topic takes records. Underscores in `config` stand for dots: `retention_ms=1`."""
        admin = self.admin()
        admin.create_topics([NewTopic(name, partitions, 1, config=_dotted(config))])[name].result(PATIENCE)
        wait_until(lambda: _serves(admin, [name]), f"topic {name}")

    def delete_topic(self, name):
        admin = self.admin()
        admin.delete_topics([name])[name].result(PATIENCE)
        wait_until(lambda: name not in admin.list_topics(timeout=PATIENCE).topics, f"topic {name} to go")

    def delete_records(self, topic, partition, before):
        """Drop the records below offset `before`, as retention would."""
        admin = self.admin()
        (deletion,) = admin.delete_records([TopicPartition(topic, partition, before)]).values()
        if start := deletion.result(PATIENCE).low_watermark:
            # Until the broker has written the new start down, a crash would bring the records back.
            checkpoint = self.folder / "data" / "log-start-offset-checkpoint"
            line = f"{topic} {partition} {start}"
            wait_until(lambda: line in checkpoint.read_text().splitlines(), "the deletion to reach the disk")

    def read(self, topic):
        """Every record now in the topic, by partition and then offset. It joins no group and commits nothing."""
        settings = {
            "group.id": "reader",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "fetch.wait.max.ms": 10,
            "fetch.queue.backoff.ms": 10,
        }
        records = []
        with closing(Consumer(self.admin_settings | settings)) as consumer:
            unfinished = set(_partitions(consumer, topic))
            consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unfinished])
            while unfinished:
                message = consumer.poll(PATIENCE)
                if message is None:
                    raise TimeoutError(f"waited {PATIENCE} s for the end of topic {topic}")
                if not message.error():
                    records.append(message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())
                else:
                    raise KafkaException(message.error())
        return sorted(records, key=lambda record: (record.partition(), record.offset()))

    def console_produce(self, topic, lines):
        """Send each string as a record with Apache's Java console producer."""
        self._console("ConsoleProducer", topic, "--sync", input="".join(f"{line}\n" for line in lines))

    def console_consume(self, topic, count):
        """The first `count` records as strings, read by Apache's Java console consumer; fewer if no more come."""
        options = ("--from-beginning", "--max-messages", str(count), "--timeout-ms", "30000")
        return self._console("consumer.ConsoleConsumer", topic, *options).split("\n")[:-1]

    def properties(self):
        controller = f"{HOST}:{free_port()}"
        return SINGLE_NODE | {
            "listeners": f"CLIENT://{self.address},CONTROLLER://{controller}",
            "listener.security.protocol.map": f"CLIENT:{self.protocol},CONTROLLER:PLAINTEXT",
            "controller.quorum.voters": f"1@{controller}",
        }

    def console_properties(self):
        return {"security.protocol": self.protocol}

    def prepare(self):
        config = self.folder / "server.properties"
        write_properties(config, self.properties() | {"log.dirs": self.folder / "data"} | self._extra_properties)
        write_properties(self.folder / "console.properties", self.console_properties())
        run(*java(), "kafka.tools.StorageTool", "format", "--config", config, "--cluster-id", secrets.token_hex(11))

    def command(self):
        return [*self._java, "kafka.Kafka", "server.properties"]

    def start(self):
        super().start()
        admin = self.admin()
        wait_until(lambda: _serves(admin, admin.list_topics(timeout=PATIENCE).topics), "the topics to be served")

    def _console(self, tool, topic, *options, input=None):
        where = ("--bootstrap-server", self.address, "--topic", topic)
        config = ("--command-config", self.folder / "console.properties")
        return run(*java(), f"org.apache.kafka.tools.{tool}", *where, *config, *options, input=input)


def _dotted(settings):
    return {name.replace("_", "."): str(value) for name, value in settings.items()}


def _partitions(client, topic):
    metadata = client.list_topics(topic, timeout=PATIENCE).topics[topic]
    if metadata.error:
        raise KafkaException(metadata.error)
    return list(metadata.partitions)


def _serves(admin, topics):
    """Whether each partition answers. Metadata alone names a leader a moment before it is ready."""
    try:
        ends = {
            TopicPartition(topic, each): OffsetSpec.latest() for topic in topics for each in _partitions(admin, topic)
        }
        for end in admin.list_offsets(ends).values() if ends else ():
            end.result(PATIENCE)
    except KafkaException:
        return False
    return True
