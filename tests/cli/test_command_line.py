"""The command line, as a user in a hurry types it."""

import json
import os
import resource
import subprocess

import pytest
from programs import BUILD, adrank, free_port


def outcome(*arguments, **options):
    command = [BUILD / "bin/adrank", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, **options)
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("fitt", 'there is no command "fitt"; did you mean fit?'),
        ("model shwo m.bin", 'adrank model: there is no command "shwo"; did you mean show?'),
        ("fit --click c.csv --out m.bin", "did you mean --clicks?"),
        ("fit --clicks c.csv --ot=m.bin", "did you mean --out?"),
        ("frobnicate", "Run `adrank --help`"),
        ("call rank --rule best", "the choices are BOUNDED_LOSS, MAX_REVENUE"),
    ],
)
def test_a_slip_gets_advice_and_exit_code_2(typed, advice):
    code, message = outcome(*typed.split())
    assert code == 2 and advice in message


@pytest.mark.parametrize("words", [[], ["fit"], ["call", "rank"]])
def test_help_may_come_first(words):
    assert adrank("help", *words) == adrank(*words, "--help")


def test_each_kind_of_failure_has_its_exit_code(tmp_path):
    (tmp_path / "junk").write_text("junk")
    assert outcome("model", "show", tmp_path / "junk")[0] == 1
    assert outcome("model", "show", tmp_path / "absent")[0] == 3
    assert outcome("call", "rank", "--ad", "a,1,1", "--server", f"127.0.0.1:{free_port()}")[0] == 4


@pytest.mark.slow  # A sanitizer's own reservations do not fit the limit.
def test_running_out_of_memory_is_a_sentence(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        os.truncate(file.fileno(), 1 << 30)
    code, message = outcome(
        *("model", "pack", tmp_path / "huge.json", "--out", tmp_path / "m.bin"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20)),
    )
    assert code == 3 and "there is not enough memory" in message


def test_call_rank_sets_any_field_and_names_the_ads(serve, model):
    to = ("--server", serve(model).addresses["data"])
    options = """--app news --request-id r1 --tau 10% --slot-count 3 --floor-cpm-micros 1000 --rule BOUNDED_LOSS
        --winner-tokens --explain --json --ad a1,500000,0.02,group=7 a"2,510000,2%,group=7,feature.format=video
        cpm,3000000,0,type=CPM,first_price=true,priority=1 cpa,9,0.1,type=CPA,p_conversion=0.1,floor=10"""
    reply = json.loads(adrank("call", "rank", *to, *options.split()))
    assert [(w["ad_id"], w["price_micros"]) for w in reply["winners"]] == [
        ("cpm", "3000000"),
        ("a1", "459000"),
    ]
    assert reply["rejected"] == [{"ad_id": "cpa", "index": 3, "reason": "BELOW_FLOOR"}]
    assert reply["explanation"]["prices"][1]["rival_ad_id"] == 'a"2'
    token = reply["winners"][1]["billing_token"]
    [charge] = json.loads(adrank("call", "bill", *to, "--billing-token", token, "--dwell-ms", 900))[
        "charges"
    ]
    assert (charge["ad_id"], charge["charge_micros"]) == ("a1", "362610")

    numeric = json.loads(adrank("call", "rank", *to, "--numeric-ids", "--ad", "42,5,1"))
    assert numeric["winners"][0]["ad_id"] == "42"
    assert "for every ad" in adrank(
        "call", "rank", *to, "--ad", "a,1,1,advertiser=1", "b,1,1", ok=False
    )
    assert 'no key "flor"' in adrank("call", "rank", *to, "--ad", "a,1,1,flor=1", ok=False)
