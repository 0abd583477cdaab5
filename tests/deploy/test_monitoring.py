"""The rules and the dashboard, against a real Prometheus that scrapes a loaded server."""

import json
import re
import subprocess
import urllib.parse

import pytest
import yaml
from programs import ROOT, fetch, free_port, need, run, self_signed, wait_for
from serving import api, auction, click, under_load

RULES_PATH = ROOT / "deploy/prometheus/rules.yml"
RULES = [
    rule for group in yaml.safe_load(RULES_PATH.read_text())["groups"] for rule in group["rules"]
]


def test_every_alert_has_a_passing_test_and_a_runbook_entry():
    tests = RULES_PATH.with_name("rules_test.yml")
    run(need("promtool"), "test", "rules", tests)
    for alert in (rule["alert"] for rule in RULES if "alert" in rule):
        assert f"alertname: {alert}\n" in tests.read_text()
        assert f"## {alert}\n" in (ROOT / "docs/runbook.md").read_text()


def test_the_dashboard_shows_what_each_alert_is_about():
    def metrics_in(query):
        return set(re.findall(r"[\w:]*adrank_[\w:]+", query))

    records = {rule["record"]: metrics_in(rule["expr"]) for rule in RULES if "record" in rule}

    def behind(names):
        return {
            raw for name in names for raw in (behind(records[name]) if name in records else [name])
        }

    shown = behind(metrics_in((ROOT / "deploy/grafana/dashboard.json").read_text()))
    alerts = {rule["alert"]: behind(metrics_in(rule["expr"])) for rule in RULES if "alert" in rule}
    assert [alert for alert, metrics in alerts.items() if not metrics & shown] == []


def test_every_metric_is_in_the_manual(serve, logs):
    manual = (ROOT / "docs/metrics.md").read_text()
    names = re.findall(r"# TYPE (adrank_\w+)", serve(logs / "model.bin").metrics_page())
    assert names and [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.slow
def test_every_query_of_the_dashboard_and_the_rules_returns_data(serve, logs, tmp_path):
    server = serve(logs / "model.bin")
    with_tls = serve(logs / "model.bin", *self_signed(tmp_path))
    (tmp_path / "prometheus.yml").write_text(
        yaml.safe_dump(
            {
                "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
                "rule_files": [str(RULES_PATH)],
                "scrape_configs": [
                    {
                        "job_name": "adrank",
                        "static_configs": [
                            {
                                "targets": [
                                    server.addresses["metrics"],
                                    with_tls.addresses["metrics"],
                                ]
                            }
                        ],
                    }
                ],
            }
        )
    )
    address = f"127.0.0.1:{free_port()}"
    dashboard = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())
    queries = [
        target["expr"].replace("$job", ".+").replace("$__rate_interval", "1m")
        for panel in dashboard["panels"]
        for target in panel["targets"]
    ]
    # With "bool", an alert's comparison gives a value whether or not it holds.
    queries += [re.sub(r" (>|<|==) ", r" \1 bool ", rule["expr"]) for rule in RULES]

    def has_data(query):
        try:
            result = json.loads(
                fetch(f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": query}))
            )["data"]["result"]
        except OSError:
            return False
        return any(sample["value"][1] != "NaN" for sample in result)

    def traffic():
        server.ads.RankBatch(api.RankBatchRequest(requests=[auction(ad_ids=["1001", "1002"])]))
        server.ads.Rank(auction())
        server.bill(click(), click(dwell_ms=None), click(dwell_ms=9000))

    def all_have_data():
        queries[:] = [query for query in queries if not has_data(query)]
        return not queries

    with (
        under_load(traffic, 1),
        subprocess.Popen(
            [
                need("prometheus"),
                f"--web.listen-address={address}",
                "--config.file=prometheus.yml",
                "--storage.tsdb.path=data",
            ],
            cwd=tmp_path,
        ) as prometheus,
    ):
        try:
            wait_for(all_have_data)
        finally:
            prometheus.terminate()
            assert queries == []
