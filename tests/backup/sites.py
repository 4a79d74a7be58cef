"""A model on one pair of servers, driven as an operator would, but in this process."""

import json
import threading
import time
from contextlib import ExitStack, closing, contextmanager

from typer.testing import CliRunner

from streamnb import Client, config, schema
from streamnb.cli import app
from streamnb.service import Service
from streamnb.stats import read_stats
from streamnb.store import open_store
from streamnb.store.protocol import pages
from streamnb.worker.worker import Worker
from tests.servers import wait_until
from tests.support import encode, feed, stored_counts, table


class Site(ExitStack):
    def __init__(self, path=None, **settings):
        super().__init__()
        self.flags = [f"--set={name}={value}" for name, value in settings.items()] + [f"--config={path}"] * bool(path)
        self.config = config.load(path, **settings)
        self.store = self.enter_context(closing(open_store(self.config)))
        self.client = self.enter_context(Client(self.config))
        self.log = self.client.log

    def command(self, *arguments, stdin=None):
        return CliRunner().invoke(app, [*map(str, arguments), *self.flags], input=stdin, catch_exceptions=False)

    def export(self):
        return self.command("export").stdout_bytes

    def load(self, snapshot, *flags):
        return self.command("import", "-", *flags, stdin=snapshot)

    def feed(self, *events):
        with Service(self.config) as service:
            return feed(service, *events)

    def send(self, events, topic="events"):
        """On one partition, and later than whatever was sent before."""
        time.sleep(0.002)
        topic = getattr(self.config.topics, topic, topic)
        self.log.ensure([topic])
        return self.log.append(topic, encode(events))

    def catch_up(self, **options):
        Worker(self.config, **options).run(until_idle=True)

    @contextmanager
    def working(self):
        worker = Worker(self.config)
        thread = threading.Thread(target=worker.run)
        thread.start()
        try:
            yield worker
            assert thread.is_alive()
        finally:
            worker.stopping.set()
            thread.join()

    def wait_for_counts(self, counts):
        wait_until(lambda: self.counts() == counts, "the counts")

    def counts(self):
        return stored_counts(self.store)

    def total(self, name):
        return table(self.store, schema.STATS).get(name, 0)

    def stats(self):
        return read_stats(self.store, self.config.model)

    def published(self, topic="predictions"):
        spans = self.log.spans(getattr(self.config.topics, topic))
        return [json.loads(v) for s, span in spans.items() for chunk in self.log.read(s, *span) for v in chunk.values]

    def contents(self):
        """All that a snapshot must carry, but for its positions in the log."""
        summary, minutes = self.store.tables(schema.SUMMARY, schema.MINUTES)
        labels = json.loads(summary.get(b"summary", "{}")).get("labels", [])
        names = [*schema.cell_tables(labels), *schema.counter_tables(labels, minutes)]
        tables = dict(zip(names, self.store.tables(*names), strict=True))
        return tables | {name: list(pages(self.store, name)) for name in schema.KEPT_JOURNALS}
