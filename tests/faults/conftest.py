from contextlib import ExitStack

import pytest

from tests.faults.rig import Rig


@pytest.fixture
def open_rig(kafka, model_name, tmp_path):
    with ExitStack() as stack:
        yield lambda store, **options: stack.enter_context(Rig(kafka, store, model_name, tmp_path, **options))


@pytest.fixture
def rig(open_rig, redis_server):
    return open_rig(redis_server.url)
