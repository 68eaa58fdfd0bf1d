"""Drives a page in headless Chromium, as a user would."""
from __future__ import annotations

import os
import shutil
from pathlib import Path
from urllib.parse import parse_qsl, urldefrag

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement


def start_chromium(profile: Path) -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "disable-dev-shm-usage", "no-proxy-server",
                 "host-resolver-rules=MAP * ~NOTFOUND", f"user-data-dir={profile}"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root otherwise.
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver") or "chromedriver"),
                              options=options)
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                           {"width": 1280, "height": 760, "deviceScaleFactor": 1, "mobile": False})
    return driver


class Page:
    """Each action returns once the page has been drawn again."""

    def __init__(self, driver: webdriver.Chrome) -> None:
        self.driver = driver

    def open(self, path: Path, fragment: str = "") -> None:
        self.driver.get("about:blank")
        self.driver.get(f"{path.as_uri()}#{fragment}")

    def settle(self) -> None:
        # A change of the fragment is announced by a task, which is queued before this one.
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def all(self, selector: str) -> list[WebElement]:
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector: str = "main") -> str:
        return str(self.driver.execute_script("return document.querySelector(arguments[0]).innerText",
                                              selector))

    def rows(self, card: str) -> list[list[str]]:
        return list(self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map("
            "(row) => [...row.querySelectorAll('td:not(.narrow)')].map((cell) => cell.innerText))",
            f"[aria-label^='{card}'] tbody tr:not(.details)"))

    def click(self, selector: str) -> None:
        self.all(selector)[0].click()
        self.settle()

    def perform(self, actions: ActionChains) -> None:
        actions.perform()
        self.settle()

    def actions(self) -> ActionChains:
        return ActionChains(self.driver, duration=0)

    def point(self, selector: str, x: int, y: int) -> ActionChains:
        """Starts by moving to a point, given from the element's top left corner."""
        element = self.all(selector)[0]
        return self.actions().move_to_element_with_offset(element, x - element.size["width"] // 2,
                                                          y - element.size["height"] // 2)

    def press(self, *keys: str) -> None:
        self.perform(self.actions().send_keys(*keys))

    def settings(self) -> dict[str, str]:
        return dict(parse_qsl(urldefrag(self.driver.current_url).fragment))

    def errors(self) -> list[str]:
        return [entry["message"] for entry in self.driver.get_log("browser")]
