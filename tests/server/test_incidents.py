"""The server on a bad day: hung files, saturated CPUs, blocked logs and idle connections."""

import contextlib
import ctypes
import fcntl
import json
import os
import re
import resource
import signal
import socket
import subprocess
import time
import urllib.error
from pathlib import Path

import grpc
import pytest
from programs import BUILD, adrank, fetch, free_port, missing, pack, wait_for
from serving import NO_PROXY, admin_api, admin_stubs, failure

PORTS = [f"--{name}=127.0.0.1:0" for name in ("listen", "admin-listen", "metrics-listen")]
TERMS = {"threshold_ms": 1, "discount_factor": 1}


def roll_back(server, **fields):
    return server.admin.RollbackModel(admin_api.RollbackModelRequest(**fields), timeout=30)


def pack_large(path, version):
    ads = [{"ad_id": f"a{i}", "hide_rate": 0.001} for i in range(1, 200_001)]
    return pack(path, version, ads=ads)


@contextlib.contextmanager
def hanging(replacement, path):
    """Moves a file to `path`, where opening it hangs as on a dead mount: we hold a lease on it.

    Yields a function that says whether somebody is waiting to open it.
    """
    handler = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with replacement.open("r+b") as file:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        replacement.rename(path)
        yield lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_WRLCK
    signal.signal(signal.SIGIO, handler)


@pytest.fixture
def on_second_model(serve, model, tmp_path):
    """A server that has gone from v1 to v2, with a policy file."""
    (tmp_path / "policy.json").write_text('{"version": "p1"}')
    server = serve(model, "--policy", tmp_path / "policy.json")
    pack(model, "v2")
    assert server.reload().model_version == "v2"
    return server


def test_a_rollback_does_not_wait_for_a_load_and_calls_it_off(on_second_model, model, tmp_path):
    server = on_second_model
    with hanging(pack(tmp_path / "v3", "v3"), model) as awaited:
        wait_for(awaited)
        reply = roll_back(server)
        assert (reply.model_version, reply.rejected_model_version) == ("v1", "v2")
        assert server.version() == "v1"
    assert (server.reload().model_version, server.status().rolled_back) == ("v1", True)
    pack(model, "v4")
    wait_for(lambda: server.version() == "v4")
    assert server.status().previous_model_version == "v1"


def test_a_rollback_that_comes_after_its_deadline_does_nothing(on_second_model):
    late = admin_api.RollbackModelRequest(expire_time_ms=int(1000 * time.time()) - 1)
    assert failure(on_second_model.admin.RollbackModel, late).startswith("DEADLINE_EXCEEDED")
    assert on_second_model.version() == "v2"


def test_a_rollback_to_a_named_version_can_be_repeated(on_second_model):
    server = on_second_model
    other = admin_api.RollbackModelRequest(model_version="v0")
    assert "v1 is the only other model" in failure(server.admin.RollbackModel, other)
    replies = [roll_back(server, model_version="v1") for _ in range(2)]
    assert [(r.model_version, r.rejected_model_version) for r in replies] == [
        ("v1", "v2"),
        ("v1", ""),
    ]


def test_sighup_for_a_policy_edit_does_not_bring_a_rejected_model_back(on_second_model, tmp_path):
    server = on_second_model
    roll_back(server)
    (tmp_path / "policy.json").write_text('{"version": "p2"}')
    server.process.send_signal(signal.SIGHUP)
    wait_for(
        lambda: "keeps this model out" in server.log() and server.status().policy_version == "p2"
    )
    assert server.version() == "v1"


def test_a_rollback_outlasts_a_crash_and_a_damaged_file(serve, model, tmp_path):
    def start():
        return serve(model, "--state-dir", tmp_path / "state")

    server = start()
    pack(model, "v2")
    assert server.reload().model_version == "v2"
    roll_back(server)
    server.kill()
    server = start()
    assert (server.version(), server.status().rolled_back) == ("v1", True)
    server.kill()
    model.write_bytes(model.read_bytes()[:60])
    server = start()
    assert (server.version(), server.metrics()["adrank_model_from_archive"]) == ("v1", 1)
    assert (
        "cannot read" in serve(tmp_path / "typo", "--state-dir", tmp_path / "state", ok=False).log()
    )


def test_a_state_folder_that_cannot_be_written_is_reported(serve, model):
    server = serve(model, "--state-dir", model)
    assert (server.version(), server.metrics()["adrank_state_saved"]) == ("v1", 0)
    assert "a restart would forget the model" in server.log()


def test_a_rollback_does_not_return_to_a_model_that_the_file_went_back_from(on_second_model, model):
    pack(model, "v1")
    assert on_second_model.reload().model_version == "v1"
    error = failure(on_second_model.admin.RollbackModel, admin_api.RollbackModelRequest())
    assert "no previous model" in error


@pytest.mark.slow
def test_a_reload_finishes_on_a_saturated_cpu(serve, model, tmp_path):
    server = serve(model, "--poll-seconds", 3600)
    pack_large(model, "v2")
    cpu = {max(os.sched_getaffinity(0))}
    for thread in os.listdir(f"/proc/{server.process.pid}/task"):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cpu)
    # Beside three of these an idle thread gets a thousandth of the CPU.
    hogs = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(3)]
    try:
        for hog in hogs:
            os.sched_setaffinity(hog.pid, cpu)
        reply = server.admin.ReloadModel(admin_api.ReloadModelRequest(), timeout=120)
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert reply.model_version == "v2"
    wait_for(lambda: "the load takes a small share" in server.log(), 10)


@pytest.mark.slow
def test_a_model_that_would_not_fit_in_memory_is_refused(serve, model):
    server = serve(model)
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    mapped = 1024 * int(re.findall(r"VmSize:\s*(\d+)", status)[0])
    server.reload()
    resource.prlimit(server.process.pid, resource.RLIMIT_AS, (mapped + (300 << 20), -1))
    pack(model, "v2", apps=[TERMS | {"app_id": str(i)} for i in range(100_000)])
    wait_for(lambda: "raise the memory limit" in server.status().reload_error)
    assert server.version() == "v1"
    resource.prlimit(server.process.pid, resource.RLIMIT_AS, (-1, -1))
    assert server.reload().model_version == "v2"


@pytest.fixture
def memory_group():
    """The limit file of a new cgroup inside this process's own."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controller, own = line.split(":", 2)
        name = {"memory": "memory.limit_in_bytes", "": "memory.max"}.get(controller)
        parent = Path("/sys/fs/cgroup", controller, own.lstrip("/"))
        if name and os.access(parent / name, os.W_OK):
            (group := parent / f"adrank-test-{os.getpid()}").mkdir()
            try:
                if (group / name).exists():
                    yield group / name
                    return
            finally:
                group.rmdir()
    pytest.skip("needs the right to make a memory cgroup")


def many(entry):
    return [entry(f"A{i}") for i in range(50_000)]


# Each takes many times its size in the file, in a step of its own.
LARGE_MODELS = {
    "ads": lambda: {"ads": many(lambda name: {"ad_id": name * 10, "hide_rate": 0.001})},
    "apps": lambda: {"apps": many(lambda name: TERMS | {"app_id": name})},
    "groups": lambda: {
        "feature_model": {
            "features": [{"name": "campaign", "levels": many(lambda name: {"value": name})}]
        }
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("large", [*LARGE_MODELS, "policy"])
def test_under_any_cgroup_limit_a_file_is_loaded_or_refused(
    memory_group, serve, model, tmp_path, large
):
    policy = tmp_path / "policy.json"
    policy.write_text("{}")
    enter = f'echo $$ >{memory_group.with_name("cgroup.procs")} && exec "$@"'
    options = ["--policy", policy, "--state-dir", tmp_path / "state", "--poll-seconds", 3600]
    server = serve(model, *options, launcher=["sh", "-c", enter, "sh"])
    if large == "policy":
        policy.write_text(json.dumps({"apps": dict(many(lambda name: (name, {})))}))
    else:
        pack(model, "v2", **LARGE_MODELS[large]())

    # The limit rises from just above what the server holds, so each step of a load that is begun
    # has almost no room to spare.
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    limit = 1024 * int(re.findall(r"RssAnon:\s*(\d+)", status)[0]) + (4 << 20)
    refusals = []
    while limit < 1 << 30:
        memory_group.write_text(str(limit))
        try:
            assert server.reload().changed
            break
        except grpc.RpcError as error:
            refusals.append(error.details())
            assert "raise the memory limit" in refusals[-1]
        limit += limit // 20
    assert refusals and server.version() == ("v1" if large == "policy" else "v2")


def test_a_hung_model_file_is_reported_and_holds_up_no_other_file(on_second_model, model, tmp_path):
    server = on_second_model

    def polled(name):
        return server.metrics()[f'adrank_last_poll_timestamp_seconds{{file="{name}"}}']

    with hanging(pack(tmp_path / "v3", "v3"), model) as awaited:
        wait_for(awaited)
        stuck_since = polled("model")
        (tmp_path / "policy.json").write_text('{"version": "p2"}')
        wait_for(lambda: server.status().policy_version == "p2")
        wait_for(lambda: "still reading the model file" in server.log())
        assert server.status().stalled_files == ["model"]
        assert polled("policy") > polled("model") == stuck_since
    wait_for(lambda: server.version() == "v3" and polled("model") > stuck_since)


def test_a_fifo_is_refused_and_stops_no_reload(serve, model):
    server = serve(model)
    os.mkfifo(model.with_name("fifo"))
    model.with_name("fifo").rename(model)
    wait_for(lambda: "is a pipe" in server.status().reload_error)
    assert "is a pipe" in serve(model, ok=False).log()
    pack(model.with_name("v2"), "v2").rename(model)
    wait_for(lambda: server.version() == "v2")


def test_sigterm_ends_a_start_that_hangs(model, tmp_path):
    with hanging(model, tmp_path / "hung") as awaited:
        command = [BUILD / "bin/adrank-server", "--model", tmp_path / "hung", *PORTS]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            wait_for(awaited)
            process.terminate()
            assert "stopped before it was ready" in process.communicate(timeout=30)[1]


def test_a_blocked_standard_error_drops_lines_and_holds_up_nothing(tmp_path):
    # A long path makes long lines, so that few of them fill the pipe and the server's buffer.
    folder = tmp_path.joinpath(*["f" * 250] * 12)
    folder.mkdir(parents=True)
    model = pack(folder / "model.bin")
    command = [BUILD / "bin/adrank-server", "--model", model, *PORTS, "--grace-seconds=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            ready = next(line for line in process.stderr if "ready:" in line)
            addresses = dict(re.findall(r"(\w+)=(\S+)", ready))
            admin = admin_stubs.AdminServiceStub(
                grpc.insecure_channel(addresses["admin"], NO_PROXY)
            )
            for _ in range(300):
                admin.ReloadModel(admin_api.ReloadModelRequest(), timeout=30)
            assert "v1" in adrank("call", "rank", "--server", addresses["data"], "--ad", "a,9,1")
            page = fetch(f"http://{addresses['metrics']}/metrics")
            assert re.search(r"^adrank_log_lines_dropped_total [1-9]", page, re.MULTILINE)
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_with_standard_error_closed_no_log_line_lands_in_another_file(model, tmp_path):
    port = free_port()
    command = [BUILD / "bin/adrank-server", "--model", model, *PORTS[:2]]
    command += [f"--metrics-listen=127.0.0.1:{port}", "--decision-log", tmp_path / "decisions"]
    with subprocess.Popen(["sh", "-c", 'exec "$@" 2>&-', "sh", *command]) as process:
        try:
            wait_for(lambda: probe(f"127.0.0.1:{port}", "readyz") == 200)
        finally:
            process.send_signal(signal.SIGINT)
    (file,) = (tmp_path / "decisions").iterdir()
    assert re.fullmatch(r"auction_id,[a-z_,]+\n", file.read_text())


def probe(address, name):
    try:
        fetch(f"http://{address}/{name}")
    except urllib.error.HTTPError as error:
        return error.code
    except OSError:
        return None
    return 200


@contextlib.contextmanager
def frozen(thread):
    """Stops one thread of a child process, as a debugger does."""
    ptrace, seize, interrupt, detach, any_thread = (
        ctypes.CDLL(None).ptrace,
        0x4206,
        0x4207,
        17,
        1 << 30,
    )
    if ptrace(seize, thread, None, None) != 0:
        missing("permission to trace a child process")
    ptrace(interrupt, thread, None, None)
    os.waitpid(thread, any_thread)
    try:
        yield
    finally:
        ptrace(detach, thread, None, None)


def test_both_probes_fail_while_a_worker_is_stuck(serve, model):
    server = serve(model, "--workers", 2)
    address = server.addresses["metrics"]
    threads = Path(f"/proc/{server.process.pid}/task")
    workers = wait_for(
        lambda: [t for t in threads.iterdir() if "worker" in (t / "comm").read_text()]
    )
    with frozen(int(workers[0].name)):
        wait_for(lambda: probe(address, "healthz") == 503)
        assert probe(address, "readyz") == 503
        assert max(v for name, v in server.metrics().items() if "worker_silence" in name) > 5
    wait_for(lambda: probe(address, "healthz") == 200 and "has been stuck" in server.log())


def test_readiness_ends_with_sigterm_and_liveness_does_not(serve, model):
    server = serve(model, "--grace-seconds", 3600)
    address = server.addresses["metrics"]
    assert [probe(address, name) for name in ("healthz", "readyz", "other")] == [200, 200, 404]
    server.process.terminate()
    wait_for(lambda: probe(address, "readyz") == 503)
    assert (probe(address, "healthz"), server.version()) == (200, "v1")


def test_idle_connections_neither_block_the_metrics_port_nor_pile_up(serve, model):
    server = serve(model)
    before = server.metrics()["process_open_fds"]
    with contextlib.ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(socket.create_connection(server.addresses["metrics"].split(":")))
        assert server.metrics()["process_open_fds"] < before + 40
    wait_for(lambda: server.metrics()["process_open_fds"] < before + 5)


def test_the_metrics_port_listens_on_ipv6(serve, model):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        missing("IPv6 on loopback")
    server = serve(model, "--metrics-listen", "[::1]:0")
    assert server.metrics()["adrank_model_apps"] == 1


def test_a_policy_for_an_app_that_the_model_lacks_is_in_the_status(serve, model, tmp_path):
    policy = tmp_path / "policy.json"
    policy.write_text(json.dumps({"apps": {"news": {"tau": 0}, "nwes": {"tau": 0}}}))
    server = serve(model, "--policy", policy)
    assert server.status().unknown_policy_apps == ["nwes"]
    assert server.metrics()["adrank_policy_unknown_apps"] == 1
    assert 'such as "nwes"' in server.log() and server.log().count("no floor is set") == 1
    pack(model, "v2", apps=[{"app_id": "nwes", "threshold_ms": 1, "discount_factor": 1}])
    wait_for(lambda: server.status().unknown_policy_apps == ["news"])
