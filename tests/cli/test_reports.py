"""The HTML reports, in a real browser."""

import pytest
from browsers import chromium
from programs import FEEDBACK, adrank
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

pytestmark = pytest.mark.slow

NAME = "</script><img src=x onerror=alert(1)><!--/*SCRIPT*/"
# The fewest painted pixels of any chart.
INK = """return Math.min(...[...document.querySelectorAll('canvas')].map(canvas =>
    canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.filter((v, i) => i % 4 == 3 && v).length))"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


def open_report(browser, path, charts):
    browser.get(path.as_uri())
    assert len(browser.find_elements(By.TAG_NAME, "canvas")) == charts
    assert browser.execute_script(INK) > 5000
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_the_fit_report_stays_usable_with_2000_apps_and_a_name_stays_text(browser, logs, tmp_path):
    adrank(
        "simulate",
        "--out",
        tmp_path,
        "--apps",
        2000,
        "--clicks",
        1_000_000,
        "--ads",
        50,
        "--auctions",
        0,
    )
    clicks = (tmp_path / "clicks.csv").read_text().replace(",games,", f",{NAME},")
    adrank(
        "fit",
        "--clicks",
        "-",
        *FEEDBACK,
        "--out",
        "m",
        "--report",
        "fit.html",
        input=clicks,
        cwd=tmp_path,
    )
    open_report(browser, tmp_path / "fit.html", 4)
    assert not browser.find_elements(By.TAG_NAME, "img")

    apps = browser.find_element(By.XPATH, "//section[h2='Thresholds and discounts']")
    assert "1 to 15 of 2000" in apps.text
    apps.find_element(By.TAG_NAME, "input").send_keys("onerror")
    assert [cell.text for cell in apps.find_elements(By.CSS_SELECTOR, "td:first-child")] == [NAME]
    Select(browser.find_element(By.XPATH, "//section[h2='Dwell']/select")).select_by_visible_text(
        NAME
    )
    assert browser.execute_script(
        "return Chart.getChart(document.querySelector('canvas')).data.datasets.at(-1).data[0].x"
    ) == pytest.approx(2.4, rel=0.05)


def test_the_replay_report_draws_the_frontier_and_marks_the_goal(browser, logs, tmp_path):
    adrank(
        "replay",
        "--auctions",
        "auctions.csv",
        *FEEDBACK,
        "--hide-cut",
        "10%",
        "--report",
        tmp_path / "replay.html",
        cwd=logs,
    )
    open_report(browser, tmp_path / "replay.html", 1)
    labels = browser.execute_script(
        "return Chart.getChart(document.querySelector('canvas')).data.datasets.map(d => d.label)"
    )
    assert labels[:3] == ["your goal", "joint, HIDE_PRICED", "joint, BOUNDED_LOSS"]
    assert len(labels) == 8
