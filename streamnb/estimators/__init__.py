"""The five kinds as river classifiers, one to a file, on the same kernels as the workers.

base.py has river's verbs and scikit.py scikit-learn's. Both work on a Learner (learner.py), which holds the model.
"""

from streamnb.estimators.auto import AutoNB
from streamnb.estimators.bernoulli import BernoulliNB
from streamnb.estimators.complement import ComplementNB
from streamnb.estimators.gaussian import GaussianNB
from streamnb.estimators.multinomial import MultinomialNB

__all__ = ["AutoNB", "BernoulliNB", "ComplementNB", "GaussianNB", "MultinomialNB"]
