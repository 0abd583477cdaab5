"""What the benchmarks share: interleaved rounds, medians, and Markdown tables."""

import os
import statistics
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("ADRANK_BUILD", ROOT / "build"))
ROUNDS = int(os.environ.get("ADRANK_BENCH_ROUNDS", "5"))

Figures = dict[str, float]


def interleave(
    contenders: Mapping[str, Callable[[], Figures]], rounds: int = ROUNDS
) -> dict[str, Figures]:
    """Runs the contenders in turn, round after round, and returns the median of each figure."""
    results = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    return {
        name: {key: statistics.median(result[name][key] for result in results) for key in figures}
        for name, figures in results[0].items()
    }


def heading(title: str, columns: Sequence[str]) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|", flush=True)


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
