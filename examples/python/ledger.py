"""The example ad server's books, in SQLite, and the logs that `adrank fit` and `invoice` read.

python3 ledger.py ledger.db logs    # Writes logs/clicks/DAY.csv and logs/feedback/DAY.csv.
"""

import csv
import sqlite3
import sys
import threading
from pathlib import Path

# An impression has at most one click and one charge, so nothing that is sent twice can cost twice.
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS impressions (
  handle TEXT PRIMARY KEY,  -- What the browser has: the winner's token, or a random text.
  click_id TEXT NOT NULL UNIQUE,
  shown_at INTEGER NOT NULL,  -- Like all times here, in seconds since 1970.
  app_id TEXT NOT NULL,
  device TEXT NOT NULL,
  ad_id TEXT NOT NULL,
  cpc_micros INTEGER NOT NULL,
  billing_token TEXT NOT NULL,
  hidden INTEGER NOT NULL DEFAULT 0,
  clicked_at INTEGER,
  dwell_ms INTEGER,
  bill_at INTEGER,  -- When to call Bill next. NULL: nothing is due.
  verdict TEXT,
  charge_micros INTEGER
);
CREATE INDEX IF NOT EXISTS due ON impressions (bill_at) WHERE bill_at IS NOT NULL;
"""
LOGS = {
    "clicks": """SELECT strftime('%Y-%m-%dT%H:%M:%SZ', clicked_at, 'unixepoch') AS date, click_id, app_id, ad_id,
        cpc_micros, dwell_ms, billing_token FROM impressions
        WHERE charge_micros IS NOT NULL AND bill_at IS NULL ORDER BY clicked_at""",
    "feedback": """SELECT date(shown_at, 'unixepoch') AS date, app_id, device, ad_id,
        count(*) AS impressions, sum(hidden) AS hides FROM impressions GROUP BY 1, 2, 3, 4""",
}


class Ledger:
    """Any thread may use it. Each statement is a transaction of its own."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._database.row_factory = sqlite3.Row
        self._database.executescript(SCHEMA)

    def run(self, statement: str, **values: object) -> list[sqlite3.Row]:
        with self._lock:
            return self._database.execute(statement, values).fetchall()

    def write_logs(self, folder: Path) -> None:
        """Writes every day again, since a hide or a dwell may have come late."""
        for name, query in LOGS.items():
            days: dict[str, list[sqlite3.Row]] = {}
            for row in self.run(query):
                days.setdefault(row["date"][:10], []).append(row)
            (folder / name).mkdir(parents=True, exist_ok=True)
            for day, rows in days.items():
                with (folder / name / f"{day}.csv").open("w", newline="") as file:
                    csv.writer(file).writerows([rows[0].keys(), *rows])


if __name__ == "__main__":
    Ledger(Path(sys.argv[1])).write_logs(Path(sys.argv[2]))
