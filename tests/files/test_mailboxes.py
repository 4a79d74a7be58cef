import gzip
import mailbox
import subprocess
import sys

import pytest

from streamnb.errors import StreamnbError
from streamnb.files import source
from streamnb.files.mailboxes import messages
from streamnb.mail.message import parse

ENVELOPE = b"From ann@example.org Mon Jan  4 10:00:00 2027\n"


def letter(subject):
    return f"Subject: {subject}\n\nHello.\n\nFrom here on, 10:30 it is.\nNote: bring cake\n".encode()


def subjects(path):
    return [parse(raw).headers["subject"] for _, raw in messages(path)]


def fill(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(letter(name))


@pytest.mark.parametrize("envelope", [b"", ENVELOPE])
def test_one_message_stays_one(tmp_path, envelope):
    raw = envelope + letter("a") + b"\n" + ENVELOPE + b"is how such a line looks\n"
    (path := tmp_path / "a.eml").write_bytes(raw)
    assert list(messages(path)) == [(str(path), raw)]


def test_an_mbox_from_the_standard_library(tmp_path):
    box = mailbox.mbox(path := tmp_path / "box")
    for subject in "abc":
        box.add(letter(subject))
    box.close()
    assert [(name, parse(raw)) for name, raw in messages(path)] == [
        (f"{path}:{number}", parse(letter(subject))) for number, subject in enumerate("abc", 1)
    ]


@pytest.mark.parametrize("chunk", [1, 7, 100, 1 << 20])
@pytest.mark.parametrize(("envelope", "ending"), [(ENVELOPE, b"\n"), (ENVELOPE, b"\r\n"), (b"From \n", b"\r\n")])
def test_an_mbox_is_cut_alike_however_it_arrives(tmp_path, monkeypatch, chunk, envelope, ending):
    monkeypatch.setattr(source, "BATCH_BYTES", chunk)
    raws = [(envelope + letter("x" * 50 * n) + b"\n").replace(b"\n", ending) for n in range(15)]
    (path := tmp_path / "box.gz").write_bytes(gzip.compress(b"".join(raws)))
    assert [raw for _, raw in messages(path)] == raws


def test_a_maildir(tmp_path):
    fill(tmp_path, "cur/1:2,S", "cur/2:2,ST", "new/3.T", "tmp/4", ".Junk/cur/5", "dovecot.index", "cur/.hidden")
    assert subjects(tmp_path) == ["cur/1:2,S", "new/3.T"]
    assert subjects(tmp_path / "cur") == ["cur/1:2,S"]
    assert subjects(tmp_path / ".Junk") == [".Junk/cur/5"]


def test_a_maildir_that_changes_while_it_is_read(tmp_path):
    fill(tmp_path, "cur/1:2,S", "new/2", "new/3")
    reading = messages(tmp_path)
    next(reading)
    (tmp_path / "new/2").rename(tmp_path / "cur/2:2,S")
    (tmp_path / "new/3").unlink()
    assert [raw for _, raw in reading] == [letter("new/2")]


def test_a_plain_folder(tmp_path):
    fill(tmp_path, "b.eml", "a", ".DS_Store", "Junk/c")
    (tmp_path / "empty").touch()
    assert subjects(tmp_path) == ["a", "b.eml"]


def test_standard_input():
    code = "import pathlib, streamnb.files.mailboxes as b; print([name for name, _ in b.messages(pathlib.Path('-'))])"
    done = subprocess.run([sys.executable, "-c", code], input=(ENVELOPE + letter("a")) * 2, capture_output=True)
    assert done.stdout.strip() == b"['standard input:1', 'standard input:2']"


def test_what_cannot_be_read(tmp_path):
    with pytest.raises(StreamnbError, match=r"cannot read .*absent: No such file"):
        subjects(tmp_path / "absent")
    fill(tmp_path, "inbox/a")
    with pytest.raises(StreamnbError, match=r"no messages: .*inbox"):
        subjects(tmp_path)
