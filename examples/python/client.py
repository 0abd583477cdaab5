"""An ad server's side of adrank: rank with a fallback, then bill a click whose dwell comes late.

Generate the stubs first:

    protoc -I proto --python_out=. --grpc_python_out=. \\
      --plugin=protoc-gen-grpc_python="$(command -v grpc_python_plugin)" proto/adrank/v1/*.proto
    PYTHONPATH=. python3 examples/python/client.py dns:///127.0.0.1:50051
"""

import contextlib
import math
import sys
from dataclasses import dataclass, field
from pathlib import Path

import grpc
from adrank.v1 import ad_service_pb2 as api
from adrank.v1 import ad_service_pb2_grpc as stubs

# Rank is on the page's critical path. Bill is not.
RANK_DEADLINE_SECONDS = 0.05
BILL_DEADLINE_SECONDS = 2.0
# $1 for a thousand impressions. Without a floor, a weak rival can set a price of almost nothing.
FLOOR_CPM_MICROS = 1_000_000


@dataclass
class Ad:
    ad_id: str
    bid_type: str  # "CPC" or "CPM".
    bid_micros: int
    click_probability: float
    features: dict[str, str] = field(default_factory=dict)

    def ecpi(self, micros: int) -> float:
        """What a bid of so many micros is expected to cost per impression."""
        return micros / 1000 if self.bid_type == "CPM" else micros * self.click_probability


@dataclass
class Impression:
    ad: Ad
    price_micros: int
    billing_token: str  # Empty after a fallback.

    @property
    def cpc_micros(self) -> int:
        return self.price_micros if self.ad.bid_type == "CPC" else 0


def connect(target: str) -> stubs.AdServiceStub:
    """Round-robins over the healthy replicas behind `target`, and retries on another."""
    config = (Path(__file__).parent.parent / "service_config.json").read_text()
    # In production, this is grpc.secure_channel with a client certificate.
    channel = grpc.insecure_channel(target, [("grpc.service_config", config)])
    # Connect now, or the first impression would spend its deadline on that.
    with contextlib.suppress(grpc.FutureTimeoutError):
        grpc.channel_ready_future(channel).result(timeout=2)
    return stubs.AdServiceStub(channel)


def rank(stub: stubs.AdServiceStub, context: api.RankRequest, ads: list[Ad]) -> list[Impression]:
    """`context` has the request's id, its app and its slot count."""
    request = api.RankRequest(
        ad_ids=[ad.ad_id for ad in ads],
        bid_types=[ad.bid_type for ad in ads],
        bids_micros=[ad.bid_micros for ad in ads],
        click_probabilities=[ad.click_probability for ad in ads],
        new_ads=[api.NewAd(index=i, features=ad.features) for i, ad in enumerate(ads)],
        floor_cpm_micros=FLOOR_CPM_MICROS,
        winner_tokens=True,
    )
    request.MergeFrom(context)
    try:
        winners = stub.Rank(request, timeout=RANK_DEADLINE_SECONDS).winners
    except grpc.RpcError as error:
        print(f"Rank failed ({error.code().name}), so this is a plain second-price auction")
        return second_price(ads)[: context.slot_count]
    return [Impression(ads[won.index], won.price_micros, won.billing_token) for won in winners]


def second_price(ads: list[Ad]) -> list[Impression]:
    """The ads by eCPI, each at the price that matches the next one, or the floor."""
    floor = FLOOR_CPM_MICROS / 1000
    ranked = [ad for ad in ads if ad.ecpi(ad.bid_micros) >= floor]
    ranked.sort(key=lambda ad: ad.ecpi(ad.bid_micros), reverse=True)
    rivals = [ad.ecpi(ad.bid_micros) for ad in ranked[1:]] + [floor]
    return [
        Impression(ad, min(math.ceil(rival / ad.ecpi(1)), ad.bid_micros), "")
        for ad, rival in zip(ranked, rivals, strict=False)
    ]


def bill(stub: stubs.AdServiceStub, click: api.Click) -> api.Charge:
    """Raises if the click was not charged. Queue it and try again: never guess at money."""
    charge = stub.Bill(api.BillRequest(clicks=[click]), timeout=BILL_DEADLINE_SECONDS).charges[0]
    if charge.HasField("error"):
        raise ValueError(charge.error.message)
    return charge


def main() -> None:
    stub = connect(sys.argv[1])
    ads = [
        Ad("a1", "CPC", 500_000, 0.02),
        Ad("a2", "CPC", 510_000, 0.02),
        Ad("a3", "CPM", 3_000_000, 0),
    ]
    [shown] = rank(stub, api.RankRequest(request_id="request-1", app_id="news", slot_count=1), ads)
    print(f"Showing {shown.ad.ad_id} at {shown.price_micros} micros a click")

    # With a winner's token, Bill needs neither the app nor the price. After a fallback it does.
    click = api.Click(app_id="news", cpc_micros=shown.cpc_micros, billing_token=shown.billing_token)
    try:
        charge = bill(stub, click)
        print(f"No dwell in time: charged {charge.charge_micros}")
        # The charge's token keeps a second call on the same terms. A ledger with one entry for each
        # click, as in ledger.py, keeps the click from being charged twice.
        click.billing_token, click.dwell_ms = charge.billing_token, 900
        print(f"Dwell came late, 900 ms: charged {bill(stub, click).charge_micros} instead")
    except grpc.RpcError:
        print("Bill failed, so the price stays reserved")


if __name__ == "__main__":
    main()
