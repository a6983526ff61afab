"""Setting screens up, and judging them, in Chromium against the real server."""

import base64

import pytest
from playwright.sync_api import expect

from orchestration.formats.plain_pdf import plain_pdf

from .support.browser import (
    browsing,
    click,
    faults,
    follow,
    keys,
    press,
    sign_in,
)
from .support.screens import SITE, picture

GIVE_FILE = """([how, name, content]) => {
  const files = new DataTransfer();
  files.items.add(new File([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))], name));
  dispatchEvent(new (how === "drop" ? DragEvent : ClipboardEvent)(how, { dataTransfer: files, clipboardData: files }));
}"""


def prices(rice, oil):
    return {"src/list.pdf": plain_pdf(["Prices"], ["Rice", rice], ["Oil", oil])}


@pytest.mark.any_storage
def test_an_operator_sets_screens_up_fails_one_with_a_pin_and_accepts_the_next_round(server, repo):
    repo.commit(SITE | prices("1.20", "4.50"))
    token = server.operator().add_project(repo.path)

    def run(*args):
        return server.cli(*args, token=token, directory=repo.path)

    with browsing(server.url) as page:
        sign_in(page)
        page.goto("/projects/shop/")
        follow(page, "Set up screens")
        expect(page.get_by_label("UI paths")).to_have_value("site/**/*.css\nsite/**/*.html")
        expect(page.get_by_label("Or serve this folder")).to_have_value("site")
        page.get_by_label("Pages", exact=True).fill("")
        page.get_by_text("Documents and uploads").click()
        page.get_by_label("Documents").fill("src/list.pdf")
        press(page, "Confirm and try them")
        expect(page.get_by_role("alert")).to_contain_text("Name the pages")
        page.get_by_label("Or serve this folder").fill("")
        press(page, "Confirm and try them")
        expect(page.locator("#trial .tile")).to_have_count(3)

        run("open", "New prices", "--switch")
        repo.commit(prices("1.30", "4.80"))
        run("submit", "--wait")
        page.goto("/")
        expect(page.locator(".card .thumbs img")).to_have_count(4)
        click(page.locator(".card .tile").first)
        viewer = page.get_by_role("dialog")
        expect(viewer.get_by_role("heading", level=2)).to_have_text("src/list.pdf · page 2")
        for key, caption in (("2", "Before ↔ After"), ("3", "Before ↔ After"), ("4", "pixels differ")):
            page.keyboard.press(key)
            expect(viewer.locator("figcaption")).to_contain_text(caption)
        keys(page, "p", "+")
        expect(page.locator("#zoom")).to_have_text("100%")
        page.locator(".pinnable").click(position={"x": 200, "y": 290})
        page.keyboard.type("Oil <b>should</b> stay 4.50")
        assert faults(page) == []
        keys(page, "Enter", "f")
        expect(page.locator("[data-passes-screens]")).to_be_disabled()
        expect(page).to_have_url("/projects/shop/cycles/1/screens/")
        page.reload()  # The drafts are kept.
        press(page, "Send 2 verdicts")
        expect(page.locator("#gate")).to_contain_text("was failed by operator")
        assert "page 3: Visual: Oil <b>should</b> stay 4.50 (at x 200, y 2" in run("wait").out

        repo.commit(prices("1.30", "4.5"))
        run("submit", "--wait")
        page.goto("/projects/shop/cycles/1/screens/")
        keys(page, "v", "1")
        expect(viewer.locator("figure")).to_have_count(3)
        expect(viewer.locator("#said")).to_contain_text("Oil <b>should</b> stay")
        expect(viewer.locator(".pin")).to_have_count(1)
        press(viewer, "Close")

        page.get_by_label("Name of the screen").fill("printed")
        for how, name, tiles in (("paste", "image.png", 3), ("drop", "shelf.png", 4)):
            with page.expect_event("load"):
                page.evaluate(GIVE_FILE, [how, name, base64.b64encode(picture(name)).decode()])
            expect(page.locator("#screens > .shots .tile")).to_have_count(tiles)
        expect(page.locator(".tile", has_text="shelf")).to_contain_text("uploaded")
        assert faults(page) == []
        page.get_by_label("I looked, and these screens are right (all 3)").check()
        press(page, "Accept")
        expect(page.locator("#gate")).to_contain_text("5 screens: 4 passed by operator, 1 unchanged; 2 uploaded")
    assert run("status").code == 0
