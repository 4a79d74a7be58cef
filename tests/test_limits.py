"""No record can stop the stream or spoil the model, and one past a limit is refused by the limit's name."""

import base64
import json
import math
import resource

import pytest

from streamnb import limits
from streamnb.engine.intake import MOST_NUMBERS
from tests.support import command, encode, feed, json_lines, open_service, table

SEEDS = [{"features": {"x": x}, "label": label} for x, label in enumerate("aabb")]
KINDS = ["auto", "multinomial", "bernoulli", "complement", "gaussian"]


def nested(depth):
    return b'{"label": "a", "features": ' + b'{"a":' * depth + b"1" + b"}" * depth + b"}"


UNUSABLE = [
    (b"", "empty"),
    (b"\xff\xfe", "not valid JSON"),
    (b'{"text": "caf\xe9"}', "not UTF-8"),
    (b"[1]", "Expected `object`"),
    (b"{}", "no content"),
    (b'{"label": "a"}', "needs the id"),
    (b'{"id": 1.5, "features": {}}', "at `id`"),
    (b'{"features": {}, "label": ""}', "at `label`"),
    (b'{"id": 1, "label": "a", "forget": true}', "both a label and forget"),
    (b'{"text": "a", "mail": "b"}', "more than one of"),
    (b'{"mail_base64": "!"}', "not base64"),
    (b'{"text": "\\ud800 alone", "label": "a"}', "surrogate"),
    (b'{"features": {"x": 1e999}, "label": "a"}', "out of range"),
    (b'{"features": {"x": Infinity}, "label": "a"}', "not valid JSON"),
    (b'{"features": {"x": NaN}, "label": "a"}', "not valid JSON"),
    (b'{"features": {"x": 1' + b"0" * 400 + b'}, "label": "a"}', "not a finite number"),
    (b'{"id": 1' + b"0" * 2000 + b', "features": {}}', "limit of 1,000 characters"),
    (json.dumps({"features": {}, "label": "a" * 201}).encode(), "label is over the limit of 200"),
    (json.dumps({"features": {"x" * 1001: 1}}).encode(), "limit of 1,000 characters"),
    (nested(limits.NESTING + 1), "limit of 32 levels"),
    (nested(100_000), "limit of 32 levels"),
]


@pytest.mark.parametrize("kind", KINDS)
def test_an_unusable_record_is_rejected_with_its_cause_and_its_bytes(kind):
    with open_service(kind=kind) as service:
        results = feed(
            service, *SEEDS, {"features": {"x": 1}}, *(record for record, _ in UNUSABLE), {"features": {"x": 1}}
        )
    before, *rejects, after = results[len(SEEDS) :]
    assert (before["scores"], before["version"]) == (after["scores"], after["version"])
    for offset, (reject, (record, cause)) in enumerate(zip(rejects, UNUSABLE, strict=True), len(SEEDS) + 1):
        assert cause in reject["cause"]
        assert (reject["offset"], base64.b64decode(reject["original_base64"])) == (offset, record[:600_000])


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("multinomial", {"features": {"x": -1}}, "'x' is negative"),
        ("complement", {"features": {"a": {"b": 1e308}}}, "'a.b' is 1e+308, past the complement limit of 1e+15"),
        ("gaussian", {"features": {"x": -1e308}}, "limit of 1e+24"),
        ("gaussian", {"features": {"country": "DE"}}, "not the category 'country=DE'"),
        ("gaussian", {"text": "hello"}, "not text"),
    ],
)
def test_an_event_that_does_not_suit_the_kind_is_rejected_with_the_reason(kind, content, cause):
    with open_service(kind=kind) as service:
        assert cause in feed(service, content | {"label": "a"})[0]["cause"]
        assert table(service.store, "classes") == {}


@pytest.mark.parametrize("kind", KINDS)
def test_extreme_numbers_within_the_limits_give_finite_scores_and_can_be_forgotten(kind):
    largest = {"gaussian": limits.NUMBER, "multinomial": limits.COUNT, "complement": limits.COUNT}.get(kind, 1.7e308)
    extremes = [
        {"id": n, "features": {"x": x, "y": x}, "label": "a"} for n, x in enumerate([largest, 5e-324, 1e-160, 0])
    ]
    question = {"features": {"x": 1.5}}
    with open_service(kind=kind) as service:
        before = feed(service, *SEEDS, question)[-1]
        results = feed(service, *extremes, *extremes)
        after = feed(service, *({"id": event["id"], "forget": True} for event in extremes), question)[-1]
    assert all(math.isfinite(score) for result in results for score in result["scores"].values())
    if kind != "auto":  # whose calibration has moved on
        assert after["scores"] == pytest.approx(before["scores"], abs=1e-9)


def test_a_label_past_the_limit_of_classes_is_rejected_and_the_others_go_on():
    with open_service() as service:
        feed(service, *({"text": "x", "label": n} for n in range(limits.CLASSES)))
        results = feed(
            service, {"id": 1, "text": "y", "label": "new"}, {"id": 1, "label": "new"}, {"text": "y", "label": 5}
        )
    assert ["limit of 1,000 classes" in result.get("cause", "") for result in results] == [True, True, False]


def test_huge_records_are_refused_within_a_cap_on_memory_and_time():
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (90, 90))  # leaves time to compile

    records = {
        "bytes for an event": {"text": "a", "padding": "x" * 3 * limits.EVENT_BYTES},
        "text is over the limit of 2,000,000": {"text": "ab " * limits.TEXT_CHARACTERS},
        "100,000 features": {"features": {"list": list(range(10**6))}},
        "names are over the limit": {"features": {"n" * 990: {str(n): 1 for n in range(90_000)}}},
    }
    largest = {"text": " ".join(f"w{n}" for n in range(10**6))[: limits.TEXT_CHARACTERS], "label": "a"}
    lines = b"\n".join(encode([*records.values(), largest]))
    done = command("run", "-", "--store=memory", "--kind=multinomial", stdin=lines, preexec_fn=cap)
    assert [cause in reject["cause"] for cause, reject in zip(records, json_lines(done.stderr), strict=True)] == [
        True
    ] * 4
    assert [result["outcome"] for result in json_lines(done.stdout)] == ["learned"]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (b'{"features": {"a": {"b": 1%b}, "a.b": true}}' % (b"0" * 400), "not a finite number"),
        (b'{"features": {"a": NaN}}', "send null"),
        (b'{"features": {"a": -Infinity}}', "send null"),
        (b"Subject: hello", "message/rfc822"),
    ],
    ids=["hidden by a flag", "NaN", "infinity", "a mail"],
)
def test_a_reject_names_its_cause(record, cause):
    with open_service() as service:
        assert cause in feed(service, record)[0]["cause"]


def test_a_batch_that_brings_many_classes_is_cut_smaller():
    with open_service(kind="multinomial") as service:
        sheets = [a.sheet for a in service.answer(encode({"text": "aa", "label": n % 500} for n in range(2000)))]
    assert sum(len(sheet.ids) for sheet in sheets) == 2000
    assert max(len(sheet.ids) * len(sheet.labels) for sheet in sheets) <= 4 * MOST_NUMBERS
