"""Fails if a source file includes a header of a folder that its own folder may not use.

python3 scripts/check_layers.py [ROOT]
"""

import re
import sys
from pathlib import Path

# A folder may use itself and the rows above its own. docs/development.md draws this.
ROWS = [
    ["core/base"],
    ["core/model", "cli/flags"],
    ["core/rank", "core/bill"],
    ["core/service"],
    ["models/logs", "models/stats", "server/endpoint", "server/process"],
    ["models/dwell", "models/hide", "server/reload"],
    [
        "models/fit",
        "models/replay",
        "models/invoice",
        "models/label",
        "models/abtest",
        "models/rollout",
        "models/simulate",
        "server/transport",
    ],
    ["server/telemetry", "cli/report"],
    ["server", "cli"],
]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}
# Whatever the rows allow, the embedded library, the fitting code and the server stay apart.
REACH = {
    "core": ("core/",),
    "models": ("core/", "models/"),
    "server": ("core/", "server/", "cli/flags/"),
    "cli": ("core/", "models/", "cli/", "server/endpoint/"),
}
INCLUDE = re.compile(rf'^#include ["<]((?:{"|".join(REACH)})/[^">]+)[">]', re.MULTILINE)


def faults(root: Path) -> list[str]:
    found = []
    for top, reach in REACH.items():
        for path in sorted(root.glob(f"{top}/**/*")):
            if path.suffix not in (".cc", ".h"):
                continue
            name = path.relative_to(root)
            folder = str(name.parent)
            if folder not in ROW_OF:
                found.append(f"{name}: give {folder} a row in scripts/check_layers.py")
                continue
            for header in INCLUDE.findall(path.read_text()):
                used = str(Path(header).parent)
                above = ROW_OF.get(used, len(ROWS)) < ROW_OF[folder]
                if used != folder and not (above and header.startswith(reach)):
                    found.append(f"{name}: {folder} may not use {header}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if sys.argv[1:] else "."))) or None)
