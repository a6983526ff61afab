"""The queue on a real server: in Chromium, and with a thousand agents waiting."""

import asyncio
import resource
from contextlib import AsyncExitStack

from playwright.sync_api import expect

from .support.browser import browsing, faults, sign_in
from .support.server import eventually
from .support.servers import Mailbox
from .support.stories import WORK
from .support.waiting import Line, waiting_for

WAITERS = 1_000


def test_twenty_mixed_requests_are_cleared_by_keyboard_in_one_submit(new_server, repo):
    with Mailbox().running() as mailbox:
        server = new_server(EMAIL_URL=f"smtp://127.0.0.1:{mailbox.port}").start()
        operator = server.operator()
        token = operator.add_project(repo.path)
        operator.api("POST", "cycles", {"title": "Retry uploads", "boundary": ["src/**"]})
        operator.api("POST", "cycles/1/submissions", {"commit": commit_on(repo, "cycle/1")})
        eventually(operator.queue)
        operator.api("POST", "cycles", {"title": "Split the cart", "path": "full"})
        operator.api("POST", "cycles", {"title": "Export orders"})
        for axis in ("language", "dependencies"):
            operator.api("POST", "cycles/3/escalations", {"axis": axis, "question": "Which?", "options": ["Go", "C"]})
        for number in range(16):
            options = ["Left", "Right", "Ahead"] if number % 2 else []
            operator.api(
                "POST", "requests", {"question": f"Fork {number}?", "options": options, "cycle": str(number % 3 + 1)}
            )
        asked = sorted(operator.queue(), key=lambda request: request["cycle"])
        assert len(asked) == 20 and len({request["kind"] for request in asked}) == 4
        moved = operator.queue("plan")[0]["id"]

        with waiting_for(server, token, [r["id"] for r in asked]) as answers, browsing(server.url) as page:
            sign_in(page)
            expect(page.locator(".round-head")).to_have_count(3)
            keys, wanted = page.keyboard, {}
            for place, request in enumerate(asked):
                keys.press("j")
                card = page.locator(".card").nth(place)
                if request["kind"] == "plan":  # It starts folded, and the first press only opens it.
                    keys.press("A")
                    expect(card.get_by_label("Note")).to_be_visible()
                    expect(card.get_by_label("Select")).not_to_be_checked()
                if options := request["options"]:
                    keys.press(str(place % len(options) + 1))
                    wanted[request["id"]] = ("approve", options[place % len(options)], "", "")
                elif request["kind"] == "accept":
                    keys.press("S")
                    keys.type("Name it well")
                    wanted[request["id"]] = ("revise", "", "Name it well", "")
                elif request["kind"] == "question" and request["id"] % 4 < 2:
                    keys.press("R")
                    keys.type(f"No {place}")
                    keys.press("Tab")
                    keys.type(f"Do {place}")
                    wanted[request["id"]] = ("reject", "", f"No {place}", f"Do {place}")
                else:
                    keys.press("A")
                    wanted[request["id"]] = ("approve", "", "", "")
                keys.press("Escape")
            expect(page.locator("[data-selected]")).to_have_text("20 selected: 15 yes, 5 no")
            page.set_viewport_size({"width": 375, "height": 700})
            assert faults(page) == []
            assert server.cli("revise", "2", "--title", "Rewrite the cart", token=token, directory=repo.path).code == 0
            keys.press("Control+Enter")

            expect(page.get_by_role("status")).to_have_text("Decided 19 requests.")
            expect(page.get_by_role("alert")).to_contain_text("Not decided: Split the cart. This changed")
            expect(page.locator(".report li")).to_have_count(20)
            heard = {answer["id"]: answer for answer in answers()}
        assert heard.pop(moved)["state"] == "withdrawn"
        del wanted[moved]
        said = ("outcome", "option", "note", "instead")
        assert {pk: tuple(answer["decision"][name] for name in said) for pk, answer in heard.items()} == wanted
        # What a waiter is told from the event is what anyone would read afterwards.
        assert heard == {pk: operator.api("GET", f"requests/{pk}") for pk in heard}
        assert [request["text"] for request in operator.queue()] == ["Rewrite the cart"]
        assert 1 <= len(eventually(lambda: mailbox.received)) <= 2
    assert "Traceback" not in server.output.read_text()


def commit_on(repo, branch):
    repo.git("switch", "--create", branch)
    return repo.commit(WORK)


def test_a_thousand_waiters_hold_no_thread_or_connection_each(new_server, repo):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * WAITERS), hard))  # The server inherits it.
    server = new_server().start()
    operator = server.operator()
    token, dismissed = operator.add_project(repo.path), operator.token("shop", "writer", name="dismissed")
    asked = [operator.api("POST", "requests", {"question": f"Fork {number}?"}) for number in range(10)]
    web = server.part("web")

    async def story():
        async with AsyncExitStack() as stack:
            tokens = [dismissed, *[token] * WAITERS, token]
            *lines, last = [await stack.enter_async_context(Line.of_agent(server, each)) for each in tokens]
            for place, line in enumerate(lines):
                line.send("GET", f"requests/{asked[place % 10]['id']}?wait=50")
            await last.call("GET", "requests")  # It queues behind the waiters' own first looks.
            served = [socket for socket in web.net_connections() if socket.raddr and socket.laddr.port == server.port]
            others = web.num_fds() - len(served)  # Each database connection is at least one, on either database.
            assert len(served) > WAITERS and web.num_threads() < 25 and others < 80
            operator.http.post(
                "/projects/shop/",
                data={"do": "revoke", "token": 2, "csrfmiddlewaretoken": operator.http.cookies["csrftoken"]},
            )
            assert all(row["ok"] for row in operator.answer(asked))
            return [await line.answer() for line in lines]

    refused, *heard = asyncio.run(story())
    assert refused["error"]["code"] == "unauthorized"
    assert [answer["decision"]["request"] for answer in heard] == [asked[n % 10]["id"] for n in range(1, WAITERS + 1)]
    assert "Traceback" not in server.output.read_text()
