"""Workers as a process: a thread for each model, and a clean stop on a signal."""

import os
import signal
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext

from streamnb.config import Config, load_all, require_shared_log
from streamnb.errors import StreamnbError
from streamnb.runtime import suit_batches
from streamnb.worker.worker import Worker


def work(
    configs: Sequence[Config] | None = None,
    *,
    only: Sequence[str] | None = None,
    until_idle: bool = False,
    accept_gap: bool = False,
    monitor_host: str | None = None,
    monitor_port: int | None = None,
) -> None:
    """Serve models until SIGTERM or SIGINT; by default those of STREAMNB_CONFIG and the other variables.

    `only` picks among the input topics: "events" (every one that brings content), "feedback", or a topic's name.
    With `monitor_port` or STREAMNB_MONITOR_PORT, /healthz and /metrics are served there.
    """
    suit_batches()
    configs = load_all() if configs is None else configs
    workers: list[Worker] = []
    stopped = False

    def stop(*_: object) -> None:
        nonlocal stopped
        stopped = True
        for worker in workers:
            worker.stopping.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    for config in configs:
        require_shared_log(config)
        if topics := [topic for topic in config.inputs if not only or {topic, _role(config, topic)} & set(only)]:
            workers.append(Worker(config, topics, accept_gap=accept_gap))
    if not workers:
        raise StreamnbError(f"no input topic matches {', '.join(only or [])}; give events, feedback or a topic's name")
    if stopped:
        return
    with _monitor(workers, monitor_host, monitor_port), ThreadPoolExecutor(len(workers)) as threads:
        running = [threads.submit(worker.run, until_idle=until_idle) for worker in workers]
        wait(running, return_when=FIRST_EXCEPTION)
        stop()
    for finished in running:
        finished.result()


def _monitor(workers: list[Worker], host: str | None, port: int | None) -> AbstractContextManager[None]:
    if not (given := os.environ.get("STREAMNB_MONITOR_PORT") if port is None else str(port)):
        return nullcontext()
    if not given.isdecimal() or int(given) > 65535:
        raise StreamnbError(f"the monitor port is {given!r}; give a number up to 65535")
    from streamnb.server.monitor import monitoring

    return monitoring(workers, host or os.environ.get("STREAMNB_MONITOR_HOST") or "127.0.0.1", int(given))


def _role(config: Config, topic: str) -> str:
    return "events" if topic in config.event_topics else "feedback"
