"""The refresher: noticing files, refusing bad ones, rolling back."""

import ctypes
import importlib
import json
import os
import shutil
import signal
import struct

import pytest
from programs import adrank, free_port, pack, wait_for
from resolver import resolving
from serving import admin_api, api, auction, click, failure, under_load

FAILURES = 'adrank_reloads_total{file="model",result="failure"}'


def test_it_notices_a_rename_a_write_in_place_and_a_symlink_swap_with_equal_size_and_mtime(
    serve, tmp_path
):
    def version(name):
        (tmp_path / name).mkdir()
        path = pack(tmp_path / name / "model.bin", name)
        os.utime(path, (1e9, 1e9))
        return path

    # As the kubelet lays out a volume.
    live = version("v1")
    (tmp_path / "..data").symlink_to("v1")
    (tmp_path / "model.bin").symlink_to("..data/model.bin")
    server = serve(tmp_path / "model.bin")

    version("v2").rename(live)
    wait_for(lambda: server.version() == "v2")
    for name in ("v3", "v4", "v5"):
        content = version(name).read_bytes()
        with live.open("r+b") as file:
            file.write(content)
        os.utime(live, (1e9, 1e9))
        wait_for(lambda name=name: server.version() == name)
    version("v6")
    (tmp_path / "next").symlink_to("v6")
    (tmp_path / "next").rename(tmp_path / "..data")
    wait_for(lambda: server.version() == "v6")


def test_sighup_and_the_admin_call_reload_and_validating_does_not(serve, model):
    server = serve(model, "--poll-seconds", 3600)
    assert not server.reload().changed
    pack(model, "v2")
    assert (server.reload(validate_only=True).model_version, server.version()) == ("v2", "v1")
    assert (server.reload().changed, server.version()) == (True, "v2")
    pack(model, "v3")
    server.process.send_signal(signal.SIGHUP)
    wait_for(lambda: server.version() == "v3")


@pytest.mark.parametrize("edited", ["model", "trial", "policy"])
def test_a_reload_reports_new_content_under_an_old_version(serve, model, tmp_path, edited):
    trial, policy = pack(tmp_path / "trial.bin"), tmp_path / "policy.json"
    policy.write_text('{"version": "p1"}')
    server = serve(model, "--trial-model", trial, "--policy", policy, "--poll-seconds", 3600)
    if edited == "policy":
        policy.write_text('{"version": "p1", "default": {"tau": 0}}')
    else:
        pack(trial if edited == "trial" else model, factor=0.5)
    changes = [server.reload(validate_only=only).changed for only in (True, False, True, False)]
    assert changes == [True, True, False, False]


def out_of_range(content):
    """A file with a right checksum, which `pack` would refuse to write."""
    schema = importlib.import_module("adrank.v1.model_pb2")
    file = schema.ModelFile.FromString(content)
    model = file.model.replace(struct.pack("<d", 0.79), struct.pack("<d", 1.5))
    xxhash = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxhash.restype = ctypes.c_uint64
    checksums = file.checksum, xxhash(model, ctypes.c_size_t(len(model)))
    return content.replace(file.model, model).replace(*(struct.pack("<Q", c) for c in checksums))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (None, "No such file"),
        (lambda content: content[:-5], "truncated or corrupt"),
        (lambda content: content.replace(b"news", b"mews"), "truncated or corrupt"),
        (lambda content: content.replace(b"model\x10\x02", b"model\x10\x63"), "format version 99"),
        (out_of_range, "discount_factor is 1.5"),
    ],
)
def test_a_bad_model_leaves_the_old_one_serving_and_stops_a_start(
    serve, model, tmp_path, damage, message
):
    server = serve(model)
    good = model.read_bytes()
    if damage:
        (tmp_path / "next").write_bytes(damage(good))
        (tmp_path / "next").rename(model)
    else:
        model.unlink()
    wait_for(lambda: message in server.status().reload_error)
    wait_for(lambda: message in server.log())
    assert (server.metrics()[FAILURES], server.metrics()['adrank_file_usable{file="model"}']) == (
        1,
        0,
    )
    error = failure(server.admin.ReloadModel, admin_api.ReloadModelRequest())
    assert error.startswith("FAILED_PRECONDITION") and message in error
    assert server.bill(click())[0].charge_micros == 790
    assert message in serve(model, ok=False).log()

    model.write_bytes(good)
    wait_for(lambda: not server.status().reload_error)


def test_a_bad_policy_does_not_hold_up_a_good_model(serve, model, tmp_path):
    policy = tmp_path / "policy.json"
    policy.write_text('{"default": {"tau": 0}}')
    server = serve(model, "--policy", policy)
    policy.write_text('{"default": {"tua": 0.1}}')
    pack(model, "v2")
    wait_for(lambda: server.version() == "v2" and "tua" in server.status().reload_error)
    assert server.ads.Rank(auction()).winners[0].index == 1
    policy.write_text('{"default": {"tau": 0.1}}')
    wait_for(lambda: server.ads.Rank(auction()).winners[0].index == 0)


def test_a_rollback_holds_until_the_content_changes_or_an_operator_ends_it(serve, model):
    server = serve(model)
    rollback = admin_api.RollbackModelRequest()
    assert "no previous model" in failure(server.admin.RollbackModel, rollback)
    pack(model, "v2")
    server.reload()
    server.reload()
    assert server.admin.RollbackModel(rollback).model_version == "v1"
    assert "no previous model" in failure(server.admin.RollbackModel, rollback)

    model.unlink()
    wait_for(lambda: server.status().reload_error)
    pack(model, "v2")
    wait_for(lambda: not server.status().reload_error)
    assert (server.version(), server.status().rolled_back) == ("v1", True)
    assert (server.reload().model_version, server.reload().rolled_back) == ("v1", True)
    assert server.reload(end_rollback=True).model_version == "v2"
    server.admin.RollbackModel(rollback)
    pack(model, "v3")
    wait_for(lambda: server.version() == "v3" and not server.status().rolled_back)


def test_under_load_and_200_reloads_no_call_fails_or_mixes_two_models(serve, model, tmp_path):
    versions = [pack(tmp_path / "v1"), pack(tmp_path / "v2", "v2", 0.5, "a2")]
    server = serve(model, "--workers", 2)
    tokens = {
        "v1": server.ads.Rank(auction()).billing_token,
        "v2": serve(versions[1]).ads.Rank(auction()).billing_token,
    }

    def call():
        batch = server.ads.RankBatch(api.RankBatchRequest(requests=[auction()] * 20)).responses
        version = batch[0].model_version
        assert {(r.model_version, r.winners[0].index, r.billing_token) for r in batch} == {
            (version, int(version == "v2"), tokens[version])
        }
        *fresh, old = server.bill(*[click()] * 600, click(billing_token=tokens["v1"]))
        assert {(c.model_version, c.charge_micros) for c in fresh} in ({("v1", 790)}, {("v2", 500)})
        assert old.charge_micros == 790
        return version

    with under_load(call) as seen:
        for i in range(1, 201):
            shutil.copy(versions[i % 2], tmp_path / "next").rename(model)
            assert server.reload().model_version == f"v{i % 2 + 1}"
            wait_for(lambda i=i: len(seen) >= i)
    assert set(seen) == {"v1", "v2"}


def test_admin_calls_reach_every_replica_behind_a_name(serve, model, tmp_path):
    port = free_port()
    replicas = [
        serve(model, "--poll-seconds", 3600, "--admin-listen", f"127.0.0.{i}:{port}")
        for i in (2, 3)
    ]
    hosts = tmp_path / "hosts"
    hosts.write_text("127.0.0.2 fleet\n127.0.0.3 fleet\n")
    resolver = resolving(hosts)
    pack(model, "v2")
    replies = adrank("call", "reload", "--server", f"fleet:{port}", env=resolver)
    assert [
        reply["address"] for reply in json.loads("[" + replies.replace("}\n{", "},{") + "]")
    ] == [f"127.0.0.{i}:{port}" for i in (2, 3)]
    assert [replica.version() for replica in replicas] == ["v2", "v2"]
    replicas[0].stop()
    assert "1 of 2 replicas failed" in adrank(
        "call", "rollback", "--server", f"fleet:{port}", env=resolver, ok=False
    )
    assert replicas[1].version() == "v1"
