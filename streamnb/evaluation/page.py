"""A report as one HTML file that needs nothing else. The dashboard's chart code draws it."""

import base64
import hashlib
from html import escape
from importlib.resources import files
from string import Template

import msgspec

from streamnb.evaluation import wording
from streamnb.evaluation.report import Report, Trial


def page(report: Report, title: str) -> str:
    best_of_kind: dict[str, Trial] = {}
    for trial in report.trials:
        best_of_kind.setdefault(trial.settings["kind"], trial)
    charted = [*best_of_kind.values(), *filter(None, [report.baseline])]
    script = _read("server/dashboard/assets/charts.js") + _read("evaluation/page.js")
    rarer = min(report.classes, key=report.classes.__getitem__)
    return Template(_read("evaluation/page.html")).substitute(
        title=escape(title),
        summary=_each("p", wording.summary(report)),
        notes=_each("li", report.notes),
        rank=report.rank.replace("_", " "),
        config=escape(report.config),
        best=_table(wording.HEADINGS, wording.rows(report, every=False)),
        every=_table(wording.HEADINGS, wording.rows(report, every=True)),
        classes=_table(["class", "events", "precision", "recall"], wording.class_rows(report)),
        order="a shuffled order" if report.method.folds else "the file's order",
        roc=f"Finding <bdi>{escape(rarer)}</bdi>" if len(report.classes) == 2 else "The mean over classes",
        charted=escape(msgspec.json.encode(charted).decode()),
        style=_read("server/dashboard/assets/charts.css"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _table(headings: list[str], rows: list[list[str]]) -> str:
    body = "\n".join(f"<tr>{_each('td', row)}</tr>" for row in rows)
    return f"<table><thead><tr>{_each('th', headings)}</tr></thead><tbody>\n{body}</tbody></table>"


def _each(tag: str, texts: list[str]) -> str:
    return "".join(f"<{tag}><bdi>{escape(text)}</bdi></{tag}>" for text in texts)


def _read(path: str) -> str:
    return files("streamnb").joinpath(path).read_text(encoding="utf-8")
