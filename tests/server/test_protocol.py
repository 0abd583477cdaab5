"""gRPC's protocol on the native transport, with the library's as the reference."""

import gzip
import json
import random
import signal
import socket
import zlib
from concurrent.futures import ThreadPoolExecutor

import grpc
from http2 import ACK, DATA, END_STREAM, GOAWAY, PING, RST_STREAM, Peer, frame, prefixed
from programs import adrank, need, run, wait_for
from serving import NO_PROXY, api, api_stubs, auction, both_transports, candidates, click, failure

GOOD = auction().SerializeToString()
RESOURCE_EXHAUSTED, UNIMPLEMENTED, INTERNAL = 8, 12, 13


def seeded_requests(count):
    """Good requests of every size, and the same with bytes changed, cut off or repeated."""
    draw = random.Random(12)

    def some_auction():
        size = draw.choice([0, 1, 5, 100, 3000])
        request = candidates(size, request_id=str(draw.random()), explain=draw.random() < 0.2)
        request.slot_count = draw.choice([1, 1, 3, 101])
        request.app_id = draw.choice(["news", "é %"])
        request.policy = draw.choice(["", "", "", "no such\n%é"])
        return request

    def some_bill():
        size = draw.choice([0, 1, 5000])
        return api.BillRequest(clicks=[click(dwell_ms=draw.randrange(-9, 4000))] * size)

    makers = {
        "Rank": some_auction,
        "RankBatch": lambda: api.RankBatchRequest(requests=[some_auction() for _ in range(3)]),
        "Bill": some_bill,
        "Missing": some_auction,
    }
    for _ in range(count):
        method = draw.choice(list(makers))
        request = makers[method]().SerializeToString()
        at = draw.randrange(min(len(request), draw.choice([40, 10**9])) + 1)
        damaged = [request[:at], request[:at] + draw.randbytes(1) + request[at + 1 :], request * 2]
        yield method, draw.choice([request, request, *damaged]), draw.choice(list(grpc.Compression))


def test_both_transports_give_the_same_replies_and_statuses(serve, model):
    servers = [serve(model, "--transport", name) for name in ("native", "library")]

    def outcome(server, method, request, compression):
        call = server.channel.unary_unary(f"/adrank.v1.AdService/{method}")
        try:
            return "OK", call(request, timeout=60, compression=compression)
        except grpc.RpcError as error:
            return error.code().name, "" if method == "Missing" else error.details()

    seen = set()
    for request in seeded_requests(400):
        ours, theirs = (outcome(server, *request) for server in servers)
        assert ours == theirs
        seen.add(ours[0])
    assert seen == {"OK", "INVALID_ARGUMENT", "UNIMPLEMENTED"}


def test_a_call_that_breaks_the_protocol_fails_alone_with_its_own_status(serve, model):
    zipped = {"grpc-encoding": "gzip"}
    cases = {
        "gzip": (prefixed(gzip.compress(GOOD), 1), zipped, 0),
        "deflate": (prefixed(zlib.compress(GOOD), 1), {"grpc-encoding": "deflate"}, 0),
        "not compressed after all": (prefixed(GOOD), zipped, 0),
        "a subtype": (prefixed(GOOD), {"content-type": "application/grpc+proto"}, 0),
        "the longest timeout": (prefixed(GOOD), {"grpc-timeout": "99999999H"}, 0),
        "no time left": (prefixed(GOOD), {"grpc-timeout": "0n"}, 4),
        "a bad timeout": (prefixed(GOOD), {"grpc-timeout": "5 m"}, INTERNAL),
        "another encoding": (prefixed(GOOD, 1), {"grpc-encoding": "snappy"}, UNIMPLEMENTED),
        "a flag without an encoding": (prefixed(GOOD, 1), {}, INTERNAL),
        "another flag": (prefixed(GOOD, 2), zipped, INTERNAL),
        "cut gzip": (prefixed(gzip.compress(GOOD)[:-3], 1), zipped, INTERNAL),
        "empty gzip": (prefixed(b"", 1), zipped, INTERNAL),
        "no message": (b"", {}, INTERNAL),
        "half a prefix": (b"\0\0", {}, INTERNAL),
        "half a message": (prefixed(GOOD)[:-1], {}, INTERNAL),
        "two messages": (prefixed(GOOD) * 2, {}, INTERNAL),
    }
    with Peer(serve(model)) as peer:
        for name, (body, headers, code) in cases.items():
            assert peer.call(body, headers=headers).code == code, name
        assert peer.call(b"", headers={"content-type": "text/html"}).headers[":status"] == "415"
        assert peer.call(b"", headers={":method": "PUT"}).headers[":status"] == "405"

        stream = peer.start(b"", end=False)
        for byte in prefixed(GOOD):
            peer.send(frame(DATA, 0, stream, bytes([byte])))
        peer.send(frame(DATA, END_STREAM, stream))
        assert peer.reply(stream).body == peer.call(prefixed(GOOD)).body != b""


def test_a_compressed_message_may_inflate_to_the_limit_and_no_further(serve, model):
    rank = serve(model).ads.Rank
    room = (4 << 20) - auction(request_id="x" * 4_000_000).ByteSize() + 4_000_000
    for compression in (grpc.Compression.Gzip, grpc.Compression.Deflate):
        assert rank(auction(request_id="x" * room), compression=compression).winners
        assert "RESOURCE_EXHAUSTED" in failure(
            rank, auction(request_id="x" * (room + 1)), compression=compression
        )


def test_what_would_take_a_reply_past_4_mib_fails_alone(serve, model):
    server = serve(model)
    explained = api.RankBatchRequest(requests=[candidates(10_000, explain=True)] * 17)
    long_ids = [click(click_id=f"{i:0380}") for i in range(10_000)]
    for results in (server.ads.RankBatch(explained).responses, server.bill(*long_ids)):
        codes = [result.error.code for result in results]
        assert codes == sorted(codes) and set(codes) == {0, RESOURCE_EXHAUSTED}
        assert codes.count(0) > len(codes) / 2 and "smaller call" in results[-1].error.message


def test_overload_is_shed_and_counted_and_calls_without_a_deadline_wait(serve, model):
    server = serve(model, "--workers", 1)
    heavy = prefixed(candidates(2700, explain=True, slot_count=100).SerializeToString())
    with Peer(server) as peer, ThreadPoolExecutor(1) as sender:

        def burst(**headers):
            calls = [peer.request(heavy, headers=headers) for _ in range(100)]
            sender.submit(peer.send, b"".join(frames for _, frames in calls))
            return [peer.reply(stream) for stream, _ in calls]

        assert {reply.code for reply in burst()} == {0}
        replies = []
        wait_for(
            lambda: (
                replies.extend(burst(**{"grpc-timeout": "5m"}))
                or {0, RESOURCE_EXHAUSTED} <= {reply.code for reply in replies}
            )
        )
    shed = [reply for reply in replies if reply.code == RESOURCE_EXHAUSTED]
    assert "overloaded" in shed[0].headers["grpc-message"]
    metrics = server.metrics()
    assert metrics['adrank_refused_calls_total{cause="overload"}'] == len(shed)
    assert metrics['adrank_requests_total{rpc="Rank",code="RESOURCE_EXHAUSTED"}'] == len(shed)
    waited, took = (
        metrics[f'adrank_request_{name}_seconds_sum{{rpc="Rank"}}']
        for name in ("queued", "duration")
    )
    assert 0 < waited < took
    wait_for(lambda: "calls refused for overload" in server.log())


def test_a_call_that_its_client_gives_up_is_counted(serve, model):
    server = serve(model)
    with Peer(server) as peer:
        stream = peer.start(prefixed(GOOD), end=False)
        peer.send(frame(RST_STREAM, 0, stream, (8).to_bytes(4)))
        assert peer.call(prefixed(GOOD)).code == 0
    assert server.metrics()['adrank_requests_total{rpc="Rank",code="CANCELLED"}'] == 1


def test_a_call_that_crosses_the_first_goaway_is_answered(serve, model):
    server = serve(model, "--grace-seconds", 0)
    with Peer(server) as peer:
        assert peer.call(prefixed(GOOD)).code == 0
        stream, frames = peer.request(prefixed(GOOD))
        server.process.send_signal(signal.SIGTERM)
        assert peer.read_until(GOAWAY)[:8] == b"\x7f\xff\xff\xff\0\0\0\0"
        peer.send(frames + frame(PING, ACK, 0, peer.read_until(PING)))
        assert peer.read_until(GOAWAY)[:8] == stream.to_bytes(4) + bytes(4)
        assert peer.reply(stream).code == 0
    assert server.process.wait(60) == 0


def test_connections_are_spread_evenly(serve, model):
    server = serve(model, "--workers", 3)
    peers = [Peer(server) for _ in range(12)]
    assert {peer.call(prefixed(GOOD)).code for peer in peers} == {0}
    metrics = server.metrics()
    assert [metrics[f'adrank_connections{{worker="{i}"}}'] for i in range(3)] == [4, 4, 4]
    for peer in peers:
        peer.socket.close()


def test_both_versions_of_reflection_describe_the_data_port_and_nothing_else(serve, model):
    server = serve(model)
    grpcurl = [need("grpcurl"), "-plaintext", server.addresses["data"]]
    assert run(*grpcurl, "list").split() == ["adrank.v1.AdService", "grpc.health.v1.Health"]
    assert "message RankRequest" in run(*grpcurl, "describe", "adrank.v1.RankRequest")
    assert "not found" in run(*grpcurl, "describe", "adrank.v1.AdminService", ok=False)
    assert json.loads(run(*grpcurl, "grpc.health.v1.Health/Check")) == {"status": "SERVING"}
    list_services = b"\x3a\0"
    for version in ("v1", "v1alpha"):
        path = f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
        replies = list(server.channel.stream_stream(path)(iter([list_services] * 3), timeout=30))
        assert len(replies) == 3 and b"adrank.v1.AdService" in replies[2]


@both_transports
def test_a_socket_file_serves_and_is_neither_stolen_nor_left_behind(
    serve, model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # A socket's path has to be short.
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind("data")
    server = serve(model, "--listen", "unix:data", "--admin-listen", "unix:admin")
    assert '"v1"' in adrank("call", "rank", "--server", "unix:data", "--ad", "a,1,1")
    assert '"v1"' in adrank("call", "status", "--server", "unix:admin")
    for option, address, reason in (
        ("--listen", "unix:data", "in use"),
        ("--admin-listen", "unix:admin", "in use"),
        ("--listen", "unix:model.bin", "not a socket"),
        ("--listen", "unix:" + "x" * 108, "1 to 107 bytes"),
        ("--metrics-listen", "unix:metrics", "host:port"),
    ):
        assert reason in serve(model, option, address, ok=False).log()
    with grpc.insecure_channel("unix:data", NO_PROXY) as channel:
        assert api_stubs.AdServiceStub(channel).Rank(auction()).winners
    server.stop()
    assert not (tmp_path / "data").exists() and model.exists()
