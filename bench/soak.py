"""Reloads on a saturated CPU, and 500 in a row. It fails if the server does not hold up.

tests/server/test_soak.py is the other half of `./dev bench soak`.
"""

import contextlib
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import BUILD, Figures, heading, interleave, row
from rpc import SERVER_CPU, Server, adrank, load, shape, swap_model, write

# Dear for the server and cheap for the load generator, which has to outrun it.
WIDE_BAND = '--settings {"tau":0.99,"slot_count":3}'


@contextlib.contextmanager
def spinning() -> Iterator[None]:
    with subprocess.Popen(["taskset", "-c", SERVER_CPU, "sh", "-c", "while :; do :; done"]) as hog:
        try:
            yield
        finally:
            hog.kill()


def three_models(folder: Path) -> list[Path]:
    """With fewer, the next model would be the previous one, which is still in memory."""
    return [write(folder, "model", f"--ads {200_000 + i}") for i in range(3)]


def loaded_at(server: Server) -> float:
    pattern = r"(?m)^adrank_model_loaded_timestamp_seconds (.*)"
    return float(re.findall(pattern, server.metrics_page())[0])


def saturated(folder: Path) -> bool:
    heading(
        "Reloading a 200,000-ad model once in a second on a saturated core",
        [
            "Saturated by",
            "Reload, s",
            "p99, µs",
            "With a reload",
            "Ratio",
        ],
    )
    models, live = three_models(folder), folder / "saturated"
    swap_model(models, live)
    held_up = True
    with adrank(live, "--poll-seconds=3600") as server, ThreadPoolExecutor(1) as pool:

        def run(work: str, reloading: bool) -> Figures:
            traffic = pool.submit(load, server, work, 1)
            if not reloading:
                return traffic.result()
            # A signal, and a look at the metrics afterwards, take no CPU from the two cores.
            time.sleep(0.25)
            swap_model(models, live)
            start = time.time()
            server.process.send_signal(signal.SIGHUP)
            figures = traffic.result()
            while (loaded := loaded_at(server)) < start:
                time.sleep(0.05)
            return figures | {"reload_s": loaded - start}

        for name, work, hog in (
            ("256 calls in flight, of 100 candidates", shape(100, 4, 64), False),
            ("16 calls in flight, of 1,000 in the band", f"{shape(1000, 2, 8)} {WIDE_BAND}", False),
            ("Another process, beside 20,000 calls a second", "--rate 20000", True),
        ):
            with spinning() if hog else contextlib.nullcontext():
                quiet, busy = interleave(
                    {"quiet": partial(run, work, False), "busy": partial(run, work, True)}
                ).values()
            ratio = busy["p99_us"] / quiet["p99_us"]
            row(
                name,
                f"{busy['reload_s']:.2f}",
                f"{quiet['p99_us']:.0f}",
                f"{busy['p99_us']:.0f}",
                f"{ratio:.2f}×",
            )
            # A reload that took longer ended after the load did.
            held_up &= ratio <= 1.2 and busy["reload_s"] < 0.75
    return held_up


def reloads(folder: Path) -> bool:
    heading("Reloading a 200,000-ad model under load", ["Reloads", "Highest resident MiB of those"])
    models = three_models(folder)
    live = folder / "live"
    swap_model(models, live)
    highest = []
    with adrank(live) as server, ThreadPoolExecutor(1) as pool:
        traffic = pool.submit(load, server, "--rate 20000", 2)
        for hundred in range(5):
            resident = []
            for _ in range(100):
                if traffic.done():
                    traffic.result()  # Raises if a call failed.
                    traffic = pool.submit(load, server, "--rate 20000", 2)
                swap_model(models, live)
                address = f"127.0.0.1:{server.ports['admin']}"
                command = [str(BUILD / "bin/adrank"), "call", "reload", "--server", address]
                subprocess.run(command, check=True, capture_output=True)
                resident.append(server.resident_mib())
            highest.append(max(resident))
            row(f"{100 * hundred + 1} to {100 * hundred + 100}", f"{highest[-1]:.0f}")
        traffic.result()
    return highest[-1] < 1.1 * max(highest[:2])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(
            0
            if all([saturated(Path(name)), reloads(Path(name))])
            else "The server did not hold up."
        )
