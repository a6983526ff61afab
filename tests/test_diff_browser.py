"""The diff page in Chromium, against the real server."""

import pytest
from playwright.sync_api import expect

from .support.browser import (
    browsing,
    click,
    copied,
    faults,
    follow,
    keys,
    leave_by,
    look,
    press,
    sign_in,
)
from .support.diffs import PAGE

pytestmark = pytest.mark.any_storage

LONG = "".join(f"def step_{number}(order):\n    return order.total + {number}\n\n" for number in range(60))


@pytest.fixture
def submit(server, repo):
    repo.commit({"src/steps.py": LONG, "src/guide.md": "# Guide\n\nPay *first*.\n"})
    token = server.operator().add_project(repo.path)

    def run(*args):
        return server.cli(*args, token=token, directory=repo.path)

    def submit(files):
        repo.commit(files)
        assert run("submit", "--wait").code in (1, 3)

    run("open", "Add a fee", "--boundary", "src/**", "--switch")
    return submit


@pytest.fixture
def page(server, submit):
    steps = LONG.replace("total + 30\n", "total + fee\n").replace(
        "    return order.total + 50", "  return order.total + 50"
    )
    submit({"src/steps.py": steps, "src/guide.md": "# Guide\n\nPay *last*.\n", "src/uv.lock": "locked = 1\n"})
    with browsing(server.url) as page:
        sign_in(page)
        visit(page, PAGE)
        yield page


def visit(page, address):
    page.goto(address)
    page.locator("#reader[data-loaded]").wait_for()


def file(page, name):
    return page.locator(f'.file[data-path="src/{name}"]')


def line(page, number):
    return file(page, "steps.py").locator(f"[data-line={number}]")


def test_reading_by_keyboard_in_every_mode_and_on_a_phone(page, submit):
    expect(page.locator(".sheet").first).to_be_in_viewport()
    expect(page.locator("#sum")).to_have_text("+4 −3")
    expect(page.get_by_text("locked = 1")).to_have_count(0)
    keys(page, "m")
    expect(page.locator(".rendered em")).to_have_text(["first", "last"])
    keys(page, "v")
    expect(file(page, "steps.py")).to_be_focused()
    expect(page.locator("#progress")).to_contain_text("1 viewed")
    keys(page, "]", "x")
    expect(line(page, "R69")).to_be_visible()
    expect(line(page, "R115")).to_be_visible()
    link = copied(page, lambda: keys(page, "ArrowDown", "Shift+ArrowDown", "y"))
    expect(page.locator(".picked")).to_have_text(["92", "93"])
    expect(page.locator("#said")).to_have_text("The link is copied.")
    keys(page, "j", "o")
    expect(page.get_by_text("locked = 1")).to_be_visible()

    expect(line(page, "R152")).to_be_visible()
    leave_by(page, "w")
    expect(line(page, "R92")).to_be_visible()
    expect(line(page, "R152")).to_have_count(0)
    leave_by(page, "u")
    expect(page.locator(".halves").first).to_be_attached()

    visit(page, link)
    expect(page.locator(".halves .picked")).to_have_text(["92", "93"])
    expect(file(page, "guide.md").get_by_label("Viewed")).to_be_checked()
    visit(page, link.replace("R92-93", "L10"))
    expect(page.locator(".picked[data-line=L10]")).to_be_in_viewport()
    submit({"src/guide.md": "# Guide\n"})
    press(page, "The change is new: show")
    expect(file(page, "guide.md").get_by_label("Viewed")).not_to_be_checked()
    keys(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("Comment on the selected lines")

    visit(page, PAGE)
    line(page, "R92").click()
    keys(page, "c")
    page.locator(".editor textarea").fill("A draft")
    expect(page.locator("#drafts")).to_be_visible()
    for scheme, view, width in (("light", "unified", 1440), ("dark", "split", 1440), ("light", "split", 375)):
        look(page, scheme, width)
        visit(page, f"{PAGE}?view={view}")
        expect(page.locator(".sheet .editor")).to_be_visible()
        assert faults(page) == []


def test_drafts_survive_a_reload_and_a_restart_and_follow_their_lines(page, server, submit, repo):
    line(page, "R91").hover()
    page.mouse.down()
    line(page, "R93").hover()
    page.mouse.up()
    press(page, "Comment")
    page.get_by_label("Finding on new lines 91–93").fill("Where does `fee` come from?")
    page.get_by_label("P1").check()
    page.get_by_label("Uncertain").check()
    press(page, "Keep the draft")
    expect(page.locator("#drafts")).to_contain_text("1 draft ")

    line(page, "L92").click()
    keys(page, "c")
    page.get_by_label("Finding on old line 92").fill("This was ri")
    page.reload()
    expect(page.locator(".sheet .editor textarea")).to_have_value("This was ri")
    expect(page.locator("#drafts")).to_contain_text("2 drafts")
    page.locator(".editor textarea").fill("This was right")
    page.goto("about:blank")

    down = page.context.new_page()  # Its failed requests are expected, so its console is not watched.
    visit(down, PAGE)
    expect(down.locator(".sheet .editor textarea")).to_have_value("This was right")
    server.stop()
    line(down, "R152").click()
    keys(down, "c")
    down.get_by_label("Finding on new line 152").fill("Typed in the dark")
    press(dark := down.locator(".editor", has_text="new line 152"), "Keep the draft")
    expect(dark).to_contain_text("Your text is kept in this browser")
    down.close()
    server.start()
    visit(page, PAGE)
    expect(page.get_by_label("Finding on new line 152")).to_have_value("Typed in the dark")
    expect(page.locator("#drafts")).to_contain_text("3 drafts")
    press(page.locator(".editor", has_text="new line 152"), "Discard")
    expect(page.locator(".editor textarea")).to_have_count(1)
    expect(page.locator(".editor textarea")).to_have_value("This was right")
    page.locator(".editor textarea").press("Control+Enter")
    expect(page.locator(".del:has([data-line=L92]) + .note")).to_contain_text("This was right")

    first = page.locator(".same:has([data-line=R93]) + .note")
    expect(first).to_contain_text("uncertain")
    press(first, "Edit")
    first.locator("textarea").fill("`fee` is not defined.")
    press(first, "Keep the draft")
    expect(first.locator(".prose")).to_have_text("fee is not defined.")
    press(page.locator(".note", has_text="This was right"), "Discard")
    expect(page.locator("#drafts")).to_contain_text("1 draft ")
    file(page, "guide.md").locator("[data-line=R3]").click()
    keys(page, "c")
    page.get_by_label("Finding on new line 3").fill("Say why.")
    keys(page, "Control+Enter")
    expect(page.locator("#tree .count")).to_have_text(["1", "1"])
    expect(page.locator("#drafts")).to_contain_text("2 drafts")

    follow(page, "Send with your decision")
    card = page.locator("#cards")
    card.get_by_label("Note", exact=True).fill("See the findings.")
    click(card.locator("[data-row-key=s]"))
    submit({"src/steps.py": "fee = 2\n" + repo.read("src/steps.py"), "src/guide.md": "# Guide\n\nPay, to be sure.\n"})
    visit(page, PAGE)
    expect(page.locator("#drafts")).to_be_hidden()
    moved = page.locator(".same:has([data-line=R94]) + .note")
    expect(moved).to_contain_text("Finding 1")
    expect(file(page, "guide.md").locator(".notes .note")).to_contain_text("its lines have changed")
    moved.get_by_text("Answer").click()
    press(moved, "Mark it fixed")
    expect(moved).to_contain_text("Marked fixed by operator")
    follow(page, "Changes since my last review")
    expect(file(page, "steps.py").locator(".add")).to_have_count(1)
    expect(moved).to_be_visible()  # Its lines are far from this change, and are fetched for it.


def test_an_open_page_gets_the_first_diff_leads_past_the_gate_and_reaches_other_pages(server, submit):
    with browsing(server.url) as page:
        sign_in(page)
        page.goto(PAGE)
        submit({"src/a.py": "first = 1\n", "src/b.py": "second = 2\n"})
        expect(page.locator("#tree a")).to_have_count(2)
        expect(page.get_by_text("second = 2")).to_be_attached()
        page.set_viewport_size({"width": 1280, "height": 600})
        page.goto("/projects/shop/cycles/1/")
        press(page, "Read the diff ↓")
        expect(page.get_by_text("second = 2")).to_be_in_viewport()

        submit({f"src/many/{number}.txt": f"file {number}\n" for number in range(634)})
        visit(page, PAGE)
        expect(page.locator("#tree a")).to_have_count(636)
        keys(page, "/")
        page.keyboard.type("many/99.")
        expect(page.locator("#tree a")).to_have_count(1)
        page.locator("#tree a").click()
        expect(page.get_by_text("file 99", exact=True)).to_be_in_viewport()
