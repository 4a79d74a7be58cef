"""The candidates, and taking them through a schedule."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, get_args

from streamnb.config import convert
from streamnb.evaluation.measures import Verdicts
from streamnb.evaluation.schedule import Round
from streamnb.features.arrays import Features
from streamnb.model.model import Model
from streamnb.model.summary import NOTHING
from streamnb.recipe import KindName, Recipe, Settings

ALPHAS = (0.01, 0.1, 1.0)
VARIANCE_FLOORS = (1e-9, 1e-6, 1e-3)


def recipes(given: dict[str, Any], has_text: bool) -> list[Recipe]:
    """Every recipe that agrees with what the user gave, the simplest of each kind first."""
    choices = {"kind": get_args(KindName), "ngrams": (1, 2)[: 1 + has_text], "tfidf": (False, True)[: 1 + has_text]}
    fixed = convert({"kind": "multinomial"} | given, Recipe)  # which refuses what no kind would take
    found = []
    for values in itertools.product(*([getattr(fixed, key)] if key in given else choices[key] for key in choices)):
        with suppress(ValueError):  # such as word pairs for the gaussian kind
            found.append(Recipe(**dict(zip(choices, values, strict=True))))
    return found


def tuned_setting(recipe: Recipe) -> str:
    return "variance_floor" if recipe.kind == "gaussian" else "alpha"


def settings_for(recipe: Recipe, given: dict[str, Any], alphas: Sequence[float]) -> list[Settings]:
    name = tuned_setting(recipe)
    values = [given[name]] if name in given else alphas if name == "alpha" else VARIANCE_FLOORS
    return [convert(given | {name: value}, Settings) for value in values]


def try_out(
    recipe: Recipe, tunings: list[Settings], features: Features, labels: list[str], rounds: list[Round]
) -> list[Verdicts]:
    """The verdicts under each of some settings."""
    found: list[list[Verdicts]] = [[] for _ in tunings]
    for train, test in rounds:
        # A textbook kind's counts do not depend on its settings, so they can serve again if the test leaves them be.
        can_share = recipe.kind != "auto" and (test["learn"] == NOTHING).all()
        for at, settings in enumerate(tunings):
            if at == 0 or not can_share:
                model = Model(recipe, settings)
                for label in labels:
                    model.class_of(label)
                model.run(features, train)
            model.tune(settings)
            steps, probabilities, scores = model.run(features, test)
            asks = steps["predict"] > 0
            found[at].append(Verdicts(steps["event"][asks], steps["verdict"][asks], probabilities[asks], scores[asks]))
    return list(map(Verdicts.join, found))
