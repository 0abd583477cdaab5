"""Mixed demand and winner tokens, through a real server."""

import csv
import math

import pytest
from programs import wait_for
from serving import api, auction, click

MIXED = {
    "ad_ids": ["sponsor", "a1", "shoes", "house"],
    "bid_types": ["CPM", "CPC", "CPA", "BID_TYPE_UNSPECIFIED"],
    "bids_micros": [2_000_000, 500_000, 20_000_000, 0],
    "click_probabilities": [math.nan, 0.02, 0.01, math.nan],
    "conversion_probabilities": [math.nan, 0, 0.04, 0],
    "candidate_floors_micros": [0, 0, 3_000_000, 0],
    "first_price": [True, False, False, False],
    "priorities": [2, 1, 1, -1],
    "exclusion_groups": [0, 7, 8, 0],
    "floor_cpm_micros": 1_000_000,
    "slot_count": 4,
}


def test_each_winner_is_priced_in_its_unit_and_billed_by_its_token_on_another_replica(
    serve, model, tmp_path
):
    (tmp_path / "key").write_text("k" * 32)
    first, second = (serve(model, "--billing-key-file", tmp_path / "key") for _ in range(2))
    winners = first.ads.Rank(auction(**MIXED, request_id="r1", winner_tokens=True)).winners
    assert [winner.price_micros for winner in winners] == [2_000_000, 380_000, 3_000_000, 0]
    clicks = [api.Click(billing_token=winner.billing_token, dwell_ms=900) for winner in winners]
    charges = second.bill(*clicks)
    assert [charge.ad_id for charge in charges] == MIXED["ad_ids"]
    assert [charge.charge_micros for charge in charges] == [0, 300_200, 0, 0]
    assert {charge.verdict for charge in charges} == {api.ACCIDENTAL}
    assert len({charge.click_key for charge in charges}) == 4
    assert "another key" in serve(model).bill(clicks[1])[0].error.message


def test_the_metrics_show_the_paid_revenue_that_equal_bids_give_up(serve, model):
    server = serve(model)
    server.ads.RankBatch(api.RankBatchRequest(requests=[auction(bids_micros=[500_000] * 2)] * 1000))
    metrics = server.metrics()
    default = {name.split("{")[0]: value for name, value in metrics.items() if "(default)" in name}
    assert default["adrank_ecpi_given_up_micros_total"] == 0
    assert default["adrank_paid_micros_total"] == 1000 * 9500
    sampled = default["adrank_sampled_max_revenue_paid_micros_total"]
    assert 3 <= sampled / 10_000 <= 20
    assert default["adrank_sampled_paid_micros_total"] / sampled == pytest.approx(0.95)
    assert metrics['adrank_winners_total{policy="(default)",price_basis="ENTER_BAND"}'] == 1000


def test_a_negative_dwell_is_unmeasured_and_counted(serve, model):
    server = serve(model)
    [charge] = server.bill(click(dwell_ms=-40))
    assert (charge.verdict, charge.charge_micros) == (api.UNMEASURED, 1000)
    assert server.metrics()['adrank_negative_dwells_total{app_id="news"}'] == 1


def test_the_decision_log_has_every_field_that_the_auction_read(serve, model, tmp_path):
    folder = tmp_path / "decisions"
    server = serve(model, "--decision-log", folder, "--decision-log-sample", 1)
    server.ads.Rank(auction(**MIXED))
    wait_for(lambda: server.metrics()['adrank_logged_auctions_total{result="written"}'])
    server.stop()
    [path] = folder.glob("decisions-*.csv")
    columns = "bid_type p_click p_conversion candidate_floor_micros first_price priority exclusion_group floor_cpm_micros"
    assert [
        ",".join(row[name] for name in columns.split()) for row in csv.DictReader(path.open())
    ] == [
        "CPM,,,0,1,2,0,1000000",
        "CPC,0.02,,0,0,1,7,1000000",
        "CPA,0.01,0.04,3000000,0,1,8,1000000",
        ",,,0,0,-1,0,1000000",
    ]
