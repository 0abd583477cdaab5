"""Runs the commands of a page in an empty folder, and prints the page with their real output.

python3 scripts/tutorial.py build/bin docs/tutorial.md [--write]

In a console block, a command starts with "$ " and its output follows. An output that ends in the
line "..." is cut to as many lines as it has.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# A command, with any lines that a backslash continues, and then its output.
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
MARK = "<<next command>>"
# The page uses the default ports, which may be taken here. These give it free ones.
PREAMBLE = r"""
set -e
trap 'kill -INT $(jobs -p) 2>/dev/null; wait' EXIT
adrank-server() {
  exec adrank-server "$@" --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0
}
adrank() {
  if [[ $1 == call ]]; then
    until [[ $(cat server.log 2>/dev/null) =~ data=([^ ]+)\ admin=([^ ]+) ]]; do kill -0 $! && sleep 0.05 || exit 1; done
    [[ $2 == rank || $2 == bill ]] && set -- "$@" --server "${BASH_REMATCH[1]}" || set -- "$@" --server "${BASH_REMATCH[2]}"
  fi
  command adrank "$@"
}
"""


def with_real_output(page: str, programs: Path) -> str:
    script = PREAMBLE + "".join(f"{step[1]}\necho '{MARK}'\n" for step in STEP.finditer(page))
    environment = os.environ | {"PATH": f"{programs.resolve()}:{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
            timeout=250,
        )
    outputs = done.stdout.split(MARK + "\n")
    if done.returncode != 0:
        sys.exit(f"Command {len(outputs)} of the page failed.")

    def replace(step: re.Match[str]) -> str:
        lines, shown = outputs.pop(0).splitlines(keepends=True), step[2].splitlines()
        if shown[-1:] == ["..."]:
            lines[len(shown) - 1 :] = ["...\n"]
        return f"$ {step[1]}\n{''.join(lines)}"

    return STEP.sub(replace, page)


if __name__ == "__main__":
    path = Path(sys.argv[2])
    text = with_real_output(path.read_text(), Path(sys.argv[1]))
    if sys.argv[3:] == ["--write"]:
        path.write_text(text)
    else:
        print(text, end="")
