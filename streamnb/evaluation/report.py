"""Try every candidate, rank them, and recommend one."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Struct

from streamnb.config import Config
from streamnb.errors import StreamnbError, UnusableError
from streamnb.evaluation import trials
from streamnb.evaluation.measures import Curves, Measures, curves, measure
from streamnb.evaluation.sample import Sample, Skipped
from streamnb.evaluation.schedule import Method, curve_round, rounds
from streamnb.recipe import Recipe, Settings

Rank = Literal["accuracy", "balanced_accuracy", "auc", "log_loss"]
# Called now and then with how much more of the work is done, of 1 for the candidates and 1 for the baseline.
Advance = Callable[[float], None]


class Trial(Struct):
    name: str  # the same for all that differ only in alpha
    settings: dict[str, Any]
    measures: Measures
    curves: Curves | None = None  # only for the best of each name


class Report(Struct):
    method: Method
    rank: Rank
    classes: dict[str, int]
    skipped: Skipped
    left_out: dict[str, str]  # kinds, and why
    notes: list[str]
    trials: list[Trial]  # the best first
    baseline: Trial | None
    config: str  # for the best, in TOML


def compare(
    sample: Sample,
    config: Config,
    method: Method,
    *,
    alphas: Sequence[float] = trials.ALPHAS,
    rank: Rank = "accuracy",
    with_baseline: bool = True,
    advance: Advance = lambda _: None,
) -> Report:
    """What the config spells out is held fixed."""
    judge, tried, left_out = _Judge(sample, method, rank), [], {}
    recipes = trials.recipes(config.recipe, sample.has_text)
    for recipe in recipes:
        if recipe.kind not in left_out:
            try:
                tried += judge.candidates(recipe, trials.settings_for(recipe, config.settings, alphas))
            except UnusableError as error:
                left_out[str(recipe.kind)] = str(error).removesuffix("; use --kind auto")
        advance(1 / len(recipes))
    if not tried:
        raise StreamnbError(f"the data does not suit that kind ({min(left_out.values())}); leave out --kind")
    tried.sort(key=judge.order)
    baseline = judge.baseline(advance) if with_baseline else None
    classes = dict(zip(sample.labels, np.bincount(sample.classes).tolist(), strict=True))
    notes = _notes(sample, method, classes)
    if baseline and judge.order(baseline)[0] < judge.order(tried[0])[0]:
        notes.append(f"Logistic regression has a better {rank.replace('_', ' ')} here than any kind of Naive Bayes.")
    recommended = _toml(config.settings | tried[0].settings, is_late=method.delay > 0)
    return Report(method, rank, classes, sample.skipped, left_out, notes, tried, baseline, recommended)


class _Judge:
    def __init__(self, sample: Sample, method: Method, rank: Rank) -> None:
        self._sample, self._rank = sample, rank
        self._rounds = rounds(method, sample.classes)
        self._curve_rounds = [curve_round(method, sample.classes)] if method.folds else []

    def order(self, trial: Trial) -> tuple[float, float]:
        figure = getattr(trial.measures, self._rank) or 0.0
        return figure if self._rank == "log_loss" else -figure, trial.measures.log_loss

    def candidates(self, recipe: Recipe, tunings: list[Settings]) -> list[Trial]:
        sample, features, tuned = self._sample, self._sample.features(recipe), trials.tuned_setting(recipe)
        words = ["", "", ", pairs", ", triples", ", 4-grams"][recipe.ngrams]
        name, spelt = recipe.kind + words + ", TF-IDF" * recipe.tfidf, msgspec.structs.asdict(recipe)
        found = trials.try_out(recipe, tunings, features, sample.labels, self._rounds)
        tried = [
            Trial(name, spelt | {tuned: getattr(settings, tuned)}, measure(verdicts, sample.classes, sample.labels))
            for settings, verdicts in zip(tunings, found, strict=True)
        ]
        best = min(range(len(tried)), key=lambda at: self.order(tried[at]))
        in_time = found[best]
        if self._curve_rounds:
            (in_time,) = trials.try_out(recipe, [tunings[best]], features, sample.labels, self._curve_rounds)
        tried[best].curves = curves(found[best], in_time, sample.classes)
        return tried

    def baseline(self, advance: Advance) -> Trial:
        from streamnb.evaluation.baseline import try_baseline  # river takes a while to import

        sample = self._sample
        step = partial(advance, 1 / sum(len(steps) for one in self._rounds + self._curve_rounds for steps in one))
        found = try_baseline(sample, self._rounds, step)
        in_time = try_baseline(sample, self._curve_rounds, step) if self._curve_rounds else found
        measures = measure(found, sample.classes, sample.labels)
        return Trial("logistic regression", {}, measures, curves(found, in_time, sample.classes))


def _notes(sample: Sample, method: Method, classes: dict[str, int]) -> list[str]:
    notes, sizes = [], np.array(list(classes.values()))
    changes, if_shuffled = np.count_nonzero(np.diff(sample.classes)), sizes.sum() - sizes @ sizes / sizes.sum()
    if not method.folds and changes < if_shuffled / 10:
        notes.append("The labels come in long runs. Unless your stream's do too, shuffle the file or use --folds.")
    if method.folds and (rare := int(np.sum(sizes < method.folds))):
        notes.append(f"{rare:,} of the classes have fewer events than there are folds, so their figures say little.")
    if sizes.max() > 0.9 * sizes.sum():
        share = sizes.max() / sizes.sum()
        notes.append(
            f"One class has {share:.1%} of the events; --rank balanced_accuracy gives the others equal weight."
        )
    return notes


def _toml(settings: dict[str, Any], *, is_late: bool) -> str:
    def spell(value: Any) -> str:
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{spell(key)} = {spell(inner)}" for key, inner in value.items()) + " }"
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")

    defaults = msgspec.structs.asdict(Recipe())
    keys = ["kind", *(key for key in settings if key != "kind" and settings[key] != defaults.get(key))]
    lines = [f"{key} = {spell(settings[key])}\n" for key in keys]
    if is_late and "feedback_complete" not in settings:
        lines.append("# Only if every event gets a label:\nfeedback_complete = true\n")
    return "".join(lines)
