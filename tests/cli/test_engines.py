"""Parquet through DuckDB and counts from Spark give the model of the raw CSV."""

import os
from pathlib import Path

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


@pytest.mark.slow
def test_the_printed_query_gives_the_same_model_on_spark(tables):
    programs = Path(need("spark-submit")).parent
    script = "from pyspark.sql import SparkSession\nspark = SparkSession.builder.master('local[2]').config('spark.ui.enabled', 'false').getOrCreate()\n"
    for name, arguments in QUERIES.items():
        query = adrank("sql", *arguments, "--engine", "spark")
        script += f"spark.read.parquet('{name}.parquet').createTempView('{name}')\nspark.sql({query!r}).write.csv('{name}-spark', header=True)\n"
    run(
        programs / "python",
        "-c",
        script,
        cwd=tables,
        env=os.environ
        | {
            "JAVA_HOME": str(programs.parent / "lib/jvm"),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "localhost",
        },
    )
    assert (tables / "clicks-spark/_SUCCESS").exists()
    assert fitted(tables, "clicks-spark", "feedback-spark") == fitted(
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
        ("feedback", "SELECT 1 AS ad_id, unnest([0, 2]) AS hidden", "column hides"),
        (
            "feedback",
            "SELECT 1 AS ad_id, unnest([9, 1]) AS impressions, 2 AS hides",
            "column hides",
        ),
    ],
)
def test_a_bad_row_is_not_lost_in_the_sum(tmp_path, kind, rows, message):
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
