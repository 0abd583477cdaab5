"""The server at twice its capacity, and through 500 reloads. It fails if it does not hold up."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUILD, heading, row
from rpc import adrank, load, swap_model, write

# Dear for the server and cheap for the load generator, which has to outrun it.
HEAVY = '--size 1000 --settings {"tau":0.99,"slot_count":3}'


def overload(folder: Path) -> bool:
    heading("At twice the capacity", ["Phase", "Calls a second", "Peak MiB"])
    with adrank(write(folder, "model")) as server:
        capacity, memory = load(server, HEAVY, 3)["per_second"], server.peak_mib()
        row("Saturated", f"{capacity:,.0f}", f"{memory:.0f}")
        overloaded = load(server, f"{HEAVY} --rate {2 * capacity}", 5)["per_second"]
        row("Offered twice that for 5 s", f"{overloaded:,.0f}", f"{server.peak_mib():.0f}")
        after = load(server, f"{HEAVY} --rate {capacity / 2}", 2)
        row(
            f"Then half; median latency {after['p50_us']:.0f} µs",
            f"{after['per_second']:,.0f}",
            f"{server.peak_mib():.0f}",
        )
        return (
            overloaded >= 0.8 * capacity
            and server.peak_mib() < memory + 32
            and after["p50_us"] < 1000
        )


def reloads(folder: Path) -> bool:
    heading("Reloading a 200,000-ad model under load", ["Reloads", "Highest resident MiB of those"])
    models = [write(folder, "model"), write(folder, "model", "--ads 200001")]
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
                subprocess.run(
                    [
                        BUILD / "bin/adrank",
                        "call",
                        "reload",
                        "--server",
                        f"127.0.0.1:{server.ports['admin']}",
                    ],
                    check=True,
                    capture_output=True,
                )
                resident.append(server.resident_mib())
            highest.append(max(resident))
            row(f"{100 * hundred + 1} to {100 * hundred + 100}", f"{highest[-1]:.0f}")
        traffic.result()
    return highest[-1] < 1.1 * max(highest[:2])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(
            0 if all([overload(Path(name)), reloads(Path(name))]) else "The server did not hold up."
        )
