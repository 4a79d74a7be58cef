"""Shared servers, and what keeps a test run the same on every machine.

A test that needs a program calls `tests.servers.require(name)`, and is skipped with the reason where it is missing.
"""

import os
import uuid

import hypothesis
import pytest

from tests.servers.kafka import Kafka
from tests.servers.redis import Redis

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],  # a busy machine, or a kernel being compiled
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def redis_server():
    """Shared by all tests. One that stops, flushes or reconfigures its server starts a `Redis()` of its own."""
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def kafka():
    """Shared by all tests. One that stops the broker calls `start()` before it ends."""
    with Kafka() as broker:
        yield broker


@pytest.fixture
def model_name():
    """A name of this test's own, which keeps its keys, topics and group apart on the shared servers."""
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture(scope="session", autouse=True)
def _without_the_users_settings(tmp_path_factory):
    """Set for the session, so that it covers fixtures of any scope. The cache folder stays: it has the kernels."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("STREAMNB_")]:
            patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(autouse=True)
def _with_an_empty_data_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


def pytest_sessionfinish(session):
    """CI installs everything, so a skip there is a test that has silently stopped running."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") == "true" and reporter.stats.get("skipped"):
        reporter.write_line("\nWith CI=true, a skipped test fails the run.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
