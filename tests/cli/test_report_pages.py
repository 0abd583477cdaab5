"""A report as a reader uses it: from a file, by keyboard, on a phone and in the dark."""

import csv

import pytest
from browsers import chromium
from programs import adrank
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Of 20 apps, one of which logs its dwell in steps of 10 s."""
    folder = tmp_path_factory.mktemp("report")
    adrank(
        "simulate", "--out", folder, "--apps", 20, "--ads", 50, "--clicks", 100_000, "--auctions", 0
    )
    rows = list(csv.DictReader((folder / "clicks.csv").open()))
    for row in rows:
        if row["app_id"] == "weather" and row["dwell_ms"]:
            row["dwell_ms"] = int(row["dwell_ms"]) // 10_000 * 10_000
    with (folder / "clicks.csv").open("w") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    adrank(
        "fit", "--clicks", "clicks.csv", "--out", "model.bin", "--report", "fit.html", cwd=folder
    )
    return folder / "fit.html"


@pytest.fixture(scope="module")
def phone():
    with chromium() as browser:
        screen = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        yield browser


@pytest.fixture
def apps(phone, report):
    phone.get(report.as_uri())
    yield phone.find_element(By.XPATH, "//section[h2='Thresholds and discounts']")
    assert phone.get_log("browser") == []


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def tab_to(browser, name):
    for _ in range(60):
        press(browser, Keys.TAB)
        focus = browser.switch_to.active_element
        if focus.accessible_name.startswith(name):
            return focus
    raise AssertionError(f"the keyboard does not reach {name}")


def column(section, number):
    cells = section.find_elements(By.CSS_SELECTOR, f"td:nth-child({number})")
    return [cell.get_attribute("textContent") for cell in cells]


def test_it_opens_with_the_warnings_and_marks_their_rows(phone, apps):
    assert 'Cannot tell for app "weather"' in phone.find_element(By.TAG_NAME, "section").text
    assert [
        cell.text for cell in apps.find_elements(By.CSS_SELECTOR, ".warned td:first-child")
    ] == ["weather"]


def test_the_keyboard_sorts_filters_and_opens_a_histogram(phone, apps):
    heading = tab_to(phone, "clicks").find_element(By.XPATH, "..")
    for key, order in ((Keys.ENTER, "descending"), (Keys.SPACE, "ascending")):
        press(phone, key)
        clicks = [int(text.replace(",", "")) for text in column(apps, 5)]
        assert heading.get_attribute("aria-sort") == order
        assert clicks == sorted(clicks, reverse=order == "descending") and len(set(clicks)) > 5

    phone.refresh()
    tab_to(phone, "Filter by name")
    press(phone, "GAM")
    assert column(phone.find_element(By.XPATH, "//section[h2='Thresholds and discounts']"), 1) == [
        "games"
    ]
    tab_to(phone, "games")
    press(phone, Keys.ENTER)
    chart = phone.find_element(By.CSS_SELECTOR, ":target canvas")
    assert chart.accessible_name.startswith("games:")


def test_on_a_phone_only_the_table_scrolls_and_its_first_column_stays(phone, apps):
    assert phone.execute_script("return document.documentElement.scrollWidth") == 390
    first, second = apps.find_elements(By.TAG_NAME, "td")[:2]
    before = first.location["x"], second.location["x"]
    phone.execute_script("arguments[0].scrollLeft = 200", apps.find_element(By.CLASS_NAME, "table"))
    assert (first.location["x"], second.location["x"]) == (before[0], before[1] - 200)


def test_it_follows_dark_mode(phone, apps):
    def brightness(scheme):
        phone.execute_cdp_cmd(
            "Emulation.setEmulatedMedia",
            {"features": [{"name": "prefers-color-scheme", "value": scheme}]},
        )
        body = phone.find_element(By.TAG_NAME, "body")
        return [
            int(body.value_of_css_property(name).split(",")[1])
            for name in ("background-color", "color")
        ]

    (dark_page, dark_text), (light_page, light_text) = brightness("dark"), brightness("light")
    assert dark_page < 50 and dark_text > 200 and light_page > 200 and light_text < 50
