import json

import pytest
from playwright.sync_api import sync_playwright

from tests.servers import require
from tests.support import command, encode, json_lines, texts

MARKUP = '</script><img src=x onerror="alert(1)">$title\x1b[31m'


def test_a_table_a_recommendation_and_a_config_that_run_accepts(tmp_path):
    events, data, saved = texts(300), tmp_path / "data.csv", tmp_path / "best.toml"
    data.write_text("class,body\n" + "".join(f"{e['label']},{e['text']}\n" for e in events) + ",no label\n")
    columns = "--label-column=class", "--text-column=body"
    shown = command("evaluate", data, *columns, "--alphas=0.5,2", "--save-config", saved).stdout.decode()
    for words in (
        "300 labelled events",
        "1 unlabelled",
        "Not tried: gaussian",
        "logistic regression",
        saved.read_text(),
    ):
        assert words in shown
    report = json.loads(command("evaluate", data, *columns, "--alphas=0.5,2", "--json", "--no-baseline").stdout)
    assert {trial["settings"]["alpha"] for trial in report["trials"]} == {0.5, 2}
    served = json_lines(command("run", data, *columns, "--config", saved, "--store=memory").stdout)
    errors = sum(result["label"] not in (None, event["label"]) for result, event in zip(served, events, strict=False))
    assert errors == report["trials"][0]["measures"]["errors"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--delay=1", "--folds=2"], "give --delay or --folds"),
        (["--alphas=1,-1"], "bad setting"),
        (["--html=nowhere/report.html"], "cannot write"),
        (["--html=data.jsonl"], "is the file being evaluated"),
    ],
)
def test_bad_options_get_one_line(tmp_path, flags, message):
    (tmp_path / "data.jsonl").write_bytes(b"\n".join(encode(texts(20))))
    done = command("evaluate", "data.jsonl", *flags, check=False, cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, b"", 1)
    assert message in done.stderr.decode()


def test_the_page_draws_its_charts_by_itself_and_labels_stay_text(tmp_path):
    program, report = require("chromium"), tmp_path / "report.html"
    events = [e | {"label": MARKUP} if e["label"] == "spam" else e for e in texts(300, labels=("ham", "ham", "spam"))]
    done = command("evaluate", "-", "--folds=3", "--html", report, stdin=b"\n".join(encode(events)))
    assert b"\x1b" not in done.stdout
    with sync_playwright() as playwright:
        page, faults, requests = playwright.chromium.launch(executable_path=program).new_page(), [], []
        page.on("pageerror", faults.append)
        page.on("console", lambda said: faults.append(said.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        for chart in ("learning", "roc", "calibration"):
            assert page.locator(f"#{chart} .chart-line").count() == 5  # four kinds and the baseline
        assert page.locator(".classes td").first.text_content() == MARKUP
        assert (page.locator("img").count(), faults, requests) == (0, [], [report.as_uri()])
