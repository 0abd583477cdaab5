"""adrank fit, model and simulate, as an analyst runs them."""

import csv
import os
import pty
import random
import shutil
import subprocess

import pytest
from programs import BUILD, FEATURES, FEEDBACK, adrank, pack, show


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_it_finds_the_planted_truth(logs):
    model = show(logs / "model.bin")
    apps = {app["app_id"]: app for app in model["apps"]}
    for truth in rows_of(logs / "truth_apps.csv")[:5]:
        app = apps[truth["app_id"]]
        assert app["threshold_ms"] == pytest.approx(float(truth["threshold_ms"]), rel=0.05)
        assert app["statistics"]["unmeasured_share"] == pytest.approx(
            float(truth["unmeasured_share"]), abs=0.01
        )
    assert (
        model["pivot_app_id"],
        apps["startup"]["threshold_source"],
        model["newest_data_date"],
    ) == ("reader", "POOLED", "2026-01-25")
    assert apps["games"]["discount_factor"] == pytest.approx(1 - 0.35 / 2, abs=0.015)


def test_shuffled_rows_other_threads_and_a_pipe_give_the_same_bytes(logs, tmp_path):
    for name in ("clicks.csv", "feedback.csv", "ads.csv"):
        header, *rows = (logs / name).read_text().splitlines(keepends=True)
        random.Random(1).shuffle(rows)
        (tmp_path / name).write_text(header + "".join(rows))
    for threads in (1, 5):
        adrank(
            "fit",
            "--clicks",
            "clicks.csv",
            "--feedback",
            "-",
            "--ads",
            "ads.csv",
            *FEATURES,
            "--out",
            "model.bin",
            "--threads",
            threads,
            input=(tmp_path / "feedback.csv").read_text(),
            cwd=tmp_path,
        )
        assert (tmp_path / "model.bin").read_bytes() == (logs / "model.bin").read_bytes()


def test_the_json_form_packs_to_the_same_bytes(logs, tmp_path):
    adrank(
        "model",
        "pack",
        "-",
        "--out",
        tmp_path / "copy",
        "--history-from",
        logs / "model.bin",
        input=adrank("model", "show", logs / "model.bin", "--json"),
    )
    assert (tmp_path / "copy").read_bytes() == (logs / "model.bin").read_bytes()
    assert "discount_factor is missing" in adrank(
        "model",
        "pack",
        "-",
        "--out",
        tmp_path / "other",
        ok=False,
        input='{"default_threshold_ms": 1, "default_hide_rate": 0, "apps": [{"app_id": "a", "threshold_ms": 1}]}',
    )


def test_it_does_not_write_over_a_half_or_an_input(logs, tmp_path):
    model = shutil.copy(logs / "model.bin", tmp_path / "model.bin")
    clicks = ["fit", "--clicks", logs / "clicks.csv"]
    assert "has hide rates" in adrank(*clicks, "--out", model, ok=False)
    assert "has thresholds" in adrank(
        "fit", "--feedback", logs / "feedback.csv", "--out", model, ok=False
    )
    assert "also an input" in adrank(*clicks, "--out", logs / "clicks.csv", "--force", ok=False)
    assert "not a model file" in adrank(*clicks, "--out", logs / "ads.csv", ok=False)
    assert "other files" in adrank("simulate", "--out", tmp_path, ok=False)
    assert model.read_bytes() == (logs / "model.bin").read_bytes()
    summary = adrank(
        *clicks,
        "--out",
        model,
        "--previous",
        model,
        "--since",
        "2026-01-12",
        "--until",
        "2026-01-18",
    )
    assert "50,000 used, 100,000 outside" in summary and "Expected discount" in summary
    assert show(model)["ads"] == show(logs / "model.bin")["ads"]


def test_previous_keeps_the_rates_of_ads_that_the_new_log_lacks(logs, tmp_path):
    (tmp_path / "few.csv").write_text("ad_id,impressions,hides\n1001,1000,90\nnew,1000,1\n")
    adrank(
        "fit",
        "--feedback",
        tmp_path / "few.csv",
        "--ads",
        logs / "ads.csv",
        "--previous",
        logs / "model.bin",
        "--out",
        tmp_path / "next",
    )
    old, new = (
        {ad["ad_id"]: ad["hide_rate"] for ad in show(path)["ads"]}
        for path in (logs / "model.bin", tmp_path / "next")
    )
    assert {ad for ad in new if new[ad] != old.get(ad)} == {"1001", "new"}
    assert show(tmp_path / "next")["apps"] == show(logs / "model.bin")["apps"]


def test_an_ad_is_dropped_once_it_has_been_absent_from_too_many_fits_in_a_row(tmp_path):
    model = pack(tmp_path / "model.bin", calm="paused")
    log, table = tmp_path / "feedback.csv", tmp_path / "ads.csv"
    log.write_text("ad_id,impressions,hides\nrunning,1000,2\n")
    table.write_text("ad_id\nrunning\npaused\n")

    def rate_after_refit(*options):
        keep = ["--previous", model, "--keep-absent-fits", 2]
        adrank("fit", "--feedback", log, *keep, "--out", model, *options)
        return {ad["ad_id"]: ad["hide_rate"] for ad in show(model)["ads"]}.get("paused")

    assert [rate_after_refit(), rate_after_refit()] == [0.0004, 0.0004]
    assert rate_after_refit("--ads", table) == 0.0004
    assert [rate_after_refit() for _ in range(3)] == [
        pytest.approx(0.0004, rel=0.1),
        pytest.approx(0.0004, rel=0.1),
        None,
    ]


@pytest.mark.parametrize(
    ("column", "dwell", "remedy"),
    [("dwell_ms", 25, "--column dwell_s="), ("dwell_s", 25_000, "--column dwell_ms=")],
)
def test_one_file_in_the_wrong_unit_is_refused_and_no_model_is_written(
    logs, tmp_path, column, dwell, remedy
):
    (tmp_path / "odd.csv").write_text(f"app_id,ad_id,{column}\n" + f"news,1,{dwell}\n" * 50)
    fit = [
        "fit",
        "--clicks",
        logs / "clicks.csv",
        tmp_path / "odd.csv",
        "--out",
        tmp_path / "model.bin",
    ]
    message = adrank(*fit, ok=False)
    assert "odd.csv" in message and remedy in message
    assert os.listdir(tmp_path) == ["odd.csv"]
    adrank(*fit, "--trust-dwell-unit")


def test_progress_shows_on_a_terminal(logs, tmp_path):
    screen, terminal = pty.openpty()
    subprocess.run(
        [BUILD / "bin/adrank", "fit", "--clicks", logs / "clicks.csv", "--out", tmp_path / "m"],
        stderr=terminal,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    assert b"reading the click log: 100%" in os.read(screen, 65536)


def test_the_papers_tables_are_printed_on_request(logs, tmp_path):
    text = adrank(
        "fit",
        *FEEDBACK,
        "--hide-model",
        "two-stage",
        "--user-terms",
        "age:interest",
        "--out",
        tmp_path / "m",
        "--details",
        cwd=logs,
    )
    for part in (
        "User terms: age+interest+age:interest",
        "ad_clicks by quartile",
        "Who hides: deviance",
        "odds ratio",
        "correction moved most",
    ):
        assert part in text
    rows = rows_of(logs / "feedback.csv")
    rates = {
        age: sum(int(r["hides"]) for r in rows if r["age"] == age)
        / sum(int(r["impressions"]) for r in rows if r["age"] == age)
        for age in {r["age"] for r in rows}
    }
    cohort = next(line for line in text.splitlines() if line.split()[:2] == ["age", "18-24"])
    assert cohort.endswith(f"{rates['18-24'] / (sum(rates.values()) / len(rates)) - 1:+.1%}")
