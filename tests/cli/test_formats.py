"""The same rows give the same result and the same counts in every format and engine."""

import csv
import datetime
import json
import math
import os
import random
from pathlib import Path

import pytest
from programs import adrank, need, run

START = datetime.datetime(2022, 4, 25, tzinfo=datetime.UTC)
OPTIONS = ["--max-bad-rows", 10_000, "--until", "2022-05-20", "--total-rows", "skip"]
FEATURES = ["--user-features", "os,age:q3"]
TYPES = {
    "clicks": {
        "click_id": "VARCHAR",
        "app_id": "VARCHAR",
        "ad_id": "VARCHAR",
        "segment": "VARCHAR",
        "dwell_s": "FLOAT",
        "clicks": "DECIMAL(9, 3)",
        "cpc_micros": "DOUBLE",
        "converted": "BOOLEAN",
        "date": "TIMESTAMPTZ",
    },
    "feedback": {
        "ad_id": "VARCHAR",
        "app_id": "VARCHAR",
        "user_id": "VARCHAR",
        "os": "VARCHAR",
        "age": "DOUBLE",
        "impressions": "VARCHAR",
        "hides": "BIGINT",
        "date": "VARCHAR",
    },
}
QUERIES = {
    "clicks": ["clicks", "--with", "click_id,segment,dwell_s,clicks,cpc_micros,converted,date"],
    "feedback": ["feedback", *FEATURES, "--with", "app_id,user_id,impressions,hides,date"],
}


def rarely(rng, usual, *odd):
    return rng.choice(odd) if rng.random() < 0.04 else usual


def click_rows(rng):
    """Clicks with late dwell, repeats, contradictions, totals and bad values of each kind."""
    for i in range(4000):
        time = START + datetime.timedelta(seconds=rng.randrange(30 * 86400))
        dwell = round(rng.lognormvariate(*rng.choice([(0.5, 0.3), (3, 1), (3, 1)])), 1)
        row = {
            "click_id": rarely(rng, f"c{i}", None, "NA", "NULL", f"{i}.0"),
            "app_id": rarely(rng, rng.choice(["news", "NA", '55" TV, \\ more']), None, "Total"),
            "ad_id": rarely(rng, f"{rng.randrange(9):03}", "7.0", "1.23457E+15"),
            "segment": rng.choice(["EU", "NA", None]),
            "dwell_s": rarely(rng, dwell, None, math.nan, -2.5, math.inf),
            "clicks": rarely(rng, 1, 0, 1000, 1.5, -1),
            "cpc_micros": rarely(rng, 1000 * (i % 3 + 1), math.nan, None, 2.5),
            "converted": rng.choice([True, False, None]),
            "date": time,
        }
        yield row
        if rng.random() < 0.2:
            yield row | rng.choice(
                [
                    {},
                    {"dwell_s": None, "date": time - datetime.timedelta(days=1), "converted": None},
                    {"dwell_s": -1.0, "converted": True},
                    {"dwell_s": dwell + 0.5},
                    {"segment": "other"},
                ]
            )


def feedback_rows(rng):
    for _ in range(4000):
        time = START + datetime.timedelta(seconds=rng.randrange(30 * 86400))
        spelling = rng.choice(["%Y%m%d%H", "%Y-%m-%d-%H:%M:%S", "%d %b %Y", "%Y%m%d%H%M%S000"])
        yield {
            "ad_id": rarely(rng, f"a{rng.randrange(20)}", "NA", None),
            "app_id": rng.choice(["news", "NA"]),
            "user_id": rng.choice([f"u{rng.randrange(300)}", "0", "NA", None]),
            "os": rng.choice(["ios", "android", None, "--"]),
            "age": rarely(rng, rng.randrange(18, 25) + 0.5, None, math.nan),
            "impressions": rarely(rng, str(rng.randrange(2, 90)), "1,800", "1 800", "many", None),
            "hides": rarely(rng, rng.choice([0, 0, 1, 2]), 100, -1),
            "date": rng.choice([time.strftime(spelling), f"{time.timestamp():.0f}000000"]),
        }


def write_text(folder, name, rows):
    for ending, separator in (("csv", ","), ("tsv", "\t")):
        with (folder / f"{name}.{ending}").open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0], delimiter=separator)
            writer.writeheader()
            writer.writerows(rows)
    lines = (
        json.dumps({k: v for k, v in row.items() if v is not None}, default=str) for row in rows
    )
    (folder / f"{name}.jsonl").write_text("\n".join(lines))


def duckdb(folder, script):
    run(need("duckdb"), "-bail", input="SET TimeZone = 'UTC';" + script, cwd=folder)


@pytest.fixture(scope="module", params=["with click ids", "without"])
def folder(request, tmp_path_factory):
    """Both logs in each format. The query for clicks without ids is another."""
    folder = tmp_path_factory.mktemp("formats")
    rng = random.Random(request.param)
    for name, rows in (("clicks", list(click_rows(rng))), ("feedback", list(feedback_rows(rng)))):
        rng.shuffle(rows)
        types = dict(TYPES[name])
        if name == "clicks" and request.param == "without":
            del types["click_id"]
        write_text(folder, name, [{column: row[column] for column in types} for row in rows])
        # The folder's date is wrong, and the column outranks it. The last part has other types.
        (folder / name / "date=1999-01-01").mkdir(parents=True)
        duckdb(
            folder,
            f"""CREATE TABLE log AS FROM read_csv('{name}.csv', header = true, columns = {types},
                                                  auto_detect = false, escape = '"');
            COPY log TO '{name}.parquet';
            COPY (FROM log WHERE rowid < 3000) TO '{name}/date=1999-01-01' (FORMAT parquet, PARTITION_BY app_id);
            COPY (SELECT CAST(COLUMNS(*) AS STRING) FROM log WHERE rowid >= 3000) TO '{name}/rest.parquet';""",
        )
    return folder


def summaries(result):
    """Every LogSummary in a result, without what names files."""
    if isinstance(result, dict) and "used_rows" in result:
        return [{key: result[key] for key in result if key not in ("files", "errors")}]
    parts = (
        result.values() if isinstance(result, dict) else result if isinstance(result, list) else []
    )
    return [summary for part in parts for summary in summaries(part)]


def fitted(folder, ending):
    """The model's bytes and the counts of rows."""
    result = adrank(
        "fit",
        *("--clicks", f"clicks{ending}", "--feedback", f"feedback{ending}", *FEATURES, *OPTIONS),
        *("--out", "model.bin", "--force", "--json"),
        cwd=folder,
        env=os.environ | {"TZ": "Asia/Tokyo"},
    )
    return summaries(json.loads(result)), (folder / "model.bin").read_bytes()


def query(folder, name, engine):
    arguments = QUERIES[name]
    if "click_id" not in (folder / f"{name}.csv").read_text()[:20]:
        arguments = [argument.replace("click_id,", "") for argument in arguments]
    return adrank("sql", *arguments, "--engine", engine)


def test_the_rows_meet_every_fate(folder):
    (clicks, feedback), _ = fitted(folder, ".csv")
    for fate in ("bad_rows", "rows_outside_window"):
        assert min(int(clicks[fate]), int(feedback[fate])) > 100
    assert min(int(clicks["total_rows"]), int(clicks["negative_dwell_rows"])) > 10
    assert (int(clicks["merged_rows"]) > 100) == ("click_id" in query(folder, "clicks", "duckdb"))


@pytest.mark.parametrize("ending", [".tsv", ".jsonl", ".parquet", ""])
def test_each_format_gives_the_same_model_and_invoice(folder, ending, model):
    assert fitted(folder, ending) == fitted(folder, ".csv")

    def invoice(path):
        arguments = ["--clicks", path, "--model", model, "--by", "segment", *OPTIONS, "--json"]
        result = json.loads(adrank("invoice", *arguments, cwd=folder))
        return summaries(result), result["groups"], result["warnings"]

    assert invoice(f"clicks{ending}") == invoice("clicks.csv")


def test_the_printed_query_gives_the_same_on_duckdb(folder):
    for name in QUERIES:
        duckdb(
            folder,
            f"""CREATE VIEW {name} AS FROM '{name}.parquet';
            CREATE TABLE counts AS {query(folder, name, "duckdb")};
            COPY counts TO '{name}-counts.csv'; COPY counts TO '{name}-counts.parquet';""",
        )
    for ending in ("-counts.csv", "-counts.parquet"):
        assert fitted(folder, ending) == fitted(folder, ".csv")


# Spark is slow to start, and the query with ids has all that the other has.
@pytest.mark.slow
@pytest.mark.parametrize("folder", ["with click ids"], indirect=True)
def test_the_printed_query_gives_the_same_on_spark_with_its_default_writers(folder):
    programs = Path(need("spark-submit")).parent
    script = """from pyspark.sql import SparkSession
spark = (SparkSession.builder.master('local[2]').config('spark.ui.enabled', 'false')
         .config('spark.sql.session.timeZone', 'UTC').config('spark.sql.shuffle.partitions', '3').getOrCreate())
"""
    for name in QUERIES:
        script += f"""spark.read.parquet('{name}.parquet').createTempView('{name}')
counts = spark.sql({query(folder, name, "spark")!r}).cache()
counts.write.csv('{name}-spark-csv', header=True)
counts.write.json('{name}-spark-json')
"""
    local = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}
    java = {"JAVA_HOME": str(programs.parent / "lib/jvm")}
    run(programs / "python", "-c", script, cwd=folder, env=os.environ | local | java)
    for ending in ("-spark-csv", "-spark-json"):
        assert fitted(folder, ending) == fitted(folder, ".csv")


def test_a_member_of_a_struct_is_named_like_a_nested_key(tmp_path, model):
    rows = "SELECT {'app': {'id': 'news'}, 'tags': [1]} AS site, 900 AS dwell_ms"
    duckdb(tmp_path, f"COPY ({rows}) TO 'a.parquet'; COPY ({rows}) TO 'a.json';")
    for name in ("a.parquet", "a.json"):
        options = ["--column", "app_id=site.app.id", "--set", "cpc_micros=1000", "--json"]
        result = adrank("invoice", "--clicks", tmp_path / name, "--model", model, *options)
        assert json.loads(result)["all"]["charged_micros"] == "790"
