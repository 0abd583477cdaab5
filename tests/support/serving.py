"""A real adrank-server, and real gRPC clients for it."""

import atexit
import contextlib
import importlib
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from programs import BUILD, ROOT, fetch, run, wait_for

STUBS = tempfile.mkdtemp()
atexit.register(shutil.rmtree, STUBS)
run(
    "protoc",
    f"-I{ROOT}/proto/grpc/health/v1",
    f"-I{ROOT}/proto",
    f"--python_out={STUBS}",
    f"--grpc_python_out={STUBS}",
    f"--plugin=protoc-gen-grpc_python={shutil.which('grpc_python_plugin')}",
    "health.proto",
    *ROOT.glob("proto/adrank/v1/*.proto"),
)
sys.path.insert(0, STUBS)
api, api_stubs, admin_api, admin_stubs, health_api, health_stubs = (
    importlib.import_module(name + suffix)
    for name in ("adrank.v1.ad_service", "adrank.v1.admin_service", "health")
    for suffix in ("_pb2", "_pb2_grpc")
)

NO_PROXY = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
both_transports = pytest.mark.parametrize("transport", ["native", "library"])


def auction(**fields):
    """a2 bids a little more, so the one of the two that the model knows to be calm wins."""
    usual = {
        "app_id": "news",
        "ad_ids": ["a1", "a2"],
        "bids_micros": [500_000, 510_000],
        "click_probabilities": [0.02, 0.02],
    }
    return api.RankRequest(**usual | fields)


def candidates(count, **fields):
    """An auction with every candidate in the band."""
    return api.RankRequest(
        numeric_ad_ids=range(count),
        bids_micros=range(10**6, 10**6 + count),
        click_probabilities=[0.02] * count,
        **fields,
    )


def click(**fields):
    return api.Click(**{"app_id": "news", "cpc_micros": 1000, "dwell_ms": 900} | fields)


def failure(call, *arguments, **options):
    """The status of a call that is expected to fail, as "CODE: message"."""
    try:
        call(*arguments, timeout=30, **options)
    except grpc.RpcError as error:
        return f"{error.code().name}: {error.details()}"
    raise AssertionError("the call succeeded")


@contextlib.contextmanager
def under_load(call, threads=3):
    """Repeats `call` in the background, and passes on any exception. Yields its results."""
    done = threading.Event()
    results = []

    def repeat():
        while not done.is_set() and len(results) < 2_000_000:
            results.append(call())

    with ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(repeat) for _ in range(threads)]
        try:
            yield results
        finally:
            done.set()
    for future in futures:
        future.result()


class Server:
    def __init__(self, log_path, model, *options, launcher=()):
        given = [str(option) for option in options]
        defaults = {
            "--listen": "127.0.0.1:0",
            "--admin-listen": "127.0.0.1:0",
            "--metrics-listen": "127.0.0.1:0",
            "--poll-seconds": "0.02",
        }
        given += [f"{name}={value}" for name, value in defaults.items() if name not in given]
        self.log_path = log_path
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*launcher, BUILD / "bin/adrank-server", "--model", model, *given], stderr=log
            )
        wait_for(lambda: "ready:" in self.log() or self.process.poll() is not None)
        self.addresses = dict(re.findall(r"(data|admin|metrics)=(\S+)", self.log()))
        if self.addresses:
            self.channel = grpc.insecure_channel(self.addresses["data"], NO_PROXY)
            self.ads = api_stubs.AdServiceStub(self.channel)
            self.health = health_stubs.HealthStub(self.channel)
            self.admin = admin_stubs.AdminServiceStub(
                grpc.insecure_channel(self.addresses["admin"], NO_PROXY)
            )

    def log(self):
        return self.log_path.read_text()

    def version(self):
        return self.ads.Rank(auction()).model_version

    def bill(self, *clicks, **fields):
        return self.ads.Bill(api.BillRequest(clicks=clicks, **fields)).charges

    def status(self):
        return self.admin.GetStatus(admin_api.GetStatusRequest())

    def reload(self, **fields):
        return self.admin.ReloadModel(admin_api.ReloadModelRequest(**fields))

    def metrics_page(self):
        return fetch(f"http://{self.addresses['metrics']}/metrics")

    def metrics(self):
        samples = (
            line.rsplit(" ", 1)
            for line in self.metrics_page().splitlines()
            if not line.startswith("#")
        )
        return {name: float(value) for name, value in samples}

    def kill(self):
        """Ends it as a crash would, so that no clean stop is expected of it."""
        self.process.kill()
        self.process.wait()
        self.addresses = {}

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        assert self.process.wait(60) == 0 and "stopped" in self.log(), self.log()
