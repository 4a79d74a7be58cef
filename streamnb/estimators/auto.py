from streamnb.errors import StreamnbError
from streamnb.estimators.base import Priors
from streamnb.estimators.learner import Learner
from streamnb.estimators.lessons import UNDO_WINDOW, Lessons
from streamnb.estimators.scikit import ScikitVerbs
from streamnb.model.calibration import SEEN
from streamnb.model.kinds.auto import MASS, SURPLUS, WEIGHT


class AutoNB(ScikitVerbs):
    """The service's default recipe, for text, mail, numbers and categories alike, with calibrated probabilities.

    It adds an example's counts only if it was not already sure of its label. So it remembers what each of the latest
    examples added, and `forget_one` takes out exactly that.

    Parameters
    ----------
    alpha
        Smoothing.
    priors
        Labels' shares where the model is used, if they are not those that it learns from.
    undo_window
        How many of the latest examples can be forgotten. Each takes 12 to 24 bytes.

    Examples
    --------
    Quinlan's Saturday mornings (*Induction of Decision Trees*, 1986), and the day that Mitchell's *Machine Learning*
    classifies by Naive Bayes:

    >>> from streamnb import AutoNB
    >>> days = '''sunny hot high weak no, sunny hot high strong no, overcast hot high weak yes, rain mild high weak yes,
    ...     rain cool normal weak yes, rain cool normal strong no, overcast cool normal strong yes,
    ...     sunny mild high weak no, sunny cool normal weak yes, rain mild normal weak yes,
    ...     sunny mild normal strong yes, overcast mild high strong yes, overcast hot normal weak yes,
    ...     rain mild high strong no'''
    >>> model = AutoNB()
    >>> for *weather, plays in map(str.split, days.split(",")):
    ...     model.learn_one(dict(zip(["outlook", "temperature", "humidity", "wind"], weather)), plays)
    >>> model.predict_one({"outlook": "sunny", "temperature": "cool", "humidity": "high", "wind": "strong"})
    'no'
    >>> model.predict_one({"outlook": "overcast"})
    'yes'
    """

    _kind = "auto"
    _summed_notes = (SEEN, MASS, WEIGHT, SURPLUS)

    def __init__(self, alpha: float = 1.0, *, priors: Priors = None, undo_window: int = UNDO_WINDOW) -> None:
        if undo_window < 0:
            raise StreamnbError(f"undo_window is {undo_window}; give 0 or more examples")
        self.alpha, self.priors, self.undo_window = alpha, priors, undo_window
        super().__init__()

    def _new_learner(self) -> Learner:
        learner = super()._new_learner()
        learner.lessons = Lessons(int(self.undo_window))
        return learner

    def _take_lesson(self, label: int) -> int | None:
        assert self._learner.lessons is not None
        return self._learner.lessons.take(self._learner.single.features, label)
