"""The click half of adrank fit: what it says, and what it carries from night to night."""

import csv
import json
import resource
import shutil
import signal
import subprocess

import pytest
from programs import BUILD, ROOT, adrank, data, pack, show


def fit(*arguments, **options):
    return json.loads(adrank("fit", *arguments, "--json", **options))


def terms(result):
    return {app["terms"]["app_id"]: app["terms"] for app in result["clicks"]["apps"]}


def test_the_json_result_has_the_models_terms_and_counts_the_accidents(logs, tmp_path):
    result = fit("--clicks", logs / "clicks.csv", "--out", tmp_path / "m")
    model = show(tmp_path / "m")
    assert (result["model_version"], result["warnings"]) == (model["version"], [])
    assert result["logs"][0]["used_rows"] == result["clicks"]["clicks"] == "150000"
    for app in model["apps"]:
        assert terms(result)[app["app_id"]]["discount_factor"] == app["discount_factor"]
        interval = terms(result)[app["app_id"]]["discount_factor_interval"]
        assert interval["lower"] <= app["discount_factor"] <= interval["upper"]
    with (logs / "clicks.csv").open() as file:
        news = [
            int(row["dwell_ms"])
            for row in csv.DictReader(file)
            if row["app_id"] == "news" and row["dwell_ms"]
        ]
    flagged = sum(dwell < terms(result)["news"]["threshold_ms"] for dwell in news)
    assert int(terms(result)["news"]["statistics"]["accidental_clicks"]) == flagged > 0


def test_a_simulated_mess_is_named_first_and_every_app_has_a_histogram_or_a_reason(tmp_path):
    nothing_else = ["--impressions", 0, "--auctions", 0, "--hides-per-ad", 1, "--ads", 50]
    written = json.loads(
        adrank(
            "simulate",
            "--out",
            tmp_path,
            "--mess",
            "all",
            "--clicks",
            400_000,
            *nothing_else,
            "--json",
        )
    )
    assert {"name": "clicks.csv", "rows": "400000"} in written["files"]
    with (tmp_path / "clicks.csv").open("a") as log:
        log.write("last,2026-01-25,blind,1001,adv1,,1,0\n")
    model = tmp_path / "model.bin"
    clicks = ["--clicks", tmp_path / "clicks.csv", "--out", model]
    before = terms(fit(*clicks, "--until", "2026-01-18"))
    result = fit(*clicks, "--previous", model, "--details")
    named = {
        "heartbeat-5s": "DWELL_TOO_COARSE",
        "heartbeat-10s": "DWELL_TOO_COARSE",
        "zeros": "ZEROS_FOR_MISSING",
        "withholding": "UNMEASURED_ABOVE_PEERS",
        "starts-padding": "SHORT_DWELL_PADDED",
    }
    assert {warning["subject"]: warning["code"] for warning in result["warnings"][:5]} == named
    factor = {app_id: app["discount_factor"] for app_id, app in terms(result).items()}
    assert factor["starts-padding"] == before["starts-padding"]["discount_factor"] < 0.85
    assert factor["goes-quiet"] == pytest.approx(before["goes-quiet"]["discount_factor"], abs=0.02)
    assert factor["jumps"] < before["jumps"]["discount_factor"] - 0.04
    assert [
        app["terms"]["app_id"] for app in result["clicks"]["apps"] if "histogram" not in app
    ] == ["blind"]
    summary = adrank("fit", *clicks, "--details")
    assert summary.startswith("Worth a look\n  Cannot tell for app")
    assert "none of its clicks has a dwell" in summary


def test_an_option_of_the_vote_implies_the_vote(logs, tmp_path):
    clicks = ["--clicks", logs / "clicks.csv", "--out", tmp_path / "m"]
    voted = fit(*clicks, "--estimator", "votes")
    assert terms(voted)["news"]["threshold_source"] == "FITTED"
    for option in (
        "--family=lognormal",
        "--criterion=aic",
        "--per-ad=median",
        "--across-ads=median",
        "--thresholds=per-app",
    ):
        assert fit(*clicks, option)["model_version"] == voted["model_version"]
    assert fit(*clicks, "--common-ads")["clicks"]["estimator"] == "VOTES"
    assert fit(*clicks, "--threshold-rule", "crossover")["clicks"]["estimator"] == "BUMP"
    assert "--family tunes" in adrank(
        "fit", *clicks, "--estimator=bump", "--family=gamma", ok=False
    )
    assert "number of days" in adrank("fit", *clicks, "--half-life-days", "nan", ok=False)


def test_a_nightly_job_that_reads_each_day_ends_as_one_fit_and_can_be_run_again(logs, tmp_path):
    clicks = ["--clicks", logs / "clicks.csv"]
    whole = terms(fit(*clicks, "--out", tmp_path / "whole"))
    model = tmp_path / "model.bin"
    fit(*clicks, "--until", "2026-01-18", "--out", model)
    for day in range(19, 26):
        night = [
            *clicks,
            "--since",
            f"2026-01-{day}",
            "--until",
            f"2026-01-{day}",
            "--previous",
            model,
            "--out",
            model,
        ]
        nightly = terms(fit(*night))
    for app_id, app in whole.items():
        assert nightly[app_id]["discount_factor"] == pytest.approx(
            app["discount_factor"], abs=0.001
        )
    once = model.read_bytes()
    assert [warning["code"] for warning in fit(*night)["warnings"]] == ["CLICKS_ALREADY_COUNTED"]
    assert model.read_bytes() == once


def test_a_model_of_format_1_carries_its_terms_over_a_quiet_day(tmp_path):
    old = shutil.copy(ROOT / "tests/data/model-v1.bin", tmp_path / "model.bin")
    before = next(app for app in show(old)["apps"] if app["app_id"] == "games")
    log = "app_id,ad_id,dwell_ms\n" + "".join(f"games,1,{9000 + 777 * i}\n" for i in range(30))
    after = terms(fit("--clicks", "-", "--previous", old, "--out", old, input=log))["games"]
    assert after["threshold_ms"] == before["threshold_ms"]
    assert before["discount_factor"] < 0.9
    assert after["discount_factor"] == pytest.approx(before["discount_factor"], abs=0.005)


def test_a_fit_that_is_killed_while_it_writes_leaves_the_old_model_whole(logs, tmp_path):
    model = pack(tmp_path / "model.bin", ads=[])
    old = model.read_bytes()
    command = [BUILD / "bin/adrank", "fit", "--clicks", logs / "clicks.csv", "--out"]
    subprocess.run([*command, tmp_path / "new"], check=True, capture_output=True)
    size = (tmp_path / "new").stat().st_size
    # The system kills a process at the byte that takes a file past this limit.
    for limit in (1, size // 2, size - 1):
        killed = subprocess.run(
            [*command, model],
            capture_output=True,
            preexec_fn=lambda limit=limit: (
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
            ),
        )
        assert killed.returncode == -signal.SIGXFSZ
        assert model.read_bytes() == old
    subprocess.run([*command, model], check=True, capture_output=True)
    assert model.read_bytes() == (tmp_path / "new").read_bytes()


def test_kuairands_large_surfaces_are_steady_from_night_to_night(tmp_path):
    model = tmp_path / "model.bin"
    days = [f"2022-04-{day}" for day in range(25, 31)] + [f"2022-05-0{day}" for day in range(1, 9)]
    nights = []
    for first, last in zip(days, days[6:], strict=False):
        window = ["--clicks", data("kuairand/clicks.csv.gz"), "--since", first, "--until", last]
        nights.append(
            terms(fit(*window, "--out", model, *(["--previous", model] if nights else [])))
        )
    for surface in ("tab1", "tab2", "tab4", "tab6"):
        factors = [night[surface]["discount_factor"] for night in nights]
        assert max(factors) - min(factors) < 0.02, surface
        assert {night[surface]["cannot_tell"] for night in nights} == {
            "CANNOT_TELL_CAUSE_UNSPECIFIED"
        }
    assert nights[-1]["tab6"]["discount_factor"] < 0.85
