"""A worker's own /healthz and /metrics."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.types import Receive, Scope, Send

from streamnb.server.asgi import RefusedError, encode, respond
from streamnb.server.guard import Guard, read_token
from streamnb.server.health import Watched
from streamnb.server.listener import address_of, http_server, listen_for_http
from streamnb.server.metrics import MEDIA, exposition
from streamnb.worker.worker import Worker

logger = logging.getLogger("streamnb")


@contextmanager
def monitoring(workers: list[Worker], host: str, port: int) -> Iterator[None]:
    token = read_token()
    guard, watched = Guard(token), Watched(workers)

    async def app(scope: Scope, _: Receive, send: Send) -> None:
        try:
            guard.check(scope["path"], dict(scope["headers"]))
            if scope["path"] == "/healthz":
                status, health = watched.health()
                await respond(send, status, encode(health))
            elif scope["path"] == "/metrics":
                await respond(send, 200, await asyncio.to_thread(exposition, watched), MEDIA.encode())
            else:
                raise RefusedError(404, "a worker has only /healthz and /metrics")
        except RefusedError as refusal:
            await refusal.send(send)

    with listen_for_http(host, port, token) as listening:
        server = http_server(app)
        thread = threading.Thread(target=server.run, args=([listening],), name="monitor")
        logger.info("health and metrics are on http://%s", address_of(listening))
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()
