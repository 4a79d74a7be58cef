"""One event at a time, in a few microseconds: the batch's own loop, on arrays that are made once."""

import numpy as np

from streamnb.compiled.jit import pinned
from streamnb.features.document import Fields
from streamnb.features.extractor import Extractor
from streamnb.mail.message import Mail
from streamnb.model.loop import Run, new_steps
from streamnb.model.model import Model
from streamnb.model.summary import NOTHING
from streamnb.results import Prediction


class Single:
    """`read` an event, then `predict`, `learn` or `undo` it, in any order. Not for two threads at once.

    `model` may be replaced by another of the same recipe, as a replica's is when it loads afresh.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.extractor = model, Extractor(model.recipe)
        self._document: bytes | None = b""
        self.features = self.extractor.one(b"")
        self._unusable = self.features.events["unusable"].data
        # A memoryview reads or writes one number several times faster than an array does.
        steps = self._steps = new_steps(1)
        self._predict, self._learn, self._undo, self._undo_weight = (
            steps[field].data for field in ("predict", "learn", "undo", "undo_weight")
        )
        self._verdict, self._confidence, self._version, self._weight = (
            steps[field].data for field in ("verdict", "confidence", "version", "weight")
        )
        steps["fair"] = True
        self._fit_classes()
        self._stream = pinned(model.kind.stream, model.state, self.features, self._run, 0)

    def read(self, text: str | None = None, mail: Mail | None = None, fields: Fields | None = None) -> None:
        """Raises UnusableError for an event that does not suit the model."""
        document = self.extractor.document(text, mail, fields)
        if document != self._document:
            self._document = None
            self.features = self.extractor.one(document)
            if self._unusable[0]:
                raise self.extractor.objection(fields)
            self._document = document

    def classify(self) -> int:
        """The verdict's class, or NOTHING before two have events. Fills `probabilities` and `scores`, as in a Run."""
        self._take_step(True, NOTHING, NOTHING)
        return self._verdict[0]

    def predict(self, id: str | None, model_name: str) -> Prediction:
        """`classify`, as a result."""
        verdict, model = self.classify(), self.model
        if verdict == NOTHING:
            return Prediction(id, model_name, None, {}, {}, True, self._version[0])
        probabilities, scores = {}, {}
        for at in self._ranked:
            if (probability := self.probabilities[at]) == probability:
                probabilities[model.labels[at]], scores[model.labels[at]] = probability, self.scores[at]
        unsure = self._confidence[0] < model.settings.unsure_below
        return Prediction(id, model_name, model.labels[verdict], probabilities, scores, unsure, self._version[0])

    def learn(self, label: int) -> int:
        """Learn a label that came with its event. Returns the weight that `undo` needs: 0 if nothing was added."""
        self._take_step(False, label, NOTHING)
        return self._weight[0]

    def undo(self, label: int, weight: int) -> None:
        self._undo_weight[0] = weight
        self._take_step(False, NOTHING, label)

    def _take_step(self, predict: bool, learn: int, undo: int) -> None:
        model = self.model
        if model.labels is not self._labels:  # a model makes a new list whenever it gains a class
            self._fit_classes()
        self._predict[0], self._learn[0], self._undo[0] = predict, learn, undo
        while not self._stream(model.state, self.features, self._run, 0):
            model.make_room(self.features, 0)

    def _fit_classes(self) -> None:
        self._labels, self._ranked = self.model.labels, self.model.state.ranked.tolist()
        self._run = Run(self._steps, *np.empty((2, 1, len(self._labels))))
        self.probabilities: memoryview[float] = self._run.probabilities[0].data
        self.scores: memoryview[float] = self._run.scores[0].data
