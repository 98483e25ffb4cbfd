"""Chromium, driven by Playwright, and the console in one of its tabs."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Browser, ConsoleMessage, Locator, Page, expect, sync_playwright

from support.agent import Agent
from support.wait import PATIENCE_SECONDS, wait_until

CHROMIUM = os.environ.get("FRESHET_TEST_CHROMIUM") or shutil.which("chromium")


@contextmanager
def chromium() -> Iterator[Browser]:
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    # It can look up no name, so nothing that it does by itself leaves the machine.
    flags = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        yield browser
        browser.close()


class Console:
    """At its end, checks that the page made no complaint and asked only the agent for anything."""

    def __init__(self, page: Page, agent: Agent) -> None:
        self.page, self.agent = page, agent
        self.requests: list[str] = []
        self._complaints: list[str] = []
        self._listeners: dict[Any, Any] = {
            "request": lambda request: self.requests.append(request.url),
            "pageerror": lambda error: self._complaints.append(str(error.stack)),
            "console": self._note,
        }

    def __enter__(self) -> "Console":
        self.page.set_default_timeout(PATIENCE_SECONDS * 1000)
        for event, listener in self._listeners.items():
            self.page.on(event, listener)
        return self

    def __exit__(self, *_: object) -> None:
        self.page.evaluate("location.host && (localStorage.clear(), sessionStorage.clear())")
        self.page.goto("about:blank")
        for event, listener in self._listeners.items():
            self.page.remove_listener(event, listener)
        assert self._complaints == [], self._complaints
        outside = [url for url in self.requests if not url.startswith(f"{self.agent.url}/")]
        assert outside == [], outside

    def _note(self, message: ConsoleMessage) -> None:
        # The browser logs each refusal of the API, which tests bring about on purpose.
        is_refusal = message.text.startswith("Failed to load resource")
        if is_refusal and message.location["url"].startswith(f"{self.agent.url}/v1/"):
            return
        if message.type in ("error", "warning"):
            self._complaints.append(message.text)

    def expect_complaint(self, text: str) -> None:
        def take() -> list[str]:
            self.page.evaluate("0")  # events arrive only during a call
            return [complaint for complaint in self._complaints if text in complaint]

        self._complaints.remove(wait_until(take, f"a complaint of {text}")[0])

    def open(self, route: str = "") -> None:
        self.page.goto(f"{self.agent.url}/#/{route}")

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name, exact=True)

    def follow(self, name: str) -> None:
        """A link of the top bar, or the tab of that name if the page has one."""
        self.page.locator(f'nav a:text-is("{name}")').last.click()

    def node(self, name: str) -> Locator:
        return self.page.locator(".node", has=self.page.get_by_text(name, exact=True))

    def tile(self, label: str) -> Locator:
        return self.page.locator(f'.tile:has(dt:text-is("{label}")) .value')

    def cells(self, label: str) -> Locator:
        return self.page.get_by_role("region", name=label).locator("td")

    @property
    def editor(self) -> Locator:
        return self.page.get_by_role("textbox", name="SQL")

    def run(self, text: str) -> None:
        """Types it into the editor, and waits for its outcome."""
        self.editor.fill(text)
        self.editor.press("Control+Enter")
        expect(self.page.locator(".outcome")).to_have_attribute("aria-busy", "false")

    def await_polls(self, count: int = 2) -> None:
        for _ in range(count):
            self.page.wait_for_event("requestfinished", lambda r: r.url.endswith("/v1/status"))
