"""The manual against the programs. `./dev docs` writes the generated parts again."""

import re
import sys

import pytest
from programs import BUILD, ROOT, run

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
NUMBER = re.compile(r"-?\d[\d,]*\.?\d*")


def script(name, *arguments):
    return run(sys.executable, ROOT / "scripts" / name, BUILD / "bin", *arguments)


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows():
    shown, printed = (
        (ROOT / "docs/tutorial.md").read_text(),
        script("tutorial.py", ROOT / "docs/tutorial.md"),
    )
    # Another compiler or processor may round a fit differently.
    assert NUMBER.sub("#", printed).split() == NUMBER.sub("#", shown).split()
    shown_numbers, printed_numbers = (
        [float(number.replace(",", "")) for number in NUMBER.findall(text)]
        for text in (shown, printed)
    )
    assert printed_numbers == pytest.approx(shown_numbers, rel=0.1, abs=0.11)


def test_the_reference_has_every_command_and_option():
    # The layout of the help differs from one release of CLI11 to the next.
    def names(text):
        return [
            (section.splitlines()[0], set(re.findall(r"--[a-z][a-z-]*[a-z]", section)))
            for section in text.split("\n## ")
        ]

    assert names((ROOT / "docs/cli.md").read_text()) == names(script("cli_reference.py"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings
            ], f"{path}#{anchor}"
