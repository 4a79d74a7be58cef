from typing import Any

from streamnb.estimators.base import Priors
from streamnb.estimators.conversion import Tallies
from streamnb.estimators.counting import CountingNB


class MultinomialNB(CountingNB):
    """Naive Bayes on counts. It reads text as scikit-learn's `CountVectorizer()` does, and ignores unseen words.

    Parameters
    ----------
    alpha
        Added to every count.
    ngrams
        2 adds pairs of words, 3 triples too.
    tfidf
        Weigh each feature by its rarity, with the document frequencies of the moment.
    priors
        Labels' shares where the model is used, if they are not those that it learns from.

    Examples
    --------
    Manning, Raghavan and Schütze, *Introduction to Information Retrieval*, example 13.1:

    >>> from streamnb import MultinomialNB
    >>> model = MultinomialNB()
    >>> model.learn_many(["Chinese Beijing Chinese", "Chinese Chinese Shanghai", "Chinese Macao"], ["China"] * 3)
    >>> model.learn_one("Tokyo Japan Chinese", "other")
    >>> china, other = 3 / 4 * (3 / 7) ** 3 * (1 / 14) ** 2, 1 / 4 * (2 / 9) ** 5
    >>> round(china / (china + other), 6)
    0.689759
    >>> round(model.predict_proba_one("Chinese Chinese Chinese Tokyo Japan")["China"], 6)
    0.689759
    """

    _kind = "multinomial"

    def __init__(self, alpha: float = 1.0, *, ngrams: int = 1, tfidf: bool = False, priors: Priors = None) -> None:
        self.alpha, self.ngrams, self.tfidf, self.priors = alpha, ngrams, tfidf, priors
        super().__init__()

    def _peer(self, learned: Tallies) -> Any:
        from sklearn import naive_bayes

        return naive_bayes.MultinomialNB(alpha=learned.alpha, class_prior=learned.priors)
