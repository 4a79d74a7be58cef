"""A learner that only reads: the replica of a model in a store, which workers go on teaching."""

import logging
import time
from contextlib import ExitStack

from streamnb import schema
from streamnb.config import Config
from streamnb.engine.replica import Replica
from streamnb.errors import OutageError, StreamnbError
from streamnb.estimators.learner import Learner
from streamnb.estimators.lessons import UNDO_WINDOW, Lessons
from streamnb.store import open_store

logger = logging.getLogger("streamnb")
RETRY_SECONDS = 5.0


class Follower(Learner):
    def __init__(self, config: Config, refresh_seconds: float) -> None:
        self._store, self._name, self._refresh_seconds = open_store(config), config.model, refresh_seconds
        with ExitStack() as on_failure:
            on_failure.callback(self._store.close)
            (about,) = self._store.tables(schema.MODEL)
            if not about:
                raise StreamnbError(f"{self._store.name} has no model {config.model!r}; check store= and model=")
            self._replica = Replica(self._store, schema.manifest(about))
            super().__init__(self._replica.model)
            self.lessons = (
                Lessons(UNDO_WINDOW) if self.model.recipe.kind == "auto" else None
            )  # for a copy, which learns
            self.refresh()
            on_failure.pop_all()

    def refresh(self) -> None:
        try:
            self._replica.sync()
        finally:  # an outage may come after some of the changes
            self.single.model = self._replica.model
            self.labels = list(self.model.labels)
            self.classes = {label: at for at, label in enumerate(self.labels)}
        self._due = time.monotonic() + self._refresh_seconds

    def catch_up(self) -> None:
        if time.monotonic() >= self._due:
            try:
                self.refresh()
            except OutageError as error:
                logger.warning("classifying with the counts last read: %s", error)
                self._due = time.monotonic() + max(RETRY_SECONDS, self._refresh_seconds)

    def check_own(self) -> None:
        raise StreamnbError(
            f"the model {self._name!r} is opened from its store, and changes only through its log; "
            "send the label with streamnb.Client, or learn privately on copy.deepcopy(estimator)"
        )

    def close(self) -> None:
        self._due = float("inf")
        self._store.close()
