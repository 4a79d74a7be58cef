"""What the five estimators share: river's verbs, forgetting, merging, and opening a stored model."""

import inspect
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import narwhals.stable.v2 as nw
import numpy as np
from msgspec import structs
from river import base
from river.utils.dataframe import to_native_frame, to_native_series

from streamnb import config as configs
from streamnb.compiled.jit import Array
from streamnb.config import Config
from streamnb.errors import StreamnbError, UnusableError
from streamnb.estimators import merging
from streamnb.estimators.follower import Follower
from streamnb.estimators.inputs import Example, as_list, form_of
from streamnb.estimators.learner import Learner, Snapshot
from streamnb.model.model import Model
from streamnb.model.summary import NOTHING
from streamnb.recipe import KindName, Recipe, Settings

Priors = Mapping[Any, float] | None


class NaiveBayes(base.Classifier):
    """A subclass sets its parameters as attributes, then calls this `__init__`. Safe to share between threads."""

    _kind: ClassVar[KindName]
    _exact_sums: ClassVar[tuple[range, ...]] = ()  # see merging.py
    _summed_notes: ClassVar[tuple[int, ...]] = ()

    def __init__(self) -> None:
        self._learner = self._new_learner()

    @classmethod
    def open(cls, config: Config | Path | str | None = None, *, refresh_seconds: float = 0.1, **where: Any) -> Self:
        """Classify with a stored model, and follow what workers teach it: `open(store="redis://...", model="mail")`.

        Nothing is ever written to the store, so the estimator refuses to learn.
        """
        if given := where.keys() & {*Recipe.__struct_fields__, *Settings.__struct_fields__}:
            raise StreamnbError(f"an opened model takes {min(given)} from its store; leave it out")
        follower = Follower(config if isinstance(config, Config) else configs.load(config, **where), refresh_seconds)
        stored = structs.asdict(follower.model.recipe) | structs.asdict(follower.model.settings)
        if stored["kind"] != cls._kind:
            follower.close()
            raise StreamnbError(f"the model is of the {stored['kind']} kind; open it with {stored['kind'].title()}NB")
        stored["priors"] = stored["priors"] or None
        estimator = cls(**{name: stored[name] for name in inspect.signature(cls).parameters if name in stored})
        estimator._learner = follower
        return estimator

    def refresh(self) -> None:
        """Catch up with the store now, if opened on one. Raises OutageError while it is away."""
        if isinstance(self._learner, Follower):
            with self._learner.lock:
                self._learner.refresh()

    def close(self) -> None:
        """Let go of the store, if opened on one. The estimator goes on classifying with the counts last read."""
        with self._learner.lock:
            self._learner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def learn_one(self, x: Example, y: Hashable) -> None:
        learner = self._learner
        with learner.lock:
            learner.check_own()
            single = learner.read(x)
            weight = single.learn(label := learner.class_of(y))
            learner.form = "text" if type(x) is str else form_of(x)
            if learner.lessons is not None:
                learner.lessons.note(single.features, label, weight)

    def predict_proba_one(self, x: Example, **kwargs: Any) -> dict[Any, float]:
        learner = self._learner
        with learner.lock:
            learner.catch_up()
            single = learner.read(x)
            if single.classify() == NOTHING:
                return {learner.labels[only]: 1.0 for only in learner.known()}
            return {y: p for y, p in zip(learner.labels, single.probabilities, strict=True) if p == p}

    def predict_one(self, x: Example, **kwargs: Any) -> Any:
        learner = self._learner
        with learner.lock:
            learner.catch_up()
            if (verdict := learner.read(x).classify()) == NOTHING:
                return next((learner.labels[only] for only in learner.known()), None)
            return learner.labels[verdict]

    def forget_one(self, x: Example, y: Hashable) -> None:
        """Take out what `learn_one(x, y)` added. Raises UnusableError, and changes nothing, if it cannot have been."""
        learner = self._learner
        with learner.lock:
            learner.check_own()
            single, label = learner.read(x), learner.classes.get(y)
            if label is None or (weight := self._take_lesson(label)) is None:
                raise UnusableError(f"the model holds no such example of {y!r}; pass x and y as they were learned")
            single.undo(label, weight)
            learner.model.compact()

    def learn_many(self, X: Any, y: Any) -> None:
        """As `learn_one` on each row in turn. If any row is unusable, none is learned."""
        with self._learner.lock:
            self._learner.check_own()
            self._learner.run(X, as_list(y), predict=False)

    def predict_proba_many(self, X: Any) -> Any:
        """A data frame with a column for each label: of X's own library and with its index, or else pandas'."""
        _, probabilities, labels = self._predict(X)
        return to_native_frame(probabilities, like=_frame_like(X, len(probabilities)), columns=labels.tolist())

    def predict_many(self, X: Any) -> Any:
        """A series, likewise."""
        verdicts = self._predict(X)[0]
        return to_native_series(verdicts, name=None, like=_frame_like(X, len(verdicts)))

    def predict_proba_then_learn(self, X: Any, y: Any) -> Array:
        """Classify each row, then learn it, reading it once. The columns are those of `classes_` afterwards."""
        with self._learner.lock:
            self._learner.check_own()
            return self._learner.run(X, as_list(y), predict=True)[1].take(self._learner.known(), axis=1)

    @property
    def classes_(self) -> Array:
        """The labels that the model holds examples of, sorted."""
        with self._learner.lock:
            self._learner.catch_up()
            return label_array([self._learner.labels[at] for at in self._learner.known()])

    def merge(self, other: Self) -> Self:
        """Add what another estimator has learned to this one, and return this one."""
        if not isinstance(other, NaiveBayes):
            raise StreamnbError(f"cannot merge a {type(other).__name__}; pass another streamnb.{type(self).__name__}")
        learner, theirs = self._learner, other._learner.snapshot()
        with learner.lock:
            learner.check_own()
            if (theirs.recipe, theirs.threshold) != (learner.model.recipe, learner.threshold):
                raise StreamnbError("these estimators count different things; only alpha and priors may differ")
            self._merge(theirs)
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        """A parameter takes effect at once, or is refused."""
        if "_learner" in vars(self) and name in (parameters := self._get_params()):
            if name not in self._mutable_attributes:
                raise StreamnbError(f"{name} is fixed once the estimator is made; make another with clone()")
            with self._learner.lock:
                self._learner.check_own()
                self._learner.model.tune(_settings(parameters | {name: value}))
        super().__setattr__(name, value)

    @property
    def _mutable_attributes(self) -> set[str]:
        return self._get_params().keys() & set(Settings.__struct_fields__)

    @property
    def _multiclass(self) -> bool:
        return True

    def _new_learner(self) -> Learner:
        parameters = self._get_params()
        recipe = {name: _plain(parameters[name]) for name in Recipe.__struct_fields__ if name in parameters}
        return Learner(Model(configs.convert(recipe | {"kind": self._kind}, Recipe), _settings(parameters)))

    def _take_lesson(self, label: int) -> int | None:
        """The weight with which the example just read was added to a class, or None if it cannot have been."""
        raise NotImplementedError

    def _merge(self, other: Snapshot) -> list[int]:
        return merging.merge(self._learner, other, self._exact_sums, self._summed_notes)

    def _predict(self, X: Any) -> tuple[Array, Array, Array]:
        """Each row's label, its probabilities, and the labels of their columns."""
        learner = self._learner
        with learner.lock:
            learner.catch_up()
            (verdicts, probabilities), known = learner.run(X, predict=True), learner.known()
            labels = label_array([learner.labels[at] for at in known])
        places = np.zeros(probabilities.shape[1], int)
        places[known] = range(len(known))
        return labels[places[verdicts]] if known else np.full(len(verdicts), None), probabilities[:, known], labels


def label_array(labels: list[Any]) -> Array:
    """Numbers keep their own type. Anything else stays the object that it is, which NumPy would not leave a tuple."""
    if len(set(map(type, labels))) == 1 and isinstance(labels[0], int | float | np.number | np.bool_):
        return np.array(labels)
    return np.fromiter(labels, object, len(labels))


def _settings(parameters: dict[str, Any]) -> Settings:
    settings = {name: _plain(parameters[name]) for name in Settings.__struct_fields__ if name in parameters}
    settings["priors"] = {str(label): _plain(share) for label, share in dict(settings.get("priors") or {}).items()}
    return configs.convert(settings, Settings)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _frame_like(X: Any, rows: int) -> nw.DataFrame[Any]:
    like = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(like, nw.DataFrame | nw.Series):
        return like.to_frame() if isinstance(like, nw.Series) else like
    try:
        import pandas
    except ImportError:
        raise StreamnbError("a data frame needs pandas; install it, or call predict_proba or predict") from None
    empty: nw.DataFrame[Any] = nw.from_native(pandas.DataFrame(index=range(rows)), eager_only=True)
    return empty
