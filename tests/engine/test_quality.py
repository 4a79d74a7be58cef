"""Labels are judged against the prediction that was served."""

import time

import pytest

from streamnb.stats import read_stats
from tests.support import Clock, feed, open_service, table

SEEDS = [{"text": "cheap pills", "label": "spam"}, {"text": "project meeting", "label": "ham"}]


def stats(service):
    return read_stats(service.store, "default", service.engine.clock())


def test_a_late_label_is_judged_against_what_was_served_and_not_what_the_model_says_now():
    with open_service(kind="multinomial", feedback_complete=True) as service:
        served = feed(service, *SEEDS, {"id": 1, "text": "cheap flights"}, {"id": 2, "text": "meeting"})
        later = feed(service, *[{"text": "cheap flights", "label": "ham", "id": n} for n in range(10, 15)])
        assert (served[2]["label"], later[-1]["label"]) == ("spam", "ham")
        before = stats(service)["confusion"]["ham"]
        feed(service, {"id": 2, "label": "ham"}, {"id": 1, "label": "ham"})
        assert stats(service)["confusion"]["ham"] == {"ham": before["ham"] + 1, "spam": before["spam"] + 1}


@pytest.mark.parametrize("with_content", [False, True])
def test_reported_mistakes_count_as_corrections_and_not_against_accuracy(with_content):
    mails = [{"id": n, "text": f"cheap offer{n}"} for n in range(7)]
    with open_service() as service:
        feed(service, *SEEDS, {"text": "meeting", "label": "ham"}, *mails)
        calibration = service.engine.replica.model.summary.notes[-1]
        feed(service, *((mail if with_content else {"id": mail["id"]}) | {"label": "ham"} for mail in mails[:2]))
        figures = stats(service)
        assert (figures["quality"]["accuracy"], figures["reports"]) == (1, {"ham": {"spam": 2}})
        assert figures["quality"]["corrections_per_thousand"] == 2000 / figures["predictions"]
        assert service.engine.replica.model.summary.notes[-1] == calibration
        feed(service, {"id": 0, "forget": True})
        assert stats(service)["quality"]["corrections"] == 1


def test_precision_and_recall_overall_and_recent_stand_in_the_store(tmp_path):
    clock, path = Clock(time.time()), str(tmp_path / "m.db")
    with open_service(clock, store=path, kind="multinomial") as service:
        feed(service, *SEEDS, {"text": "pills", "label": "spam"}, {"text": "project project", "label": "spam"})
        clock.now += 7200
        feed(service, {"text": "cheap", "label": "spam"})
    with open_service(store=path) as service:
        quality = table(service.store, "quality")
    assert (quality["precision:spam"], quality["recall:spam"], quality["accuracy"]) == pytest.approx((1, 2 / 3, 2 / 3))
    assert (quality["recent:judged"], quality["recent:accuracy"]) == (1, 1)
