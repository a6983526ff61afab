"""The operator in Chromium, a real server, and a real `cyclegate run` with scripted agents."""

import threading

import psutil
import pytest
from playwright.sync_api import expect

from .support.browser import (
    browsing,
    faults,
    press,
    sign_in,
)
from .support.runner import APPROVES, BROKEN, GOOD, REPORT, Machine, endings
from .support.server import eventually, finished


def hear(runner, words):
    for line in runner.stdout:
        assert "held up" not in line
        if words in line:
            return
    raise AssertionError(runner.stderr.read())


@pytest.mark.any_storage
def test_between_the_plan_and_the_acceptance_a_lie_is_caught_repaired_and_reviewed(server, repo, tmp_path, request):
    operator = server.operator()
    coordinator = operator.add_project(repo.path)
    machine = Machine(repo, operator.token("shop", "runner"))
    server.env["XDG_STATE_HOME"] = str(machine.folder)
    escapes = f"setsid sleep 600 >/dev/null 2>&1 & echo $! >>{tmp_path}/pids; echo half $((1 + 1))"
    lie, repair = {"write": BROKEN, "run": ["sh check.sh"], "say": REPORT}, {"write": GOOD, "say": REPORT}
    stubborn = {"write": {"src/half.py": "y = 1\n"}, "run": [escapes], "hang": True}
    machine.script({"writer:1": [lie, repair], "reviewer": [APPROVES], "writer:2": [stubborn]})
    options = ("run", "--config", machine.config, "--writer", "claude", "--reviewer", "codex")
    runner = server.spawn(*options, token=machine.token, directory=repo.path)
    (deadline := threading.Timer(600, runner.kill)).start()
    request.addfinalizer(deadline.cancel), request.addfinalizer(runner.kill)
    server.cli("open", "Retry failed uploads", "--boundary", "src/**", "--full", token=coordinator)

    with browsing(server.url) as page:
        sign_in(page)
        page.goto("/projects/shop/cycles/1/")
        press(page, "Approve")
        page.goto("about:blank")  # An open page would be drawn again at every event.
        hear(runner, "codex as reviewer: delivered")
        assert [each["kind"] for each in operator.api("GET", "requests?state=all")["items"]] == ["plan", "accept"]
        assert endings(operator) == [("claude", "writer", "delivered")] * 2 + [("codex", "reviewer", "delivered")]
        assert "exited 1" in (sent_back := machine.given("writer:1", 2)["prompt"]) and "you reported 0" in sent_back
        page.goto("/projects/shop/cycles/1/agents/")
        expect(page.locator("#gate")).to_contain_text("7 axes confirmed by codex as reviewer")
        expect(page.locator("#cards").get_by_role("button", name="Accept", exact=True)).to_be_visible()

        operator.api("POST", "cycles", {"title": "Never ends", "boundary": ["src/half.py"]})
        hear(runner, "cycle 2: claude as writer started")
        page.goto("/projects/shop/cycles/2/agents/")
        expect(page.locator(".activity")).to_contain_text("half 2")
        assert faults(page) == []
        press(page, "Stop")
        hear(runner, "claude as writer: stopped")
        assert not psutil.pid_exists(int((tmp_path / "pids").read_text()))
        assert machine.worktree("2").read("src/half.py") == "y = 1\n"

        page.reload()
        press(page, "Start again")
        escaped = int(eventually(lambda: (tmp_path / "pids").read_text().split()[1:])[0])
        runner.kill()
        eventually(lambda: not psutil.pid_exists(escaped))
        assert "Traceback" not in finished(runner).err

        page.goto("/insights/")
        expect(page.get_by_role("list", name="“Done” was true")).to_contain_text("1 of 2 50%")
        assert faults(page) == []
