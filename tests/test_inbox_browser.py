"""The inbox by keyboard in Chromium, with a real worker that fetches from a peer and sends the reply."""

import pytest
from playwright.sync_api import expect

from .support.browser import (
    browsing,
    faults,
    follow,
    leave_by,
    press,
    sign_in,
)
from .support.inbox import Hub, letter
from .support.server import eventually


@pytest.mark.any_storage
def test_a_person_sets_up_a_mailbox_and_clears_it_by_keyboard(server, repo, tmp_path):
    server.operator().add_project(repo.path)
    alice = Hub.create(tmp_path / "cn-alice")
    alice.topics(a=letter("Is five enough?"), b=letter("Old news"))

    with browsing(server.url) as page:
        sign_in(page)
        leave_by(page, *"gi")
        follow(page, "Add a mailbox")
        page.get_by_label("Name", exact=True).fill("bob")
        page.get_by_label("People read it").check()
        page.get_by_label("Its own repository").fill(str(repo.path))
        press(page, "Add the mailbox")
        page.get_by_text("Add a peer", exact=True).click()
        page.get_by_label("Peer's name").fill("alice")
        page.get_by_label("Peer's repository").fill(str(alice.path))
        press(page, "Save and fetch")
        expect(page.locator("#in-inbox")).to_have_text("2")

        page.goto("/inbox/")
        leave_by(page, "t")
        page.wait_for_url("/inbox/1/")
        page.keyboard.type("1A plain question.")
        leave_by(page, "Control+Enter")
        expect(page.get_by_role("alert")).to_contain_text("Do needs a reply")
        assert faults(page) == []
        assert page.locator("article").bounding_box()["width"] > 600
        page.get_by_label("Or the work").focus()
        page.keyboard.press("Shift+Tab")
        page.keyboard.type("Five is plenty.")
        leave_by(page, "Control+Enter")
        page.wait_for_url("/inbox/2/")
        page.keyboard.type("4It is overtaken.\n")
        expect(page.locator("#messages")).to_contain_text("All triaged")

    ref = eventually(lambda: repo.git("for-each-ref", "--format=%(refname)", "refs/cn/msg/bob"))
    assert repo.show(f"{ref}:packet/message.md").endswith("Five is plenty.")
