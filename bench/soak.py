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
RELOAD_AFTER_SECONDS = 0.25


@contextlib.contextmanager
def spinning() -> Iterator[None]:
    with subprocess.Popen(["taskset", "-c", SERVER_CPU, "sh", "-c", "while :; do :; done"]) as hog:
        try:
            yield
        finally:
            hog.kill()


def three_models(folder: Path, ads: int = 200_000) -> list[Path]:
    """With fewer, the next model would be the previous one, which is still in memory."""
    return [write(folder, "model", f"--ads {ads + i}") for i in range(3)]


def loaded_at(server: Server) -> float:
    pattern = r"(?m)^adrank_model_loaded_timestamp_seconds (.*)"
    return float(re.findall(pattern, server.metrics_page())[0])


def reload_within_load(folder: Path, ads: int, seconds: int, work: str) -> list[Figures]:
    """The figures of `seconds` of load without a reload, and with one."""
    models, live = three_models(folder, ads), folder / "saturated"
    swap_model(models, live)
    options = ["--poll-seconds=3600", f"--state-dir={folder / 'state'}"]
    with adrank(live, *options) as server, ThreadPoolExecutor(1) as pool:

        def reloading() -> Figures:
            traffic = pool.submit(load, server, work, seconds)
            # A signal, and a look at the metrics afterwards, take no CPU from the two cores.
            time.sleep(RELOAD_AFTER_SECONDS)
            swap_model(models, live)
            start = time.time()
            server.process.send_signal(signal.SIGHUP)
            figures = traffic.result()
            while (loaded := loaded_at(server)) < start:
                time.sleep(0.05)
            return figures | {"reload_s": loaded - start}

        quiet = partial(load, server, work, seconds)
        return list(interleave({"quiet": quiet, "reloading": reloading}).values())


def saturated(folder: Path) -> bool:
    heading(
        "One reload on a saturated core",
        ["Ads", "Saturated by", "Load, s", "Reload, s", "p99, µs", "With the reload", "Ratio"],
    )
    many_calls = ("256 calls in flight, of 100 candidates", shape(100, 4, 64), False)
    dear_calls = (
        "16 calls in flight, of 1,000 in the band",
        f"{shape(1000, 2, 8)} {WIDE_BAND}",
        False,
    )
    neighbour = ("Another process, beside 20,000 calls a second", "--rate 20000", True)
    held_up = True
    # The load lasts not much longer than the reload, or the p99 would hardly see it.
    for ads, seconds, (name, work, hog) in (
        (200_000, 2, many_calls),
        (200_000, 2, dear_calls),
        (200_000, 2, neighbour),
        (2_000_000, 14, many_calls),
        (2_000_000, 16, dear_calls),
    ):
        with spinning() if hog else contextlib.nullcontext():
            quiet, busy = reload_within_load(folder, ads, seconds, work)
        ratio = busy["p99_us"] / quiet["p99_us"]
        times = [f"{busy['reload_s']:.2f}", f"{quiet['p99_us']:,.0f}", f"{busy['p99_us']:,.0f}"]
        row(f"{ads:,}", name, str(seconds), *times, f"{ratio:.2f}×")
        held_up &= ratio <= 1.2 and RELOAD_AFTER_SECONDS + busy["reload_s"] < seconds
    return held_up


def reloads(folder: Path) -> bool:
    heading("Reloading a 200,000-ad model under load", ["Reloads", "Highest resident MiB of those"])
    models = three_models(folder)
    live = folder / "live"
    swap_model(models, live)
    highest = []
    with adrank(live, "--state-dir", folder / "state") as server, ThreadPoolExecutor(1) as pool:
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
