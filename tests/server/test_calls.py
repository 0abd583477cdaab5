"""Rank, RankBatch, Bill, health and metrics, on the real binary."""

import csv
import json
import os

import pytest
from programs import BUILD, ROOT, adrank, data, need, pack, run, show, wait_for
from serving import (
    STUBS,
    api,
    auction,
    both_transports,
    candidates,
    click,
    failure,
    health_api,
    under_load,
)


@both_transports
def test_grpcurl_gets_right_answers_from_a_model_of_real_logs(serve, tmp_path):
    adrank(
        "fit",
        "--clicks",
        "clicks.csv.gz",
        "--feedback",
        "feedback.csv.gz",
        "--ads",
        "ads.csv",
        "--out",
        tmp_path / "model.bin",
        "--user-features",
        "activity,account_age,is_author,follows:log25",
        "--ad-features",
        "video_type,upload_type,duration_ms:q10,tag",
        cwd=data("kuairand"),
    )
    model = show(tmp_path / "model.bin")
    apps = {app["app_id"]: app for app in model["apps"]}
    assert 1300 <= apps["tab1"]["threshold_ms"] <= 1550
    server = serve(tmp_path / "model.bin")

    def call(method, request):
        return json.loads(
            run(
                need("grpcurl"),
                "-plaintext",
                "-d",
                json.dumps(request),
                server.addresses["data"],
                f"adrank.v1.AdService/{method}",
            )
        )

    calm, *_, loud = sorted(model["ads"], key=lambda ad: ad["hide_rate"])
    ranked = call(
        "Rank",
        {
            "app_id": "tab5",
            "numeric_ad_ids": [loud["ad_id"], calm["ad_id"]],
            "bids_micros": [1_000_000, 960_000],
            "click_probabilities": [0.5, 0.5],
            "explain": True,
        },
    )
    assert ranked["model_version"] == model["version"]
    assert (
        ranked["winners"][0]["index"],
        ranked["winners"][0]["price_micros"],
        ranked["explanation"]["candidates"][1]["ad_hide_rate"],
    ) == (1, "950000", calm["hide_rate"])

    threshold, factor = apps["tab5"]["threshold_ms"], apps["tab5"]["discount_factor"]
    clicks = [
        {
            "app_id": "tab5",
            "cpc_micros": 1_000_000,
            "dwell_ms": dwell,
            "billing_token": ranked["billing_token"],
        }
        for dwell in (threshold - 1, threshold)
    ]
    charges = call("Bill", {"clicks": clicks})["charges"]
    assert factor < 1
    assert [(charge["verdict"], int(charge["charge_micros"])) for charge in charges] == [
        ("ACCIDENTAL", round(factor * 1e6)),
        ("VALID", 1_000_000),
    ]


@both_transports
def test_a_bad_item_fails_alone_and_a_malformed_call_names_its_field(serve, model):
    server = serve(model)
    batch = server.ads.RankBatch(
        api.RankBatchRequest(requests=[auction(), auction(tau=2), auction(tau=0)])
    ).responses
    assert [[winner.index for winner in response.winners] for response in batch] == [[0], [], [1]]
    assert (batch[1].error.code, batch[1].billing_token) == (3, "")
    charges = server.bill(
        click(click_id="x", cpc_micros=None),
        click(dwell_ms=0),
        click(dwell_ms=None),
        click(billing_token="junk"),
    )
    assert [charge.charge_micros for charge in charges] == [0, 790, 1000, 0]
    assert (charges[0].click_id, charges[0].error.message) == ("x", "cpc_micros is missing")
    assert "billing_token" in charges[3].error.message

    assert "INVALID_ARGUMENT: bids_micros has 1" in failure(
        server.ads.Rank, auction(bids_micros=[1])
    )
    assert 'INVALID_ARGUMENT: policy "b"' in failure(
        server.ads.Bill, api.BillRequest(clicks=[click()], policy="b")
    )
    assert "not valid Protobuf" in failure(
        server.channel.unary_unary("/adrank.v1.AdService/Rank"), b"\xff\xff"
    )
    assert "not UTF-8" in failure(
        server.channel.unary_unary("/adrank.v1.AdService/Rank"), b"\n\1\xff"
    )
    assert "UNIMPLEMENTED" in failure(
        server.channel.unary_unary("/adrank.v1.AdminService/ReloadModel"), b""
    )
    # Messages are reused, so nothing of those calls may linger.
    assert (
        server.ads.RankBatch(api.RankBatchRequest(requests=[auction()] * 2)).responses[1]
        == batch[0]
    )


@both_transports
def test_each_limit_is_served_and_one_more_is_refused(serve, model):
    server = serve(model)

    assert len(server.ads.Rank(candidates(10_000, slot_count=100)).winners) == 100
    assert "the limit is 10000" in failure(server.ads.Rank, candidates(10_001))
    assert [charge.charge_micros for charge in server.bill(*[click()] * 10_000)] == [790] * 10_000
    assert "the limit is 10000" in failure(
        server.ads.Bill, api.BillRequest(clicks=[click()] * 10_001)
    )
    assert (
        len(server.ads.RankBatch(api.RankBatchRequest(requests=[auction()] * 1000)).responses)
        == 1000
    )
    assert "the limit is 1000" in failure(
        server.ads.RankBatch, api.RankBatchRequest(requests=[auction()] * 1001)
    )
    empty_auctions = b"\n\0" * 2_000_000
    batch = server.channel.unary_unary("/adrank.v1.AdService/RankBatch")
    assert "2000000 entries; the limit is 1000" in failure(batch, empty_auctions)
    assert server.ads.Rank(auction(request_id="x" * ((4 << 20) - 100))).winners
    assert "RESOURCE_EXHAUSTED" in failure(server.ads.Rank, auction(request_id="x" * (4 << 20)))


@both_transports
def test_a_full_bill_with_tokens_fits_a_default_client(serve, logs):
    server = serve(logs / "model.bin")
    token = server.ads.Rank(auction()).billing_token
    charges = server.bill(*[click(click_id="c" * 36, billing_token=token)] * 10_000)
    assert charges[-1].accidental_probability > 0.8 and charges[-1].HasField("long_click")


@both_transports
def test_large_bills_and_the_calls_that_they_give_way_to_each_get_their_own_answer(serve, model):
    server = serve(model, "--workers", 1)

    def bill(count):
        charges = server.bill(*(click(click_id=str(i), cpc_micros=100 * i) for i in range(count)))
        assert [(c.click_id, c.charge_micros) for c in charges] == [
            (str(i), 79 * i) for i in range(count)
        ]

    def small_calls():
        bill(3)
        return server.ads.Rank(auction()).winners[0].price_micros

    with under_load(small_calls) as prices, under_load(lambda: bill(10_000), 2) as large:
        wait_for(lambda: len(large) >= 10 and len(prices) >= 10)
    assert set(prices) == {484_500}


def test_a_large_call_that_cannot_meet_its_deadline_is_skipped(serve, model):
    server = serve(model, "--workers", 1)
    # Serialized once, so that the calls come far faster than they can be answered.
    large = api.BillRequest(clicks=[click()] * 10_000).SerializeToString()
    bill = server.channel.unary_unary("/adrank.v1.AdService/Bill")

    def some_skipped():
        calls = [bill.future(large, timeout=0.05) for _ in range(100)]
        for call in calls:
            call.exception()
        metrics = server.metrics()
        return sum(
            metrics[f'adrank_requests_total{{rpc="Bill",code="{code}"}}']
            for code in ("DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED")
        )

    wait_for(some_skipped)


@both_transports
def test_a_named_policy_can_try_a_second_model(serve, model, tmp_path):
    policy = tmp_path / "policy.json"
    policy.write_text('{"version": "p1", "policies": {"arm": {"model": "TRIAL_MODEL"}}}')
    assert "without --trial-model" in serve(model, "--policy", policy, ok=False).log()
    server = serve(
        model, "--policy", policy, "--trial-model", pack(tmp_path / "trial.bin", "v2", 0.5, "a2")
    )
    usual, trial = server.ads.Rank(auction()), server.ads.Rank(auction(policy="arm"))
    assert (usual.model_version, usual.policy_version, usual.winners[0].index) == ("v1", "p1", 0)
    assert (trial.model_version, trial.winners[0].index) == ("v2", 1)
    assert server.bill(click(), policy="arm")[0].charge_micros == 500

    policy.write_text("{}")
    wait_for(lambda: server.status().policy_version != "p1")
    assert (
        server.bill(click(billing_token=trial.billing_token), policy="arm")[0].charge_micros == 500
    )


@both_transports
def test_health_knows_the_service(serve, model):
    health = serve(model).health
    for name in ("", "adrank.v1.AdService"):
        assert (
            health.Check(health_api.HealthCheckRequest(service=name)).status
            == health_api.HealthCheckResponse.SERVING
        )
    assert "NOT_FOUND" in failure(health.Check, health_api.HealthCheckRequest(service="other"))
    for _ in range(20):
        watch = health.Watch(health_api.HealthCheckRequest(service="other"))
        assert next(watch).status == health_api.HealthCheckResponse.SERVICE_UNKNOWN
        watch.cancel()


@both_transports
def test_metrics_count_what_happened_and_no_request_adds_a_series(serve, tmp_path):
    apps = [
        {"app_id": f'app "{i}"\n', "threshold_ms": 1, "discount_factor": 1} for i in range(3000)
    ]
    apps.append(
        {
            "app_id": "news",
            "threshold_ms": 1800,
            "discount_factor": 0.79,
            "statistics": {"clicks": 9},
        }
    )
    server = serve(pack(tmp_path / "model.bin", apps=apps))
    before = server.metrics()
    server.ads.Rank(auction(app_id="stranger"))
    failure(server.ads.Rank, auction(policy="stranger"))
    server.bill(click(), click(app_id="stranger"), click(app_id='app "2999"\n'))
    after = server.metrics()
    assert after.keys() == before.keys() and len(after) < 2000
    expected = {
        'requests_total{rpc="Rank",code="OK"}': 1,
        'requests_total{rpc="Rank",code="INVALID_ARGUMENT"}': 1,
        'request_duration_seconds_count{rpc="Rank"}': 2,
        'ecpi_given_up_micros_total{policy="(default)"}': 200,
        'hides_avoided_total{policy="(default)"}': 0.0006,
        'ad_lookups_total{result="unknown"}': 1,
        'unknown_apps_total{rpc="Bill"}': 1,
        'discounted_micros_total{app_id="news"}': 210,
        'clicks_total{app_id="(unknown)",verdict="ACCIDENTAL"}': 1,
        'clicks_total{app_id="(other)",verdict="VALID"}': 1,
    }
    assert {name: after["adrank_" + name] for name in expected} == pytest.approx(expected)
    run(need("promtool"), "check", "metrics", input=server.metrics_page())


def test_the_decision_log_is_what_replay_reads_and_stays_within_its_size(serve, logs, tmp_path):
    folder = tmp_path / "decisions"
    server = serve(
        logs / "model.bin",
        "--decision-log",
        folder,
        "--decision-log-sample",
        1,
        "--decision-log-mib",
        1,
    )
    notes = folder / "decisions-notes.csv"
    notes.write_text("")
    request = auction(
        request_id='a,"b"\n',
        ad_ids=["1001", "1002", "bad"],
        bids_micros=[500_000, 510_000, -1],
        click_probabilities=[0.02] * 3,
    )
    winner = server.ads.Rank(request).winners[0]
    for _ in range(20):
        server.ads.RankBatch(api.RankBatchRequest(requests=[request] * 1000))
    wait_for(
        lambda: (
            sum(value for name, value in server.metrics().items() if "logged_auctions" in name)
            == 20_001
        )
    )
    notes.unlink()
    assert 0.8 * 2**20 < sum(file.stat().st_size for file in folder.iterdir()) < 1.01 * 2**20
    with min(folder.iterdir()).open(newline="") as file:
        row = next(row for row in csv.DictReader(file) if row["slot"] == "0")
    assert (row["request_id"], row["ad_id"], row["price_micros"]) == (
        request.request_id,
        request.ad_ids[winner.index],
        str(winner.price_micros),
    )
    assert "all used" in adrank(
        "replay",
        "--auctions",
        folder,
        "--model",
        logs / "model.bin",
        "--truth",
        logs / "truth_ads.csv",
        "--tau",
        0.1,
    )


def test_adrank_call_prints_replies_and_fails_with_the_reason(serve, model):
    server = serve(model)
    to = ["--server", server.addresses["data"]]
    ranked = json.loads(
        adrank(
            "call", "rank", *to, '{"app_id": "news"}', "--ad", "a1,500000,0.02", "a2,510000,0.02"
        )
    )
    assert (ranked["winners"][0]["index"], ranked["winners"][0]["price_micros"]) == (0, "484500")
    assert '"790"' in adrank(
        "call", "bill", *to, "--app", "news", "--cpc-micros", 1000, "--dwell-ms", 0
    )
    assert "cpc_micros is missing" in adrank(
        "call", "bill", *to, "-", input='{"clicks": [{"app_id": "a"}]}', ok=False
    )
    assert "INVALID_ARGUMENT: tau is 5" in adrank(
        "call", "rank", *to, "--ad", "a,1,1", "--tau", 5, ok=False
    )


def test_the_example_clients_work_with_a_server_and_without(serve, model):
    server = serve(model)
    target = f"dns:///{server.addresses['data']}"
    clients = [
        (BUILD / "examples/adrank-client", target, ROOT / "examples/service_config.json"),
        ("/usr/bin/python3", ROOT / "examples/python/client.py", target),
    ]
    for client in clients:
        # Their 50 ms deadline can pass on a busy machine.
        output = wait_for(
            lambda client=client: (
                "Rank failed" not in (text := run(*client, env=os.environ | {"PYTHONPATH": STUBS}))
                and text
            )
        )
        assert (
            output
            == "Showing a1 at 484500 micros a click\nNo dwell in time: charged 484500\nDwell came late, 900 ms: charged 382755 instead\n"
        )
    server.stop()
    for client in clients:
        assert "Showing a2 at 500000 micros a click\nBill failed" in run(
            *client, env=os.environ | {"PYTHONPATH": STUBS}
        )
    assert run(BUILD / "examples/adrank-embedded", model) == "Showing a1 at 484500 micros a click\n"


def test_the_demo_shows_what_it_promises():
    output = run(ROOT / "scripts/demo.sh")
    winners = [line.split()[5] for line in output.splitlines() if line.startswith("With τ")]
    assert len(set(winners)) == 2
    for text in ("is ACCIDENTAL", "is VALID", '(model "second")', "adrank_requests_total"):
        assert text in output
