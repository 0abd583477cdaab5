"""Starting, stopping and restarting."""

import os
import re
import signal
import socket

import grpc
import pytest
from programs import BUILD, ROOT, pack, run, wait_for
from serving import (
    NO_PROXY,
    api,
    api_stubs,
    auction,
    both_transports,
    click,
    health_api,
    under_load,
)


@both_transports
def test_a_port_that_is_in_use_stops_the_start(serve, model):
    first = serve(model)
    for option, name in (
        ("--listen", "data"),
        ("--admin-listen", "admin"),
        ("--metrics-listen", "metrics"),
    ):
        assert (
            f"cannot listen on {first.addresses[name]}"
            in serve(model, option, first.addresses[name], ok=False).log()
        )
    assert "not host:port" in serve(model, "--listen", "50051", ok=False).log()


def test_workers_follow_the_cpus_that_the_process_may_use():
    usage = run(
        "taskset", "-c", min(os.sched_getaffinity(0)), BUILD / "bin/adrank-server", "--help"
    )
    assert re.search(r"--workers INT(=1| \[1\]) ", usage)


def test_a_server_that_stops_loads_nothing_more(serve, model):
    server = serve(model, "--poll-seconds", 3600)
    pack(model, "v2")
    server.stop()
    assert "loaded model v1" in server.log() and "loaded model v2" not in server.log()


@both_transports
def test_a_stop_amid_large_bills_is_clean(serve, model):
    large = api.BillRequest(clicks=[click()] * 10_000)
    for _ in range(3):
        server = serve(model, "--workers", 1, "--grace-seconds", 0, "--drain-seconds", 0)
        calls = [server.ads.Bill.future(large, timeout=60) for _ in range(40)]
        assert len(calls[0].result().charges) == 10_000
        server.stop(signal.SIGTERM)


@both_transports
def test_sigterm_says_not_serving_goes_on_answering_and_exits_with_a_watch_open(
    serve, model, transport
):
    server = serve(model, "--grace-seconds", 3600, "--drain-seconds", 3600)
    watch = server.health.Watch(health_api.HealthCheckRequest())
    assert next(watch).status == health_api.HealthCheckResponse.SERVING
    server.process.send_signal(signal.SIGTERM)
    assert next(watch).status == health_api.HealthCheckResponse.NOT_SERVING
    assert server.version() == "v1"
    if transport == "library":
        watch.cancel()  # It would wait for the Watch.
    server.stop()


@both_transports
def test_a_client_that_never_lets_go_does_not_outlast_the_drain(serve, model):
    server = serve(model, "--grace-seconds", 0, "--drain-seconds", 0.2)
    host, port = server.addresses["data"].split(":")
    with socket.create_connection((host, port)) as silent:
        silent.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0")
        assert silent.recv(9)
        server.stop(signal.SIGTERM)


@both_transports
def test_an_old_connection_is_sent_away_and_streams_are_capped(serve, model):
    server = serve(model, "--max-connection-age-seconds", 0.2, "--max-streams", 77)
    with socket.create_connection(server.addresses["data"].split(":"), timeout=30) as connection:
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0")
        received = b""
        while b"\7\0\0\0\0\0" not in received:  # The head of a GOAWAY frame.
            received += connection.recv(4096) or pytest.fail("closed without GOAWAY")
    assert b"\0\3\0\0\0" + bytes([77]) in received  # SETTINGS_MAX_CONCURRENT_STREAMS.


@both_transports
def test_three_replicas_restart_one_by_one_under_load_without_a_failed_call(serve, model):
    replicas = [serve(model, "--grace-seconds", 1) for _ in range(3)]
    target = "ipv4:" + ",".join(replica.addresses["data"] for replica in replicas)
    options = [
        ("grpc.service_config", (ROOT / "examples/service_config.json").read_text()),
        ("grpc.max_reconnect_backoff_ms", 200),
    ]
    stub = api_stubs.AdServiceStub(grpc.insecure_channel(target, NO_PROXY + options))

    def wait_for_traffic(replica):
        wait_for(lambda: replica.metrics()['adrank_requests_total{rpc="Rank",code="OK"}'] > 50)

    with under_load(lambda: stub.Rank(auction(), timeout=30).winners[0].index) as winners:
        for replica in replicas:
            wait_for_traffic(replica)
            replica.stop(signal.SIGTERM)
            wait_for_traffic(serve(model, "--listen", replica.addresses["data"]))
    assert set(winners) == {0}
