"""Plays a stream into a model that is the demo's own."""

import math
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from streamnb import config as configs
from streamnb import schema
from streamnb.client import Client
from streamnb.config import Config, Topics
from streamnb.demo.streams import Stream
from streamnb.errors import StreamnbError
from streamnb.stats import read_stats
from streamnb.store import open_store
from streamnb.store.protocol import pages
from streamnb.worker.worker import Worker

TICK_SECONDS = 0.25


def own_config(stream: Stream, flags: dict[str, Any], folder: Path) -> Config:
    """The user's recipe and settings. Servers count only if a flag names them, and there the model gets a new name."""
    asked, kafka = configs.load(**flags), flags.get("kafka")
    store = None if flags.get("store") == "memory" else flags.get("store")  # the worker must see the sender's log
    model = f"demo-{stream.name}-{secrets.token_hex(3)}" if store or kafka else stream.name
    return msgspec.structs.replace(
        asked,
        model=model,
        store=store or str(folder / "demo.db"),
        kafka=kafka,
        group=f"streamnb.{model}",
        topics=Topics(*(f"streamnb.{model}.{role}" for role in Topics.__struct_fields__)),
        mappings={},
        recipe=asked.recipe or ({"kind": stream.kind} if stream.kind else {}),
    )


def play(stream: Stream, config: Config, advance: Callable[[int], None]) -> dict[str, Any]:
    """Send the stream's opening, each batch once a worker has done the one before.

    Returns the model's stats, with the `cause` of its latest reject.
    """
    with _working(config) as (worker, running), Client(config) as client:
        for batch in stream.opening(client):
            if _send(client, batch):
                limit = f"{client.log.record_bytes:,} bytes that {client.log.name} takes"
                raise StreamnbError(f"a record of {stream.about} is over the {limit}; take it out")
            # Ours are the only records in these topics, so their number says when the worker has caught up.
            sent = sum(span.end for topic in config.inputs for span in client.log.spans(topic).values())
            while worker.records < sent:
                if wait([running], timeout=0.01).done:
                    running.result()
            advance(len(batch))
    with closing(open_store(config)) as store:
        causes = [msgspec.json.decode(page)["cause"] for _, page in pages(store, schema.REJECTS)]
        return read_stats(store, config.model) | {"cause": causes[-1] if causes else None}


@contextmanager
def flowing(plays: Sequence[tuple[Stream, Config]], on_error: Callable[[str], None]) -> Iterator[None]:
    """Keep events coming, at a rate that ebbs and flows. On the embedded log, the server is their worker."""
    stopping = threading.Event()

    def trickle(clients: list[Client]) -> None:
        while not stopping.wait(TICK_SECONDS):
            count = round(16 + 5 * math.sin(time.monotonic() / 5) + 2 * math.sin(time.monotonic() / 1.3))
            try:
                for (stream, _), client in zip(plays, clients, strict=True):
                    _send(client, stream.more(client, count))
            except StreamnbError as error:
                on_error(str(error))
                stopping.wait(10)

    with ExitStack() as stack:
        for _, config in plays:
            if config.kafka:
                stack.enter_context(_working(config))
        clients = [stack.enter_context(Client(config)) for _, config in plays]
        sender = threading.Thread(target=trickle, args=(clients,))
        sender.start()
        stack.callback(sender.join)
        stack.callback(stopping.set)
        yield


def _send(client: Client, records: list[bytes]) -> list[int]:
    too_large = client.publish(client.config.topics.events, [None] * len(records), records)
    client.flush()
    return too_large


@contextmanager
def _working(config: Config) -> Iterator[tuple[Worker, Future[None]]]:
    worker = Worker(config)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(worker.run)
        try:
            yield worker, running
        finally:
            worker.stopping.set()
    running.result()
