"""adrank label, abtest and replay."""

import csv
import io
import json

import pytest
from programs import FEEDBACK, adrank
from serving import auction


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def table(text, first):
    """The cells of the first printed row that starts with `first`."""
    return next(line.split() for line in text.splitlines() if line.strip().startswith(first))


def test_label_passes_every_column_through_in_the_logs_own_format(model):
    label = ["label", "-", "--model", model]
    log = 'Note;APP_ID;dwell_ms;clicked\n"=a;\n""b""";news;900;1;;\n 007 ;news;5000;yes\nx;news;;1\ny;news;;0\n'
    assert adrank(*label, input=log) == (
        'Note;APP_ID;dwell_ms;clicked;verdict;accidental_probability;long_click\n"=a;\n""b""";news;900;1;ACCIDENTAL;;\n'
        " 007 ;news;5000;yes;VALID;;\nx;news;;1;UNMEASURED;;\ny;news;;0;;;\n"
    )
    assert (
        adrank(*label, "--mode", "drop", input=log)
        == "Note;APP_ID;dwell_ms;clicked\n 007 ;news;5000;yes\nx;news;;1\ny;news;;0\n"
    )
    assert json.loads(
        adrank(*label, input='{"app_id": "news", "dwell_ms": 900, "x": {"y": [1]}}')
    ) == {
        "app_id": "news",
        "dwell_ms": 900,
        "x": {"y": [1]},
        "verdict": "ACCIDENTAL",
        "accidental_probability": None,
        "long_click": None,
    }
    assert "already has a column verdict" in adrank(
        *label, input="app_id,dwell_ms,verdict\na,1,x\n", ok=False
    )


def test_soft_labels_keep_the_clicks_and_follow_the_context(logs):
    rows = rows_of(
        adrank(
            "label",
            "impressions.csv",
            "--model",
            "model.bin",
            "--mode",
            "soft",
            "--context",
            "placement",
            cwd=logs,
        )
    )
    assert sum(float(row["label"]) for row in rows) == pytest.approx(
        sum(row["clicked"] == "1" for row in rows), rel=1e-3
    )
    soft = {
        (row["app_id"], row["placement"]): float(row["label"])
        for row in rows
        if row["verdict"] in ("", "ACCIDENTAL")
    }
    assert soft["games", "near_button"] / soft["games", "in_feed"] == pytest.approx(5, rel=0.25)
    assert soft["games", "in_feed"] > 3 * soft["mail", "in_feed"]


def test_dropping_under_predicts_and_soft_labels_do_not(logs):
    text = adrank(
        "label",
        "impressions.csv",
        "--model",
        "model.bin",
        "--evaluate",
        "--context",
        "placement",
        cwd=logs,
    )
    raw, dropped, soft = (float(table(text, name)[3]) for name in ("raw", "dropped", "soft"))
    assert (
        soft == pytest.approx(raw, abs=0.005)
        and raw == pytest.approx(1, abs=0.08)
        and dropped < raw - 0.06
    )


def test_abtest_matches_hand_arithmetic():
    log = "bucket,impressions,clicks,hides,revenue_micros\n" + "".join(
        f"{bucket},{row}\n"
        for bucket, rows in {
            "control": ["5000,100,30,9000000", "5000,100,30,11000000"],
            "b": ["5000,120,20,11000000", "5000,120,20,13000000"],
        }.items()
        for row in rows
    )
    two, one = adrank("abtest", "-", input=log), adrank("abtest", "-", "--one-tailed", input=log)
    # z = 0.004 / sqrt(0.022 x 0.978 x 2 / 10000) = 1.928; the interval is 1.2 x exp(+-1.96 x 0.0947).
    assert table(two, "b       CTR")[2:] == [
        "2.0000%",
        "2.4000%",
        "+20.00%",
        "-0.33%",
        "to",
        "+44.47%",
        "0.054",
    ]
    assert (table(one, "b       CTR")[-1], table(one, "b       hide")[-1]) == ("0.027", "0.022")
    # t = 2 / sqrt(2) on 2 degrees of freedom.
    assert table(two, "b       CPM")[2:5] + table(two, "b       CPM")[-1:] == [
        "2.0000",
        "2.4000",
        "+20.00%",
        "0.293",
    ]
    assert "--control must name" in adrank("abtest", "-", input=log + "CONTROL,1,1,0,0\n", ok=False)
    # A date that nothing uses need not be readable.
    adrank("abtest", "-", input="bucket,clicks,date\na,1,04/05/2026\nb,0,04/05/2026\n")
    assert '"b", "control"' in adrank("abtest", "-", "--control", "c", input=log, ok=False)


def sweep(*arguments, **options):
    rows = rows_of(adrank("replay", *arguments, "--csv", "-", **options))
    return {
        (row["estimate"], row["rule"], row["tau"], row["hide_price_micros"]): {
            name: float(value) for name, value in list(row.items())[4:]
        }
        for row in rows
    }


def test_a_replay_of_two_auctions_matches_hand_arithmetic(model, tmp_path):
    (tmp_path / "truth.csv").write_text("ad_id,hide_rate\na1,0.001\na2,0.003\na3,0.003\n")
    log = "auction_id,ad_id,bid_micros,p_click\n1,a2,1000,0.5\n2,a2,1000,0.5\n1,a1,960,0.5\n2,a1,500,0.5\n1,a3,970,0.5\n"
    replay = ["--auctions", "-", "--model", model, "--truth", tmp_path / "truth.csv", "--tau", 0.05]
    row = sweep(*replay, input=log)["model", "BOUNDED_LOSS", "0.05", "0"]
    assert (
        row["ecpi_loss"],
        row["hides_prevented"],
        row["winners_changed"],
        row["break_even_growth"],
    ) == pytest.approx((0.02, 1 / 3, 0.5, 1 / 49), rel=1e-5)
    # Critical prices go from 970 and 500, give or take a tie, to 950 and 527.
    assert row["paid_loss"] == pytest.approx(1 - 1477 / 1471, abs=0.001)
    assert (
        sweep(*replay, "--top", 2, input=log)["model", "BOUNDED_LOSS", "0.05", "0"][
            "winners_changed"
        ]
        == 0
    )
    assert "its own rates" in adrank("replay", *replay[:4], input=log, ok=False)


def test_held_out_feedback_judges_as_the_truth_does(logs):
    inputs = [
        "--auctions",
        "auctions.csv",
        *FEEDBACK,
        "--tau",
        0.2,
        "--hide-price-micros",
        1,
    ]
    held_out, true = sweep(*inputs, cwd=logs), sweep(*inputs, "--truth", "truth_ads.csv", cwd=logs)
    cut = {
        name: true[name, "BOUNDED_LOSS", "0.2", "0"]["hides_prevented"]
        for name in ("oracle", "joint", "corrected", "biased", "ad-only")
    }
    assert cut["oracle"] > cut["joint"] > max(cut["corrected"], cut["biased"], cut["ad-only"])
    for name in ("joint", "ad-only"):
        row = held_out[name, "BOUNDED_LOSS", "0.2", "0"]
        assert (
            abs(row["hides_prevented"] - cut[name])
            < row["hides_prevented_upper"] - row["hides_prevented_lower"]
            < 0.1
        )


@pytest.mark.parametrize("goal", [("--max-loss", "1%"), ("--hide-cut", "20%")])
def test_a_goal_becomes_a_policy_that_meets_it_and_that_the_server_takes(
    serve, logs, tmp_path, goal
):
    policy = tmp_path / "policy.json"
    policy.write_text('{"apps": {"news": {"floor_micros": 7}}}')
    inputs = [
        "--auctions",
        logs / "auctions.csv",
        "--model",
        logs / "model.bin",
        "--truth",
        logs / "truth_ads.csv",
        "--estimates",
        "model",
    ]
    adrank("replay", *inputs, *goal, "--out", policy)
    settings = (
        serve(logs / "model.bin", "--policy", policy)
        .ads.Rank(auction(explain=True))
        .explanation.settings
    )
    assert settings.floor_micros == 7
    *_, row = sweep(
        *inputs, "--tau", settings.tau, "--hide-price-micros", settings.hide_price_micros
    ).values()
    if goal[0] == "--max-loss":
        assert 0.005 < max(row["ecpi_loss"], row["paid_loss"]) < 0.011
    else:
        assert row["hides_prevented"] == pytest.approx(0.2, abs=0.015)
    assert "no setting prevents 90" in adrank("replay", *inputs, "--hide-cut", 0.9, ok=False)
