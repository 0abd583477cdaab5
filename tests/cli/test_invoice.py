"""adrank invoice: the real server's charges, and the files that it reads and writes."""

import csv
import gzip
import io
import json
import random
import signal
import subprocess

import pytest
from programs import BUILD, adrank, need, pack, run
from serving import api, auction, click

LATE_DWELL = """click_id,app_id,advertiser,cpc_micros,dwell_ms
c1,news,acme,1000,
c2,mail,acme,7,5000
c1,news,acme,1000,900
c3,news,zeta,30,5000
"""


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_an_invoice_equals_the_servers_charges_across_a_month_of_models(serve, model, tmp_path):
    keys, policy = tmp_path / "keys", tmp_path / "policy.json"
    keys.write_text("k" * 32)
    policy.write_text("{}")
    server = serve(model, "--billing-key-file", keys, "--policy", policy, "--poll-seconds", 3600)
    rng = random.Random(1)
    log, expected = ["click_id,app_id,cpc_micros,dwell_ms,billing_token"], []
    for day in range(30):
        app = {
            "app_id": "news",
            "threshold_ms": rng.randrange(1000, 3000),
            "discount_factor": rng.random(),
            "dwell_resolution_ms": rng.choice([1, 1000]),
        }
        pack(model, f"day{day}", apps=[app])
        policy.write_text(json.dumps({"default": {"billing_rule": day % 4 + 1}}))
        server.reload()
        for i in range(20):
            app_id, cpc, dwell = (
                rng.choice(["news", "news", "other"]),
                rng.randrange(10**12),
                rng.choice([None, 1000, 2000, rng.randrange(4000)]),
            )
            token = server.ads.Rank(auction(app_id=app_id)).billing_token
            expected.append(
                server.bill(click(app_id=app_id, cpc_micros=cpc, dwell_ms=dwell))[0].charge_micros
            )
            log.append(f"c{day}-{i},{app_id},{cpc},{'' if dwell is None else dwell},{token}")
    invoice = ["invoice", "--clicks", "-", "--billing-key-file", keys]
    charges = rows_of(
        adrank(*invoice, "--out", "-", "--totals", tmp_path / "totals.csv", input="\n".join(log))
    )
    assert [int(row["charge_micros"]) for row in charges] == expected
    assert int(rows_of((tmp_path / "totals.csv").read_text())[0]["charged_micros"]) == sum(expected)
    assert "standard input:2: billing_token" in adrank(*invoice[:3], input="\n".join(log), ok=False)


def test_an_invoice_totals_each_rule_explains_a_click_and_keeps_text_from_being_a_formula(
    model, tmp_path
):
    log = 'click_id,app_id,campaign,cpc_micros,dwell_ms,clicks\n=1,news,"=SUM(A1);@x",1001,900,2\nc2,news,spring,1000,5000,1\n'
    invoice = ["invoice", "--clicks", "-", "--model", model]
    charges = adrank(
        *invoice, "--by", "campaign", "--totals", tmp_path / "totals.csv", "--out", "-", input=log
    )
    everything, _, formula, _ = rows_of((tmp_path / "totals.csv").read_text())
    assert [
        everything[name + "_micros"] for name in ("in_full", "discounted", "equal_roi", "waived")
    ] == ["3002", "2580", "2370", "1000"]
    assert everything["loss_avoided"] == f"{1580 / 2002:.4f}"
    assert (formula["value"], rows_of(charges)[0]["click_id"]) == ("'=SUM(A1);@x", "=1")
    explanation = adrank(*invoice, "--explain", "=1", input=log)
    assert (
        "under the threshold of 1800 ms" in explanation
        and "1001 x 0.790000, rounded down, is 790" in explanation
    )
    assert "no click has" in adrank(*invoice, "--explain", "c9", input=log, ok=False)
    assert "give --model" in adrank(*invoice[:3], input=log, ok=False)


def test_an_invoice_does_not_charge_for_a_row_that_it_calls_bad(serve, model):
    token = serve(model).ads.Rank(auction()).billing_token
    log = "app_id,cpc_micros,dwell_ms,billing_token,policy\n"
    log += f"news,1000,5000,{token},\nnews,70,5000,{token},Total\n"
    totals = adrank("invoice", "--clicks", "-", "--max-bad-rows", 1, "--totals", "-", input=log)
    assert rows_of(totals)[0]["charged_micros"] == "1000"


def test_a_log_of_winner_tokens_equals_a_ledger_kept_by_click_key(serve, model):
    server, rng = serve(model), random.Random(1)
    ledger, log = {}, []
    for i in range(100):
        request = auction(request_id=f"r{i}", winner_tokens=True, bids_micros=[9000 + i, 9100])
        token = server.ads.Rank(request).winners[0].billing_token
        for _ in range(rng.randrange(4)):
            dwell = rng.choice([None, -3, 900, 5000])
            charge = server.bill(api.Click(billing_token=token, dwell_ms=dwell))[0]
            if charge.click_key not in ledger or ledger[charge.click_key].verdict == api.UNMEASURED:
                ledger[charge.click_key] = charge
            log.append(json.dumps({"billingToken": token, "dwellMs": dwell}))
    result = json.loads(adrank("invoice", "--clicks", "-", "--json", input="\n".join(log)))
    assert int(result["all"]["charged_micros"]) == sum(c.charge_micros for c in ledger.values())
    assert int(result["log"]["merged_rows"]) == len(log) - len(ledger) > 0
    assert [warning["code"] for warning in result["warnings"]][-1] == "TOKEN_AGE_NOT_CHECKED"


def test_a_pipe_with_late_dwell_is_billed_once_and_broken_down_by_pairs(model, tmp_path):
    charges = adrank(
        *("invoice", "--clicks", "-", "--model", model, "--by", "advertiser,app_id"),
        *("--out", "-", "--keep-columns", "--breakdown", tmp_path / "pairs.csv"),
        input=LATE_DWELL,
    )
    assert [(row["click_id"], row["advertiser"], row["dwell_ms"]) for row in rows_of(charges)] == [
        ("c2", "acme", "5000"),
        ("c1", "acme", "900"),
        ("c3", "zeta", "5000"),
    ]
    pairs = rows_of((tmp_path / "pairs.csv").read_text())
    assert [(row["advertiser"], row["app_id"], row["charged_micros"]) for row in pairs] == [
        ("acme", "mail", "7"),
        ("acme", "news", "790"),
        ("zeta", "news", "30"),
    ]


def test_the_terminal_shows_each_app_once(model):
    text = adrank("invoice", "--clicks", "-", "--model", model, "--by", "app_id", input=LATE_DWELL)
    assert text.count("mail") == 1


def test_the_charges_are_in_the_format_that_their_name_says(model, tmp_path):
    invoice = ["invoice", "--clicks", "-", "--model", model, "--out"]
    plain = adrank(*invoice, "-", input=LATE_DWELL)
    adrank(*invoice, tmp_path / "x.csv.gz", input=LATE_DWELL)
    assert gzip.decompress((tmp_path / "x.csv.gz").read_bytes()).decode() == plain
    assert "would not be" in adrank(*invoice, tmp_path / "x.xlsx", input=LATE_DWELL, ok=False)
    duckdb = need("duckdb")
    adrank(*invoice, tmp_path / "x.parquet", input=LATE_DWELL)
    query = "SELECT sum(charge_micros) AS charged, max(click_id) AS id FROM 'x.parquet'"
    assert rows_of(run(duckdb, "-csv", "-c", query, cwd=tmp_path)) == [
        {"charged": "827", "id": "c3"}
    ]


def test_an_output_never_replaces_an_input(model, tmp_path):
    day = tmp_path / "april/day1.csv"
    day.parent.mkdir()
    day.write_text(LATE_DWELL)
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a.csv").symlink_to(day)
    for clicks in ("april/", "links", "april/../april/day1.csv", "-"):
        for option in ("--out", "--totals", "--breakdown"):
            with day.open() as stdin:
                arguments = ["invoice", "--clicks", clicks, "--model", model, option, day]
                assert "also an input" in adrank(*arguments, cwd=tmp_path, stdin=stdin, ok=False)
    assert day.read_text() == LATE_DWELL


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_invoice_leaves_no_file(model, tmp_path, number):
    folder = tmp_path / "out"
    folder.mkdir()
    command = [BUILD / "bin/adrank", "invoice", "--clicks", "-", "--model", model]
    with subprocess.Popen(
        [*command, "--out", folder / "x.csv"], stdin=subprocess.PIPE, env={"TMPDIR": str(folder)}
    ) as invoice:
        # Once a pipe has taken this much, the output and the copy of the input are both open.
        invoice.stdin.write((LATE_DWELL + "c4,news,acme,1,\n" * 500_000).encode())
        invoice.stdin.flush()
        invoice.send_signal(number)
        assert invoice.wait() == -number
    assert not list(folder.iterdir())
