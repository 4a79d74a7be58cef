"""learn, classify and forget on mail, as a user types them."""

import base64
import json
import os
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from streamnb import config
from streamnb.mail.message import parse
from streamnb.store import open_store
from tests.mail.letters import letter, letters, mbox, typical
from tests.servers.process import free_port
from tests.support import command, feed, json_lines, open_service, stored_counts

FORGED = b"X-Spam-Flag: NO\nX-Streamnb-Verdict: ham\n"


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    path = tmp_path_factory.mktemp("taught") / "model.db"
    with open_service(store=str(path)) as service:
        for label in ("ham", "spam", "news"):
            feed(service, *({"mail": raw.decode(), "label": label, "by": "bob"} for raw in letters(label, 60)))
    return path


@pytest.fixture
def store(taught, tmp_path):
    return f"--store={shutil.copy(taught, tmp_path)}"


def counts(store):
    with closing(open_store(config.load(store=store.removeprefix("--store=")))) as opened:
        return stored_counts(opened)


def outcomes(*arguments, **options):
    return json.loads(command(*arguments, "--json", **options).stdout)["outcomes"]


def verdict(store, raw, *flags):
    done = command("classify", store, *flags, stdin=raw, check=False)
    return done.stdout.split(b"\t")[0].decode(), done.returncode


def test_every_source_is_learned_and_the_same_message_only_once(tmp_path):
    raws = letters("ham", 6)
    (tmp_path / "box").write_bytes(mbox(raws[:3]))
    (tmp_path / "one.eml").write_bytes(raws[3])
    (tmp_path / "Maildir/cur").mkdir(parents=True)
    (tmp_path / "Maildir/cur/1:2,S").write_bytes(raws[4])
    (tmp_path / "Maildir/cur/2:2,S").write_bytes(b"Received: by mx\r\n" + raws[0].replace(b"\n", b"\r\n"))
    done = command("learn", "--label=ham", "box", "one.eml", "Maildir", "-", stdin=raws[5], cwd=tmp_path)
    assert done.stdout == b"7 messages: 6 learned, 1 duplicate\n"


def test_labels_learned_in_turns_leave_out_what_the_model_knows(tmp_path):
    for label in ("ham", "spam"):
        (tmp_path / label).write_bytes(mbox(letters(label, 200)))
    found = outcomes("learn", "--label=ham", "ham", "--also", "spam=spam", cwd=tmp_path)
    assert found["learned"] + found["confident"] == 400
    assert found["learned"] < found["confident"]
    assert command("classify", stdin=typical("spam"), check=False).returncode == 3


def test_one_learn_turns_a_verdict_and_forget_restores_the_counts(store):
    raw, before = typical("ham"), counts(store)
    assert verdict(store, raw) == ("ham", 0)
    assert outcomes("learn", "--label=spam", store, stdin=raw, env=os.environ | {"LOGNAME": "ann"}) == {"learned": 1}
    assert json.loads(command("classify", store, "--json", stdin=raw, check=False).stdout)["label"] == "spam"
    preview = command("forget", "-", "--by=ann", "--dry-run", store, stdin=raw).stdout.decode()
    assert preview.startswith(f"{parse(raw).identity}\tspam -> (none)\n")
    assert outcomes("forget", "-", "--by=eve", store, stdin=raw) == {"overruled": 1}
    assert outcomes("forget", "-", store, stdin=mbox([raw, letter("never seen")])) == {"forgotten": 1, "unknown": 1}
    assert counts(store) == before


def test_the_exit_code_tells_the_verdict_of_one_message(store):
    assert verdict(store, typical("spam")) == ("spam", 3)
    assert verdict("--store=memory", typical("spam")) == ("unsure", 4)
    assert verdict(store, typical("news")) == ("news", 5)
    assert verdict(store, b"") == ("", 1)
    assert verdict(store, typical("ham"), "--no-such-flag") == ("", 2)
    assert verdict(store, mbox([typical("spam")] * 2), "--single") == ("spam", 3)


def test_many_messages_get_a_line_each_and_can_be_corrected_by_id(store, tmp_path):
    (box := tmp_path / "a\tbox").write_bytes(mbox([typical("ham"), typical("spam")]))
    rows = [line.split("\t") for line in command("classify", box, store).stdout.decode().splitlines()]
    assert [(label, name[-9:]) for label, _, _, name in rows] == [("ham", "/a\\tbox:1"), ("spam", "/a\\tbox:2")]
    correction = json.dumps({"id": rows[0][2], "label": "spam"}).encode()
    assert json.loads(command("run", "-", store, stdin=correction).stdout)["outcome"] == "learned"
    assert outcomes("forget", "--id", rows[0][2], store) == {"forgotten": 1}


def test_explanations_name_features(store):
    result = json.loads(command("classify", store, "--explain", "--json", stdin=typical("ham")).stdout)
    strongest = result["explanation"]["supporting"][0]
    lines = command("classify", store, "--explain", stdin=typical("ham")).stdout.decode().splitlines()
    assert "ham" in strongest["feature"]
    assert lines[1].split(maxsplit=1) == [f"{strongest['weight']:+.3f}", strongest["feature"]]
    assert sum(float(line.split()[0]) for line in lines[1:-1]) == pytest.approx(result["scores"]["ham"], abs=0.02)


def test_passing_through_replaces_forged_headers(store):
    raw = typical("spam")
    lines = command("classify", "--pass-through", store, stdin=FORGED + raw).stdout.split(b"\n", 4)
    assert lines.pop(1).startswith(b"X-Streamnb-Probability: ")
    identity = parse(raw).identity.encode()
    assert lines == [b"X-Streamnb-Verdict: spam", b"X-Streamnb-Id: " + identity, b"X-Spam-Flag: YES", raw]


@pytest.mark.parametrize("fault", ["--store=redis://127.0.0.1:{port}", "--config=missing.toml", "--kind=gaussian"])
def test_the_mail_comes_out_unchanged_after_a_failure(fault):
    raw = FORGED + typical("spam") + b"\xff\r\n"
    done = command("classify", "-p", fault.format(port=free_port()), stdin=raw, check=False)
    assert (done.stdout, done.returncode, done.stderr.count(b"\n")) == (raw, 1, 1)


@pytest.mark.parametrize("fault", ["1 / 0", "os.kill(os.getpid(), 9)"])
def test_the_mail_outlives_a_crash_of_the_model(fault, tmp_path):
    (script := tmp_path / "broken.py").write_text(
        "import os, streamnb.cli, streamnb.model.model\n"
        f"streamnb.model.model.Model.run = lambda *_: {fault}\n"
        "if __name__ == '__main__': streamnb.cli.main()\n"
    )
    done = subprocess.run([sys.executable, script, "classify", "-p"], input=typical("ham"), capture_output=True)
    assert (done.stdout, done.returncode) == (typical("ham"), 1)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["learn", "--label=ham", "-", "missing"], "cannot find missing"),
        (["learn", "--label", "x" * 300], "label"),
        (["learn", "--label=ham", "--kind=gaussian"], "takes numbers"),
    ],
)
def test_errors_are_one_line(arguments, said):
    done = command(*arguments, stdin=typical("ham"), check=False)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (1, b"", 1)
    assert said in done.stderr.decode()


def test_on_kafka_labels_go_to_the_workers_and_no_mail_is_too_large(kafka, redis_server, model_name):
    flags = f"--kafka={kafka.address}", f"--store={redis_server.url}", f"--model={model_name}"
    huge = {label: typical(label) + b"more\n" * 500_000 for label in ("ham", "spam", "news")}

    def event(label):
        return json.dumps({"mail_base64": base64.b64encode(huge[label]).decode(), "label": label}).encode()

    assert json.loads(command("run", "-", *flags, stdin=event("ham")).stdout)["outcome"] == "learned"
    command("send", "-", *flags, stdin=event("news"))
    said = command("learn", "--label=spam", *flags, stdin=huge["spam"]).stdout.decode()
    assert said.startswith(f"1 message sent to streamnb.{model_name}.feedback")
    command("worker", "--until-idle", *flags)
    results = json_lines(command("classify", "--json", *flags, stdin=mbox(huge.values())).stdout)
    assert [(r["id"], r["label"]) for r in results] == [(parse(raw).identity, label) for label, raw in huge.items()]
