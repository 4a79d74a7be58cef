"""The server as a process: listen, warm up, serve until a signal, and put everything away."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import msgspec
import uvicorn

from streamnb.config import Config
from streamnb.database import MEMORY
from streamnb.errors import StreamnbError
from streamnb.events import decode
from streamnb.model.state import FIRST_ROWS
from streamnb.recipe import Recipe
from streamnb.server.app import App
from streamnb.server.desk import Desk
from streamnb.server.guard import read_token
from streamnb.server.health import Watched
from streamnb.server.listener import address_of, http_server, listen, listen_for_http
from streamnb.server.reader import Reader
from streamnb.server.spamd import Spamd, networks
from streamnb.service import Service
from streamnb.worker.worker import Worker

logger = logging.getLogger("streamnb")
GRACE_SECONDS = 10


def serve(
    config: Config | Sequence[Config],
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    spamd_host: str | None = None,
    spamd_port: int | None = None,
    spamd_allow: Sequence[str] = (),
    spamd_model: str | None = None,
    on_ready: Callable[[str], None] | None = None,
) -> None:
    """Serve one model or several until SIGTERM or SIGINT. Call it from the main thread.

    A port of 0 picks a free one. `on_ready` gets the URL once connections are taken, and must return soon.
    """
    configs = [config] if isinstance(config, Config) else list(config)
    token, allowed, names = read_token(), networks(spamd_allow), [one.model for one in configs]
    if spamd_model not in (None, *names):
        raise StreamnbError(f"--spamd-model {spamd_model} is not served; choose one of: {', '.join(names)}")
    with ExitStack() as stack:
        http, mail = stack.enter_context(listen_for_http(host, port, token)), None
        if spamd_port is not None:
            needs = None if spamd_allow else "spamd has no passwords, so name your mail servers with --spamd-allow"
            mail = stack.enter_context(listen(spamd_host or host, spamd_port, needs=needs))
        watched, desks = Watched(), {}
        for one in configs:
            desks[one.model] = Desk(one)
            stack.callback(desks[one.model].close)
            _warm_up(one, desks[one.model].reader.recipe)
            if not one.kafka and one.store != MEMORY:  # nobody else can send to a log in memory
                watched.workers.append(Worker(one))
        watched.desks += desks.values()
        spamd = Spamd(desks[spamd_model or names[0]], allowed)
        server = http_server(App(desks, watched, token))
        with asyncio.Runner(loop_factory=server.config.get_loop_factory()) as runner:
            runner.run(_run(server, http, spamd, mail, watched, on_ready))


async def _run(
    server: uvicorn.Server,
    http: socket.socket,
    spamd: Spamd,
    mail: socket.socket | None,
    watched: Watched,
    on_ready: Callable[[str], None] | None,
) -> None:
    loop = asyncio.get_running_loop()

    def stop(*_: object) -> None:
        server.should_exit = True

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)  # uvicorn passes a signal on once it has stopped
    threads = ThreadPoolExecutor(len(watched.workers) or 1)
    workers = [loop.run_in_executor(threads, worker.run) for worker in watched.workers]
    chores = [asyncio.create_task(desk.tend()) for desk in watched.desks]
    for running in (*workers, *chores):
        running.add_done_callback(stop)
    try:
        mail_server = await asyncio.start_server(spamd.converse, sock=mail) if mail else None
        if mail:
            logger.info("spamd is on %s", address_of(mail))
        logger.info("serving on %s", url := f"http://{address_of(http)}")
        if on_ready:
            on_ready(url)
        await server.serve([http])
        if mail_server:
            mail_server.close()
        if spamd.conversations:
            await asyncio.wait(spamd.conversations, timeout=GRACE_SECONDS)
    finally:
        for worker in watched.workers:
            worker.stopping.set()
        for chore in chores:
            chore.cancel()
        ends = await asyncio.gather(*workers, *chores, return_exceptions=True)
        threads.shutdown()
    for end in ends:
        if isinstance(end, Exception):
            raise end


def _warm_up(config: Config, recipe: Recipe) -> None:
    """Compiling holds the interpreter for seconds, so rehearse on a scratch model before anyone waits."""
    features = dict.fromkeys(map(str, range(2 * FIRST_ROWS)), 1)  # enough to make the model grow
    records = [msgspec.json.encode({"id": n, "features": features, "label": n}) for n in (1, 2)]
    scratch = msgspec.structs.replace(config, store=MEMORY, kafka=None, settings={}, recipe=msgspec.to_builtins(recipe))
    with Service(scratch) as service:
        service.submit(records)
        Reader(scratch.model, service.store).predict(decode(records[0]), explained=True)
        service.submit([b'{"id": 1, "label": 2, "by": "a"}', b'{"id": 2, "forget": true}'])
