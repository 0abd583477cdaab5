"""A bare HTTP/2 connection, for the tests that a gRPC client is too well behaved to run."""

import socket
import struct
from dataclasses import dataclass, field

import hpack

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = (
    0,
    1,
    3,
    4,
    6,
    7,
    8,
    9,
)
END_STREAM, ACK, END_HEADERS = 1, 1, 4
INITIAL_WINDOW_SIZE = 4
LARGEST_FRAME = 16384


def frame(kind, flags=0, stream=0, payload=b""):
    return len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + payload


def data_frames(stream, body, end):
    starts = range(0, len(body), LARGEST_FRAME)
    frames = [frame(DATA, 0, stream, body[start : start + LARGEST_FRAME]) for start in starts]
    return b"".join(frames) + (frame(DATA, END_STREAM, stream) if end else b"")


def prefixed(message, compressed=0, length=None):
    """A message as gRPC sends it, or with a `length` that is not its own."""
    return struct.pack(">BI", compressed, len(message) if length is None else length) + message


@dataclass
class Reply:
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    reset: int | None = None
    ended: bool = False

    @property
    def code(self):
        return int(self.headers["grpc-status"])


class Peer:
    """It sends what it is told to, whatever the server's windows say, and reads only when asked."""

    def __init__(self, server, window=2**30):
        self.socket = socket.create_connection(server.addresses["data"].split(":"), timeout=60)
        self.encoder, self.decoder = hpack.Encoder(), hpack.Decoder()
        self.next_stream = 1
        self.replies = {}
        self.unparsed = b""
        self.send(
            PREFACE
            + frame(SETTINGS, payload=struct.pack(">HI", INITIAL_WINDOW_SIZE, window))
            + frame(WINDOW_UPDATE, payload=(2**30).to_bytes(4))
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def request(self, body, method="Rank", end=True, headers=None):
        """Returns a new stream, and the frames of a call on it, which are yet to be sent."""
        stream, self.next_stream = self.next_stream, self.next_stream + 2
        self.replies[stream] = Reply()
        usual = {
            ":method": "POST",
            ":scheme": "http",
            ":path": method if "/" in method else f"/adrank.v1.AdService/{method}",
            ":authority": "localhost",
            "content-type": "application/grpc",
            "te": "trailers",
        }
        block = self.encoder.encode(usual | (headers or {}))
        return stream, frame(HEADERS, END_HEADERS, stream, block) + data_frames(stream, body, end)

    def start(self, *arguments, **options):
        stream, frames = self.request(*arguments, **options)
        self.send(frames)
        return stream

    def call(self, *arguments, **options):
        return self.reply(self.start(*arguments, **options))

    def call_within_windows(self, body, **options):
        """For a body that is larger than a stream's first window."""
        stream = self.start(body[:LARGEST_FRAME], end=False, **options)
        while self.read_frame()[::2] != (WINDOW_UPDATE, stream):
            pass
        self.send(data_frames(stream, body[LARGEST_FRAME:], end=True))
        return self.reply(stream)

    def read_frame(self):
        """The next frame as (kind, flags, stream, payload), or None once the server has closed."""
        while len(self.unparsed) < (size := 9 + int.from_bytes(self.unparsed[:3])):
            try:
                more = self.socket.recv(1 << 16)
            except ConnectionResetError:
                more = b""
            if not more:
                return None
            self.unparsed += more
        kind, flags, stream = struct.unpack(">BBI", self.unparsed[3:9])
        payload, self.unparsed = self.unparsed[9:size], self.unparsed[size:]
        if reply := self.replies.get(stream):
            if kind == HEADERS:
                reply.headers |= self.decoder.decode(payload)
                reply.ended = bool(flags & END_STREAM)
            elif kind == DATA:
                reply.body += payload
            elif kind == RST_STREAM:
                reply.reset, reply.ended = int.from_bytes(payload), True
        return kind, flags, stream, payload

    def read_until(self, kind):
        """The payload of the next frame of that kind."""
        while (found := self.read_frame())[0] != kind:
            pass
        return found[3]

    def reply(self, stream):
        while not self.replies[stream].ended:
            assert self.read_frame(), "the server closed the connection"
        return self.replies[stream]

    def wait_for_close(self):
        while self.read_frame():
            pass
