"""Three replicas under load, while things are done to them at random. `./dev bench soak` runs it longer."""

import collections
import json
import os
import random
import signal
import time

import grpc
from programs import ROOT, adrank, pack, wait_for
from serving import NO_PROXY, admin_api, api_stubs, auction, under_load

SECONDS = float(os.environ.get("ADRANK_SOAK_SECONDS", "0"))
SEED = int(os.environ.get("ADRANK_SOAK_SEED", "1"))
# Enough for a model to load in the background.
ADS = [{"ad_id": f"a{i}", "hide_rate": 0.001} for i in range(4000)]


class Fleet:
    """The replicas, what an operator can do to them, and what must be true afterwards."""

    def __init__(self, serve, folder):
        self.serve, self.folder, self.live = serve, folder, folder / "live.bin"
        self.random = random.Random(SEED)
        self.published = 0
        self.good = []
        self.rejected_at = {}  # By version: from then on, no call may be answered from it.
        self.publish()
        self.replicas = [self.start(i) for i in range(3)]

    def start(self, i, *options):
        # The first replica has only the archive to go by.
        options += ("--state-dir", self.folder / f"state{i}") if i else ()
        return self.serve(self.live, "--workers", 1, "--grace-seconds", 0.3, *options)

    def publish(self):
        self.published += 1
        version = f"v{self.published}"
        adrank("model", "publish", pack(self.folder / version, version, ads=ADS), "--to", self.live)
        self.good.append(version)

    def roll_back_file(self, steps=None):
        while len(self.good) < 3:
            self.publish()
        steps = steps or self.random.choice([1, 2])
        self.good, rejected = self.good[:-steps], self.good[-steps:]
        command = ["--rollback", "--to", self.live, "--model-version", self.good[-1], "--json"]
        assert (
            json.loads(adrank("model", "publish", *command))["rejected_versions"] == rejected[::-1]
        )
        self.await_good_model()
        self.rejected_at |= dict.fromkeys(rejected, time.monotonic())
        for replica in self.replicas:
            assert replica.status().previous_model_version not in self.rejected_at

    def roll_back_replicas(self):
        """The runbook's steps, with a policy reload and a restart in between."""
        for _ in range(2):
            self.publish()
            self.await_good_model()
        addresses = [replica.addresses["admin"] for replica in self.replicas]
        adrank("call", "rollback", "--model-version", self.good[-2], "--server", *addresses)
        self.rejected_at[self.good[-1]] = since = time.monotonic()
        for replica in self.replicas:
            replica.process.send_signal(signal.SIGHUP)
            assert replica.admin.ReloadModel(admin_api.ReloadModelRequest()).rolled_back
        self.restart(self.random.choice([1, 2]), self.good[-2])
        version = self.good[-1]
        self.roll_back_file(1)
        self.rejected_at[version] = since

    def damage_file(self):
        """It stays so until a later step mends it."""
        content = (self.folder / self.good[-1]).read_bytes()
        choices = [content[: len(content) // 2], b"", content[:-9] + b"corrupted", None]
        if self.rejected_at:
            choices.append((self.folder / self.random.choice(list(self.rejected_at))).read_bytes())
        if (damaged := self.random.choice(choices)) is None:
            self.live.unlink(missing_ok=True)
        else:
            self.live.write_bytes(damaged)

    def restart(self, i, *versions):
        old = self.replicas[i]
        old.stop(signal.SIGTERM)
        new = self.replicas[i] = self.start(i, "--listen", old.addresses["data"])
        assert new.status().model_version in versions
        wait_for(lambda: new.metrics()['adrank_requests_total{rpc="Rank",code="OK"}'])

    def restart_replicas(self):
        # A replica's own copy may be from before the newest model, if that was soon damaged.
        for i in range(len(self.replicas)):
            self.restart(i, *(self.good if i else self.good[-1:]))

    def await_good_model(self):
        wait_for(lambda: all(r.status().model_version == self.good[-1] for r in self.replicas))


def test_no_call_fails_and_no_rejected_model_is_served_again(serve, tmp_path):
    fleet = Fleet(serve, tmp_path)
    target = "ipv4:" + ",".join(replica.addresses["data"] for replica in fleet.replicas)
    options = [
        ("grpc.service_config", (ROOT / "examples/service_config.json").read_text()),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 200),
    ]
    stub = api_stubs.AdServiceStub(grpc.insecure_channel(target, NO_PROXY + options))

    faults = []

    def call():
        sent = time.monotonic()
        try:
            version = stub.Rank(auction(), timeout=30).model_version
            if sent > fleet.rejected_at.get(version, float("inf")):
                faults.append(f"{version} came back")
        except grpc.RpcError as error:
            faults.append(f"{error.code().name}: {error.details()}")
        time.sleep(0.001)

    # Each kind of step once, with a restart on a damaged file, and then steps at random.
    steps = [fleet.publish, fleet.roll_back_file, fleet.damage_file, fleet.restart_replicas]
    steps.append(fleet.roll_back_replicas)
    done = collections.Counter()
    end = time.monotonic() + SECONDS
    with under_load(call) as calls:
        while done.total() < len(steps) or time.monotonic() < end:
            step = steps[done.total()] if done.total() < len(steps) else fleet.random.choice(steps)
            step()
            assert not faults, (step.__name__, done)
            done[step.__name__] += 1
        fleet.publish()
        fleet.await_good_model()
    assert not faults
    print(f"\nSeed {SEED}: {len(calls):,} calls, none failed, through {dict(done)}")
