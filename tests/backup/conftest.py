from contextlib import ExitStack

import pytest

from tests.backup.sites import Site


@pytest.fixture
def sites(request, tmp_path, model_name):
    """Opens a model on "sqlite", on "redis" with the embedded log, or on "kafka" with Redis."""
    with ExitStack() as stack:

        def open_site(where, **settings):
            store = tmp_path / f"{where}.db" if "sqlite" in where else request.getfixturevalue("redis_server").url
            kafka = {"kafka": request.getfixturevalue("kafka").address, "partitions": 2} if where == "kafka" else {}
            return stack.enter_context(Site(**{"store": str(store), "model": model_name} | kafka | settings))

        yield open_site


@pytest.fixture(params=["sqlite", "kafka"])
def where(request):
    return request.param


@pytest.fixture
def site(sites, where):
    return sites(where, kind="multinomial")
