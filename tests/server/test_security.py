"""Certificates, tokens, and which ports may be opened."""

import shutil
import time

import grpc
import pytest
from programs import adrank, run, wait_for
from serving import NO_PROXY, admin_api, api, api_stubs, auction, both_transports, click, failure

EXPIRY = 'adrank_certificate_expiry_timestamp_seconds{file="certificate"}'


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")

    def make(name, authority=None, days=30):
        signer = (
            ["-CA", f"{authority}.crt", "-CAkey", f"{authority}.key"]
            if authority
            else ["-signkey", f"{name}.key"]
        )
        (folder / "extensions").write_text(
            "subjectAltName=IP:127.0.0.1,DNS:localhost"
            if not name.endswith("ca")
            else "basicConstraints=critical,CA:true"
        )
        request = run(
            "openssl",
            "req",
            "-new",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-subj",
            f"/CN={name}",
            "-keyout",
            f"{name}.key",
            cwd=folder,
        )
        run(
            "openssl",
            "x509",
            "-req",
            *signer,
            "-days",
            days,
            "-extfile",
            "extensions",
            "-out",
            f"{name}.crt",
            input=request,
            cwd=folder,
        )

    for name, authority in (
        ("ca", None),
        ("other-ca", None),
        ("middle-ca", "ca"),
        ("leaf", "middle-ca"),
        ("server", "ca"),
        ("client", "ca"),
        ("operator", "other-ca"),
    ):
        make(name, authority)
    make("renewed", "other-ca", 90)
    # Newer releases of openssl refuse an end before the start, so this one lasts for one second.
    make("expired", "ca", 0)
    time.sleep(1)
    return folder


def rank(server, pki, authority="ca", client=None):
    identity = (
        [(pki / f"{client}.{kind}").read_bytes() for kind in ("key", "crt")] if client else []
    )
    credentials = grpc.ssl_channel_credentials((pki / f"{authority}.crt").read_bytes(), *identity)
    with grpc.secure_channel(server.addresses["data"], credentials, NO_PROXY) as channel:
        try:
            return api_stubs.AdServiceStub(channel).Rank(auction(), timeout=30).model_version
        except grpc.RpcError:
            return None


def identity(pki, name="server", key=None):
    return ["--tls-cert", pki / f"{name}.crt", "--tls-key", pki / f"{key or name}.key"]


@both_transports
def test_each_port_takes_only_certificates_of_its_own_authority(serve, model, pki):
    server = serve(
        model,
        *identity(pki),
        "--tls-client-ca",
        pki / "ca.crt",
        "--admin-client-ca",
        pki / "other-ca.crt",
    )
    assert [
        rank(server, pki, client=client) for client in ("client", "operator", "expired", None)
    ] == ["v1", None, None, None]
    assert "UNAVAILABLE" in failure(server.ads.Rank, auction())
    status = ["call", "status", "--server", server.addresses["admin"], "--tls-ca", pki / "ca.crt"]
    assert '"v1"' in adrank(*status, *identity(pki, "operator"))
    assert "UNAVAILABLE" in adrank(*status, *identity(pki, "client"), ok=False)
    assert "UNAVAILABLE" in adrank(*status, ok=False)


@both_transports
def test_a_chain_is_sent_whole_and_large_calls_cross_tls(serve, model, pki, tmp_path):
    chain = tmp_path / "chain.crt"
    chain.write_text((pki / "leaf.crt").read_text() + (pki / "middle-ca.crt").read_text())
    server = serve(model, "--tls-cert", chain, "--tls-key", pki / "leaf.key")
    credentials = grpc.ssl_channel_credentials((pki / "ca.crt").read_bytes())
    clicks = [click(click_id=f"{i:200}") for i in range(10_000)]
    with grpc.secure_channel(server.addresses["data"], credentials, NO_PROXY) as channel:
        bill = api_stubs.AdServiceStub(channel).Bill
        for call in [bill.future(api.BillRequest(clicks=clicks), timeout=60) for _ in range(4)]:
            assert [c.click_id for c in call.result().charges] == [c.click_id for c in clicks]


def test_a_bad_certificate_stops_the_start(serve, model, pki):
    for options, message in (
        (identity(pki, key="client"), "does not match the key"),
        (identity(pki, "expired"), "expired on"),
        (
            ["--tls-cert", pki / "server.key", "--tls-key", pki / "server.key"],
            "not a PEM certificate",
        ),
        ([*identity(pki), "--tls-client-ca", model], "not a PEM certificate"),
        (["--tls-client-ca", pki / "ca.crt"], "need TLS"),
    ):
        assert message in serve(model, *options, ok=False).log()


@both_transports
def test_a_rotation_needs_no_restart_and_a_bad_one_changes_nothing(serve, model, pki, tmp_path):
    for kind in ("crt", "key"):
        shutil.copy(pki / f"server.{kind}", tmp_path)
    server = serve(model, *identity(tmp_path))
    assert server.metrics()[EXPIRY] == pytest.approx(time.time() + 30 * 86400, abs=3600)

    shutil.copy(pki / "renewed.crt", tmp_path / "server.crt")
    wait_for(lambda: "does not match the key" in server.log())
    time.sleep(1.5)  # gRPC looks at its copy once a second.
    assert rank(server, pki) == "v1"

    shutil.copy(pki / "renewed.key", tmp_path / "server.key")
    wait_for(lambda: rank(server, pki, "other-ca"))
    assert rank(server, pki) is None
    assert server.metrics()[EXPIRY] == pytest.approx(time.time() + 90 * 86400, abs=3600)


def test_the_admin_token_is_checked_can_be_replaced_and_is_never_shown(serve, model, tmp_path):
    path, token = tmp_path / "token", "0123456789abcdef-secret"
    path.write_text("short")
    assert "at least 16" in serve(model, "--admin-token-file", path, ok=False).log()
    path.write_text(token + "\r\n")
    server = serve(model, "--admin-token-file", path)
    calls = {
        server.admin.GetStatus: admin_api.GetStatusRequest(),
        server.admin.ReloadModel: admin_api.ReloadModelRequest(),
        server.admin.RollbackModel: admin_api.RollbackModelRequest(),
    }
    for call, request in calls.items():
        for metadata in (
            [],
            [("authorization", "Bearer " + token[:-1])],
            [("authorization", "Bearer " + token[:-1] + "x")],
        ):
            assert "UNAUTHENTICATED" in failure(call, request, metadata=metadata)
    status = adrank("call", "status", "--server", server.addresses["admin"], "--token-file", path)
    path.write_text("")
    assert "UNAUTHENTICATED" in failure(
        server.admin.GetStatus,
        admin_api.GetStatusRequest(),
        metadata=[("authorization", "Bearer " + token)],
    )
    assert "0123456789" not in status + server.log() + server.metrics_page()


def test_no_port_opens_to_the_network_unprotected(serve, model, pki):
    assert "--trusted-network" in serve(model, "--listen", "0.0.0.0:0", ok=False).log()
    assert "--tls-client-ca" in serve(model, "--listen", "[::]:0", *identity(pki), ok=False).log()
    assert (
        "--admin-token-file"
        in serve(model, "--admin-listen", "0.0.0.0:0", "--trusted-network", ok=False).log()
    )


@both_transports
def test_replicas_with_the_key_agree_and_refuse_an_unsigned_token(serve, model, tmp_path):
    (tmp_path / "keys").write_text("k" * 32)
    first, second = (serve(model, "--billing-key-file", tmp_path / "keys") for _ in range(2))
    signed, unsigned = (
        server.ads.Rank(auction()).billing_token for server in (first, serve(model))
    )
    charges = second.bill(click(billing_token=signed), click(billing_token=unsigned))
    assert (charges[0].charge_micros, charges[1].error.code) == (790, 3)
