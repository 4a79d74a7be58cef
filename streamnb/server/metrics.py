"""Metrics for Prometheus. A model's come from its store, so every process reports the same; the rest are its own."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from streamnb import schema
from streamnb.errors import StreamnbError
from streamnb.log.protocol import partition_of, topic_of
from streamnb.server.health import Watched
from streamnb.stats import read_stats

if TYPE_CHECKING:
    from streamnb.server.desk import Desk
    from streamnb.worker.worker import Worker

MEDIA = "text/plain; version=0.0.4; charset=utf-8"
# Each is prefixed with streamnb_. Those that end in _total are counters.
METRICS = {
    "healthy": "1 if this process can reach the model's store and log.",
    "predictions_total": "Predictions.",
    "verdicts_total": "Predictions by the class that they named.",
    "unsure_total": "Predictions under the model's threshold.",
    "outcomes_total": "Labels and forgets by their outcome.",
    "rejects_total": "Records that could not be used.",
    "version": "Learning steps so far.",
    "class_events": "Events in the counts of each class.",
    "classes": "Classes that have events. With fewer than two there are no verdicts.",
    "features": "Features in the vocabulary.",
    "recent_judged": "Fair labels of the last hour.",
    "recent_accuracy": "The share of those that the prediction had right.",
    "accuracy": "The same over the model's life.",
    "recent_corrections_per_thousand": "Reported mistakes for each thousand predictions of the last hour.",
    "memory_bytes": "What each part of the model takes in the store.",
    "memory_budget_bytes": "What the model may take in the store.",
    "window_seconds": "How far back feedback by id, and undo, reach.",
    "window_wanted_seconds": "How far back they would reach with enough memory.",
    "lag_records": "Records of an input partition that are not yet processed.",
    "offset": "How far an input partition has been processed.",
    "worker_records_total": "Records that this worker has processed.",
    "worker_batches_total": "Batches that this worker has committed.",
    "worker_outages_total": "Outages that this worker has met.",
    "worker_conflicts_total": "Batches that another worker committed first.",
    "http_requests_total": "HTTP requests that this server has answered.",
    "receipts_pending": "Served events that this server has yet to store.",
    "receipts_dropped_total": "Served events that got no receipt, because the store was away for too long.",
}
Sample = tuple[str, float | None, dict[str, str]]


def exposition(watched: Watched) -> bytes:
    """Blocks while it asks the stores and the logs."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Collector(watched))
    return generate_latest(registry)


class _Collector(Collector):
    def __init__(self, watched: Watched) -> None:
        self._watched = watched

    def collect(self) -> Iterator[Metric]:
        families: dict[str, Metric] = {}
        for name, value, labels in _samples(self._watched):
            if value is not None:
                if name not in families:
                    kind = "counter" if name.endswith("_total") else "gauge"
                    families[name] = Metric("streamnb_" + name.removesuffix("_total"), METRICS[name], kind)
                families[name].add_sample("streamnb_" + name, labels, value)
        yield from families.values()


def _samples(watched: Watched) -> Iterator[Sample]:
    for (endpoint, status), count in list(watched.requests.items()):
        yield "http_requests_total", count, {"endpoint": endpoint, "status": str(status)}
    for desk in watched.desks:
        yield "receipts_pending", len(desk.receipts), {"model": desk.config.model}
        yield "receipts_dropped_total", desk.receipts.dropped, {"model": desk.config.model}
    for worker in watched.workers:
        for name in ("records", "batches", "outages", "conflicts"):
            yield f"worker_{name}_total", getattr(worker, name), {"model": worker.config.model}
    troubles = watched.troubles()
    hosts: list[Desk | Worker] = [*watched.workers, *watched.desks]
    for model, host in {host.config.model: host for host in hosts}.items():
        is_healthy = False
        if model not in troubles:  # else the scrape would time out, and tell nothing
            with suppress(StreamnbError):
                for name, value, labels in _of_model(host):
                    yield name, value, {"model": model, **labels}
                is_healthy = True
        yield "healthy", is_healthy, {"model": model}


def _of_model(host: "Desk | Worker") -> Iterator[Sample]:
    stats = read_stats(host.store, host.config.model)
    memory, recent = stats["memory"], stats["recent_quality"]
    plain: dict[str, Any] = {f"{name}_total": stats[name] for name in ("predictions", "unsure", "rejects")}
    plain |= {"version": stats["version"], "features": stats["features"], "classes": len(stats["classes"])}
    plain |= {"accuracy": stats["quality"]["accuracy"], "memory_budget_bytes": memory["budget_bytes"]}
    plain |= {f"recent_{name}": recent[name] for name in ("judged", "accuracy", "corrections_per_thousand")}
    yield from ((name, value, {}) for name, value in plain.items())
    for name, by, values in (
        ("verdicts_total", "label", stats["predicted"]),
        ("outcomes_total", "outcome", stats["outcomes"]),
        ("class_events", "label", stats["classes"]),
        ("memory_bytes", "part", memory["parts"]),
    ):
        yield from ((name, value, {by: key}) for key, value in values.items())
    for window in ("feedback", "undo"):
        yield "window_seconds", 86_400 * memory[f"{window}_window_days"], {"window": window}
        yield "window_wanted_seconds", 86_400 * stats["settings"][f"{window}_window_days"], {"window": window}
    for topic in host.config.inputs:
        for source, span in host.log.spans(topic).items():
            offset = stats[schema.OFFSETS].get(source, span.first)
            labels = {"topic": topic_of(source), "partition": str(partition_of(source))}
            yield "offset", offset, labels
            yield "lag_records", max(0, span.end - offset), labels
