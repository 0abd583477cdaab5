"""Headless Chromium."""

import os

from programs import need
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

QUIET = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"


def chromium(*flags):
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    for flag in (*QUIET.split(), *flags):
        options.add_argument("--" + flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(service=Service(need("chromedriver")), options=options)
