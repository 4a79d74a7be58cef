"""What a process is running, and whether it is well."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import msgspec

if TYPE_CHECKING:
    from streamnb.server.desk import Desk
    from streamnb.worker.worker import Worker

STUCK_SECONDS = 120


class Health(msgspec.Struct):
    """The cause for each model that is in trouble."""

    status: Literal["ok", "trouble"]
    troubles: dict[str, str]


@dataclass
class Watched:
    workers: "list[Worker]" = field(default_factory=list)
    desks: "list[Desk]" = field(default_factory=list)
    requests: Counter[tuple[str, int]] = field(default_factory=Counter)  # by endpoint and status

    def troubles(self) -> dict[str, str]:
        """Asks no server, so it answers at once during an outage too."""
        causes = [(desk.config.model, desk.trouble) for desk in self.desks]
        for worker in self.workers:
            silence = time.monotonic() - worker.last_turn
            stuck = f"the worker has been on one batch for {silence:.0f} s" if silence > STUCK_SECONDS else None
            causes.append((worker.config.model, worker.trouble or stuck))
        return {model: cause for model, cause in causes if cause}

    def health(self) -> tuple[int, Health]:
        troubles = self.troubles()
        return (503, Health("trouble", troubles)) if troubles else (200, Health("ok", {}))
