"""adrank-server against other gRPC servers: each on one core, the load on another.

python3 bench/rpc.py [PART...], where the parts are named in main().
"""

import contextlib
import itertools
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
from functools import cache, partial
from pathlib import Path

from harness import BUILD, ROOT, Figures, heading, interleave, row

SERVER_CPU, LOAD_CPU = (str(cpu) for cpu in sorted(os.sched_getaffinity(0))[:2])
LOAD = BUILD / "bench/load"


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    ports: dict[str, str]
    startup_seconds: float

    def cpu_us(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1000

    def metrics_page(self) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page: bytes = opener.open(f"http://127.0.0.1:{self.ports['metrics']}/metrics").read()
        return page.decode()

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


def adrank(model: Path, *options: str | Path) -> contextlib.AbstractContextManager[Server]:
    ports = [f"--{name}=127.0.0.1:0" for name in ("listen", "admin-listen", "metrics-listen")]
    return serve(BUILD / "bin/adrank-server", "--model", model, *ports, *options)


def load(server: Server, options: str, seconds: float = 0.7) -> Figures:
    target = (
        f"--port {server.ports['data']} --pid {server.process.pid} --seconds {seconds} {options}"
    )
    figures: Figures = json.loads(
        subprocess.check_output(["taskset", "-c", LOAD_CPU, LOAD, *target.split()])
    )
    return figures


def h2load(server: Server, frame: Path, scheme: str, connections: int, in_flight: int) -> Figures:
    calls = 50_000
    command = ["h2load", "-d", str(frame), "-Hcontent-type: application/grpc", "-Hte: trailers"]
    command += [f"-n{calls}", f"-c{connections}", f"-m{in_flight}"]
    command += [f"{scheme}://127.0.0.1:{server.ports['data']}/adrank.v1.AdService/Rank"]
    before = server.cpu_us()
    output = subprocess.check_output(["taskset", "-c", LOAD_CPU, *command], text=True)
    # h2load does not read grpc-status, but an error has no body.
    body_bytes = int(re.findall(r"\((\d+)\) data", output)[0])
    if body_bytes < 5 * calls or f"{calls} succeeded" not in output:
        raise RuntimeError(output)
    return {"cpu_us": (server.cpu_us() - before) / calls}


@cache
def go_server() -> Path:
    program = BUILD / "bench/empty-server"
    debian = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode"}
    source = ROOT / "bench/empty_server.go"
    subprocess.check_call(["go", "build", "-o", program, source], env=os.environ | debian)
    return program


def shape(size: int, connections: int, in_flight: int) -> str:
    return f"--size {size} --connections {connections} --in-flight {in_flight}"


def write(folder: Path, kind: str, options: str = "") -> Path:
    path = folder / (kind + re.sub(r"\W", "", options))
    subprocess.check_call([LOAD, f"--write-{kind}", path, *options.split()])
    return path


def swap_model(models: list[Path], live: Path) -> None:
    """Puts the next of `models` at `live`."""
    models.append(models.pop(0))
    live.with_name("next").hardlink_to(models[0])
    live.with_name("next").rename(live)


def shapes_table(folder: Path) -> None:
    heading(
        "Server CPU per Rank, µs",
        [
            "Candidates × connections × calls on each",
            "adrank",
            "grpc-go, empty",
            "grpc-go / adrank",
            "Completion queue",
            "Stock",
        ],
    )
    model = write(folder, "model")
    with (
        adrank(model) as ours,
        serve(go_server()) as go,
        serve(BUILD / "bench/queue-server", "--model", model) as queue,
        serve(BUILD / "bench/stock-server", "--model", model) as stock,
    ):
        for numbers in ((100, 64, 1), (100, 32, 2), (100, 1, 1), (100, 1, 64), (1000, 1, 64)):
            work = shape(*numbers)
            results = interleave(
                {
                    "ours": partial(load, ours, work, 0.4),
                    "go": partial(load, go, work, 0.4),
                    "queue": partial(load, queue, work, 0.3),
                    "stock": partial(load, stock, f"{work} --rpc stock", 0.3),
                }
            )
            row(
                " × ".join(f"{number:,}" for number in numbers),
                *against_go(results),
                *(f"{results[name]['cpu_us']:.1f}" for name in ("queue", "stock")),
            )


def against_go(results: dict[str, Figures]) -> list[str]:
    ours, go = (results[name]["cpu_us"] for name in ("ours", "go"))
    return [f"{ours:.1f}", f"{go:.1f}", f"{go / ours:.1f}×"]


def work_table(folder: Path) -> None:
    heading(
        "Server CPU per call on 32 connections with 2 calls each, µs",
        ["Work", "adrank", "grpc-go, empty", "grpc-go / adrank"],
    )
    works = {
        "": {
            "Rank, 100 candidates, with a deadline": "--timeout-ms 50",
            "Bill, 1 click": "--size 1 --rpc bill",
            "Bill, 100 clicks": "--rpc bill",
            "RankBatch, 64 × 100": "--rpc batch",
        },
        "--string-ids": {"Rank, 100 string ids": "", "Rank, 1,000 string ids": "--size 1000"},
    }
    for ids, rows in works.items():
        with adrank(write(folder, "model", ids)) as ours, serve(go_server()) as go:
            for name, work in rows.items():
                options = f"--connections 32 --in-flight 2 {work} {ids}"
                servers = {"ours": ours, "go": go}
                runs = {key: partial(load, server, options, 0.3) for key, server in servers.items()}
                row(name, *against_go(interleave(runs)))


def h2load_table(folder: Path) -> None:
    heading(
        "Server CPU per Rank of 100 candidates by h2load, µs",
        ["Connections × calls on each", "adrank", "grpc-go, empty", "grpc-go / adrank"],
    )
    model, frame = write(folder, "model"), write(folder, "frame")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -out cert -keyout key"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    identities: dict[str, list[Path]] = {"http": [], "https": [folder / "cert", folder / "key"]}
    for scheme, identity in identities.items():
        flags = [f"--tls-{path.name}={path}" for path in identity]
        with adrank(model, *flags) as ours, serve(go_server(), *identity) as go:
            for connections, in_flight in ((64, 1), (1, 64)):
                runs = {
                    key: partial(h2load, server, frame, scheme, connections, in_flight)
                    for key, server in {"ours": ours, "go": go}.items()
                }
                name = f"{connections} × {in_flight}" + (", TLS" if identity else "")
                row(name, *against_go(interleave(runs)))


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


def latency_rows(results: dict[str, Figures]) -> None:
    for name, figures in results.items():
        row(name, f"{figures['p50_us']:,.0f}", f"{figures['p99_us']:,.0f}")


def latency_table(folder: Path) -> None:
    models = [write(folder, "model"), write(folder, "model", "--ads 200001")]
    model = folder / "live"
    swap_model(models, model)
    with adrank(model) as ours, serve(go_server()) as go:
        capacity = interleave({"": partial(load, go, shape(100, 64, 1), 0.4)})[""]["per_second"]
        work = f"--connections 64 --rate {capacity / 2}"
        steady = partial(load, ours, work, 2.2)
        results = interleave(
            {
                "adrank": steady,
                "adrank, with a reload every second": partial(
                    while_repeating, partial(swap_model, models, model), steady
                ),
                "grpc-go, empty": partial(load, go, work, 2.2),
            }
        )
    heading(
        f"Latency on 64 connections at {capacity / 2:,.0f} calls a second, half of grpc-go's capacity",
        ["Rank, 100 candidates", "p50, µs", "p99, µs"],
    )
    latency_rows(results)


def neighbours_table(folder: Path) -> None:
    """Each of these calls is close to 4 MiB, or at the limit on its items."""
    heavy = '--size 10000 --settings {"slot_count":100,"tau":0.99,"explain":true}'
    neighbours = {
        "Batches of 17 × 10,000 candidates, 100 slots, `explain`": f"batch --auctions 17 {heavy}",
        "Batches of 10 × 10,000 string ids, the same": f"batch --auctions 10 --string-ids {heavy}",
        "Batches of 4 × 10,000 new ads, the same": f"batch --auctions 4 --new-ads 10000 {heavy}",
        "Bills of 10,000 clicks": "bill --size 10000",
    }
    with adrank(write(folder, "model")) as ours:
        runs = {"Nothing": partial(load, ours, "--rate 5000", 1)}
        for name, work in neighbours.items():
            beside = f"{work.split()[0]} {write(folder, 'frame', '--rpc ' + work)}"
            runs[name] = partial(load, ours, f"--rate 5000 --beside {beside}", 1)
        heading(
            "Latency of 5,000 small Ranks a second, beside one connection that keeps the worker busy",
            ["It sends", "p50, µs", "p99, µs"],
        )
        latency_rows(interleave(runs))


def overload_run(server: Server, options: str) -> Figures:
    def counted() -> float:
        lost = r'^adrank_requests_total{rpc="Rank",code="(?!OK)\w+"} (\S+)'
        return sum(map(float, re.findall(lost, server.metrics_page(), re.MULTILINE)))

    before = counted()
    figures = load(server, options, 1)
    return figures | {"counted": counted() - before}


def overload_table(folder: Path) -> None:
    heading(
        "Overload, with deadlines of 50 ms",
        [
            "Capacity, calls a second",
            "Connections",
            "Offered",
            "Answered in time, of capacity",
            "p99 of those, ms",
            "Lost calls that the server counted",
        ],
    )
    # Dear for the server and cheap for the load generator, which has to outrun it fivefold.
    works = (
        '--size 800 --new-ads 800 --settings {"tau":0.99,"slot_count":100,"explain":true}',
        '--size 100 --new-ads 100 --settings {"tau":0.99,"slot_count":100}',
    )
    with adrank(write(folder, "model")) as ours:
        for work, connections in itertools.product(works, (1, 32)):
            work += f" --connections {connections}"
            saturated = partial(load, ours, f"{work} --in-flight {64 // connections}", 0.5)
            capacity = interleave({"": saturated}, 3)[""]["per_second"]
            runs = {
                f"{times}×": partial(
                    overload_run, ours, f"{work} --timeout-ms 50 --rate {times * capacity}"
                )
                for times in (2, 5)
            }
            for offered, figures in interleave(runs, 3).items():
                row(
                    f"{capacity:,.0f}",
                    str(connections),
                    offered,
                    f"{figures['per_second'] / capacity:.0%}",
                    f"{figures['p99_us'] / 1000:.0f}",
                    f"{figures['counted'] / (figures['failed'] + figures['unsent']):.0%}",
                )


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
    server.metrics_page()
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
        "shapes": shapes_table,
        "work": work_table,
        "h2load": h2load_table,
        "latency": latency_table,
        "neighbours": neighbours_table,
        "overload": overload_table,
        "wide": wide_table,
        "size": size_table,
    }
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or tables:
            tables[name](Path(folder))


if __name__ == "__main__":
    main()
