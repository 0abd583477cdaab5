"""The hide half from end to end: fit, Rank in context, the decision log, replay and abtest."""

import csv
import io
import json

import pytest
from programs import FEEDBACK, ROOT, adrank
from serving import auction


def result_of(*arguments, **options):
    return json.loads(adrank(*arguments, "--json", **options))


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_a_fitted_model_is_served_in_context_and_its_decisions_replay_alike(serve, logs, tmp_path):
    folder = tmp_path / "decisions"
    server = serve(logs / "model.bin", "--decision-log", folder, "--decision-log-sample", 1)
    prone = {"age": "18-24", "interest": "retail", "ad_clicks": "4"}
    calm = {"age": "65+", "interest": "travel", "ad_clicks": "0"}
    settings = {"rule": "HIDE_PRICED", "tau": 0.3, "hide_price_micros": 500_000}
    dating = {"category": "dating", "format": "video", "spam": "0.9"}

    def rank(i, user, **fields):
        request = auction(
            request_id=f"r{i}",
            ad_ids=["new", str(1001 + i)],
            bids_micros=[500_000, 480_000 - 300 * i],
            click_probabilities=[0.02, 0.02],
            new_ads=[{"index": 0, "features": dating}],
            user_features=user,
            explain=True,
            **settings,
            **fields,
        )
        return server.ads.Rank(request)

    replies = [rank(i, prone) for i in range(100)] + [rank(i, calm) for i in range(100)]
    replies += [rank(i, {"height": "2"}, hide_propensity=0.5) for i in range(100)]
    rates = [reply.explanation.candidates[1] for reply in replies[::100]]
    # The simulator puts the two users 3.1 apart in log odds.
    assert rates[0].hide_rate / rates[1].hide_rate == pytest.approx(22, rel=0.2)
    assert rates[2].hide_rate == pytest.approx(rates[0].ad_hide_rate / 2, rel=0.01)
    changed = [reply.winners[0].index for reply in replies]
    assert sum(changed[:100]) > 50 > sum(changed[100:200])
    assert server.metrics()['adrank_unknown_features_total{of="user",part="name"}'] == 100

    server.stop()
    truth = tmp_path / "truth.csv"
    truth.write_text((logs / "truth_ads.csv").read_text() + "new,0.004,0\n")
    inputs = ["--auctions", folder, "--model", logs / "model.bin", "--truth", truth]
    options = ["--estimates", "model", "--tau", "30%", "--hide-price-micros", 500_000]
    replayed = result_of("replay", *inputs, *options)["sweep"][-1]
    assert replayed["winners_changed"]["value"] == pytest.approx(sum(changed) / 300)


def test_the_worst_ad_gains_nothing_by_being_uploaded_again_in_disguise(serve, logs):
    server = serve(logs / "model.bin")

    def rate(**features):
        request = auction(
            ad_ids=["again"],
            bids_micros=[1],
            click_probabilities=[1],
            new_ads=[{"features": features}],
        )
        return server.ads.Rank(request).winners[0].hide_rate

    honest = rate(category="dating", format="video", spam="0.99")
    assert rate(category="DATING", format="VIDEO", spam="0.99") == honest
    assert rate(category="d4ting", format="vid", spam="0.99") >= honest
    assert rate(categroy="dating", fromat="video", spma="0.99") >= honest
    assert rate(category="food", format="text", spam="0.01") < honest / 3


def test_fit_joins_users_and_groups_and_lists_the_most_hidden_ads(tmp_path):
    (tmp_path / "users.csv").write_text("user_id,age\nann,young\nbob,old\n")
    (tmp_path / "ads.csv").write_text("ad_id,advertiser\nloud,x\ncalm,y\nnew,x\n")
    log = "ad_id,user_id,impressions,hides\nloud,ann,10,1\nloud,bob,10,1\ncalm,ann,900,1\ncalm,eve,900,0\n"
    fit = ["fit", "--feedback", "-", "--ads", "ads.csv", "--ad-groups", "advertiser", "--out", "m"]
    fit += ["--users", "users.csv", "--user-features", "age"]
    result = result_of(*fit, input=log, cwd=tmp_path)
    assert [ad["ad_id"] for ad in result["hides"]["most_hidden_ads"]] == ["loud", "calm"]
    assert [term["side"] for term in result["hides"]["spreads"]] == ["USERS", "GROUPS", "EACH_AD"]
    assert [(w["code"], w["value"]) for w in result["warnings"]] == [("USERS_NOT_IN_TABLE", 900)]
    assert "The most hidden ads" in adrank(*fit, input=log, cwd=tmp_path)
    refused = adrank(*fit, "--hide-model", "two-stage", input=log, cwd=tmp_path, ok=False)
    assert "--ad-groups needs --hide-model joint" in refused


def test_a_refit_carries_on_from_the_history_in_a_model_of_format_2(tmp_path):
    log = "date,ad_id,interest,ad_clicks,category,format,impressions,hides\n"
    log += "2026-01-07,new,auto,1,cars,text,1,0\n"
    fit = ["fit", "--feedback", "-", "--previous", ROOT / "tests/data/model-v2.bin"]
    fit += ["--user-features", "interest,ad_clicks:log3", "--ad-features", "category"]
    result = result_of(*fit, "--ad-groups", "format", "--out", tmp_path / "m", input=log)
    old = json.loads((ROOT / "tests/data/model-v2.json").read_text())["ads"]
    new = {ad["ad_id"]: ad["hide_rate"] for ad in result["hides"]["most_hidden_ads"]}
    assert result["warnings"] == [] and result["hides"]["earlier_hides"] > 17_000
    assert [new[ad["ad_id"]] for ad in old] == pytest.approx([ad["hide_rate"] for ad in old], 0.02)


def test_held_out_feedback_judges_as_the_truth_does(tmp_path):
    sizes = ["--ads", 150, "--clicks", 0, "--impressions", 0, "--auctions", 4000]
    adrank("simulate", "--out", tmp_path, *sizes, "--feedback-days", 2)
    header, *rows = (tmp_path / "feedback.csv").read_text().splitlines(keepends=True)
    for name, day in {"feedback.csv": "2026-01-05", "later.csv": "2026-01-06"}.items():
        (tmp_path / name).write_text(header + "".join(r for r in rows if r.startswith(day)))
    replay = ["replay", "--auctions", "auctions.csv", *FEEDBACK, "--estimates", "joint"]
    replay += ["--tau", "20%", "--hide-price-micros", 500_000, "--csv", "-"]
    held_out, true = (
        rows_of(adrank(*replay, *judge, cwd=tmp_path))[-1]
        for judge in (["--holdout", "later.csv"], ["--truth", "truth_auctions.csv"])
    )
    width = float(held_out["hides_prevented_upper"]) - float(held_out["hides_prevented_lower"])
    assert abs(float(held_out["hides_prevented"]) - float(true["hides_prevented"])) < width < 0.08


@pytest.mark.parametrize("goal", [("--max-loss", "1%"), ("--hide-cut", "20%")])
def test_a_goal_opens_the_summary_and_becomes_a_policy_that_the_server_takes(
    serve, logs, tmp_path, goal
):
    policy = tmp_path / "policy.json"
    policy.write_text('{"apps": {"news": {"floor_micros": 7}}}')
    replay = ["replay", "--auctions", "auctions.csv", "--model", "model.bin", *goal]
    replay += ["--truth", "truth_auctions.csv", "--estimates", "model", "--tau", "0.1,30%"]
    summary = adrank(*replay, "--out", policy, cwd=logs)
    server = serve(logs / "model.bin", "--policy", policy)
    settings = server.ads.Rank(auction(explain=True)).explanation.settings
    tuned = result_of(*replay, cwd=logs)["tuned"]
    assert (settings.floor_micros, settings.tau) == (7, tuned["tau"])
    assert settings.hide_price_micros == int(tuned["hide_price_micros"])
    assert summary.startswith("Your goal") and goal[1] in summary.splitlines()[0]
    assert f"hide_price_micros {settings.hide_price_micros}" in summary
    assert "not a share" in adrank(*replay, "--tau", "5", cwd=logs, ok=False)


def test_abtest_says_what_it_assumes_and_takes_the_split():
    log = "bucket,impressions,clicks\ncontrol,90000,1800\ntest,10000,240\n"
    text = adrank("abtest", "-", input=log)
    assert "+20.00%" in text and "every impression to be independent" in text and "--split" in text
    result = result_of("abtest", "-", "--split", "control=90%,test=10%", input=log)
    assert [w["code"] for w in result["warnings"]] == ["IMPRESSIONS_ASSUMED_INDEPENDENT"]
    assert "its share" in adrank("abtest", "-", "--split", "90,10", input=log, ok=False)
    # A date that nothing uses need not be readable.
    adrank("abtest", "-", input="bucket,clicks,date\na,1,04/05/2026\nb,0,04/05/2026\n")
