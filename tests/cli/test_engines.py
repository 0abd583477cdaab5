"""Parquet, and counts from DuckDB, give the model of the raw CSV."""

import os
import shutil

import pytest
from programs import FEATURES, adrank, need, run

# Whole seconds and missing dwell are in the simulated log; this adds seconds, an odd column name,
# timestamps, text ids, and users who hide an ad more than once.
SETUP = """
COPY (SELECT app_id, '00' || ad_id AS "cre""ative`s", dwell_ms / 1000 AS dwell_s, converted = 1 AS converted,
             date + INTERVAL 1 SECOND * (cpc_micros % 86400) AS date, ['ios', 'android'][cpc_micros % 2 + 1] AS segment
      FROM '{logs}/clicks.csv') TO 'clicks.parquet';
COPY (SELECT ad_id, age, interest, ad_clicks, impressions % 7 AS user_id, hides > 0 AS hidden
      FROM '{logs}/feedback.csv') TO 'feedback.parquet';
COPY (FROM 'clicks.parquet') TO 'clicks.csv';
COPY (FROM 'feedback.parquet') TO 'feedback.csv';
COPY (FROM 'clicks.parquet') TO 'click''s [folder]' (FORMAT parquet, PARTITION_BY app_id);
COPY (FROM '{logs}/feedback.csv') TO 'counted.parquet';
COPY (FROM '{logs}/ads.csv') TO 'ads.parquet';
"""
COLUMN = ["--column", 'ad_id=cre"ative`s']
QUERIES = {
    "clicks": ["clicks", *COLUMN, "--with", "dwell_s,converted,date,segment"],
    "feedback": ["feedback", *FEATURES[:2], "--with", "user_id"],
}


@pytest.fixture(scope="module")
def tables(logs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    run(need("duckdb"), "-bail", input=SETUP.format(logs=logs), cwd=folder)
    return folder


def fitted(folder, clicks, feedback, *options):
    adrank(
        "fit",
        "--clicks",
        clicks,
        "--feedback",
        feedback,
        "--ads",
        "ads.parquet",
        *FEATURES,
        *options,
        "--out",
        "model.bin",
        cwd=folder,
    )
    return (folder / "model.bin").read_bytes()


def test_parquet_gives_the_same_model(tables, logs):
    raw = fitted(tables, "clicks.csv", "feedback.csv", *COLUMN)
    assert fitted(tables, "clicks.parquet", "feedback.parquet", *COLUMN) == raw
    assert fitted(tables, "click's [folder]", "feedback.csv", *COLUMN) == raw
    assert (
        fitted(tables, logs / "clicks.csv", "counted.parquet") == (logs / "model.bin").read_bytes()
    )


def test_the_printed_query_gives_the_same_model_on_duckdb(tables):
    for name, arguments in QUERIES.items():
        query = adrank("sql", *arguments, "--engine", "duckdb")
        run(
            "duckdb",
            "-bail",
            input=f"CREATE VIEW {name} AS FROM '{name}.parquet'; COPY ({query}) TO '{name}-counts.csv'",
            cwd=tables,
        )
    assert fitted(tables, "clicks-counts.csv", "feedback-counts.csv") == fitted(
        tables, "clicks.csv", "feedback.csv", *COLUMN
    )


@pytest.mark.parametrize(
    ("kind", "rows", "message"),
    [
        (
            "clicks",
            "SELECT 'a' AS app_id, 1 AS ad_id, unnest(['5000', 'long']) AS dwell_ms",
            "is not a number",
        ),
        (
            "clicks",
            "SELECT 'a' AS app_id, 1 AS ad_id, 5000 AS dwell_ms, unnest([5, -1]) AS clicks",
            "column clicks",
        ),
        (
            "clicks",
            "SELECT 'a' AS app, 1 AS ad_id, 5000 AS dwell_ms",
            'no column app_id; found "app"',
        ),
        ("clicks", "SELECT 'a' AS app_id, [1, 2] AS ad_id, 5000 AS dwell_ms", "ad_id is a list"),
        (
            "clicks",
            "SELECT 'a' AS app_id, 1 AS ad_id, 5000 AS dwell_ms, unnest(['x', 'Total']) AS day",
            "marks a row of totals",
        ),
        ("feedback", "SELECT 1 AS ad_id, 1 AS hides", "needs a column impressions"),
        ("feedback", "SELECT 1 AS ad_id, unnest([0, 2]) AS hidden", "column hidden"),
        (
            "feedback",
            "SELECT 1 AS ad_id, unnest([9, 1]) AS impressions, 2 AS hides",
            "column hides",
        ),
    ],
)
def test_a_bad_row_of_parquet_is_refused(tmp_path, kind, rows, message):
    run(need("duckdb"), "-c", f"COPY ({rows}) TO 'log.parquet'", cwd=tmp_path)
    assert message in adrank(
        "fit", f"--{kind}", "log.parquet", "--out", "m", cwd=tmp_path, ok=False
    )


def test_without_duckdb_the_message_says_how_to_get_it(tmp_path):
    (tmp_path / "log.parquet").write_bytes(b"PAR1")
    assert "duckdb-cli" in adrank(
        "fit",
        "--clicks",
        "log.parquet",
        "--out",
        "m",
        cwd=tmp_path,
        env={"PATH": str(tmp_path)},
        ok=False,
    )


def test_duckdb_gets_the_threads_and_spills_under_tmpdir(tmp_path, model):
    """A wrapper has the real DuckDB report its settings once it has run our script."""
    run(
        need("duckdb"),
        "-c",
        "COPY (SELECT 'a' app_id, 1 dwell_ms, 1 cpc_micros) TO 'a.parquet'",
        cwd=tmp_path,
    )
    report = (
        "COPY (SELECT current_setting('threads'), current_setting('temp_directory')) TO 'settings'"
    )
    wrapper = tmp_path / "duckdb"
    wrapper.write_text(f'#!/bin/sh\n{{ cat; echo "{report};"; }} | {shutil.which("duckdb")} "$@"\n')
    wrapper.chmod(0o755)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "TMPDIR": str(scratch)}
    adrank(
        "invoice", "--clicks", "a.parquet", "--model", model, "--threads", 1, cwd=tmp_path, env=env
    )
    assert (tmp_path / "settings").read_text().splitlines()[1].startswith(f"1,{scratch}/")
    assert not list(scratch.iterdir())
