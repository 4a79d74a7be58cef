"""Every release must open what format 1 stored.

The folder `1` is data, and is never made again: three models in a SQLite file, in a Redis dump and as snapshots, with
some events and the results that they got. The models' windows never end. If a change fails here, it needs a new format
number and a migration.
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from streamnb import schema
from streamnb.errors import StreamnbError
from streamnb.store.protocol import Commit
from tests.backup.sites import Site
from tests.servers.redis import Redis

DATA = Path(__file__).parent / "1"
EXPECTED = json.loads((DATA / "expected.json").read_bytes())


@pytest.fixture(scope="module")
def dumped_redis(tmp_path_factory):
    folder = tmp_path_factory.mktemp("redis")
    shutil.copy(DATA / "models.rdb", folder / "dump.rdb")
    with Redis("--appendonly", "no", "--dir", folder) as server:
        yield server


@pytest.fixture
def sqlite_file(tmp_path):
    (path := tmp_path / "models.db").write_bytes(gzip.decompress((DATA / "models.sqlite.gz").read_bytes()))
    return str(path)


def check(site):
    """The events ask for predictions, forget a stored label, dispute and repeat others, and wake waiting feedback."""
    expected = EXPECTED[site.config.model]
    results = site.feed(*expected["events"])
    assert {"forgotten", "overruled", "duplicate"} <= {result.get("outcome") for result in results}
    for result, recorded in zip(results, expected["results"], strict=True):
        assert {name: result[name] for name in recorded} == {
            name: pytest.approx(value, rel=1e-9) if isinstance(value, dict) else value
            for name, value in recorded.items()
        }


@pytest.mark.parametrize("model", EXPECTED)
def test_sqlite(sqlite_file, model):
    with Site(store=sqlite_file, model=model) as site:
        check(site)
        assert site.feed({"id": "served", "label": "eggs"})[0]["outcome"] == "learned"  # read back from the log


@pytest.mark.parametrize("model", EXPECTED)
def test_redis(dumped_redis, model):
    with Site(store=dumped_redis.url, model=model) as site:
        check(site)


@pytest.mark.parametrize("model", EXPECTED)
def test_snapshot(tmp_path, model):
    with Site(store=str(tmp_path / "new.db"), model=model) as site:
        site.command("import", DATA / f"{model}.snapshot")
        check(site)


def test_a_later_format_is_refused_and_left_alone(sqlite_file):
    later, snapshot = schema.FORMAT + 1, (DATA / "auto.snapshot").read_bytes()
    refused = pytest.raises(StreamnbError, match=f"format {later}, and this release reads {schema.FORMAT}; upgrade")
    with Site(store=sqlite_file, model="auto") as site:
        with refused:
            site.load(snapshot.replace(b"snapshot 1\n", b"snapshot %d\n" % later), "--replace")
        site.store.commit(Commit(puts=[(schema.MODEL, [b"format"], [b"%d" % later])]))
        before = site.contents()
        for attempt in (
            site.stats,
            site.export,
            lambda: site.feed({"text": "hello", "label": "ham"}),
            lambda: site.command("rebuild"),
            lambda: site.load(snapshot, "--replace"),
        ):
            with refused:
                attempt()
        assert site.contents() == before
