"""adrank label."""

import csv
import io
import json

import pytest
from programs import adrank


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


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


def test_label_counts_the_verdicts_and_compresses_by_name(model, tmp_path):
    log = "app_id,dwell_ms\nnews,900\nnews,5000\nnews,5000\nnews,\n"
    result = json.loads(
        adrank("label", "-", "--model", model, "--out", tmp_path / "x.csv.gz", "--json", input=log)
    )
    assert [result[f"{v}_clicks"] for v in ("valid", "unmeasured", "accidental")] == ["2", "1", "1"]
    assert (tmp_path / "x.csv.gz").read_bytes()[:2] == b"\x1f\x8b"


def test_dropping_under_predicts_and_soft_labels_do_not(logs):
    label = ["label", "impressions.csv", "--model", "model.bin", "--context", "placement"]
    scores = json.loads(adrank(*label, "--evaluate", "--json", cwd=logs))["scores"]
    raw, dropped, soft = (score["calibration"] for score in scores)
    assert soft == pytest.approx(raw, abs=0.005) and raw == pytest.approx(1, abs=0.08)
    assert dropped < raw - 0.06
