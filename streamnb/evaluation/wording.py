"""A report's sentences and tables as plain text, for the terminal and for the page alike."""

from streamnb.evaluation.report import Report, Trial

HEADINGS = ["recipe", "alpha", "errors", "accuracy", "balanced", "AUC", "log loss"]


def summary(report: Report) -> list[str]:
    events, judged, skipped = sum(report.classes.values()), report.trials[0].measures.judged, report.skipped
    lines = [f"{events:,} labelled events in {len(report.classes):,} classes; {report.method}; {judged:,} judged."]
    counts = {
        "unlabelled": skipped.unlabelled,
        "feedback without content": skipped.feedback,
        "unusable": skipped.unusable,
    }
    if any(counts.values()):
        lines.append(f"Records left out: {', '.join(f'{n:,} {what}' for what, n in counts.items() if n)}.")
    lines += [f"Unusable, {cause}" for cause in skipped.causes]
    return lines + [f"Not tried: {kind} ({cause})." for kind, cause in report.left_out.items()]


def rows(report: Report, *, every: bool) -> list[list[str]]:
    """The candidates from the best down, each at its best alpha or at every one, and then the baseline."""
    shown = [trial for trial in report.trials if every or trial.curves]
    return list(map(_row, shown + ([report.baseline] if report.baseline else [])))


def class_rows(report: Report) -> list[list[str]]:
    """For the recommended candidate."""
    best = report.trials[0].measures
    return [
        [label, f"{events:,}", _figure(best.precision[label], ".1%"), _figure(best.recall[label], ".1%")]
        for label, events in report.classes.items()
    ]


def _row(trial: Trial) -> list[str]:
    found, floor = trial.measures, trial.settings.get("variance_floor")
    tuned = _figure(trial.settings.get("alpha"), "g") if floor is None else f"floor {floor:g}"
    shares = f"{found.accuracy:.2%}", f"{found.balanced_accuracy:.2%}"
    return [trial.name, tuned, f"{found.errors:,}", *shares, _figure(found.auc, ".4f"), f"{found.log_loss:.3f}"]


def _figure(number: float | None, style: str) -> str:
    return "-" if number is None else format(number, style)
