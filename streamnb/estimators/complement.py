from typing import Any

from streamnb.estimators.conversion import Tallies
from streamnb.estimators.counting import CountingNB


class ComplementNB(CountingNB):
    """A class scores by how badly all the others together fit the example, which suits classes of unequal size.

    Parameters
    ----------
    alpha
        Added to every count.
    ngrams
        2 adds pairs of words, 3 triples too.
    tfidf
        Weigh each feature by its rarity, with the document frequencies of the moment.

    Examples
    --------
    The data of Manning, Raghavan and Schütze, *Introduction to Information Retrieval*, example 13.1. With no prior
    to favour the larger class, the verdict is not the multinomial one:

    >>> from streamnb import ComplementNB
    >>> model = ComplementNB()
    >>> model.learn_many(["Chinese Beijing Chinese", "Chinese Chinese Shanghai", "Chinese Macao"], ["China"] * 3)
    >>> model.learn_one("Tokyo Japan Chinese", "other")
    >>> china, other = 1 / (2 / 9) ** 5, 1 / ((3 / 7) ** 3 * (1 / 14) ** 2)
    >>> round(other / (china + other), 6)
    0.57435
    >>> round(model.predict_proba_one("Chinese Chinese Chinese Tokyo Japan")["other"], 6)
    0.57435
    """

    _kind = "complement"

    def __init__(self, alpha: float = 1.0, *, ngrams: int = 1, tfidf: bool = False) -> None:
        self.alpha, self.ngrams, self.tfidf = alpha, ngrams, tfidf
        super().__init__()

    def _peer(self, learned: Tallies) -> Any:
        from sklearn import naive_bayes

        return naive_bayes.ComplementNB(alpha=learned.alpha)
