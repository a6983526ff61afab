"""The pages in Chromium, against the real server and its workers."""

import re
import shlex

import pytest
from playwright.sync_api import expect

from .support.browser import (
    DARK_PHONE,
    DESKTOP,
    browsing,
    click,
    copied,
    faults,
    follow,
    keys,
    leave_by,
    press,
    sign_in,
)
from .support.server import PASSWORD, eventually, finished
from .support.servers import Mailbox
from .support.stories import report

TABS = "1/diff 2/checks 3/diff 4/brief 4/prompts 1/timeline 4/edit 7/contract 6/review"
DEMO_PAGES = (
    *("/", "/desk/", "/decided/", "/cycles/", "/settings/deliveries/", "/settings/", "/manual/", "/manual/queue.md"),
    *("/projects/new/", "/projects/demo/", "/projects/demo/conventions/"),
    *(f"/projects/demo/cycles/{tab}/" for tab in TABS.split()),
)


def test_the_whole_journey(new_server, repo):
    repo.commit({"tests/test_app.py": "import unittest\n\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"})
    with Mailbox().running() as mailbox:
        server = new_server(EMAIL_URL=f"smtp://127.0.0.1:{mailbox.port}").start()

        def agent(*args):
            return server.spawn(*args, directory=repo.path)

        with browsing(server.url) as page:
            page.goto(re.search(r"http\S+/setup/\S+", server.output.read_text())[0])
            page.get_by_label("Username").fill("operator")
            page.get_by_label("Email").fill("operator@example.org")
            for label in ("Password", "Password again"):
                page.get_by_label(label, exact=True).fill(PASSWORD)
            press(page, "Create account")

            follow(page, "Add a repository")
            page.get_by_label("Path or URL").fill(f"{repo.path}-typo")
            press(page, "Read the repository")
            expect(page.get_by_role("alert")).to_contain_text("-typo")
            page.get_by_label("Path or URL").fill(str(repo.path))
            press(page, "Read the repository")
            expect(page.get_by_label("Language")).to_have_value(re.compile("Python"))
            press(page, "Confirm and try the commands")
            expect(page.locator("#trials")).to_contain_text("exit 0")
            command = copied(page, lambda: press(page.locator(".highlight"), "Copy"))
            assert finished(agent(*shlex.split(command)[1:])).code == 0
            assert ".mcp.json" in repo.git("clean", "-fd")

            follow(page, "New cycle")
            page.get_by_label("Title").fill("Retry failed uploads")
            page.get_by_label("Boundary").fill("src/**, tests/**")
            page.get_by_role("radio", name="Full").check()
            page.get_by_label("Runtime dependencies").fill("TBD")
            writer = page.locator("#prompt-writer")
            expect(writer.get_by_role("button", name="Copy")).to_be_disabled()
            page.get_by_label("Runtime dependencies").fill("Only tenacity")
            expect(writer).to_contain_text("| Runtime dependencies | Only tenacity |")
            assert copied(page, lambda: press(writer, "Copy")).startswith("You are α. Project: shop.")
            press(page, "Open cycle")
            expect(page.locator("#gate")).to_contain_text("needs approval")

            assert finished(agent("prompt", "1")).code == 1
            waiting = agent("wait", "1")
            (recipients, mail) = eventually(lambda: mailbox.received)[0]
            assert (
                recipients == ["operator@example.org"]
                and "You need to approve a plan" in mail.get_body(["plain"]).get_content()
            )
            page.goto(re.search(r"http[^\s>)]+/requests/\d+/", mail.get_body(["plain"]).get_content())[0])
            page.get_by_label("Note", exact=True).fill("Keep it small")
            press(page, "Approve")
            assert "note: Keep it small" in finished(waiting, 30).out

            page.goto("/projects/shop/cycles/1/diff/")
            repo.git("switch", "--quiet", "-c", "cycle/1")
            auth = repo.read("core/auth.py")
            repo.commit({"src/retry.py": "TRIES = 3\n", "tests/test_retry.py": "import nothing\n", "core/auth.py": ""})
            assert finished(agent("submit", "--wait", "--exit-code", "0")).code == 1
            expect(page.locator("#gate")).to_contain_text("core/auth.py is outside")
            expect(page.locator("#evidence")).to_contain_text("contradicts the claim")
            page.reload()
            expect(page.locator(".file").first).to_contain_text("core/auth.py")

            page.goto("/")
            expect(page.get_by_role("heading", name="All clear")).to_be_visible()
            repo.commit({"tests/test_retry.py": None, "core/auth.py": auth})
            assert finished(agent("submit", "--wait", *report(repo))).code == 3
            assert finished(agent("gate", "HEAD")).code == 3
            waiting = agent("wait")
            expect(page).to_have_title(re.compile(r"^\(1\)"))
            page.get_by_label("The change does what it is for").fill("src/retry.py:1")
            for axis in ("Runtime dependencies", "JSON/wire", "Backward-compat"):
                page.get_by_role("checkbox", name=axis).check()
            press(page, "Accept and land")
            assert finished(waiting, 30).code == 0
            eventually(lambda: repo.tip("main") == repo.tip("cycle/1"))
            assert finished(agent("gate", "main")).code == 0
    assert "Traceback" not in server.output.read_text()


@pytest.fixture
def shop(server, repo):
    """A signed-in page, the operator's REST session, and an agent's command."""
    operator = server.operator()
    token = operator.add_project(repo.path)
    with browsing(server.url) as page:
        sign_in(page)
        yield page, operator, lambda *args: server.cli(*args, token=token, directory=repo.path)


def test_the_queue_is_cleared_by_keys_and_holds_still_meanwhile(shop):
    page, operator, agent = shop
    for title in ("One", "Two", "Three"):
        operator.api("POST", "cycles", {"title": title, "path": "full"})
    page.reload()
    keys(page, "j", "n")
    page.keyboard.type("a smaller step, please")
    agent("open", "Four", "--full")
    expect(page.locator("#news")).to_have_text("1 new: show")
    expect(page.locator(".card")).to_have_count(3)
    press(page, "1 new: show")
    expect(page.locator(".card")).to_have_count(4)
    expect(page.get_by_label("Note").first).to_have_value("a smaller step, please")

    leave_by(page, "j", "s")
    expect(page.get_by_role("status")).to_have_text("Sent back 1 request.")
    assert "a smaller step, please" in agent("status", "1").out
    keys(page, *"xjxjx")  # Focus passed to the next row.
    agent("revise", "3", "--title", "Something else")
    press(page, "Send the answers")
    expect(page.get_by_role("status")).to_have_text("Approved 2 requests.")
    expect(page.get_by_role("alert")).to_contain_text("Not decided: Three. This changed after you opened it")
    assert [request["cycle"] for request in operator.queue()] == ["3"]


def test_a_log_streams_and_its_run_is_cancelled_and_waived(shop, repo):
    page, operator, agent = shop
    operator.configure(verify="test ! -e src/new.py || for n in $(seq 600); do echo tick $n; sleep 0.2; done")
    agent("open", "Slow", "--switch")
    repo.commit({"src/new.py": "x = 1\n"})
    agent("submit")
    page.goto("/projects/shop/cycles/1/checks/")
    log = page.locator(".log")
    expect(log).to_contain_text("tick 1")
    expect(log).to_contain_text(f"tick {log.inner_text().count('tick') + 5}")
    press(page, "Cancel")
    expect(page.locator("#gate")).to_contain_text("was cancelled")
    page.get_by_label("Waive verify").click()
    page.get_by_label("Why is this all right?").fill("Ran it by hand")
    click(page.locator("#gate form").get_by_role("button"))
    expect(page.locator("#gate")).to_contain_text("waived by operator: Ran it by hand")
    assert agent("status", "--json").gate["verify"] == "waived"


@pytest.mark.any_storage
def test_every_page_of_the_demo_is_accessible_and_the_palette_leads_through_it(server):
    operator = server.operator()
    with browsing(server.url) as page:
        sign_in(page)
        found = faults(page, DESKTOP, DARK_PHONE)
        press(page, "Try the demo")
        page.goto("about:blank")  # An open page would be drawn again at every event.
        for cycle in operator.api("GET", "cycles")["items"]:
            while (now := operator.api("GET", path := f"cycles/{cycle['id']}"))["running"]:
                operator.api("GET", f"{path}?after={now['event']}&wait=5")
        assert operator.queue("accept")
        for path in DEMO_PAGES:
            assert page.goto(path).ok
            found += faults(page, DESKTOP, DARK_PHONE)

        press(page, "Search")  # as on a phone
        page.keyboard.type("barcode")
        expect(page.locator("#palette").get_by_role("option").last).to_have_text("All results for “barcode”")
        expect(page.locator("#palette").get_by_role("option", selected=True)).to_contain_text("Read barcodes")
        found += faults(page, DARK_PHONE, DESKTOP)
        leave_by(page, "ArrowUp", "Enter")
        expect(page.get_by_role("heading", name="Requests")).to_be_visible()
        found += faults(page, DARK_PHONE, DESKTOP)
        leave_by(page, "Control+k", "2", "Enter")  # Enter comes before the results do.
        expect(page.get_by_role("heading", level=1)).to_have_text("Give a bulk discount")
        leave_by(page, "Control+k", *"timel", "Enter")
        expect(page.locator("#timeline")).to_be_visible()
        keys(page, "Control+k", *"keys", "Enter")
        expect(page.get_by_role("dialog")).to_contain_text("Edit the brief")
        found += faults(page)
        assert found == []


def test_a_contract_is_filled_escalated_dispatched_repinned_and_reviewed(server, shop, repo):
    page, operator, agent = shop
    rows = "Language: TBD, dependencies: TBD, scoping: TBD"
    repo.write({".git/brief.yaml": f"{{title: Retry, boundary: src/**, contract: {{{rows}}}}}"})
    agent("open", "-f", ".git/brief.yaml", "--switch")
    leave_by(page, *"gd")
    follow(page, "Retry")

    language, scoping, dependencies = (page.locator(f"#row-{key}") for key in ("language", "scoping", "dependencies"))
    press(language, "Use the convention")
    expect(language).to_contain_text("from the convention of shop, by operator")
    scoping.get_by_label("Value").fill("Beside `app.py`, in `src/`")
    press(scoping, "Use these")
    expect(scoping.get_by_label("Globs")).to_have_value("src/app.py\nsrc/**")
    expect(scoping).to_contain_text("Covers 1 file")
    assert faults(page) == []
    press(scoping, "Pin")
    dependencies.get_by_label("Or pass the question on").fill("May it add a library?")
    press(dependencies, "Escalate")
    expect(dependencies).to_contain_text("escalated")
    assert agent("prompt").code == 1

    page.goto("/")
    page.get_by_label("Note", exact=True).fill("Only tenacity")
    press(page, "Pin the row")
    page.goto("/projects/shop/cycles/1/prompts/")
    prompt = copied(page, lambda: press(page.locator("#prompt-writer"), "Copy"))
    assert "| Runtime dependencies | Only tenacity |" in prompt
    eventually(lambda: operator.api("GET", "cycles/1/prompts")["count"])

    waiting = server.spawn("wait", "1", token=operator.token("shop", "writer"))
    assert agent("wait", "--timeout", "1").code == 3
    follow(page, "Contract", exact=True)
    language.locator("summary").click()
    language.get_by_label("Value").fill("Go")
    press(language, "Re-pin")
    expect(language).to_contain_text("needs its reason")
    language.get_by_label("Reason").fill("The service is in Go")
    language.get_by_label("Affects").fill("Every criterion")
    press(language, "Re-pin")
    assert "re-pinned Language from “Python, Shell” to “Go”" in finished(waiting, 30).out

    for files, said in (({"src/a.go": "package a\n"}, "are not confirmed"), ({"src/a.py": "a = 1\n"}, "a drift makes")):
        repo.commit(files)
        agent("submit", "--wait")
        page.goto("/projects/shop/cycles/1/review/")
        press(page, "Approve the review")
        expect(page.get_by_role("alert")).to_contain_text(said)
    expect(page.locator("#reviews")).to_contain_text("D · implementation-contract · Language: src/a.py")
    assert faults(page) == [] and agent("status", "--json").gate["review"] == "fail"


def test_a_pasted_prompt_fills_the_form_and_is_held_to_the_rules(shop):
    page, _, agent = shop
    agent("open", "Elsewhere", "--boundary", "core/**")
    prompt = agent("prompt", "1").out.replace("| Python, Shell |", "| Rust |").replace("cycle/1", "cycle/*")
    page.goto("/cycles/new/")
    page.get_by_label("Title").fill("Typed first")
    page.get_by_text("paste a prompt").click()
    page.get_by_label("Prompt or contract").fill(prompt.replace(" 1 ", " 9 "))
    press(page, "Fill the form")
    for label, value in (("Title", "Typed first"), ("Language", "Rust"), ("Boundary", "core/**")):
        expect(page.get_by_label(label, exact=True)).to_have_value(value)
    expect(page.locator("#brief")).to_contain_text("Line 4: cycle/* is a glob")
    page.get_by_text("More:").click()
    page.get_by_label("Branch").fill("cycle/9")
    page.get_by_label("Title").press("Enter")
    expect(page.get_by_role("status")).to_have_text("Pinned revision 1 of cycle 9.")


def test_two_workstreams_that_pass_alone_and_fail_together_are_blocked(shop, repo):
    page, operator, agent = shop
    operator.configure(verify="test $(grep -r only src | wc -l) -lt 2")
    page.goto("/cycles/new/")
    page.get_by_label("Title").fill("Both ends")
    page.get_by_text("Parallel workstreams").click()
    press(page, "Add a workstream")
    for place, (name, files) in enumerate((("api", "src/api/**"), ("web", "src/**/web.py"))):
        page.get_by_label("Its name").nth(place).fill(name)
        page.get_by_label("Its files").nth(place).fill(files)
    expect(page.locator("#preview")).to_contain_text("overlap: both could change src/api/web.py")
    page.get_by_label("Its files").last.fill("src/web/**")
    assert faults(page) == []
    press(page, "Open cycle")
    parts = page.get_by_role("list", name="Workstreams").get_by_role("listitem")
    expect(parts).to_have_count(2)
    for place, name in enumerate(("api", "web")):
        agent("switch", f"1.{name}")
        repo.commit({f"src/{name}/part.py": "only = 1\n"})
        agent("submit")
        expect(parts.nth(place)).to_contain_text("passes alone")
    expect(page.locator("#gate li", has_text="verify")).to_contain_text("exited 1")
    expect(page.locator("#heading")).to_contain_text("blocked")
    assert not operator.queue() and agent("land", "1").code == 1 and faults(page) == []


def test_a_finding_goes_to_the_writer_is_repaired_and_the_cycle_lands(shop, repo):
    page, _, agent = shop
    agent("open", "Retry", "--boundary", "src/**", "--switch")
    repo.commit({"src/retry.py": "TRIES = 0\nPAUSE = 1\n"})
    agent("submit", "--wait")
    page.goto("/projects/shop/cycles/1/diff/")
    page.locator("[data-line=R1]").click()
    press(page, "Comment")
    page.get_by_label("Finding on new line 1").fill("It never tries.")
    page.get_by_label("P1").check()
    press(page, "Keep the draft")
    expect(page.locator("#drafts")).to_contain_text("1 draft")
    press(page, "Send back")
    assert "Finding 1 (P1) at src/retry.py:1:\n    It never tries." in agent("wait").out

    repo.commit({"src/retry.py": "# Three is enough.\nTRIES = 3\nPAUSE = 1\n"})
    assert agent("submit", "--wait", "--fixed", "1").code == 3
    page.goto("/")
    expect(page.locator(".card .finding")).to_contain_text("Marked fixed")
    assert faults(page) == []
    press(page, "Accept and land")
    eventually(lambda: repo.tip("main") == repo.tip("cycle/1"))
