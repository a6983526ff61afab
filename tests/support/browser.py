"""Real Chromium on a real server. Every console error fails the test.

A page's text is there before its scripts have run, so each step here waits for the page that it acts on or leads to.
"""

import re
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from . import needs
from .server import PASSWORD, eventually

# The first four would cost half the time of a start. This list replaces Playwright's, which has the rest.
UNWANTED = (
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "PreloadTopChromeWebUI", "SpareRendererForSitePerProcess"),
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding", "HttpsUpgrades"),
    *("AimEnabled", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"),
    "PreconnectToSearch",
)
QUIET = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
    *("--disable-gpu", "--disable-software-rasterizer", f"--disable-features={','.join(UNWANTED)}"),
]
# A refused form comes back with 409 or 422, and htmx logs a request that was cut off by leaving the page.
HARMLESS = re.compile(r"status of (409|422)|^htmx:(afterRequest|sendAbort)$")
PATIENCE = 60_000
DESKTOP, DARK_PHONE = ("light", 1280), ("dark", 375)
VIOLATIONS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  const found = violations.map(({ id, nodes }) => `${id} at ${nodes[0].html.slice(0, 200)}`);
  return document.documentElement.scrollWidth > innerWidth ? [...found, "scrolls sideways"] : found;
}"""
expect.set_options(timeout=PATIENCE)


@contextmanager
def browsing(url):
    errors = []

    def note(message):
        if message.type == "error" and not HARMLESS.search(message.text):
            errors.append(message.text)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=needs.chromium(), args=QUIET)
        # A pulsing dot would be drawn sixty times a second.
        context = browser.new_context(
            base_url=url, permissions=["clipboard-read", "clipboard-write"], reduced_motion="reduce"
        )
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: errors.append(str(error)))
        yield page
        browser.close()
    assert errors == []


def sign_in(page):
    page.goto("/login/")
    page.get_by_label("Username").fill("operator")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    page.wait_for_url("/")


def click(control):
    control.page.wait_for_load_state()
    control.click()
    control.page.mouse.move(0, 0)  # A live page holds still under the pointer.
    control.page.wait_for_load_state()


def press(within, name):
    click(within.get_by_role("button", name=name, exact=True))


def follow(within, name, **options):
    click(within.get_by_role("link", name=name, **options))


def keys(page, *pressed):
    page.wait_for_load_state()
    for key in pressed:
        page.keyboard.press(key)


def leave_by(page, *pressed):
    """Keys that lead to another page."""
    page.wait_for_load_state()
    with page.expect_event("load"):
        keys(page, *pressed)


def copied(page, copy):
    page.evaluate("navigator.clipboard.writeText('')")
    copy()
    return eventually(lambda: page.evaluate("navigator.clipboard.readText()"))


def look(page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})


def faults(page, *looks):
    """What axe-core finds, and whether the page is too wide: as it is, or in each scheme and width."""
    page.wait_for_load_state()
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    found = []
    for each in looks or [()]:
        if each:
            look(page, *each)
        found += [f"{page.url} {each}: {fault}" for fault in page.evaluate(VIOLATIONS)]
    return found
