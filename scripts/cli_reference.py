"""Prints docs/cli.md, from the help of the programs in a folder.

python3 scripts/cli_reference.py build/bin >docs/cli.md
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

INTRODUCTION = """# Commands and options

`./dev docs` makes this page from each command's `--help`. A value after `=` is the default.

Every command that prints a result takes `--json`. Its form is in [proto/adrank/v1/results](../proto/adrank/v1/results), and each
warning in it has a [code](../proto/adrank/v1/results/warning.proto) that a nightly job can act on.

| `adrank` exits with | When |
|---|---|
| 0 | It succeeded, though perhaps with warnings |
| 1 | It refused its input, such as a bad row or a model that is unsafe to publish |
| 2 | The command line is wrong |
| 3 | A file could not be read or written, or memory ran out |
| 4 | A call to a server failed |
"""


def sections(folder: Path, words: list[str]) -> Iterator[str]:
    command = [str(folder / words[0]), *words[1:], "--help"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    # The default number of workers is this machine's.
    text = re.sub(r"(--workers \S+?)=\d+", lambda found: found[1].ljust(len(found[0])), text)
    text = "\n".join(line.rstrip() for line in text.strip().splitlines())
    yield f"## {' '.join(words)}\n\n```text\n{text}\n```\n"
    for subcommand in re.findall(
        r"^  (\w+) ", "".join(re.split("(?i)subcommands:", text)[1:]), re.MULTILINE
    ):
        yield from sections(folder, [*words, subcommand])


if __name__ == "__main__":
    programs = Path(sys.argv[1])
    print(
        INTRODUCTION,
        *sections(programs, ["adrank"]),
        *sections(programs, ["adrank-server"]),
        sep="\n",
        end="",
    )
