"""river's logistic regression on the same schedule: is Naive Bayes the right tool for this data at all?

It reads which words are present, standardised numbers and one-hot categories. It steps by AdaGrad, which on public
text makes far fewer errors than river's default step does, and on tables about as many.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from river import linear_model, multiclass, optim, preprocessing

from streamnb.evaluation.measures import Verdicts
from streamnb.evaluation.sample import Sample
from streamnb.evaluation.schedule import Round
from streamnb.features.extractor import Extractor
from streamnb.features.fields import flatten
from streamnb.model.summary import NOTHING
from streamnb.recipe import Recipe

STEP = 0.3
LARGEST = 1e100  # the scaler squares its numbers


def try_baseline(sample: Sample, rounds: list[Round], advance: Callable[[], None]) -> Verdicts:
    return Verdicts.join([_Baseline(sample).take(one_round, advance) for one_round in rounds])


class _Baseline:
    def __init__(self, sample: Sample) -> None:
        self._sample, self._extractor = sample, Extractor(Recipe("bernoulli"))
        self._scaler = preprocessing.StandardScaler()
        self._is_binary = len(sample.labels) == 2
        binary = linear_model.LogisticRegression(optim.AdaGrad(STEP))
        self._model = binary if self._is_binary else multiclass.OneVsRestClassifier(binary)

    def take(self, one_round: Round, advance: Callable[[], None]) -> Verdicts:
        events = one_round.test["event"][one_round.test["predict"] > 0]
        probabilities = np.zeros((len(events), len(self._sample.labels)))
        rows = iter(probabilities)
        for steps in one_round:
            for event, asks, label in steps[["event", "predict", "learn"]].tolist():
                x, numbers = self._read(event)
                if asks:
                    row = next(rows)
                    for guess, probability in self._model.predict_proba_one(
                        x | self._scaler.transform_one(numbers)
                    ).items():
                        row[int(guess)] = probability
                if label != NOTHING:
                    self._scaler.learn_one(numbers)
                    self._model.learn_one(
                        x | self._scaler.transform_one(numbers), bool(label) if self._is_binary else label
                    )
                advance()
        return Verdicts(events, probabilities.argmax(axis=1), probabilities, probabilities)

    def _read(self, at: int) -> tuple[dict[Any, float], dict[Any, float]]:
        """An event's words and categories, and its numbers."""
        event = self._sample.events[at]
        words = self._extractor.one(self._extractor.document(event.text, event.parsed_mail, None))
        numbers, categories = flatten(event.features or {}, flags_are_numbers=False)
        present = dict.fromkeys(words.items["hash"][: words.events[0]["end"]].tolist() + categories, 1.0)
        return present, {name: max(-LARGEST, min(value, LARGEST)) for name, value in numbers.items()}
