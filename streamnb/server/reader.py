"""A replica that only classifies, so that no answer waits for a commit or for the store."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from streamnb import schema
from streamnb.engine.replica import Replica
from streamnb.events import Event
from streamnb.model.explain import explain
from streamnb.model.single import Single
from streamnb.results import Prediction
from streamnb.store.protocol import Store


class Reader:
    """Any thread may `predict`, while one at a time calls `refresh`."""

    def __init__(self, name: str, store: Store) -> None:
        manifest = schema.manifest(store.tables(schema.MODEL)[0])
        self.recipe, self._name, self._lock = manifest.recipe, name, threading.Lock()
        with self._lock:
            self._replica = Replica(cast(Store, _Unlocking(store, self._lock)), manifest)
        self.refresh()
        self._single = Single(self._replica.model)

    def refresh(self) -> None:
        with self._lock:
            self._replica.sync()

    def predict(self, event: Event, explained: bool = False) -> Prediction:
        """Raises UnusableError for an event that does not suit the model."""
        with self._lock:
            single = self._single
            single.model = model = self._replica.model
            single.read(event.text, event.parsed_mail, event.features)
            prediction = single.predict(event.id, self._name)  # type: ignore[arg-type]
            if explained and prediction.label is not None:
                prediction.explanation = explain(model, single.features, 0, model.labels.index(prediction.label))
            return prediction


class _Unlocking:
    """A store that lets go of a lock while it is asked. Between two questions, a replica's model is whole."""

    def __init__(self, store: Store, lock: threading.Lock) -> None:
        self._store, self._lock = store, lock

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._store, name)
        return partial(self._ask, found) if callable(found) else found

    def _ask(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        self._lock.release()
        try:
            answer = method(*arguments, **options)
        finally:
            self._lock.acquire()
        return iter(partial(self._ask, next, answer, None), None) if isinstance(answer, Iterator) else answer
