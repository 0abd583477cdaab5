"""Running the built programs, and the third-party ones that tests need."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ADRANK_BUILD", ROOT / "build"))
FEATURES = [
    "--user-features",
    "age,interest,ad_clicks:log6",
    "--ad-features",
    "category,format,spam:q10",
]
# The feedback of `adrank simulate`, from within its folder.
FEEDBACK = ["--feedback", "feedback.csv", "--ads", "ads.csv", *FEATURES]


def run(*command, ok=True, **options):
    """Returns standard output or, with ok=False, the message of the failure that it expects."""
    done = subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, timeout=300, **options
    )
    assert (done.returncode == 0) if ok else (1 <= done.returncode <= 4), done.stdout + done.stderr
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return done.stdout if ok else done.stderr


def adrank(*arguments, **options):
    return run(BUILD / "bin/adrank", *arguments, **options)


def show(model):
    return json.loads(adrank("model", "show", model, "--json"))


def pack(path, version="v1", factor=0.79, calm="a1", **fields):
    """The model of the README, or one like it."""
    model = {
        "version": version,
        "default_threshold_ms": 2100,
        "default_hide_rate": 0.001,
        "apps": [{"app_id": "news", "threshold_ms": 1800, "discount_factor": factor}],
        "ads": [{"ad_id": calm, "hide_rate": 0.0004}],
    }
    adrank("model", "pack", "-", "--out", path, "--force", input=json.dumps(model | fields))
    return path


def missing(what):
    (pytest.fail if os.environ.get("ADRANK_NO_SKIPS") else pytest.skip)(f"needs {what}")


def need(program):
    return shutil.which(program) or missing(program)


def data(name):
    """A file of the public data sets. If their folder is there, it must have them all."""
    folder = Path(os.environ.get("ADRANK_DATA", ROOT.parent / "shared/data"))
    if not folder.exists():
        pytest.skip("set ADRANK_DATA to the folder of the public data sets")
    return folder / name


def self_signed(folder):
    """Writes tls.crt and tls.key, and returns the server's options for them."""
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -out tls.crt -keyout tls.key"
    )
    run(*command.split(), cwd=folder)
    return ["--tls-cert", folder / "tls.crt", "--tls-key", folder / "tls.key"]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as page:
        return page.read().decode()
