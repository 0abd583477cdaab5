"""The Helm chart on a real kube-apiserver, and the Compose file."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from programs import ROOT, fetch, free_port, need, run, self_signed, wait_for
from resolver import resolving

pytestmark = pytest.mark.slow

CHART = ROOT / "deploy/helm/adrank"
VALUES = {
    "mesh": {
        "trustedNetwork": True,
        "model": {"configMap": "model"},
        "autoscaling": {"enabled": False},
    },
    "fetch": {
        "trustedNetwork": True,
        "model": {"fetch": {"image": "copier", "command": ["copy", "a; b", "/models/model.bin"]}},
    },
    "everything": {
        "tls": {"secretName": "tls"},
        "adminTokenSecretName": "admin",
        "billingKeySecretName": "billing",
        "model": {"persistentVolumeClaim": "models"},
        "policy": {"default": {"hide_price_micros": 2_500_000_000, "rule": "HIDE_PRICED"}},
        "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
        "extraArgs": ["--workers", 2],
        "refit": {"enabled": True, "logsPersistentVolumeClaim": "logs"},
    },
}
# Stands in for the Prometheus Operator's definition, so a ServiceMonitor's fields go unchecked.
SERVICE_MONITORS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "servicemonitors.monitoring.coreos.com"},
    "spec": {
        "group": "monitoring.coreos.com",
        "scope": "Namespaced",
        "names": {"plural": "servicemonitors", "kind": "ServiceMonitor"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}


def render(values, **options):
    return run(
        need("helm"), "template", "ads", CHART, "--values", "-", input=json.dumps(values), **options
    )


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    store, peers, port = (
        f"http://127.0.0.1:{free_port()}",
        f"http://127.0.0.1:{free_port()}",
        free_port(),
    )
    (folder / "tokens").write_text("test,test,1,system:masters\n")
    run("openssl", "genrsa", "-out", folder / "key", 2048)
    commands = [
        [
            need("etcd"),
            f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}",
            f"--listen-peer-urls={peers}",
            "--unsafe-no-fsync",
        ],
        [
            need("kube-apiserver"),
            f"--etcd-servers={store}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            "--cert-dir=.",
            "--token-auth-file=tokens",
            "--service-account-issuer=test",
            "--service-account-key-file=key",
            "--service-account-signing-key-file=key",
            "--service-cluster-ip-range=10.0.0.0/24",
        ],
    ]
    client = [
        need("kubectl"),
        f"--server=https://127.0.0.1:{port}",
        "--token=test",
        "--insecure-skip-tls-verify",
        "--kubeconfig=/dev/null",
        f"--cache-dir={folder}",
        "--warnings-as-errors",
    ]
    processes = [subprocess.Popen(command, cwd=folder) for command in commands]
    try:
        wait_for(
            lambda: (
                subprocess.run(
                    [
                        *client,
                        "label",
                        "namespace",
                        "default",
                        "pod-security.kubernetes.io/warn=restricted",
                    ],
                    capture_output=True,
                ).returncode
                == 0
            ),
            180,
        )
        run(*client, "apply", "-f", "-", input=json.dumps(SERVICE_MONITORS))
        wait_for(
            lambda: (
                subprocess.run([*client, "get", "servicemonitors"], capture_output=True).returncode
                == 0
            )
        )
        yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize("name", VALUES)
def test_the_api_server_accepts_the_chart_as_restricted(kubectl, name):
    run(need("helm"), "lint", "--strict", CHART, "--values", "-", input=json.dumps(VALUES[name]))
    assert "deployment.apps/ads-adrank created" in run(
        *kubectl, "apply", "--dry-run=server", "-f", "-", input=render(VALUES[name])
    )


def test_the_chart_refuses_to_leave_the_port_open_or_the_model_out():
    assert "tls.secretName" in render({"model": {"configMap": "model"}}, ok=False)
    assert "exactly one" in render({"trustedNetwork": True}, ok=False)


def rendered(values):
    return {item["kind"]: item for item in yaml.safe_load_all(render(values))}


def test_numbers_in_the_values_stay_as_they_were_written():
    numbers = {"image": {"tag": 20270102}, "extraArgs": ["--decision-log-mib", 2_000_000]}
    numbers["refit"] = VALUES["everything"]["refit"] | {"args": ["--model-version", 20270102]}
    objects = rendered(VALUES["everything"] | numbers)
    server = objects["Deployment"]["spec"]["template"]["spec"]["containers"][0]
    assert (server["image"], server["args"][-1]) == ("adrank:20270102", "2000000")
    job = objects["CronJob"]["spec"]["jobTemplate"]["spec"]
    assert job["template"]["spec"]["initContainers"][0]["args"][-1] == "20270102"
    assert 0 < job["activeDeadlineSeconds"] < 86400
    assert "in quotes" in render(VALUES["mesh"] | {"image": {"tag": 1.10}}, ok=False)


def test_the_charts_probes_are_pages_that_the_server_has(serve, model):
    container = rendered(VALUES["mesh"])["Deployment"]["spec"]["template"]["spec"]["containers"][0]
    paths = [container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("readiness", "liveness")]
    address = serve(model).addresses["metrics"]
    assert paths == ["/readyz", "/healthz"]
    assert [fetch(f"http://{address}{path}") for path in paths] == ["ok\n", "ok\n"]


@pytest.mark.parametrize("paced", [True, False])
def test_a_client_follows_a_rollout_to_new_addresses_only_if_it_is_paced(
    serve, model, tmp_path, paced
):
    # The paced rollout runs 20 times as fast as the real one, and so do its client's look-ups.
    speed = 20 if paced else 1
    pause = rendered(VALUES["mesh"])["Deployment"]["spec"]["minReadySeconds"] / speed * paced
    port, hosts, replicas = free_port(), tmp_path / "hosts", {}

    def announce():
        (tmp_path / "next").write_text("".join(f"127.0.0.{i} fleet\n" for i in replicas))
        # The resolver notices only a new mtime, in whole seconds.
        os.utime(tmp_path / "next", (0, 100 * max(replicas) + min(replicas)))
        (tmp_path / "next").rename(hosts)

    def start(i):
        replicas[i] = serve(model, "--listen", f"127.0.0.{i}:{port}", "--grace-seconds", 3 / 20)
        announce()

    for i in (2, 3, 4):
        start(i)
    command = [sys.executable, Path(__file__).with_name("steady_client.py"), f"fleet:{port}"]
    with subprocess.Popen(
        [*command, str(30 / speed)],
        env=resolving(hosts) | {"PYTHONPATH": str(ROOT / "tests/support")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as client:
        assert client.stdout.readline() == "calling\n"
        for i in (2, 3, 4):
            start(i + 3)
            time.sleep(pause)
            old = replicas.pop(i)
            announce()
            old.stop(signal.SIGTERM)
        counts = json.loads(client.communicate("", timeout=60)[0])
    assert (counts["failed"] == 0) == paced, counts


def test_the_server_starts_with_the_charts_arguments_and_policy(serve, model, tmp_path):
    objects = rendered(VALUES["everything"])
    files = {
        "/policy/policy.json": objects["ConfigMap"]["data"]["policy.json"],
        "/secrets/admin/token": "t" * 32,
        "/secrets/billing/keys": "k" * 32,
    }
    for path, content in (files | {"/secrets/tls/ca.crt": ""}).items():
        (tmp_path / path[1:]).parent.mkdir(parents=True)
        (tmp_path / path[1:]).write_text(content)
    tls = tmp_path / "secrets/tls"
    self_signed(tls)
    shutil.copy(tls / "tls.crt", tls / "ca.crt")
    arguments = objects["Deployment"]["spec"]["template"]["spec"]["containers"][0]["args"]
    kept = [
        argument.replace("=/", f"={tmp_path}/")
        for argument in arguments[1:]
        if "listen=" not in argument
    ]
    assert "loaded policy" in serve(model, *kept).log()
    # A container that restarts in the same pod.
    model.write_bytes(b"half")
    assert serve(model, *kept).log().count("starting on model v1") == 1


def test_the_compose_file_is_valid_and_publishes_only_on_loopback():
    config = json.loads(
        run(
            need("docker-compose"),
            "-f",
            ROOT / "deploy/compose/compose.yml",
            "config",
            "--format",
            "json",
            env=os.environ | {"MODEL_FOLDER": "/tmp"},
        )
    )
    services = config["services"].values()
    assert {port["host_ip"] for service in services for port in service["ports"]} == {"127.0.0.1"}
    volumes = [volume for service in services for volume in service["volumes"]]
    assert all(os.path.exists(v["source"]) or v["source"] in config["volumes"] for v in volumes)
    run(
        need("promtool"), "check", "config", "--syntax-only", ROOT / "deploy/compose/prometheus.yml"
    )
