import pytest

from streamnb.errors import FullError
from streamnb.log.sqlite import SqliteLog


def test_the_file_levels_off(tmp_path):
    log = SqliteLog(str(tmp_path / "log.db"), 1_000_000)
    for _ in range(100):
        log.append("t", [b"x" * 1000] * 100)
    first, end = log.spans("t")["t:0"]
    log.close()
    assert (end, 900 <= end - first <= 1000) == (10_000, True)
    assert (tmp_path / "log.db").stat().st_size < 1_500_000


def test_unread_input_is_never_dropped(tmp_path):
    log = SqliteLog(str(tmp_path / "log.db"), 150_000, inputs=["t"])
    log.append("t", [b"x" * 1000] * 100)
    with pytest.raises(FullError, match="unread"):
        log.append("t", [b"x" * 1000] * 100)
    log.subscribe(["t"], "group", dict, print).acknowledge({"t:0": 100})
    log.append("t", [b"x" * 1000] * 100)
    assert log.spans("t") == {"t:0": (100, 200)}


def test_a_new_file_is_private(tmp_path):
    SqliteLog(str(tmp_path / "log.db"), 1000).close()
    assert (tmp_path / "log.db").stat().st_mode & 0o077 == 0
