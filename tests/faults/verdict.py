"""What must hold once the workers have finished a stream."""

import msgspec

from tests.support import batch_counts, stored_counts, table


class Result(msgspec.Struct):
    outcome: str | None = None


def violations(rig):
    """In words; none if every promise was kept."""
    return [*model_violations(rig), *result_violations(rig)]


def model_violations(rig):
    stream, labelled, totals = rig.stream, rig.stream.labelled(), table(rig.store, "stats")
    fitted, stored = batch_counts(labelled), stored_counts(rig.store)
    if fitted != stored:
        differing = (dict(fitted.get(label, {})).items() ^ stored.get(label, {}).items() for label in fitted | stored)
        yield f"counts differ from a batch fit for {sum(len(dict(cells)) for cells in differing)} features"
    classes = {label: sum(event["label"] == label for event in labelled) for label in fitted}
    if (found := table(rig.store, "classes")) != classes:
        yield f"class counts are {found}, and a batch fit has {classes}"
    # A vote that is taken twice leaves the counts alone, so only the totals can tell.
    totals["votes"] = totals.get("outcomes", 0) - totals.get("outcome:waiting", 0)
    for name, sent in (("predictions", stream.with_content), ("votes", stream.with_vote), ("rejects", stream.unusable)):
        if totals[name] != len(sent):
            yield f"the totals have {totals[name]:.0f} {name} for {len(sent)} records"


def result_violations(rig):
    stream, decode = rig.stream, msgspec.json.Decoder(Result).decode
    answered, decided, misjudged = {"predictions": set(), "outcomes": set()}, set(), set()
    for role, records in answered.items():
        for key, value in rig.results(role):
            records.add(record := int(key))
            if (outcome := decode(value).outcome) not in (None, "waiting"):
                decided.add(record)
                votes = stream.votes[stream.with_vote[record]]
                if outcome == "unknown" or (len(votes) == 1 and votes[0][1] and outcome != "learned"):
                    misjudged.add(record)
    for what, wrong in {
        "events have no prediction, or a stray one": answered["predictions"] ^ stream.with_content,
        "votes have no final outcome": stream.with_vote.keys() - decided,
        "votes have the wrong outcome": misjudged,
        "records have no reject, or a stray one": {int(key) for key, _ in rig.results("rejects")} ^ stream.unusable,
    }.items():
        if wrong:
            yield f"{len(wrong)} {what}, first record {min(wrong)}"
