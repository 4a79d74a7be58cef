import os
import signal

import pytest

from streamnb.errors import StreamnbError
from streamnb.events import decode
from streamnb.files.background import ITEMS_AHEAD, in_background
from streamnb.files.letters import Box, read
from streamnb.files.mailboxes import stored_bytes
from streamnb.mail.message import parse
from tests.mail.letters import letter, mbox

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")  # other tests leave threads


def test_a_large_mailbox_comes_whole_and_in_order(tmp_path):
    raws = [letter("word " * 1000, number=n) for n in range(1000)]
    (box := tmp_path / "box").write_bytes(mbox(raws))
    with read([Box(box, "ham", stored_bytes(box))], by="ann") as reading:
        batches = list(reading)
    events = [decode(record) for batch in batches for record in batch.records]
    assert [(e.parsed_mail, e.label, e.by) for e in events] == [(parse(raw), "ham", "ann") for raw in raws]
    assert len(batches) > 1
    assert (batches[-1].names[-1], batches[-1].bytes_read) == (f"{box}:1000", box.stat().st_size)


def test_labels_take_turns_in_proportion(tmp_path):
    (ham := tmp_path / "ham").write_bytes(mbox(letter("hi", number=n) for n in range(100, 190)))
    (tmp_path / "junk/new").mkdir(parents=True)
    for n in range(200, 230):
        (tmp_path / f"junk/new/{n}").write_bytes(letter("buy", number=n))
    with read([Box(path, path.name, stored_bytes(path)) for path in (ham, tmp_path / "junk")]) as reading:
        labels = [decode(record).label for batch in reading for record in batch.records]
    assert [labels[start : start + 20].count("junk") for start in range(0, len(labels), 20)] == [5] * 6


def one_and_then(ending):
    yield 1
    if ending is None:
        os.kill(os.getpid(), signal.SIGKILL)
    raise ending


@pytest.mark.parametrize(
    ("ending", "said"), [(StreamnbError("no box"), "^no box$"), (KeyError("x"), "KeyError"), (None, "status -9")]
)
def test_a_failure_in_the_other_process_is_never_taken_for_the_end(ending, said):
    with in_background(one_and_then, ending) as items, pytest.raises(StreamnbError, match=said):
        list(items)


def test_the_caller_may_stop_early():
    with in_background(range, 10**12) as items:
        assert [next(items) for _ in range(3 * ITEMS_AHEAD)] == list(range(3 * ITEMS_AHEAD))
