"""The check that no folder includes against the arrows of the architecture."""

import sys

import pytest
from programs import ROOT, run


def check(root, source, header, **options):
    (root / source).parent.mkdir(parents=True)
    (root / source).write_text(f'#include "{header}"\n')
    return run(sys.executable, ROOT / "scripts/check_layers.py", root, **options)


def test_a_row_above_may_be_used(tmp_path):
    assert check(tmp_path, "models/fit/a.cc", "models/logs/row.h") == ""


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("models/logs/a.cc", "cli/report/section.h"),
        ("core/rank/a.h", "core/bill/charge.h"),
        ("server/transport/a.cc", "models/logs/row.h"),
        ("core/service/a.cc", "cli/flags/command.h"),
    ],
)
def test_a_row_below_the_same_row_and_another_program_may_not(tmp_path, source, header):
    assert f"may not use {header}" in check(tmp_path, source, header, ok=False)


def test_a_new_folder_needs_a_row(tmp_path):
    assert "give core/new a row" in check(tmp_path, "core/new/a.cc", "core/base/text.h", ok=False)
