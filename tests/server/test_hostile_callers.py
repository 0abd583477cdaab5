"""Callers that send too much, too little or too slowly. Others are served, and memory is bounded."""

import contextlib
import re
import resource
import socket
import zlib
from pathlib import Path

import grpc
import pytest
from http2 import (
    CONTINUATION,
    DATA,
    END_HEADERS,
    HEADERS,
    PING,
    PREFACE,
    RST_STREAM,
    SETTINGS,
    Peer,
    frame,
    prefixed,
)
from programs import missing, wait_for
from serving import NO_PROXY, api, api_stubs, auction, candidates, click, failure, under_load

RESOURCE_EXHAUSTED = 8
SMALL = prefixed(auction().SerializeToString())


def dropped(server, cause):
    return server.metrics()[f'adrank_dropped_connections_total{{cause="{cause}"}}']


def connections(server):
    return sum(n for name, n in server.metrics().items() if name.startswith("adrank_connections{"))


def rank_on_a_new_connection(server):
    with grpc.insecure_channel(server.addresses["data"], NO_PROXY) as channel:
        return api_stubs.AdServiceStub(channel).Rank(auction(), timeout=30).model_version


@contextlib.contextmanager
def withstands(server):
    """Meanwhile no other call fails, and under 64 MiB is added. Afterwards nothing is left over."""
    process = Path(f"/proc/{server.process.pid}")

    def mebibytes(name):
        return int(re.findall(rf"{name}:\s*(\d+)", (process / "status").read_text())[0]) / 1024

    server.version()
    before = mebibytes("VmRSS")
    with under_load(server.version, 1) as answers:
        yield
        so_far = len(answers)
        wait_for(lambda: len(answers) > so_far)
    # AddressSanitizer keeps what is freed.
    if "libasan" not in (process / "maps").read_text():
        assert mebibytes("VmHWM") - before < 64
    wait_for(lambda: server.metrics()["adrank_buffered_bytes"] == 0 and connections(server) == 1)
    assert rank_on_a_new_connection(server) == "v1"


@pytest.fixture
def many_descriptors():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < 6000:
        missing("a hard limit of 6,000 open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def silent_peers(stack, server, count):
    address = server.addresses["data"].split(":")
    return [stack.enter_context(socket.create_connection(address)) for _ in range(count)]


def test_a_500_mib_message_is_refused_on_its_length(serve, model):
    server = serve(model, "--workers", 2)
    with withstands(server), Peer(server) as peer:
        assert peer.call(prefixed(b"", length=500 << 20), end=False).code == RESOURCE_EXHAUSTED
        rank = server.channel.unary_unary("/adrank.v1.AdService/Rank")
        assert "RESOURCE_EXHAUSTED: the message is larger" in failure(rank, bytes(500 << 20))
    assert server.metrics()['adrank_refused_calls_total{cause="too_large"}'] == 2


def test_a_gzip_bomb_is_inflated_no_further_than_the_limit(serve, model):
    packer = zlib.compressobj(wbits=31)
    first, later = (
        packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2)
    )
    server = serve(model, "--workers", 2)
    with withstands(server), Peer(server) as peer:
        gzip = {"grpc-encoding": "gzip"}
        # Of 50 MiB, and within a stream's first window.
        small = [peer.start(prefixed(first + later * 49, 1), headers=gzip) for _ in range(20)]
        assert {peer.reply(stream).code for stream in small} == {RESOURCE_EXHAUSTED}
        two_gibibytes = prefixed(first + later * 2047, 1)
        assert peer.call_within_windows(two_gibibytes, headers=gzip).code == RESOURCE_EXHAUSTED


@pytest.mark.parametrize("window", [0, 2**30], ids=["no window", "no reads"])
def test_readers_that_never_read_are_cut_off(serve, model, window):
    server = serve(model, "--workers", 2, "--peer-timeout-seconds", 3)
    request = prefixed(candidates(2700, explain=True).SerializeToString())
    with withstands(server), contextlib.ExitStack() as stack:
        # Together they ask for 200 MiB of replies.
        for _ in range(20):
            peer = stack.enter_context(Peer(server, window))
            peer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            peer.socket.settimeout(0.05)
            with contextlib.suppress(OSError):
                for _ in range(128):
                    peer.start(request)
        wait_for(lambda: connections(server) == 1)
    assert dropped(server, "memory") + dropped(server, "timeout") == 20


def test_5000_silent_connections_cost_little_and_are_closed(serve, model, many_descriptors):
    server = serve(model, "--workers", 2, "--peer-timeout-seconds", 5)
    with withstands(server), contextlib.ExitStack() as stack:
        for peer in silent_peers(stack, server, 5000)[::2]:
            peer.sendall(PREFACE)
        assert rank_on_a_new_connection(server) == "v1"
        wait_for(lambda: dropped(server, "timeout") == 5000)


def test_more_connections_than_descriptors_keep_no_caller_and_no_other_port_out(serve, model):
    server = serve(model, "--workers", 2, launcher=["prlimit", "--nofile=256"])
    with withstands(server), contextlib.ExitStack() as stack:
        silent_peers(stack, server, 300)
        limit = server.metrics()["adrank_connections_limit"]
        wait_for(lambda: dropped(server, "limit") == 301 - limit)
        assert rank_on_a_new_connection(server) == "v1"
        server.reload()
    assert server.metrics()["adrank_accept_failures_total"] == 0


def test_accepting_resumes_after_descriptors_have_run_out(serve, model):
    server = serve(model, "--poll-seconds", 3600)
    with withstands(server):
        usual = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
        with Peer(server) as peer:
            stream = peer.start(SMALL)
            wait_for(lambda: "cannot accept connections for now" in server.log())
            resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, usual)
            assert peer.reply(stream).code == 0
    assert server.metrics()["adrank_accept_failures_total"] > 0


def test_at_the_limit_a_newcomer_cannot_push_a_caller_out(serve, model):
    server = serve(model, "--workers", 1, "--max-connections", 2)
    with Peer(server) as first, Peer(server) as second:
        assert first.call(SMALL).code == second.call(SMALL).code == 0
        with Peer(server) as third:
            third.wait_for_close()
        assert first.call(SMALL).code == second.call(SMALL).code == 0
    assert dropped(server, "limit") == 1


def test_requests_that_are_begun_and_never_finished_keep_no_large_call_out(serve, model):
    server = serve(model, "--workers", 1, "--peer-timeout-seconds", 3600)
    with withstands(server), contextlib.ExitStack() as stack:
        for _ in range(4):
            peer = stack.enter_context(Peer(server))
            for _ in range(128):
                peer.start(prefixed(bytes(60_000), length=4 << 20), end=False)
        assert len(server.bill(*[click()] * 10_000)) == 10_000
    assert server.metrics()['adrank_refused_calls_total{cause="memory"}'] > 0


def test_a_request_that_trickles_is_timed_out_and_an_idle_caller_is_not(serve, model):
    server = serve(model, "--peer-timeout-seconds", 1)
    with Peer(server) as idle, Peer(server) as slow:
        assert idle.call(SMALL).code == 0
        stream = slow.start(prefixed(b"", length=60_000), end=False)

        def cut_off_after_one_more_byte():
            with contextlib.suppress(OSError):
                slow.send(frame(DATA, 0, stream, b"x"))
            return dropped(server, "timeout")

        wait_for(cut_off_after_one_more_byte)
        assert idle.call(SMALL).code == 0


def test_honest_large_calls_wait_for_room_and_are_all_answered(serve, model):
    server = serve(model, "--workers", 1)
    large = auction(request_id="x" * 4_000_000).SerializeToString()
    with withstands(server), contextlib.ExitStack() as stack:
        calls = [
            stack.enter_context(grpc.insecure_channel(server.addresses["data"], NO_PROXY))
            .unary_unary("/adrank.v1.AdService/Rank")
            .future(large, timeout=120)
            for _ in range(30)
        ]
        assert all(api.RankResponse.FromString(call.result()).winners for call in calls)


def test_millions_of_empty_entries_fail_alone_at_any_depth(serve, model):
    def nested(number, content):
        length = len(content)
        return (
            bytes([number << 3 | 2, *(length >> s & 127 | 128 for s in (0, 7, 14)), length >> 21])
            + content
        )

    server = serve(model, "--workers", 1)
    batch = server.channel.unary_unary(
        "/adrank.v1.AdService/RankBatch", response_deserializer=api.RankBatchResponse.FromString
    )
    good = nested(1, auction().SerializeToString())
    with withstands(server):
        for name, entries in {
            "new ads": b"\x42\0" * 2_000_000,
            "ids": b"\x1a\0" * 2_000_000,
            "unknown fields": b"\xf8\7\0" * 1_300_000,
            "a group": b"\xfb\7" + b"\x08\0" * 2_000_000 + b"\xfc\7",
            "features": nested(8, b"\x12\0" * 2_000_000),
        }.items():
            bad, fine = batch(nested(1, entries) + good).responses
            assert "far more entries" in bad.error.message and fine.winners, name
        # Each of these is just within the limit.
        assert len(batch(nested(1, b"\x42\0" * 199_000) * 10).responses) == 10


def reset_flood(peer):
    peer.start(b"", end=False)
    # By now each header is one byte, which refers to the first call's.
    headers = peer.request(b"", end=False)[1][9:]
    return b"".join(
        frame(HEADERS, END_HEADERS, stream, headers) + frame(RST_STREAM, 0, stream, (8).to_bytes(4))
        for stream in range(5, 400_000, 2)
    )


FLOODS = {
    "resets": reset_flood,
    "pings": lambda _: frame(PING, payload=bytes(8)) * 100_000,
    "settings": lambda _: frame(SETTINGS) * 100_000,
    "continuations": lambda _: frame(HEADERS, 0, 1) + frame(CONTINUATION, 0, 1) * 100,
    "text": lambda _: b"GET / HTTP/1.1\r\n\r\n",
}


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_ends_its_connection(serve, model, flood):
    server = serve(model)
    with withstands(server), Peer(server) as peer:
        with contextlib.suppress(ConnectionError):
            peer.send(FLOODS[flood](peer))
        wait_for(lambda: dropped(server, "protocol") == 1)


def test_headers_past_the_limit_fail_their_call_and_leave_the_next_ones_table_whole(serve, model):
    with Peer(serve(model)) as peer:
        enhance_your_calm = 11
        many = {f"x-{i}": "0" * 1000 for i in range(20)}
        assert peer.call(SMALL, headers=many | {"grpc-encoding": "br"}).reset == enhance_your_calm
        assert (
            "identity, gzip"
            in peer.call(SMALL, headers={"grpc-encoding": "br"}).headers["grpc-message"]
        )
        assert peer.call(SMALL).code == 0
