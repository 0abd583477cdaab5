"""Simulated days through the example ad server, from a network with no logs to its invoice."""

import csv
import importlib
import json
import random
import re
import threading
import time
import urllib.request

import pytest
from ledger import Ledger
from programs import ROOT, adrank, free_port, wait_for
from serving import auction

pytestmark = pytest.mark.slow

DAY = 86_400
ACCIDENTS = {"games": 0.4, "news": 0.05}


class World:
    """Users of the feed, over HTTP, on a clock of their own that starts a week ago."""

    def __init__(self, target, ledger):
        self.now = (time.time() // DAY - 7) * DAY
        self.random = random.Random(1)
        random.seed(1)  # The example picks its candidates with this.
        self.late = []
        example = importlib.import_module("ad_server")  # It needs the stubs on the path.
        self.ads = example.AdServer(target, ledger, lambda: self.now)
        self.http = example.http_server(self.ads, 0)
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        threading.Thread(target=self.http.serve_forever).start()

    def send(self, path, report=None):
        """One request in seven is sent twice, as by a retry or a second tap."""
        body = report and json.dumps(report).encode()
        for _ in range(1 + (path != "/" and self.random.random() < 1 / 7)):
            with self.opener.open(f"http://127.0.0.1:{self.http.server_port}{path}", body) as reply:
                text = reply.read().decode()
        return text

    def browse(self, pages):
        for _ in range(pages):
            app = self.random.choice(list(ACCIDENTS))
            for token in re.findall(r'data-adrank-token="(.+?)"', self.send(f"/?app={app}")):
                if self.random.random() < 0.05:
                    self.send("/hide", {"billing_token": token})
                elif self.random.random() < 0.9:
                    self.click(app, token)
            self.now += 90  # Long enough for the wait for a dwell to run out.
            self.ads.settle()
            if self.late and self.random.random() < 0.2:
                self.send("/dwell", self.late.pop(0))

    def click(self, app, token):
        self.send(f"/click?token={token}")
        slip = self.random.random() < ACCIDENTS[app]
        report = {
            "billing_token": token,
            "dwell_ms": round(self.random.lognormvariate(*(7.3, 0.35) if slip else (10, 0.9))),
        }
        fate = self.random.random()
        if fate < 0.1:
            self.late.append(report)
        elif fate < 0.9:  # The others never come back.
            self.send("/dwell", report)


def test_the_invoice_equals_the_ledger_through_refits_a_rollback_an_outage_and_late_dwell(
    serve, tmp_path
):
    live, key, logs = tmp_path / "model.bin", tmp_path / "key", tmp_path / "logs"
    key.write_text("k" * 32)
    adrank("model", "neutral", "--out", tmp_path / "next.bin")
    adrank("model", "publish", tmp_path / "next.bin", "--to", live)
    options = ("--billing-key-file", key, "--listen", f"127.0.0.1:{free_port()}")
    server = serve(live, *options)
    ledger = Ledger(tmp_path / "ledger.db")
    world = World(server.addresses["data"], ledger)

    def night(name):
        ledger.write_logs(logs)
        adrank(
            *(
                "fit",
                "--clicks",
                logs / "clicks",
                "--feedback",
                logs / "feedback",
                "--previous",
                live,
            ),
            *(
                "--ads",
                ROOT / "examples/python/ads.csv",
                "--user-features",
                "device",
                "--ad-features",
                "format",
            ),
            *("--model-version", name, "--out", tmp_path / "next.bin", "--force"),
        )
        adrank("model", "publish", tmp_path / "next.bin", "--to", live)
        wait_for(lambda: server.version() == name)
        world.now += DAY - world.now % DAY

    try:
        world.browse(500)
        night("first")
        world.browse(200)
        server.stop()
        world.browse(5)
        server = serve(live, *options)
        world.ads.stub.Rank(auction(), wait_for_ready=True, timeout=60)  # Until it has reconnected.
        world.browse(200)
        night("second")
        world.browse(150)
        adrank("model", "publish", "--rollback", "--to", live)
        wait_for(lambda: server.version() == "first")
        world.browse(150)
        for report in world.late:
            world.send("/dwell", report)
        world.now += DAY
        world.ads.settle()
    finally:
        world.http.shutdown()
        world.http.server_close()

    ledger.write_logs(logs)
    adrank(
        "invoice",
        "--model",
        live,
        "--billing-key-file",
        key,
        "--clicks",
        logs / "clicks",
        "--out",
        tmp_path / "charges.csv",
    )
    invoiced = list(csv.DictReader((tmp_path / "charges.csv").open()))
    booked = ledger.run("SELECT * FROM impressions WHERE clicked_at IS NOT NULL")
    assert len(invoiced) == len(booked) > 2500
    assert {row["click_id"]: int(row["charge_micros"]) for row in invoiced} == {
        row["click_id"]: row["charge_micros"] for row in booked
    }

    # The days did have what the test's name says.
    assert len({row["model_version"] for row in invoiced}) == 3
    assert any(not row["handle"].startswith("W") and row["charge_micros"] for row in booked)
    assert {row["verdict"] for row in booked} == {"VALID", "ACCIDENTAL", "UNMEASURED"}
    assert {row["app_id"] for row in booked if row["charge_micros"] < row["cpc_micros"]} == {
        "games"
    }
