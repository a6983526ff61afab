"""Recorded history in Chromium, against a real server and its scheduler."""

from playwright.sync_api import expect

from .support.browser import (
    browsing,
    click,
    faults,
    follow,
    press,
    sign_in,
)
from .support.records import record_history, scaffold, work_on_branch


def test_an_operator_reads_corrects_and_adopts_recorded_cycles(server, repo):
    ranges = record_history(repo)
    server.operator().add_project(repo.path)
    with browsing(server.url) as page:
        sign_in(page)
        page.goto("/records/")
        expect(page.locator("#records li a")).to_have_count(3)
        follow(page, "Records")
        work_on_branch(repo, 10, scaffold(10, "Arrived later"))
        expect(page.get_by_text("Arrived later")).to_be_visible()

        click(page.get_by_text("Trim the log"))
        follow(page, "Diff")
        expect(page.get_by_text("keep = 5")).to_be_visible()
        page.get_by_label("Viewed").first.check()
        page.reload()
        expect(page.get_by_text("keep = 5")).to_be_hidden()
        expect(page.locator("#progress")).to_contain_text("1 viewed")
        page.get_by_text("Correct the range").click()
        page.get_by_label("Base").fill(ranges["7"][0])
        press(page, "Save")
        expect(page.get_by_text("src/retry.py", exact=True)).to_be_visible()

        page.set_viewport_size({"width": 375, "height": 800})
        for path in ("/records/", *(f"/projects/shop/records/7/{tab}" for tab in ("", "review/", "files/", "diff/"))):
            page.goto(path)
            assert faults(page) == []

        page.goto("/projects/shop/records/9/")
        page.get_by_text("Adopt …").click()
        page.get_by_label("Boundary").fill("src/**")
        press(page, "Put it under the gate")
        expect(page.get_by_text("Cycle 9 is now under the gate.")).to_be_visible()
