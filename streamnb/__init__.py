"""Online Naive Bayes on Kafka and Redis. What is named here is the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamnb.client import Client as Client
    from streamnb.errors import StreamnbError as StreamnbError
    from streamnb.estimators import AutoNB as AutoNB
    from streamnb.estimators import BernoulliNB as BernoulliNB
    from streamnb.estimators import ComplementNB as ComplementNB
    from streamnb.estimators import GaussianNB as GaussianNB
    from streamnb.estimators import MultinomialNB as MultinomialNB
    from streamnb.process import work as work

# Imported on first use: Numba and river each take longer to load than most commands take to run.
_HOMES = {
    **dict.fromkeys(("AutoNB", "BernoulliNB", "ComplementNB", "GaussianNB", "MultinomialNB"), "streamnb.estimators"),
    "Client": "streamnb.client",
    "StreamnbError": "streamnb.errors",
    "work": "streamnb.process",
}
__all__ = ["AutoNB", "BernoulliNB", "Client", "ComplementNB", "GaussianNB", "MultinomialNB", "StreamnbError", "work"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamnb' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
