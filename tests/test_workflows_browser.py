"""A record's questions and a design round, answered in Chromium while the agent waits on a real server."""

import json

import pytest
from playwright.sync_api import expect

from .support.browser import (
    browsing,
    click,
    faults,
    press,
    sign_in,
)
from .support.server import eventually, finished
from .support.workflows import PATH, PLAN, layouts


@pytest.mark.any_storage
def test_an_operator_answers_a_record_and_chooses_a_layout(server, repo):
    operator = server.operator()
    here = {"token": operator.add_project(repo.path), "directory": repo.path}
    repo.write({PATH: PLAN, "batch.json": json.dumps(layouts("rail", "navbar", "tabs"))})
    pushing = server.spawn("record", "push", PATH, "--append", **here)
    proposing = server.spawn("design", "propose", "cart", "-f", "batch.json", "--prompt", "Giỏ hàng", "--wait", **here)
    eventually(lambda: len(operator.queue()) == 3)
    asked = {each["text"]: each["url"] for each in operator.queue()}
    with browsing(server.url) as page:
        sign_in(page)
        page.goto(asked["cart: layout, round 1"])
        assert len({box.bounding_box()["y"] for box in page.locator(".candidates pre").all()}) == 1
        page.get_by_role("radio", name="navbar").check()
        press(page, "Accept")
        assert "the layout is accepted: navbar" in finished(proposing, 60).out

        page.goto(asked["Dùng giấy nào?"])
        page.get_by_label("What to do instead").fill("Túi vải")
        page.get_by_label("Note", exact=True).fill("Giấy dễ rách")
        press(page, "Reject")
        page.goto(asked["Duyệt gift-wrap-r1?"])
        press(page, "Approve")
        assert finished(pushing, 60).code == 1
        assert "| Túi vải | Giấy dễ rách (operator) |" in repo.read(PATH)

        page.set_viewport_size({"width": 375, "height": 800})
        page.goto("/records/owed/?q=da+nang")
        click(page.get_by_text("Đo thời gian đóng gói"))
        expect(page.locator("tr:target")).to_be_in_viewport()
        assert faults(page) == []
