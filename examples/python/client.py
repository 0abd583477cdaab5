"""An ad server's side of adrank: rank with a fallback, then bill a click whose dwell comes late.

Generate the stubs first:

    protoc -I proto --python_out=. --grpc_python_out=. \\
      --plugin=protoc-gen-grpc_python="$(command -v grpc_python_plugin)" proto/adrank/v1/*.proto
    PYTHONPATH=. python3 examples/python/client.py dns:///127.0.0.1:50051
"""

import contextlib
import sys
from dataclasses import dataclass
from pathlib import Path

import grpc
from adrank.v1 import ad_service_pb2 as api
from adrank.v1 import ad_service_pb2_grpc as stubs

# Rank is on the page's critical path. Bill is not.
RANK_DEADLINE_SECONDS = 0.05
BILL_DEADLINE_SECONDS = 2.0


@dataclass
class Ad:
    ad_id: str
    bid_micros: int
    click_probability: float


@dataclass
class Impression:
    ad: Ad
    price_micros: int
    billing_token: str


def connect(target: str) -> grpc.Channel:
    """Round-robins over the healthy replicas behind `target`, and retries on another."""
    config = (Path(__file__).parent.parent / "service_config.json").read_text()
    # In production, this is grpc.secure_channel with a client certificate.
    channel = grpc.insecure_channel(target, [("grpc.service_config", config)])
    # Connect now, or the first impression would spend its deadline on that.
    with contextlib.suppress(grpc.FutureTimeoutError):
        grpc.channel_ready_future(channel).result(timeout=2)
    return channel


def rank(
    stub: stubs.AdServiceStub, request_id: str, app_id: str, ads: list[Ad]
) -> Impression | None:
    request = api.RankRequest(
        request_id=request_id,
        app_id=app_id,
        ad_ids=[ad.ad_id for ad in ads],
        bids_micros=[ad.bid_micros for ad in ads],
        click_probabilities=[ad.click_probability for ad in ads],
    )
    try:
        response = stub.Rank(request, timeout=RANK_DEADLINE_SECONDS)
    except grpc.RpcError as error:
        print(f"Rank failed ({error.code().name}), so this is a plain second-price auction")
        return second_price(ads)
    if not response.winners:
        return None
    winner = response.winners[0]
    return Impression(ads[winner.index], winner.price_micros, response.billing_token)


def second_price(ads: list[Ad]) -> Impression | None:
    if not ads:
        return None
    best, *rest = sorted(ads, key=lambda ad: ad.bid_micros * ad.click_probability, reverse=True)
    price = (
        rest[0].bid_micros * rest[0].click_probability / best.click_probability
        if rest
        else best.bid_micros
    )
    return Impression(best, min(round(price), best.bid_micros), "")


def bill(stub: stubs.AdServiceStub, app_id: str, shown: Impression, dwell_ms: int | None) -> int:
    """Raises if the click was not charged. Queue it and try again: never guess at money."""
    click = api.Click(
        app_id=app_id,
        cpc_micros=shown.price_micros,
        dwell_ms=dwell_ms,
        billing_token=shown.billing_token,
    )
    charge = stub.Bill(api.BillRequest(clicks=[click]), timeout=BILL_DEADLINE_SECONDS).charges[0]
    if charge.HasField("error"):
        raise ValueError(charge.error.message)
    # After a fallback there was no token. This one keeps later calls on the same terms.
    shown.billing_token = charge.billing_token
    return int(charge.charge_micros)


def main() -> None:
    stub = stubs.AdServiceStub(connect(sys.argv[1]))
    shown = rank(stub, "request-1", "news", [Ad("a1", 500_000, 0.02), Ad("a2", 510_000, 0.02)])
    if shown is None:
        return
    print(f"Showing {shown.ad.ad_id} at {shown.price_micros} micros a click")

    # The ledger has one entry per click, which is what keeps a click from being charged twice.
    ledger = {"click-1": shown.price_micros}  # Reserved at the click.
    try:
        ledger["click-1"] = bill(stub, "news", shown, None)
        print(f"No dwell in time: charged {ledger['click-1']}")
        ledger["click-1"] = bill(stub, "news", shown, 900)
        print(f"Dwell came late, 900 ms: charged {ledger['click-1']} instead")
    except grpc.RpcError:
        print("Bill failed, so the price stays reserved")


if __name__ == "__main__":
    main()
