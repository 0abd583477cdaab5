"""Publishing and rolling back with the real programs, under running servers."""

import json
import os
import pty
import subprocess

import pytest
from programs import BUILD, ROOT, adrank, pack, run, show, wait_for
from serving import auction, click


@pytest.fixture
def live(tmp_path):
    return tmp_path / "live.bin"


@pytest.fixture
def publish(live):
    def call(*arguments, **options):
        return adrank("model", "publish", *arguments, "--to", live, **options)

    return call


def test_a_refusal_says_why_to_a_person_and_to_a_job(publish, live, tmp_path):
    publish(pack(tmp_path / "v1"))
    wild = pack(tmp_path / "wild", "wild", factor=1)
    assert "discount factor of app news goes from 0.790 to 1.000" in publish(wild, ok=False)
    command = [BUILD / "bin/adrank", "model", "publish", wild, "--to", live, "--json"]
    done = subprocess.run(command, capture_output=True)
    result = json.loads(done.stdout)
    assert (done.returncode, result["outcome"]) == (1, "REFUSED")
    assert [(w["code"], w["subject"]) for w in result["warnings"]] == [("DISCOUNT_MOVES", "news")]
    assert (
        json.loads(adrank("model", "diff", live, wild, "--json"))["warnings"] == result["warnings"]
    )
    assert "0.790 -> 1.000" in adrank("model", "diff", live, wild)


def test_a_rollback_reaches_every_replica_and_no_call_undoes_it(serve, publish, live, tmp_path):
    publish(pack(tmp_path / "v1"))
    old = serve(live)
    publish(pack(tmp_path / "v2", "v2"))
    servers = [old, serve(live)]
    wait_for(lambda: old.version() == "v2")
    publish("--rollback")
    for server in servers:
        wait_for(lambda server=server: server.version() == "v1")
        error = adrank("call", "rollback", "--server", server.addresses["admin"], ok=False)
        assert "no previous model" in error
    listed = json.loads(adrank("model", "versions", live, "--json"))["versions"]
    assert [(one["version"], one["state"]) for one in listed] == [
        ("v2", "REJECTED"),
        ("v1", "LIVE"),
    ]

    live.write_bytes((tmp_path / "v2").read_bytes())  # As a job that syncs files might.
    wait_for(lambda: "was rolled back" in old.status().reload_error)
    assert (old.version(), serve(live).version()) == ("v1", "v1")


def test_a_start_on_a_half_copied_file_serves_the_last_published_model(
    serve, publish, live, tmp_path
):
    publish(pack(tmp_path / "v1"))
    publish(pack(tmp_path / "v2", "v2"))
    third = pack(tmp_path / "v3", "v3").read_bytes()
    live.write_bytes(third[:60])
    server = serve(live)
    assert (server.version(), server.status().from_archive) == ("v2", True)
    assert server.metrics()["adrank_model_from_archive"] == 1
    assert "error starting on model v2" in server.log()
    live.write_bytes(third)
    wait_for(lambda: server.version() == "v3" and not server.status().from_archive)


def test_a_rollback_mends_a_damaged_file_and_needs_no_disk_space(publish, live, tmp_path):
    for version in ("v1", "v2"):
        publish(pack(tmp_path / version, version))
    live.write_bytes(b"adrank")
    publish("--rollback")
    assert show(live)["version"] == "v2"
    no_space = ["sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "sh"]
    run(*no_space, BUILD / "bin/adrank", "model", "publish", "--rollback", "--to", live)
    assert show(live)["version"] == "v1"


def test_no_command_writes_over_a_published_model(publish, live, logs, tmp_path):
    publish(logs / "model.bin")
    (tmp_path / "link").symlink_to(live)
    for path in (live, tmp_path / "link"):
        for command in (["fit", "--clicks", logs / "clicks.csv"], ["model", "neutral"]):
            assert "is a published model" in adrank(*command, "--out", path, "--force", ok=False)
    assert live.read_bytes() == (logs / "model.bin").read_bytes()


def test_a_network_starts_on_a_neutral_model_and_publishes_its_first_fit(
    serve, publish, live, logs, tmp_path
):
    adrank("model", "neutral", "--out", tmp_path / "neutral")
    publish(tmp_path / "neutral")
    server = serve(live)
    assert server.ads.Rank(auction()).winners[0].index == 1
    assert server.bill(click(dwell_ms=1))[0].charge_micros == 1000
    publish(logs / "model.bin")
    wait_for(lambda: server.version() != "neutral")


def test_a_model_of_release_0_1_0_is_published_byte_for_byte(publish, live):
    publish(ROOT / "tests/data/model-v1.bin")
    assert live.read_bytes() == (ROOT / "tests/data/model-v1.bin").read_bytes()


def test_pack_keeps_a_history_or_refuses_to_lose_it(logs, tmp_path):
    model = tmp_path / "model.bin"
    model.write_bytes((logs / "model.bin").read_bytes())
    text = adrank("model", "show", model, "--json")
    command = ["model", "pack", "-", "--out", model]
    assert "--history-from" in adrank(*command, input=text, ok=False)
    result = json.loads(adrank(*command, "--history-from", model, "--json", input=text))
    assert result["model"]["ad_count"] == 200
    assert model.read_bytes() == (logs / "model.bin").read_bytes()


def test_status_is_a_table_on_a_terminal_and_names_the_wrong_port(serve, model):
    server = serve(model)
    command = ["call", "status", "--server", server.addresses["admin"]]
    assert json.loads(adrank(*command, "--json"))["address"] == server.addresses["admin"]
    reader, terminal = pty.openpty()
    subprocess.run([BUILD / "bin/adrank", *command], stdout=terminal, check=True)
    assert os.read(reader, 4096).split()[:2] == [b"replica", b"model"]
    assert "wrong port" in adrank("call", "status", "--server", server.addresses["data"], ok=False)
