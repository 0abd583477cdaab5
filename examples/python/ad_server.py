"""A small ad server on adrank: a feed with ads, their clicks and hides, and a charge for each click.

With the stubs that client.py says how to make, and adrank-server running:

    PYTHONPATH=. python3 examples/python/ad_server.py --ledger ledger.db
"""

import argparse
import csv
import html
import json
import random
import threading
import time
import uuid
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from urllib.parse import parse_qsl, urlsplit

import grpc
from adrank.v1 import ad_service_pb2 as api
from client import Ad, bill, connect, rank
from ledger import Ledger

HERE = Path(__file__).parent
DWELL_SCRIPT = HERE.parents[1] / "web/dwell.js"
APPS = ("games", "news")
SLOTS = 3
# After this long, a click is billed without its dwell. Any later dwell replaces that charge.
DWELL_WAIT_SECONDS = 60
# A click must come within the policy's max_token_age_seconds, whose default is a day.
CLICK_WITHIN_SECONDS = 3600
LONGEST_REPORT_BYTES = 2048


class AdServer:
    """What the ad server does, apart from HTTP. `handle` is what a browser knows an impression by."""

    def __init__(self, target: str, ledger: Ledger, clock: Callable[[], float] = time.time) -> None:
        self.stub, self.ledger, self.clock = connect(target), ledger, clock
        with (HERE / "ads.csv").open() as file:
            rows = list(csv.DictReader(file))
        self.titles = {row["ad_id"]: row["title"] for row in rows}
        self.ads = [
            Ad(
                row["ad_id"],
                row["bid_type"],
                int(row["bid_micros"]),
                float(row["p_click"]),
                {"format": row["format"]},
            )
            for row in rows
        ]

    def show(self, app_id: str, device: str) -> dict[str, str]:
        """Runs an auction, and returns the title of each winner by its handle."""
        context = api.RankRequest(request_id=uuid.uuid4().hex, app_id=app_id, slot_count=SLOTS)
        context.user_features["device"] = device
        candidates = random.sample(self.ads, 2 * SLOTS)  # This stands for targeting and pacing.
        shown = {}
        for winner in rank(self.stub, context, candidates):
            handle = winner.billing_token or uuid.uuid4().hex
            self.ledger.run(
                """INSERT INTO impressions (handle, click_id, shown_at, app_id, device, ad_id, cpc_micros, billing_token)
                VALUES (:handle, :click_id, :now, :app_id, :device, :ad_id, :cpc_micros, :token)""",
                handle=handle,
                click_id=f"{context.request_id}-{winner.ad.ad_id}",
                now=int(self.clock()),
                app_id=app_id,
                device=device,
                ad_id=winner.ad.ad_id,
                cpc_micros=winner.cpc_micros,
                token=winner.billing_token,
            )
            shown[handle] = self.titles[winner.ad.ad_id]
        return shown

    def hide(self, handle: str) -> None:
        self.ledger.run("UPDATE impressions SET hidden = 1 WHERE handle = :handle", handle=handle)

    def click(self, handle: str) -> None:
        self.ledger.run(
            """UPDATE impressions SET clicked_at = :now, bill_at = :now + :wait
            WHERE handle = :handle AND clicked_at IS NULL AND :now <= shown_at + :within""",
            handle=handle,
            now=int(self.clock()),
            wait=DWELL_WAIT_SECONDS,
            within=CLICK_WITHIN_SECONDS,
        )

    def dwell(self, handle: str, dwell_ms: int) -> None:
        """The first report stands."""
        self.ledger.run(
            """UPDATE impressions SET dwell_ms = :dwell_ms, bill_at = :now
            WHERE handle = :handle AND clicked_at IS NOT NULL AND dwell_ms IS NULL""",
            handle=handle,
            dwell_ms=dwell_ms,
            now=int(self.clock()),
        )

    def settle(self) -> None:
        """Bills the clicks that are due. One that fails stays due, and is tried again next time."""
        for row in self.ledger.run(
            "SELECT * FROM impressions WHERE bill_at <= :now", now=self.clock()
        ):
            click = api.Click(
                app_id=row["app_id"],
                cpc_micros=row["cpc_micros"],
                dwell_ms=row["dwell_ms"],
                billing_token=row["billing_token"],
                time_unix_seconds=row["clicked_at"],
            )
            try:
                charge = bill(self.stub, click)
            except grpc.RpcError:
                return
            except ValueError as error:
                print(f"Click {row['click_id']} was refused: {error}")
                continue
            # If the dwell arrived during the call, the click stays due.
            self.ledger.run(
                """UPDATE impressions SET charge_micros = :charge, verdict = :verdict, billing_token = :token,
                bill_at = NULL WHERE handle = :handle AND dwell_ms IS :dwell_ms""",
                charge=charge.charge_micros,
                verdict=api.Verdict.Name(charge.verdict),
                token=charge.billing_token,
                handle=row["handle"],
                dwell_ms=row["dwell_ms"],
            )

    def latest_clicks(self) -> list[dict[str, object]]:
        query = """SELECT ad_id, dwell_ms, verdict, cpc_micros, charge_micros FROM impressions
            WHERE clicked_at IS NOT NULL ORDER BY clicked_at DESC LIMIT 10"""
        return [dict(row) for row in self.ledger.run(query)]


def feed_page(shown: dict[str, str], new_tab: bool) -> str:
    cards = (
        f'<li><a href="/click?token={handle}" data-adrank-token="{handle}" target="{"_blank" if new_tab else "_self"}">'
        f"{html.escape(title)}</a><button>Hide</button></li>"
        for handle, title in shown.items()
    )
    return Template((HERE / "feed.html").read_text()).safe_substitute(ads="".join(cards))


def http_server(ads: AdServer, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def reply(
            self, status: HTTPStatus, body: str = "", kind: str = "text/html", **headers: str
        ) -> None:
            self.send_response_only(status)
            for name, value in {"Content-Type": f"{kind}; charset=utf-8", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        def do_GET(self) -> None:
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query))
            app_id = query.get("app", APPS[0])
            if url.path == "/" and app_id in APPS:
                device = "phone" if "Mobi" in self.headers.get("User-Agent", "") else "desktop"
                self.reply(
                    HTTPStatus.OK, feed_page(ads.show(app_id, device), query.get("tab") == "new")
                )
            elif url.path == "/click":
                ads.click(query.get("token", ""))
                self.reply(HTTPStatus.SEE_OTHER, Location="/landing")
            elif url.path == "/landing":
                self.reply(
                    HTTPStatus.OK, "<h1>The advertiser's page</h1><p>Go back now, or stay a while."
                )
            elif url.path == "/ledger":
                self.reply(HTTPStatus.OK, json.dumps(ads.latest_clicks()), "application/json")
            elif url.path == "/dwell.js":
                self.reply(HTTPStatus.OK, DWELL_SCRIPT.read_text(), "text/javascript")
            else:
                self.reply(HTTPStatus.NOT_FOUND)

        def do_POST(self) -> None:
            try:
                length = int(self.headers.get("Content-Length", ""))
                report = json.loads(self.rfile.read(min(max(length, 0), LONGEST_REPORT_BYTES)))
                if self.path == "/dwell":
                    ads.dwell(str(report["billing_token"]), int(report["dwell_ms"]))
                elif self.path == "/hide":
                    ads.hide(str(report["billing_token"]))
                else:
                    return self.reply(HTTPStatus.NOT_FOUND)
            except (ValueError, KeyError, TypeError, OverflowError):
                return self.reply(HTTPStatus.BAD_REQUEST)
            self.reply(HTTPStatus.NO_CONTENT)

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adrank", default="dns:///127.0.0.1:50051", help="adrank's data port")
    parser.add_argument("--ledger", type=Path, required=True, help="The SQLite file")
    parser.add_argument("--port", type=int, default=8080, help="0 takes any free one")
    options = parser.parse_args()
    ads = AdServer(options.adrank, Ledger(options.ledger))
    server = http_server(ads, options.port)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(f"The feed is at http://127.0.0.1:{server.server_port}/", flush=True)
    while True:
        ads.settle()
        time.sleep(0.2)


if __name__ == "__main__":
    main()
