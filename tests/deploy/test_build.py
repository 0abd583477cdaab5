"""Configuring a fresh build folder on a machine that has other things installed."""

import os

import pytest
from programs import BUILD, ROOT, run

pytestmark = pytest.mark.slow


@pytest.fixture
def conda(tmp_path):
    """An environment such as Spark's, with a Protobuf that does not match the system's gRPC."""
    package = tmp_path / "conda/lib/cmake/protobuf"
    package.mkdir(parents=True)
    (package / "protobuf-config.cmake").write_text('message(FATAL_ERROR "the other Protobuf")')
    (tmp_path / "conda/bin").mkdir()
    return tmp_path / "conda"


def configure(folder, *options, **more):
    return run("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *options, **more)


def test_an_active_conda_environment_supplies_no_library(tmp_path, conda):
    active = {"PATH": f"{conda}/bin:{os.environ['PATH']}", "CONDA_PREFIX": str(conda)}
    configure(tmp_path / "build", env=os.environ | active)
    assert str(conda) not in (tmp_path / "build/CMakeCache.txt").read_text()


def test_a_prefix_that_is_asked_for_is_used(tmp_path, conda):
    message = configure(tmp_path / "build", f"-DCMAKE_PREFIX_PATH={conda}", ok=False)
    assert "the other Protobuf" in message


def test_an_installation_carries_the_notices_of_the_libraries_inside_its_programs(tmp_path):
    run("cmake", "--install", BUILD, "--component", "runtime", "--prefix", tmp_path)
    notices = " ".join(path.name for path in (tmp_path / "share/adrank/notices").iterdir())
    for library in ("boost", "chart.js", "cli11", "eigen", "hwy", "spdlog", "xxhash"):
        assert library in notices
