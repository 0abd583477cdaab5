"""A Python client for tests/server/test_clients.py, which says what each of these clients does."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

config, request, expected = (Path(path).read_bytes() for path in sys.argv[2:])
options = [("grpc.service_config", config.decode()), ("grpc.enable_http_proxy", 0)]
rank = grpc.insecure_channel(f"ipv4:{sys.argv[1]}", options).unary_unary(
    "/adrank.v1.AdService/Rank"
)
stop = threading.Event()


def call_until_stopped():
    answered = 0
    while not stop.wait(0.001):
        assert rank(request, timeout=30) == expected
        answered += 1
    return answered


with ThreadPoolExecutor(4) as pool:
    callers = [pool.submit(call_until_stopped) for _ in range(4)]
    sys.stdin.read()
    stop.set()
print(sum(caller.result() for caller in callers))
