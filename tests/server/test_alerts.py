"""The shipped alert rules and Grafana dashboard, judged by Prometheus's own tool."""

import json
import re
from pathlib import Path

import pytest

from streamnb.server.metrics import METRICS
from tests.server.serving import Served
from tests.servers import require
from tests.servers.process import run

ROOT = Path(__file__).parents[2]
RULES, GRAFANA = ROOT / "config" / "prometheus-alerts.yml", ROOT / "config" / "grafana-dashboard.json"

# A busy model that is well. Each series has a value a minute, as START+STEP.
WELL = {
    'up{job="streamnb"}': "1+0",
    "streamnb_healthy": "1+0",
    "streamnb_lag_records": "50+0",
    "streamnb_offset": "0+1000",
    "streamnb_predictions_total": "0+1000",
    "streamnb_rejects_total": "0+1",
    "streamnb_classes": "2+0",
    "streamnb_accuracy": "0.98+0",
    "streamnb_recent_accuracy": "0.96+0",
    "streamnb_recent_judged": "500+0",
    'streamnb_outcomes_total{outcome="learned"}': "0+100",
    'streamnb_outcomes_total{outcome="unknown"}': "0+1",
    "streamnb_window_seconds": "900+0",
    "streamnb_window_wanted_seconds": "1000+0",
    "streamnb_receipts_dropped_total": "7+0",
}
CASES = [
    (None, {}),
    (None, {"streamnb_lag_records": "0+0", "streamnb_offset": "9+0"}),  # idle
    (None, {"streamnb_lag_records": "900000-1000"}),  # catching up
    (None, {"streamnb_recent_accuracy": "0.5+0", "streamnb_recent_judged": "4+0"}),  # too few to tell
    ("Down", {'up{job="streamnb"}': "0+0"}),
    ("Outage", {"streamnb_healthy": "0+0"}),
    ("Stalled", {"streamnb_offset": "9+0"}),
    ("FallingBehind", {"streamnb_lag_records": "0+1000"}),
    ("Rejects", {"streamnb_rejects_total": "0+50"}),
    ("NoVerdicts", {"streamnb_classes": "1+0"}),
    ("AccuracyDropped", {"streamnb_recent_accuracy": "0.8+0"}),
    ("FeedbackLost", {'streamnb_outcomes_total{outcome="unknown"}': "0+50"}),
    ("WindowShortened", {"streamnb_window_seconds": "100+0"}),
    ("ReceiptsDropped", {"streamnb_receipts_dropped_total": "0+1"}),
]


@pytest.fixture
def promtool(tmp_path):
    """JSON is YAML too."""

    def run_on(*command, document):
        (tmp_path / "given.yml").write_text(json.dumps(document))
        return run(require("promtool"), *command, tmp_path / "given.yml")

    return run_on


def test_each_alert_fires_for_its_own_trouble_and_no_other(promtool):
    run(require("promtool"), "check", "rules", RULES)
    assert set(re.findall(r"alert: Streamnb(\w+)", RULES.read_text())) == {alert for alert, _ in CASES if alert}
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": name, "values": f"{values}x90"} for name, values in (WELL | trouble).items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "80m",
                    "exp_samples": [{"labels": f'{{alertname="Streamnb{alert}"}}', "value": 1}] if alert else [],
                }
            ],
        }
        for alert, trouble in CASES
    ]
    assert "SUCCESS" in promtool("test", "rules", document={"rule_files": [str(RULES)], "tests": tests})


def test_grafanas_queries_are_valid(promtool):
    queries = [target["expr"] for panel in json.loads(GRAFANA.read_text())["panels"] for target in panel["targets"]]
    rules = [{"record": f"q{n}", "expr": query.replace("$__rate_interval", "1m")} for n, query in enumerate(queries)]
    assert "SUCCESS" in promtool("check", "rules", document={"groups": [{"name": "grafana", "rules": rules}]})


def test_every_metric_is_served_well_formed_and_documented():
    with Served() as served:
        served.train()
        text = served.http.get("/metrics").text
    run(require("promtool"), "check", "metrics", input=text)
    assert set(re.findall(r"^streamnb_(\w+)", text, re.MULTILINE)) == set(METRICS)
    assert set(re.findall(r"streamnb_(\w+)", RULES.read_text() + GRAFANA.read_text())) <= set(METRICS)
    assert set(re.findall(r"`(\w+)`", (ROOT / "docs" / "monitoring.md").read_text())) >= set(METRICS)
