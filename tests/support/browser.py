"""Real Chromium on a real server. Every console error fails the test."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from . import needs
from .server import PASSWORD

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=30_000)


@contextmanager
def browsing(url):
    errors = []

    def note(message):
        # A refused form comes back with 409 or 422, which Chromium logs as well.
        if message.type == "error" and not any(f"status of {status}" in message.text for status in (409, 422)):
            errors.append(message.text)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=needs.chromium(), args=QUIET)
        context = browser.new_context(base_url=url, permissions=["clipboard-read", "clipboard-write"])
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


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def faults(page):
    """What stands between this page and WCAG AA, or a phone's screen."""
    options = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], "resultTypes": ["violations"]}
    found = [
        f"{page.url}: {violation['id']} at {violation['nodes'][0]['html'][:200]}"
        for violation in Axe().run(page, options=options).response["violations"]
    ]
    too_wide = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    return found + ([f"{page.url}: scrolls sideways"] if too_wide else [])
