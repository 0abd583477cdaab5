"""web/dwell.js in a real browser, from a click to a charge in the example ad server's ledger."""

import os
import subprocess
import sys
import time

import pytest
from browsers import chromium
from ledger import Ledger
from programs import ROOT, pack, wait_for
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from serving import STUBS

pytestmark = pytest.mark.slow


class Site:
    def __init__(self, url, ledger):
        self.url, self.ledger = url, ledger

    def open(self, browser, query=""):
        """Loads the feed, and returns the link of an ad that is paid by the click, and its token."""
        browser.get(f"{self.url}?app=news{query}")
        browser.execute_script("window.samePage = true")
        links = {
            link.get_attribute("data-adrank-token"): link
            for link in browser.find_elements(By.CSS_SELECTOR, "li a")
        }
        return next((link, token) for token, link in links.items() if self.row(token)["cpc_micros"])

    def row(self, token):
        return self.ledger.run("SELECT * FROM impressions WHERE handle = :token", token=token)[0]

    def charged(self, token):
        wait_for(lambda: self.row(token)["verdict"], seconds=20)
        return self.row(token)


@pytest.fixture
def site(serve, tmp_path):
    (tmp_path / "key").write_text("k" * 32)
    server = serve(pack(tmp_path / "model.bin", factor=0.5), "--billing-key-file", tmp_path / "key")
    command = [sys.executable, ROOT / "examples/python/ad_server.py", "--port=0"]
    command += ["--adrank", server.addresses["data"], "--ledger", tmp_path / "ledger.db"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"PYTHONPATH": STUBS}
    ) as process:
        yield Site(process.stdout.readline().split()[-1], Ledger(tmp_path / "ledger.db"))
        process.terminate()


def click(browser, link):
    """Returns the time of the click by the browser's clock, which is this machine's."""
    browser.execute_script(
        "addEventListener('click', () => localStorage.clickedAt = Date.now() / 1000)"
    )
    link.click()
    return float(wait_for(lambda: browser.execute_script("return localStorage.clickedAt")))


def visit(browser, link, seconds, new_tab):
    """Clicks, stays, and returns. The true dwell in ms lies between the two results."""
    feed = browser.current_window_handle
    browser.execute_script("localStorage.clear()")
    clicked = click(browser, link)
    if new_tab:
        browser.switch_to.window(wait_for(lambda: set(browser.window_handles) - {feed}).pop())
    wait_for(lambda: browser.current_url.endswith("/landing"))
    time.sleep(max(0, clicked + seconds - time.time()))
    asked = time.time()
    if new_tab:
        browser.close()
        browser.switch_to.window(feed)
    else:
        browser.back()
    return 1000 * (asked - clicked), 1000 * (time.time() - clicked)


@pytest.mark.parametrize("route", ["same tab, cached", "same tab, loaded again", "new tab"])
def test_a_slip_is_discounted_and_a_visit_is_not(site, route):
    with chromium(
        *["disable-features=BackForwardCache"] * (route == "same tab, loaded again")
    ) as browser:
        for seconds in (1, 6):
            link, token = site.open(browser, "&tab=new" * (route == "new tab"))
            earliest, latest = visit(browser, link, seconds, route == "new tab")
            assert browser.execute_script("return 'samePage' in window") == (
                route != "same tab, loaded again"
            )
            row = site.charged(token)
            # On an idle machine the two ends are under 100 ms apart, so this is within 200 ms.
            assert earliest - 100 <= row["dwell_ms"] <= latest + 100
            slip = row["dwell_ms"] < 1800
            assert slip == (seconds == 1) or latest > 1700
            assert row["verdict"] == ("ACCIDENTAL" if slip else "VALID")
            assert row["charge_micros"] == row["cpc_micros"] // (2 if slip else 1)
            print(route, earliest, row["dwell_ms"], latest)
        wait_for(lambda: "VALID" in browser.find_element(By.TAG_NAME, "table").text)


def test_a_visit_survives_a_reload_of_the_page_behind_it(site):
    with chromium() as browser:
        link, token = site.open(browser, "&tab=new")
        browser.execute_script(
            "document.onvisibilitychange = () => setTimeout(() => location.reload(), 100)"
        )
        earliest, latest = visit(browser, link, 3, new_tab=True)
        assert not browser.execute_script("return 'samePage' in window")
        assert earliest - 100 <= site.charged(token)["dwell_ms"] <= latest + 100


def test_nothing_is_reported_where_the_user_never_left(site):
    with chromium() as browser:
        # The ad opens behind the feed. The user then looks at some other tab, and comes back.
        link, behind = site.open(browser)
        feed = browser.current_window_handle
        ActionChains(browser).key_down(Keys.CONTROL).click(link).key_up(Keys.CONTROL).perform()
        wait_for(lambda: site.row(behind)["clicked_at"])
        browser.switch_to.new_window("tab")
        browser.switch_to.window(feed)

        # The landing page never appears, and the user reloads the feed.
        link, stuck = site.open(browser)
        browser.execute_script(
            "addEventListener('click', (e) => { e.preventDefault(); fetch(e.target.href); })"
        )
        link.click()
        wait_for(lambda: site.row(stuck)["clicked_at"])
        browser.refresh()

        # Once a later report has arrived, those two would have.
        link, token = site.open(browser)
        visit(browser, link, 0.2, new_tab=False)
        site.charged(token)
        assert [site.row(behind)["dwell_ms"], site.row(stuck)["dwell_ms"]] == [None, None]


def test_the_hide_button_reaches_the_ledger(site):
    with chromium() as browser:
        link, token = site.open(browser)
        link.find_element(By.XPATH, "../button").click()
        wait_for(lambda: site.row(token)["hidden"])
        assert site.row(token)["clicked_at"] is None
