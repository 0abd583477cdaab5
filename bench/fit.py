"""adrank's offline commands against the usual tools, on simulated logs and on the same cores."""

import json
import math
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import duckdb
import numpy
from glum import GeneralizedLinearRegressor
from harness import BUILD, ROOT, Figures, heading, interleave, row
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

CORES = len(os.sched_getaffinity(0))
PLANTED_MS = 1500
FEATURES = "--user-features age,interest,ad_clicks:log6 --ad-features category,format,spam:q10"


def adrank(arguments: str) -> Figures:
    command = ["time", "--format=%e %M", str(BUILD / "bin/adrank"), *arguments.split()]
    start = time.monotonic()
    report = subprocess.run(
        command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ).stderr
    return {"seconds": time.monotonic() - start, "mib": int(report.split()[-1]) / 1024}


def part(arguments: str) -> Figures:
    figures: Figures = json.loads(
        subprocess.check_output([BUILD / "bench/fit-parts", *arguments.split()])
    )
    return figures


def timed(work: Callable[[], float]) -> Figures:
    start = time.monotonic()
    result = work()
    return {"seconds": time.monotonic() - start, "result": result}


def compare(title: str, result: str, contenders: dict[str, Callable[[], Figures]]) -> None:
    results = interleave(contenders)
    heading(title, ["Tool", "Seconds", "Against adrank", result])
    for name, figures in results.items():
        row(
            name,
            f"{figures['seconds']:.2f}",
            f"{figures['seconds'] / results['adrank']['seconds']:.1f}×",
            f"{figures['result']:,.1f}",
        )


def simulate_clicks(options: str) -> None:
    adrank(f"simulate --out logs --impressions 0 --auctions 0 --hides-per-ad 0.001 {options}")


def make_clicks() -> None:
    simulate_clicks("--apps 1 --ads 10000 --clicks 6500000")
    duckdb.sql("COPY (SELECT app_id, ad_id, dwell_ms FROM 'logs/clicks.csv') TO 'clicks.csv'")


BY_AD = """SELECT list(ln(dwell_ms / 1000)) AS x FROM 'clicks.csv' WHERE dwell_ms BETWEEN 1 AND 600000
           GROUP BY app_id, ad_id HAVING count(*) >= 100"""


def sklearn_vote(values: list[float]) -> float:
    points = numpy.reshape(values, (-1, 1))
    best = min(
        (GaussianMixture(k, random_state=0).fit(points) for k in (1, 2, 3)),
        key=lambda fit: float(fit.aic(points)),
    )
    return math.exp(best.means_.min()) if best.n_components == 3 else math.inf


def sklearn_threshold() -> float:
    with multiprocessing.Pool(CORES, threadpool_limits, (1,)) as pool:
        votes = pool.map(sklearn_vote, list(duckdb.sql(BY_AD).fetchnumpy()["x"]), 20)
    return 1000 * statistics.median(vote for vote in votes if vote <= 5)


def mclust_threshold() -> float:
    duckdb.sql(
        f"COPY (SELECT array_to_string(list_transform(x, lambda v: round(v, 5)), ' ') FROM ({BY_AD})) TO 'ads.txt' (HEADER false)"
    )
    return float(
        subprocess.check_output(["Rscript", ROOT / "bench/mclust_votes.R", "ads.txt", str(CORES)])
    )


def adrank_threshold(options: str = "") -> Figures:
    """The default threshold is the median of the apps' own."""
    figures = adrank(f"fit --clicks clicks.csv --out clicks.bin {options}")
    model = json.loads(
        subprocess.check_output([BUILD / "bin/adrank", "model", "show", "clicks.bin", "--json"])
    )
    return figures | {"result": float(model["default_threshold_ms"])}


def compare_thresholds(title: str, planted_ms: int) -> None:
    compare(
        f"Thresholds, CSV to result: {title}",
        f"Threshold, ms (planted: {planted_ms:,})",
        {
            "adrank": adrank_threshold,
            "adrank, `--estimator votes`": partial(adrank_threshold, "--estimator votes"),
            "DuckDB and scikit-learn": partial(timed, sklearn_threshold),
            "DuckDB and mclust": partial(timed, mclust_threshold),
        },
    )


def thresholds() -> None:
    make_clicks()
    compare_thresholds("10,000 ads and 6.5 million clicks", PLANTED_MS)


def small_apps() -> None:
    """Each app has one ad, so that every tool fits each app once."""
    simulate_clicks("--apps 3 --ads 1000 --clicks 11000000")
    duckdb.sql("""COPY (SELECT 'app' || hash(click_id) % 10000 AS app_id, 1 AS ad_id, dwell_ms
        FROM 'logs/clicks.csv' WHERE app_id = 'games') TO 'clicks.csv'""")
    compare_thresholds("10,000 apps of about 300 clicks", 2400)


def counting() -> None:
    make_clicks()
    query = "SELECT sum(n) FROM (SELECT count(*) AS n FROM 'clicks.csv' GROUP BY app_id, ad_id, floor(ln(dwell_ms + 1) / 0.09))"
    compare(
        "Reading and counting those clicks",
        "Rows",
        {
            "adrank": partial(part, "clicks.csv"),
            "DuckDB": partial(timed, lambda: float(duckdb.sql(query).fetchall()[0][0])),
        },
    )


USERS = {"age": 10, "state": 51, "interest": 12, "activity": 26}
ADS = {"category": 30, "brand": 31, "spam": 11}


def make_feedback(rows: int, ads: int) -> None:
    """Each level has a fixed effect, and each ad one of its own. Rows are distinct."""
    levels = [f"hash(i, '{name}') % {count} AS {name}" for name, count in USERS.items()]
    levels += [f"hash(i % {ads}, '{name}') % {count} AS {name}" for name, count in ADS.items()]
    features = ", ".join([*USERS, *ADS])
    score = " + ".join(f"(hash({name}, '{name}') % 100) / 200" for name in [*USERS, *ADS, "ad_id"])
    duckdb.sql(f"""COPY (SELECT ad_id, {features}, 200 AS impressions, floor(200 * exp({score} - 9) + hash(ad_id, {features}) % 1000 / 1000)::INT AS hides
        FROM (SELECT DISTINCT i % {ads} AS ad_id, {", ".join(levels)} FROM range({rows}) AS t(i))) TO 'feedback.csv'""")


def regression() -> None:
    make_feedback(600_000, 10_000)
    table = duckdb.sql("FROM 'feedback.csv'").df()
    design = table[[*USERS, *ADS]].astype("category")
    hides, trials = table["hides"].to_numpy(), table["impressions"].to_numpy()

    def glum() -> Figures:
        model = GeneralizedLinearRegressor(
            family="binomial", alpha=0, drop_first=True, gradient_tol=1e-8
        )
        start = time.monotonic()
        model.fit(design, hides / trials, sample_weight=trials)
        seconds = time.monotonic() - start
        # glum's own deviance is that of single impressions, not of rows.
        expected = trials * model.predict(design)
        deviance = sum(
            2 * (seen * numpy.log(numpy.maximum(seen, 1) / mean)).sum()
            for seen, mean in ((hides, expected), (trials - hides, trials - expected))
        )
        return {"seconds": seconds, "result": deviance}

    compare(
        "Hide regression: 600,000 rows and 165 coefficients",
        "Deviance",
        {
            "adrank": partial(
                part,
                f"feedback.csv --user-features {','.join(USERS)} --ad-features {','.join(ADS)}",
            ),
            "glum": glum,
        },
    )


def show_run(name: str, arguments: str) -> None:
    figures = adrank(arguments)
    row(name, f"{figures['seconds']:.1f}", f"{figures['mib']:,.0f}")


def scale() -> None:
    heading("At the papers' sizes, one run each", ["Fit", "Seconds", "Peak MiB"])
    for tenths in (1, 10):
        simulate_clicks(f"--apps 9 --ads {12_000 * tenths} --clicks {7_000_000 * tenths}")
        show_run(
            f"{7 * tenths} million clicks, {12_000 * tenths:,} ads, 9 apps, 3 weeks",
            "fit --clicks logs/clicks.csv --out clicks.bin",
        )
    for tenths in (1, 10):
        make_feedback(2_000_000 * tenths, 20_000 * tenths)
        show_run(
            f"`joint`: {2 * tenths} million distinct rows, {20_000 * tenths:,} ads, 784 coefficients",
            f"fit --feedback feedback.csv --user-features {','.join(USERS)} --ad-features {','.join(ADS)} "
            "--user-terms age+activity+state:interest --out hides.bin",
        )


def commands() -> None:
    heading(
        "Each command on the default simulation, and on ten times as much",
        ["Command", "Seconds", "Ten times", "Peak MiB then"],
    )
    feedback = f"--feedback logs/feedback.csv --ads logs/ads.csv {FEATURES}"
    runs = {
        "fit": f"fit --clicks logs/clicks.csv {feedback} --out model.bin",
        "fit --report": f"fit --clicks logs/clicks.csv {feedback} --out model.bin --report report.html",
        "fit --family auto": "fit --clicks logs/clicks.csv --family auto --out clicks.bin",
        "fit --family gamma": "fit --clicks logs/clicks.csv --family gamma --out clicks.bin",
        "fit --hide-model two-stage": f"fit {feedback} --hide-model two-stage --out hides.bin",
        "invoice --out": "invoice --clicks logs/clicks.csv --model model.bin --by advertiser --out charges.csv",
        "label --mode soft": "label logs/impressions.csv --model model.bin --mode soft --out labels.csv",
        "label --evaluate": "label logs/impressions.csv --model model.bin --evaluate --context placement",
        "abtest": "abtest logs/impressions.csv --column bucket=placement --control in_feed",
        "replay --max-loss": f"replay --auctions logs/auctions.csv {feedback} --max-loss 1%",
        "model show --json": "model show model.bin --json",
        "model diff": "model diff model.bin hides.bin",
    }
    results = []
    for n in (1, 10):
        simulate = f"simulate --out logs --ads {1000 * n} --clicks {500_000 * n} --impressions {300_000 * n} --auctions {20_000 * n}"
        results.append(
            {name: adrank(arguments) for name, arguments in ({"simulate": simulate} | runs).items()}
        )
    for name, small in results[0].items():
        large = results[1][name]
        row(
            f"`{name}`",
            f"{small['seconds']:.2f}",
            f"{large['seconds']:.2f}",
            f"{large['mib']:,.0f}",
        )


def main() -> None:
    tables = {
        table.__name__: table
        for table in (thresholds, small_apps, counting, regression, scale, commands)
    }
    for name in sys.argv[1:] or tables:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            tables[name]()


if __name__ == "__main__":
    main()
