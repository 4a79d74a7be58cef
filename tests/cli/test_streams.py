"""run, send, worker, tail and stats, as a user types them."""

import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.support import STREAMNB, command, encode, json_lines, texts

EVENTS = texts(50)
LINES = b"\n".join(encode(EVENTS))


def test_run_answers_in_order_keeps_the_model_and_learns_a_repeated_file_once():
    first, second = (json_lines(command("run", "-", "--kind=multinomial", stdin=LINES).stdout) for _ in range(2))
    assert [result["id"] for result in first] == [event["id"] for event in EVENTS]
    assert ({r["outcome"] for r in first}, {r["outcome"] for r in second}) == ({"learned"}, {"duplicate"})
    stats = json.loads(command("stats", "--json").stdout)
    assert (stats["model"], stats["kind"], stats["version"], sum(stats["classes"].values())) == (
        "default",
        "multinomial",
        50,
        50,
    )
    assert "version 50" in command("stats").stdout.decode()


def test_run_sends_rejects_to_standard_error_with_their_lines_and_ends_every_label():
    lines = b'{"id": "x", "label": "spam"}\n\noops\n{"id": "y", "text": "hello"}\n'
    done = command("run", "-", "--store=memory", stdin=lines)
    said = [(result["id"], result.get("outcome")) for result in json_lines(done.stdout)]
    assert said == [("x", "waiting"), ("y", None), ("x", "unknown")]
    assert [(reject["line"], reject["original"]) for reject in json_lines(done.stderr)] == [(3, "oops")]


def test_run_answers_a_line_at_once_and_exits_0_on_sigterm():
    with subprocess.Popen([*STREAMNB, "run", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b'{"id": "m1", "text": "hello"}\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == "m1"
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0


def test_send_worker_and_tail_on_the_embedded_log_equal_run():
    command("send", "-", stdin=LINES + b"\noops")
    command("worker", "--until-idle")
    tailed = command("tail")
    assert tailed.stdout == command("run", "-", "--store=memory", stdin=LINES).stdout
    assert [reject["original"] for reject in json_lines(tailed.stderr)] == ["oops"]
    assert [result["id"] for result in json_lines(command("tail", "-n", 2).stdout)] == ["m48", "m49"]


def test_a_model_that_kafka_feeds_refuses_the_embedded_log(kafka, redis_server, model_name):
    where = [f"--store={redis_server.url}", f"--model={model_name}"]
    command("send", "-", *where, f"--kafka={kafka.address}", stdin=LINES)
    command("worker", "--until-idle", *where, f"--kafka={kafka.address}")
    for words in (["run", "-"], ["classify"], ["rebuild"]):
        assert b"give their --kafka" in command(*words, *where, stdin=LINES, check=False).stderr
    command("rebuild", *where, f"--kafka={kafka.address}")


def test_on_a_terminal_run_says_what_was_rejected_and_why_there_is_no_verdict():
    ours, theirs = pty.openpty()
    lines = b'oops\n{"text": "a", "label": "spam"}'
    subprocess.run([*STREAMNB, "run", "-"], input=lines, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    said = os.read(ours, 100_000).decode()
    os.close(ours), os.close(theirs)
    assert "1 of 2 records were rejected" in said and "a label of 'ham'" in said


def test_names_that_are_probably_misspelt_are_pointed_out():
    lines = b"\n".join(encode({"text": "a", "label": label} for label in ("spam", "ham", "Spam ")))
    assert b"'Spam ' is a new class beside 'spam'" in command("run", "-", "--set=costs.ham.spma=9", stdin=lines).stderr
    assert b"never seen  'spma'" in command("stats").stdout


def test_a_csv_with_named_columns(tmp_path):
    (tmp_path / "mail.csv").write_text(
        "\ufeffClass;Body\r\nspam;cheap pills\r\n\r\nham;lunch\r\nspam;pills\r\n", newline=""
    )
    done = command("run", tmp_path / "mail.csv", "--label-column=Class", "--text-column=Body", "--set=unsure_below=0.5")
    last = json_lines(done.stdout)[-1]
    assert (last["label"], last["unsure"]) == ("spam", False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "missing.jsonl"], "missing.jsonl"),
        (["stats"], "has no model 'default'"),
        (["run", "-", "--alpha=-1"], "alpha"),
        (["run", "-", "--set=colour=red"], "colour"),
        (["run", "-", "--kind=gaussian", "--ngrams=2"], "ngrams suits"),
        (["run", "-", "--store=/"], "--store"),
        (["run", "-", "--store=http://example.invalid"], "redis://"),
        (["run", "-", "--store=localhost:6379"], "redis://localhost:6379"),
        (["run", "-", "--set=alfa=1"], "did you mean alpha"),
        (["run", "-", "--config=none.toml"], "none.toml: No such file"),
        (["send", "-", "--store=memory"], "memory"),
        (["worker", "--store=memory"], "memory"),
    ],
)
def test_an_error_is_one_line_that_names_its_cause(arguments, cause):
    done = command(*arguments, check=False)
    (line,) = done.stderr.decode().splitlines()
    assert (done.returncode, line.startswith("streamnb: "), cause in line) == (1, True, True)


@pytest.mark.parametrize("arguments", [["--help"], ["stats", "--json"]])
def test_help_and_stats_load_neither_numba_nor_river(arguments):
    command("run", "-", stdin=LINES)
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *STREAMNB[1:], *arguments], capture_output=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numba", "river", "numpy", "fastapi"}
