"""adrank-server against the stock and the empty server: each on one core, the load on another."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import BUILD, Figures, heading, interleave, row

SERVER_CPU, LOAD_CPU = (str(cpu) for cpu in sorted(os.sched_getaffinity(0))[:2])
LOAD = BUILD / "bench/load"


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    ports: dict[str, str]
    startup_seconds: float

    def cpu_us(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) * 1e6 / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024

    def resident_mib(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) / 256


@contextlib.contextmanager
def serve(*command: str | Path) -> Iterator[Server]:
    with tempfile.NamedTemporaryFile() as log:
        start = time.monotonic()
        process = subprocess.Popen(["taskset", "-c", SERVER_CPU, *command], stderr=log)
        try:
            while "ready:" not in (text := Path(log.name).read_text()):
                if process.poll() is not None or time.monotonic() > start + 60:
                    raise RuntimeError(f"{command[0]} did not start: {text}")
                time.sleep(0.005)
            yield Server(
                process, dict(re.findall(r"(\w+)=\S+:(\d+)", text)), time.monotonic() - start
            )
        finally:
            process.kill()
            process.wait()


def adrank(
    model: Path, *options: str | Path, build: Path = BUILD
) -> contextlib.AbstractContextManager[Server]:
    ports = [f"--{name}=127.0.0.1:0" for name in ("listen", "admin-listen", "metrics-listen")]
    return serve(build / "bin/adrank-server", "--model", model, *ports, *options)


def load(server: Server, options: str, seconds: float = 0.7) -> Figures:
    target = (
        f"--port {server.ports['data']} --pid {server.process.pid} --seconds {seconds} {options}"
    )
    figures: Figures = json.loads(
        subprocess.check_output(["taskset", "-c", LOAD_CPU, LOAD, *target.split()])
    )
    return figures


def h2load_command(server: Server, frame: Path, method: str, scheme: str) -> list[str]:
    url = f"{scheme}://127.0.0.1:{server.ports['data']}/{method}"
    return ["h2load", "-d", str(frame), "-Hcontent-type: application/grpc", "-Hte: trailers", url]


def h2load(server: Server, frame: Path, method: str, scheme: str = "http") -> Figures:
    calls = 60_000
    before = server.cpu_us()
    output = subprocess.check_output(
        [
            "taskset",
            "-c",
            LOAD_CPU,
            *h2load_command(server, frame, method, scheme),
            f"-n{calls}",
            "-m64",
        ],
        text=True,
    )
    # h2load does not read grpc-status, but an error has no body.
    body_bytes = int(re.findall(r"\((\d+)\) data", output)[0])
    if body_bytes < 5 * calls or f"{calls} succeeded" not in output:
        raise RuntimeError(output)
    return {"cpu_us": (server.cpu_us() - before) / calls}


def write(folder: Path, kind: str, options: str = "") -> Path:
    path = folder / (kind + options.replace(" ", ""))
    subprocess.check_call([LOAD, f"--write-{kind}", path, *options.split()])
    return path


def swap_model(models: list[Path], live: Path) -> None:
    """Puts the next of `models` at `live`."""
    models.append(models.pop(0))
    live.with_name("next").hardlink_to(models[0])
    live.with_name("next").rename(live)


def cpu_table(folder: Path) -> None:
    heading(
        "Server CPU per call",
        ["Work", "adrank, µs", "Stock, µs", "Stock / adrank", "Empty, µs", "adrank / empty"],
    )
    works = {
        "": {
            "Rank, 10 candidates": "--size 10",
            "Rank, 100": "--size 100",
            "Rank, 1,000": "--size 1000",
            "RankBatch, 64 × 100, per auction": "--size 100 --rpc batch",
            "Bill, 1 click": "--size 1 --rpc bill",
            "Rank, 10, one in flight": "--size 10 --in-flight 1",
            "Rank, 100, one in flight": "--size 100 --in-flight 1",
            "Bill, 1 click, one in flight": "--size 1 --rpc bill --in-flight 1",
        },
        "--string-ids": {
            "Rank, 100, string ids": "--size 100",
            "Rank, 1,000, string ids": "--size 1000",
        },
    }
    for ids, rows in works.items():
        model = write(folder, "model", ids)
        with (
            adrank(model) as ours,
            serve(BUILD / "bench/stock-server", "--model", model) as stock,
            serve(BUILD / "bench/empty-server") as empty,
        ):
            for name, work in rows.items():
                options = f"{work} {ids}"
                contenders = {
                    "ours": partial(load, ours, options),
                    "empty": partial(load, empty, options),
                }
                if "bill" not in work:
                    contenders["stock"] = partial(
                        load, stock, options.replace("--rpc batch", "") + " --rpc stock"
                    )
                cpu = {key: figures["cpu_us"] for key, figures in interleave(contenders).items()}
                if "batch" in work:
                    cpu["ours"] /= 64
                    cpu["empty"] /= 64
                usual = (
                    [f"{cpu['stock']:.1f}", f"{cpu['stock'] / cpu['ours']:.1f}×"]
                    if "stock" in cpu
                    else ["", ""]
                )
                row(
                    name,
                    f"{cpu['ours']:.1f}",
                    *usual,
                    f"{cpu['empty']:.1f}",
                    f"{cpu['ours'] / cpu['empty']:.2f}×",
                )


def h2load_table(folder: Path) -> None:
    heading(
        "The same by h2load, with one body",
        ["Rank, 100 candidates", "CPU per call, µs", "Against adrank"],
    )
    model, frame = write(folder, "model"), write(folder, "frame")
    certificate, key = folder / "certificate", folder / "key"
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=localhost",
            "-out",
            certificate,
            "-keyout",
            key,
        ],
        check=True,
        capture_output=True,
    )
    rank = "adrank.v1.AdService/Rank"
    with (
        adrank(model) as ours,
        adrank(model, "--tls-cert", certificate, "--tls-key", key) as secure,
        serve(BUILD / "bench/stock-server", "--model", model) as stock,
        serve(BUILD / "bench/empty-server") as empty,
    ):
        results = interleave(
            {
                "adrank": partial(h2load, ours, frame, rank),
                "adrank with TLS": partial(h2load, secure, frame, rank, "https"),
                "Stock": partial(
                    h2load,
                    stock,
                    write(folder, "frame", "--rpc stock"),
                    "adrank.bench.StockService/Rank",
                ),
                "Empty": partial(h2load, empty, frame, rank),
            }
        )
    for name, figures in results.items():
        row(
            name,
            f"{figures['cpu_us']:.1f}",
            f"{figures['cpu_us'] / results['adrank']['cpu_us']:.2f}×",
        )


def builds_table(folder: Path) -> None:
    """Of those other builds that are there."""
    builds = {
        "Debian's gRPC, static, with mimalloc": BUILD,
        "conda-forge's current gRPC": BUILD / "current-grpc",
    }
    model = write(folder, "model")
    with contextlib.ExitStack() as stack:
        servers = {
            name: stack.enter_context(adrank(model, build=build))
            for name, build in builds.items()
            if (build / "bin/adrank-server").exists()
        }
        results = interleave({name: partial(load, server, "") for name, server in servers.items()})
    heading("Builds", ["Rank, 100 candidates", "CPU per call, µs"])
    for name, figures in results.items():
        row(name, f"{figures['cpu_us']:.1f}")


def while_repeating(action: Callable[[], None], run: Callable[[], Figures]) -> Figures:
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(1):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        return run()
    finally:
        done.set()
        thread.join()


def beside_large_bills(server: Server, frame: Path, run: Callable[[], Figures]) -> Figures:
    """The sender shares the server's core, at idle priority, so that it does not disturb the load."""
    command = h2load_command(server, frame, "adrank.v1.AdService/Bill", "http")
    with subprocess.Popen(
        ["taskset", "-c", SERVER_CPU, "chrt", "--idle", "0", *command, "-D4", "-m2"],
        stdout=subprocess.DEVNULL,
    ):
        return run()


def latency_table(folder: Path) -> None:
    models = [write(folder, "model"), write(folder, "model", "--ads 200001")]
    model = folder / "live"
    swap_model(models, model)
    with (
        adrank(model) as ours,
        serve(BUILD / "bench/stock-server", "--model", model) as stock,
        serve(BUILD / "bench/empty-server") as empty,
    ):
        rate = round(interleave({"": partial(load, stock, "--rpc stock")})[""]["per_second"] / 2)
        steady = partial(load, ours, f"--rate {rate}", 3.2)
        results = interleave(
            {
                "adrank": steady,
                "adrank, with a reload every second": partial(
                    while_repeating, partial(swap_model, models, model), steady
                ),
                "adrank, beside Bills of 10,000 clicks": partial(
                    beside_large_bills,
                    ours,
                    write(folder, "frame", "--rpc bill --size 10000"),
                    steady,
                ),
                "Stock": partial(load, stock, f"--rate {rate} --rpc stock", 3.2),
            }
        )
        heading(
            f"Latency at {rate:,} calls a second, half of the stock server's capacity",
            ["Rank, 100 candidates", "p50, µs", "p99, µs", "p99 against adrank"],
        )
        for name, figures in results.items():
            row(
                name,
                f"{figures['p50_us']:.0f}",
                f"{figures['p99_us']:.0f}",
                f"{figures['p99_us'] / results['adrank']['p99_us']:.2f}×",
            )
        heading(
            "The first Rank after a quiet second", ["Server", "Median, µs", "Worst of three, µs"]
        )
        for name, figures in interleave(
            {
                "adrank": partial(load, ours, "--rate 0.9", 2.5),
                "Empty": partial(load, empty, "--rate 0.9", 2.5),
            }
        ).items():
            row(name, f"{figures['p50_us']:.0f}", f"{figures['max_us']:.0f}")


def wide_table(folder: Path) -> None:
    heading("Other calls", ["Work", "CPU per call at 100, µs", "At 1,000", "At 10,000"])
    works = {
        "The default": "",
        "`MAX_REVENUE`": '--settings {"rule":"MAX_REVENUE"}',
        "`QUALITY_DISCOUNTED`": '--settings {"rule":"QUALITY_DISCOUNTED"}',
        "`HIDE_PRICED`, τ = 0.2": '--settings {"rule":"HIDE_PRICED","tau":0.2,"hide_price_micros":3000000}',
        "τ = 0.99": '--settings {"tau":0.99}',
        "All bids equal": "--equal-bids",
        "10 slots": '--settings {"slot_count":10}',
        "100 slots, τ = 0.99": '--settings {"slot_count":100,"tau":0.99}',
        "10 new ads": "--new-ads 10",
        "`explain`": '--settings {"explain":true}',
        "Bill": "--rpc bill",
    }
    with adrank(write(folder, "model")) as ours:
        for name, work in works.items():
            sizes = interleave(
                {
                    size: partial(load, ours, f"--size {size} --in-flight 16 {work}", 0.15)
                    for size in ("100", "1000", "10000")
                },
                3,
            )
            row(name, *(f"{figures['cpu_us']:,.0f}" for figures in sizes.values()))


def scrape_ms(server: Server) -> Figures:
    start = time.monotonic()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.open(f"http://127.0.0.1:{server.ports['metrics']}/metrics").read()
    return {"ms": 1000 * (time.monotonic() - start)}


def size_table(folder: Path) -> None:
    heading(
        "Large models", ["Model, with 2,000 apps", "Start-up, s", "Resident, MiB", "Scrape, ms"]
    )
    for name, options in {
        "No ads": "--ads 0",
        "2 million ads, numeric ids": "--ads 2000000",
        "2 million ads, ids of 15 characters": "--ads 2000000 --string-ids",
    }.items():
        with adrank(write(folder, "model", options + " --apps 2000")) as ours:
            time.sleep(4)
            row(
                name,
                f"{ours.startup_seconds:.2f}",
                f"{ours.resident_mib():.0f}",
                f"{interleave({'': partial(scrape_ms, ours)})['']['ms']:.1f}",
            )


def main() -> None:
    tables = {
        "cpu": cpu_table,
        "h2load": h2load_table,
        "builds": builds_table,
        "latency": latency_table,
        "wide": wide_table,
        "size": size_table,
    }
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or tables:
            tables[name](Path(folder))


if __name__ == "__main__":
    main()
