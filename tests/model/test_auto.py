"""The default kind, on generated messages and tables."""

import random
import unicodedata

import numpy as np
import pytest

from streamnb.events import decode
from tests.mail.letters import letter, letters, typical
from tests.support import encode, feed, open_service, outcomes, stored_counts, texts, unlabelled


@pytest.fixture
def service():
    with open_service() as opened:
        yield opened


def features(**content):
    with open_service() as fresh:
        feed(fresh, content | {"label": "any"})
        return set(stored_counts(fresh.store)["any"])


def error_rate(service, events):
    results = feed(service, *map(unlabelled, events))
    return np.mean([result["label"] != event["label"] for result, event in zip(results, events, strict=True)])


def mails(label, count, seed=0):
    return [{"mail": raw.decode(), "label": label} for raw in letters(label, count, seed)]


def test_a_mail_that_was_certain_ham_scores_as_spam_once_it_is_marked(service):
    feed(service, *(event for pair in zip(mails("ham", 300), mails("spam", 300), strict=True) for event in pair))
    mail = {"mail": typical("ham").decode()}
    (served,) = feed(service, mail)
    assert served["probabilities"]["ham"] > 0.9999
    assert outcomes(service, {"id": served["id"], "label": "spam", "by": "ann"}) == ["learned"]
    assert feed(service, mail)[0]["label"] == "spam"
    assert error_rate(service, mails("ham", 100, seed=1)) < 0.15


def test_a_class_of_one_in_a_hundred_is_neither_ignored_nor_inflated(service):
    events = texts(10_000, labels=["ham"] * 100 + ["spam"], words=30)
    pairs = list(zip(events, feed(service, *events), strict=True))[3000:]
    found = [result["label"] == "spam" for event, result in pairs if event["label"] == "spam"]
    assert np.mean(found) > 0.75
    assert sum(result["probabilities"]["spam"] for _, result in pairs) == pytest.approx(len(found), rel=0.3)


@pytest.mark.parametrize(
    ("spam", "ham", "asked"),
    [
        ("点击这里免费领取大奖", "明天下午我们开会讨论", "今天就来免费领取礼品"),
        ("今すぐ無料で当選金を受け取る", "明日の会議は三時からです", "あなたも無料で当選します"),
        ("รับเงินฟรีทันที", "พรุ่งนี้ประชุมตอนบ่าย", "สมัครรับเงินฟรี"),
    ],
)
def test_sentences_without_spaces_share_the_features_of_a_phrase(service, spam, ham, asked):
    assert any(" " in feature for feature in features(text=spam) & features(text=asked))
    feed(service, {"text": spam, "label": "spam"}, {"text": ham, "label": "ham"})
    assert feed(service, {"text": asked})[0]["label"] == "spam"


@pytest.mark.parametrize("charset", ["uft-8", "x-unknown", '""', ""])
def test_a_mail_with_a_wrong_charset_is_classified_on_its_words(service, charset):
    feed(service, {"text": "croisière gratuite", "label": "spam"}, {"text": "réunion demain", "label": "ham"})
    assert feed(service, {"mail": f"Content-Type: text/plain; charset={charset}\n\ncroisière"})[0]["label"] == "spam"


@pytest.mark.parametrize(
    "spellings",
    [
        ["café", "CAFÉ", unicodedata.normalize("NFD", "Café")],
        ["straße", "STRASSE", "Straẞe"],
        ["οδός", "ΟΔΌΣ"],
        ["ılık", "ILIK"],
        ["izmir", "İZMİR"],
        ["free", "ＦＲＥＥ", "𝐟𝐫𝐞𝐞", "fr\u200bee", "fr\xadee"],
        ["office", "oﬃce"],
        ["한국", unicodedata.normalize("NFD", "한국")],
        ["ガス", "ｶﾞｽ"],
    ],
)
def test_a_word_is_the_same_however_it_is_cased_or_composed(spellings):
    first, *others = (features(text=spelling) for spelling in spellings)
    assert first and all(other == first for other in others)


def test_forged_verdicts_are_not_learned():
    raw = letter("lunch at noon").decode()
    forged = "X-Spam-Flag: YES\nX-Spam-Status: Yes,\n score=9\nX-Streamnb-Verdict: spam\nStatus: RO\n"
    assert features(mail=forged + raw) == features(mail=raw) != features(mail="Received: by mx\n" + raw)


@pytest.mark.parametrize("telling", ["text", "amount", "country", "new_device"])
def test_any_part_of_a_mixed_event_can_decide(service, telling):
    rng = random.Random(0)

    def event():
        fraud = rng.random() < 0.5
        says = {
            part: fraud if part == telling else rng.random() < 0.5
            for part in ("text", "amount", "country", "new_device")
        }
        fields = {
            "amount": rng.lognormvariate(9 if says["amount"] else 2, 1),
            "country": rng.choice(["AA", "BB"] if says["country"] else ["CC", "DD"]),
            "new_device": says["new_device"],
        }
        return {"text": "gift card" if says["text"] else "weekly groceries", "features": fields, "label": str(fraud)}

    feed(service, *(event() for _ in range(1000)))
    assert error_rate(service, [event() for _ in range(300)]) < 0.05


@pytest.mark.parametrize("share", [0.5, 0.05])
def test_probabilities_come_true_as_often_as_they_say(service, share):
    rng = np.random.default_rng(0)
    truth = rng.random(20_000) < share
    rows = rng.normal(0.8 * truth[:, None], 1, (len(truth), 3)).tolist()
    # The same number twice, which counts as twice the evidence until it is calibrated.
    events = [
        {"features": {"a": a, "again": a, "b": b, "c": c}, "label": bool(label)}
        for (a, b, c), label in zip(rows, truth, strict=True)
    ]
    claimed = np.array([result["probabilities"]["true"] for result in feed(service, *events)[2000:]])
    assert np.abs(np.bincount((claimed * 10).astype(int), claimed - truth[2000:])).sum() / len(claimed) < 0.025
    assert np.mean((claimed - truth[2000:]) ** 2) < 0.95 * share * (1 - share)  # and they say more than the share


@pytest.mark.parametrize("by", [None, "ann"])
@pytest.mark.parametrize("spam", [300, 30])
def test_all_ham_and_then_all_spam_makes_a_fair_model(service, by, spam):
    feed(service, *(event | {"by": by} for event in mails("ham", 300) + mails("spam", spam)))
    assert error_rate(service, mails("ham", 200, seed=1)) < 0.1
    assert error_rate(service, mails("spam", 200, seed=1)) < 0.1


@pytest.mark.parametrize("classes", [2, 7])
@pytest.mark.parametrize("kind", ["auto", "multinomial", "bernoulli", "complement", "gaussian"])
def test_explanations_add_up_to_the_score(kind, classes):
    rng, labels = random.Random(0), [f"{letter}{letter}" for letter in "abcdefg"[:classes]]
    events = texts(320, labels=labels, words=40)
    for event in events if kind in ("auto", "gaussian") else ():
        event["features"] = {"telling": rng.gauss(3 * labels.index(event["label"]), 1), "noise": rng.random()}
        event["text"] = None if kind == "gaussian" else event["text"]
    with open_service(kind=kind) as service:
        feed(service, *events[:300])
        predictions = service.predict(list(map(decode, encode(events[300:]))), explained=True)
    telling = 0
    for prediction in predictions:
        why = prediction.explanation
        total = sum(reason.weight for reason in why.supporting + why.opposing) + why.others + why.bias
        assert (why.label, total) == (prediction.label, pytest.approx(prediction.scores[prediction.label]))
        assert all(reason.weight > 0 for reason in why.supporting) and all(r.weight < 0 for r in why.opposing)
        telling += any(why.label in r.feature or "telling" in r.feature for r in why.supporting[:1])
    assert telling > len(predictions) / 2


@pytest.mark.parametrize("kind", ["auto", "multinomial", "bernoulli", "complement"])
def test_with_two_classes_the_bias_hides_no_feature(kind):
    with open_service(kind=kind) as service:
        feed(service, *texts(300))
        asked = [{"text": "spam1 spam2"}, {"text": "spam1 spam2 spam3 spam4 word1 ham7"}]
        short, long = (p.explanation for p in service.predict(list(map(decode, encode(asked))), explained=True))
    assert (short.label, short.bias) == (long.label, pytest.approx(long.bias))
