"""The ledger, the self-check and the receipt in Chromium, against the real server."""

from playwright.sync_api import expect

from .support.browser import (
    DARK_PHONE,
    DESKTOP,
    browsing,
    faults,
    follow,
    press,
    sign_in,
)
from .support.stories import WORK

BRIEF = """
title: Retry failed uploads
boundary: [src/**]
checklist:
  - {text: The retry module exists, severity: P0, command: test -e src/new.py}
"""


def test_an_operator_follows_tasks_from_a_failure_to_the_receipt(server, repo):
    operator = server.operator()
    token = operator.add_project(repo.path)

    def run(*args):
        result = server.cli(*args, token=token, directory=repo.path)
        assert result.code != 2, result.err

    repo.write({".git/brief.yaml": BRIEF})
    run("open", "-f", ".git/brief.yaml", "--switch")
    operator.decide("plan")
    run("prompt", "--model", "model-a", "--channel", "relay")
    repo.commit(WORK | {"docs/retry.md": "Three tries.\n"})

    with browsing(server.url) as page:
        sign_in(page)
        follow(page, "Ledger")
        expect(page.locator("#ledger")).to_contain_text("dispatched")
        run("submit", "--wait")
        expect(page.locator("#ledger")).to_contain_text("Dispatch it once more, narrower")

        follow(page, "1-writer")
        page.get_by_label("The model that answered").fill("model-a-mini")
        press(page, "Report")
        expect(page.locator("#task")).to_contain_text("but model-a-mini answered")
        press(page, "Dispatch")
        expect(page.get_by_role("alert")).to_contain_text("only if it is narrower")

        operator.waive("1", "boundary", "The retry count is documented there")
        operator.decide(note="Read it twice")
        page.goto("/projects/shop/cycles/1/")
        follow(page, "receipt")
        with page.expect_download() as download:
            page.get_by_role("link", name="Markdown").click()
        assert "The retry count is documented there" in download.value.path().read_text()

        run("open", "Price the basket", "--boundary", "src/**", "--switch")
        for _ in range(2):
            run("prompt", "--model", "model-b")
            run("outcome", "--failed", "transport", "--note", "503 from the provider")
        run("open", "Tidy the footer")
        run("ledger", "export")
        run("ledger", "mark", "--task-id", "2-writer", "--status", "verified")
        with (repo.path / ".dispatch/ledger.jsonl").open("a") as file:
            file.write('{"seq":99,"event":"ma')

        found = []
        for path in (
            "/ledger/",
            "/ledger/recorded/?status=all",
            "/ledger/2/",
            "/projects/shop/cycles/1/self-check/",
            "/projects/shop/cycles/1/receipt/",
            "/projects/shop/cycles/2/prompts/",
        ):
            assert page.goto(path).ok
            found += faults(page, DESKTOP, DARK_PHONE)
        assert found == []
