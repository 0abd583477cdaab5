"""Reloads on a saturated CPU, and 500 in a row. It fails if the server does not hold up.

tests/server/test_soak.py is the other half of `./dev bench soak`.
"""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import BUILD, Figures, heading, interleave, row
from rpc import Server, adrank, load, shape, swap_model, write


def reload_next(server: Server, models: list[Path], live: Path) -> float:
    """Returns the seconds that it took."""
    swap_model(models, live)
    start = time.monotonic()
    address = f"127.0.0.1:{server.ports['admin']}"
    subprocess.run(
        [BUILD / "bin/adrank", "call", "reload", "--server", address],
        check=True,
        capture_output=True,
    )
    return time.monotonic() - start


def three_models(folder: Path) -> list[Path]:
    """With fewer, the next model would be the previous one, which is still in memory."""
    return [write(folder, "model", f"--ads {200_000 + i}") for i in range(3)]


def saturated(folder: Path) -> bool:
    heading(
        "Reloading a 200,000-ad model again and again on a saturated core",
        [
            "Candidates × connections × calls",
            "Slowest reload, s",
            "p99, µs",
            "With reloads",
            "Ratio",
        ],
    )
    models, live = three_models(folder), folder / "saturated"
    swap_model(models, live)
    held_up = True
    with adrank(live, "--poll-seconds=3600") as server, ThreadPoolExecutor(1) as pool:

        def run(work: str, reloading: bool) -> Figures:
            traffic = pool.submit(load, server, work, 2)
            seconds = [0.0]
            while reloading and not traffic.done():
                seconds.append(reload_next(server, models, live))
            return traffic.result() | {"reload_s": max(seconds)}

        for numbers in ((100, 64, 1), (100, 4, 64), (1000, 1, 64)):
            work = shape(*numbers)
            quiet, busy = interleave(
                {"quiet": partial(run, work, False), "busy": partial(run, work, True)}
            ).values()
            ratio = busy["p99_us"] / quiet["p99_us"]
            row(
                " × ".join(map(str, numbers)),
                f"{busy['reload_s']:.2f}",
                f"{quiet['p99_us']:.0f}",
                f"{busy['p99_us']:.0f}",
                f"{ratio:.2f}×",
            )
            held_up &= ratio <= 1.2 and busy["reload_s"] < 1.5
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
                reload_next(server, models, live)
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
