"""The gRPC libraries of five languages, against the real server.

Each program in tests/clients takes the replicas' addresses, a service config, a serialized Rank and
the reply to expect. It calls until its standard input ends, and prints how many calls it made. Any
other outcome of a call makes it fail.
"""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from programs import BUILD, ROOT, missing, need, run, wait_for
from serving import auction

pytestmark = pytest.mark.slow
CLIENTS = ROOT / "tests/clients"
RANKS = 'adrank_requests_total{rpc="Rank",code="OK"}'


def go_client(folder):
    debian = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode"}
    run(
        need("go"), "build", "-o", folder / "client", CLIENTS / "client.go", env=os.environ | debian
    )
    # Debian 12's grpc-go follows a retry policy only when asked to.
    return ["env", "GRPC_GO_RETRY=on", folder / "client"]


def node_client(_):
    tools = os.environ.get("ADRANK_TOOLS") or (
        Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "adrank"
    )
    modules = Path(tools) / "node/node_modules"
    if not (modules / "@grpc/grpc-js").exists():
        missing("@grpc/grpc-js")
    return ["env", f"NODE_PATH={modules}", need("node"), CLIENTS / "client.js"]


COMMANDS = {
    "C++": lambda _: [BUILD / "tests/grpc-client"],
    "Python": lambda _: ["/usr/bin/python3", CLIENTS / "client.py"],
    "Go": go_client,
    "Node": node_client,
}


def arguments(replicas, config, folder):
    (folder / "request").write_bytes(auction().SerializeToString())
    (folder / "reply").write_bytes(replicas[0].ads.Rank(auction()).SerializeToString())
    replicas[0].channel.close()
    addresses = ",".join(replica.addresses["data"] for replica in replicas)
    return [addresses, config, folder / "request", folder / "reply"]


@pytest.mark.parametrize("language", COMMANDS)
def test_no_call_is_lost_to_ageing_or_to_a_rolling_restart(serve, model, tmp_path, language):
    options = ["--grace-seconds", 0.3, "--max-connection-age-seconds", 0.2]
    replicas = [serve(model, *options) for _ in range(3)]
    command = COMMANDS[language](tmp_path)
    command += arguments(replicas, ROOT / "examples/service_config.json", tmp_path)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:

        def wait_for_ageing(replica):
            def aged():
                assert client.poll() is None
                metrics = replica.metrics()
                return metrics["adrank_accepted_connections_total"] > 3 and metrics[RANKS] > 50

            wait_for(aged)

        for replica in replicas:
            wait_for_ageing(replica)
            replica.stop(signal.SIGTERM)
            wait_for_ageing(serve(model, *options, "--listen", replica.addresses["data"]))
        output, _ = client.communicate(timeout=60)
    assert client.returncode == 0 and int(output) > 300


def test_java_gets_right_answers(serve, model, tmp_path):
    jars = Path("/usr/share/java")
    if not (jars / "grpc-netty.jar").exists():
        missing("libgrpc-java")
    names = ("grpc-*", "guava", "netty-*[a-z2]", "perfmark-api")
    path = ":".join(str(jar) for name in names for jar in jars.glob(f"{name}.jar"))
    given = arguments([serve(model)], "", tmp_path)
    assert run(need("java"), "-cp", path, CLIENTS / "Client.java", *given) == "100\n"
