"""The decision log in a folder that replicas share, and on a disk that fills."""

import csv
import os
import resource

from programs import adrank, wait_for
from serving import api, auction

WRITTEN = 'adrank_logged_auctions_total{result="written"}'
DROPPED = 'adrank_logged_auctions_total{result="dropped"}'


def logging_to(folder):
    return ["--decision-log", folder, "--decision-log-sample", 1, "--decision-log-mib", 1]


def rank(server, count, **fields):
    """Runs auctions, and waits until each is written or dropped."""

    def settled():
        metrics = server.metrics()
        return metrics[WRITTEN] + metrics[DROPPED]

    goal = settled() + count
    server.ads.RankBatch(api.RankBatchRequest(requests=[auction(**fields)] * count))
    wait_for(lambda: settled() == goal)


def rows_in(folder):
    return [row for path in folder.iterdir() for row in csv.DictReader(path.open(newline=""))]


def test_a_busy_replica_leaves_the_open_file_of_a_quiet_one(serve, model, tmp_path):
    folder = tmp_path / "decisions"
    quiet, busy = (serve(model, *logging_to(folder)) for _ in range(2))
    rank(quiet, 1, request_id="before")
    rank(busy, 1000, request_id="x" * 250)
    rank(busy, 1000, request_id="x" * 250)
    rank(busy, 1000, request_id="x" * 250)
    rank(quiet, 1, request_id="after")
    assert {"before", "after"} <= {row["request_id"] for row in rows_in(folder)}
    assert sum(path.stat().st_size for path in folder.iterdir()) < 2**20


def test_a_file_that_is_deleted_while_open_is_replaced(serve, model, tmp_path):
    server = serve(model, *logging_to(tmp_path / "decisions"))
    os.unlink(next((tmp_path / "decisions").iterdir()))
    rank(server, 1)
    assert len(rows_in(tmp_path / "decisions")) == 2


def test_a_write_that_fails_half_way_leaves_only_whole_auctions(serve, model, tmp_path):
    folder = tmp_path / "decisions"
    server = serve(model, *logging_to(folder))
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (10_000, resource.RLIM_INFINITY))
    rank(server, 300)
    assert server.metrics()[DROPPED] > 0
    wait_for(lambda: "the decision log is losing auctions" in server.log())
    rows = rows_in(folder)
    assert len(rows) == 2 * server.metrics()[WRITTEN]
    assert all(None not in row.values() for row in rows)
    adrank("replay", "--auctions", folder, "--model", model, "--truth", truth(tmp_path))


def truth(folder):
    (folder / "truth.csv").write_text("ad_id,hide_rate\na1,0.0004\na2,0.001\n")
    return folder / "truth.csv"
