"""Calls Rank until its standard input ends, and prints how many calls succeeded and failed.

steady_client.py NAME:PORT SECONDS_BETWEEN_LOOKUPS
"""

import json
import select
import sys

import grpc
from programs import ROOT
from serving import NO_PROXY, api_stubs, auction

options = [
    ("grpc.service_config", (ROOT / "examples/service_config.json").read_text()),
    ("grpc.dns_min_time_between_resolutions_ms", int(1000 * float(sys.argv[2]))),
]
stub = api_stubs.AdServiceStub(grpc.insecure_channel(f"dns:///{sys.argv[1]}", NO_PROXY + options))
stub.Rank(auction(), timeout=30)
print("calling", flush=True)
counts = {"ok": 1, "failed": 0}
ended = False
while not ended:
    ended = bool(select.select([sys.stdin], [], [], 0.01)[0])
    try:
        stub.Rank(auction(), timeout=10)
        counts["ok"] += 1
    except grpc.RpcError:
        counts["failed"] += 1
print(json.dumps(counts))
