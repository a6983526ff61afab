"""Dispatches as tasks: how their statuses follow the gate, and what failures allow."""

import random

import pytest

from orchestration.formats import ledger_file
from orchestration.models import Task

from .support.inline import Agent
from .support.stories import WORK

STRAY = {"docs/stray.md": "not offered\n"}


def statuses():
    return {task.key: task.status for task in Task.objects.all()}


def send(agent, *options, cycle="1"):
    return agent.run("prompt", cycle, "--json", *options)


def fail(agent, how, *options, cycle="1"):
    result = agent.run("outcome", cycle, "--failed", how, "--note", "I saw it", "--json", *options)
    assert result.code == 0, result.err
    return result.json


def refusal(result):
    assert result.code == 1, result.out
    return result.json["error"]["code"]


def narrow(agent, operator, boundary):
    agent.run("revise", "1", "--boundary", boundary)
    operator.decide("plan", "1")


def exported(agent):
    assert agent.run("ledger", "export").code == 0
    return ledger_file.load(agent.repo.path / ledger_file.USUAL_PLACE)


def test_a_task_follows_its_cycle_from_dispatch_to_landing(agent, operator):
    agent.open()
    task = send(agent, "--model", "model-a", "--channel", "relay", "--param", "budget=5").json["task"]
    assert (task["task_id"], task["lane"], task["status"]) == ("1-writer", "1", "dispatched")
    assert task["brief_sha256"] == agent.status().json["revision"] and task["params_sha256"]
    assert task["params"] == {"model": "model-a", "channel": "relay", "budget": "5"}
    agent.submit(WORK)
    assert [item["status"] for item in agent.run("ledger", "status", "--json").json["open"]] == ["succeeded"]
    operator.decide()
    assert agent.run("ledger", "status", "--json").json["all_verified"]
    agent.run("land")
    ledger = exported(agent)
    assert [entry["status"] for entry in ledger.entries] == ["dispatched", "succeeded", "verified", "completed"]
    assert (ledger.entries[0]["model"], ledger.entries[0]["params_sha256"]) == ("model-a", task["params_sha256"])


def test_exporting_again_changes_nothing_and_keeps_the_callers_own_lines(agent, repo):
    agent.run("ledger", "append", "--task-id", "mine", "--lane", "x", "--model", "m")
    agent.open()
    send(agent)
    exported(agent)
    before = (repo.path / ledger_file.USUAL_PLACE).read_bytes()
    assert agent.run("ledger", "export", "--json").json["added"] == 0
    assert (repo.path / ledger_file.USUAL_PLACE).read_bytes() == before
    agent.run("cancel")
    assert [(e["seq"], e["status"]) for e in exported(agent).entries[1:]] == [(2, "dispatched"), (3, "voided")]
    assert agent.run("ledger", "status", "--json").json["total"] == 1
    assert agent.run("ledger", "status", "--json", "--ledger", ledger_file.USUAL_PLACE).json["total"] == 2


def test_work_that_was_never_dispatched_is_not_hidden(agent):
    agent.work(STRAY)
    assert "without an open task: cycle 1" in agent.run("ledger", "status").out


@pytest.mark.parametrize(
    ("files", "options", "status"),
    [
        (STRAY, (), "failed-protocol"),
        (None, (), "failed-protocol"),
        ({"src/broken": ""}, ("--exit-code", "0"), "failed-protocol"),
        ({"src/broken": ""}, ("--exit-code", "1"), "succeeded"),
    ],
    ids=["out of bounds", "no change", "false claim", "honest failure"],
)
def test_which_submissions_break_the_protocol(connect, repo, files, options, status):
    agent = connect(repo, verify="test ! -e src/broken")
    agent.open()
    send(agent)
    agent.submit(files, *options)
    assert statuses() == {"1-writer": status}


def test_a_writer_who_rereads_the_prompt_and_puts_it_right_is_never_blocked(agent, operator, repo):
    agent.open()
    prompt = send(agent, "--model", "model-a").json["prompt"]
    for attempt in range(3):
        agent.submit({"docs/stray.md": f"{attempt}\n"})
        again = agent.run("prompt")
        assert (again.code, again.out) == (0, prompt) and "not dispatched" in again.err
    assert statuses() == {"1-writer": "failed-protocol"}
    repo.git("reset", "--hard", "main")
    agent.submit(WORK)
    operator.decide()
    assert statuses() == {"1-writer": "verified"} and exported(agent).flags == []


def test_one_narrower_try_and_then_the_task_is_wrongly_defined(agent, operator, repo):
    agent.open()
    send(agent, "--model", "model-a")
    agent.submit(STRAY)
    assert refusal(send(agent, "--model", "model-b")) == "not_narrower"
    narrow(agent, operator, "src/**,lib/**")
    assert refusal(send(agent)) == "not_narrower"
    narrow(agent, operator, "src/*.py")
    assert send(agent, "--model", "model-b").json["task"]["task_id"] == "1-writer"
    assert fail(agent, "transport")["status"] == "failed-transport"
    assert send(agent, "--model", "model-c").json["task"]["status"] == "dispatched"
    agent.submit({"docs/stray.md": "again\n"})
    assert [e["status"] for e in exported(agent).entries[-3:]] == ["failed-protocol", "failed-definition", "voided"]
    assert refusal(send(agent, "--model", "model-d")) == "ill_defined"
    assert "write a new dispatch" in operator.page("/ledger/?status=failed")

    repo.git("reset", "--hard", "main")
    agent.submit(WORK)
    operator.decide()
    assert statuses() == {"1-writer": "voided", "1-writer-2": "verified"} and exported(agent).flags == []


def test_a_definition_failure_voids_what_rests_on_it_and_nothing_else(agent, operator):
    for cycle, after in (("1", ()), ("2", ("--after", "1")), ("3", ("--after", "2")), ("4", ())):
        agent.open(*after)
        if cycle != "2":
            send(agent, cycle=cycle)
        agent.submit({f"src/part{cycle}.py": "x = 1\n"})
    assert fail(agent, "definition")["failure"] == "failed-definition"
    assert statuses() == {"1-writer": "voided", "3-writer": "voided", "4-writer": "succeeded"}
    assert [agent.status(cycle).gate.get("dispatch") for cycle in "1234"] == ["fail", None, "fail", None]
    assert [request["cycle"] for request in operator.queue("accept")] == ["4"]

    operator.waive("1", "dispatch")
    operator.decide(cycle="1")
    assert agent.status("1").code == 0
    assert "dispatch" not in agent.run("submit", "3", "--wait", "--json").gate


def test_a_second_protocol_failure_that_the_worker_sees_voids_stacked_work_too(agent, operator, repo):
    agent.open_brief("title: First\nboundary: [src/**]\nchecklist: [One, Two]")
    send(agent)
    agent.submit(WORK)
    send(agent, cycle=agent.open("--after", "1"))
    agent.submit({"src/second.py": "y = 2\n"})
    fail(agent, "protocol")
    repo.write({".git/brief.yaml": "checklist: [Two]"})
    agent.run("revise", "1", "-f", ".git/brief.yaml")
    operator.decide("plan", "1")
    assert send(agent, "--model", "a").json["task"]["status"] == "dispatched"
    repo.git("switch", "cycle/1")
    assert "dispatch" not in agent.submit(STRAY).gate
    assert statuses() == {"1-writer": "voided", "2-writer": "voided"}
    assert "rests on 1-writer" in agent.status("2").reason("dispatch")


DIVIDED = """
title: Two parts
workstreams:
  - {name: api, boundary: [src/api/**]}
  - {name: web, boundary: [src/web/**]}
"""


def divide(agent, operator):
    agent.open_brief(DIVIDED)
    for request in operator.queue("plan"):
        operator.answer([request])
    for part in ("api", "web"):
        assert send(agent, cycle=f"1.{part}").json["task"]["lane"] == f"1.{part}"


def test_workstreams_are_verified_only_with_their_whole(agent, operator, repo, worker):
    divide(agent, operator)
    for part in ("api", "web"):
        repo.git("switch", "-C", f"cycle/1.{part}", "main")
        agent.submit({f"src/{part}/a.py": "x = 1\n"})
    worker.drain()
    assert set(statuses().values()) == {"succeeded"}
    operator.decide(cycle="1")
    assert set(statuses().values()) == {"verified"}
    assert [part["id"] for part in agent.run("receipt", "1", "--json").json["workstreams"]] == ["1.api", "1.web"]
    agent.run("land", "1")
    assert set(statuses().values()) == {"completed"}
    assert "receipt 1`" in agent.run("receipt", "1.api").err


def test_a_whole_takes_its_workstreams_with_it_but_a_workstream_spares_its_siblings(agent, operator):
    divide(agent, operator)
    send(agent, "--role", "coordinator")
    fail(agent, "definition", cycle="1.api")
    assert statuses() == {"1.api-writer": "voided", "1.web-writer": "dispatched", "1-coordinator": "dispatched"}
    fail(agent, "definition", "--role", "coordinator")
    assert set(statuses().values()) == {"voided"}


@pytest.mark.parametrize("kind", ["model", "channel"])
def test_the_breaker_refuses_a_third_try_until_a_success(agent, kind):
    agent.open()
    agent.open()
    for cycle in "12":
        send(agent, f"--{kind}", "a", cycle=cycle)
        fail(agent, "transport", cycle=cycle)
        fail(agent, "transport", cycle=cycle)  # Said twice, it is still one failure.
    assert refusal(send(agent, f"--{kind}", "a")) == "circuit_open"
    assert f"the {kind} a failed twice" in agent.run("ledger", "status").out
    assert send(agent, f"--{kind}", "b").json["task"]["status"] == "dispatched"
    agent.submit(WORK)  # The host's own retry of cycle 2 got through.
    assert send(agent, f"--{kind}", "a").code == 0


def test_only_a_person_can_overrule_a_refusal(agent, operator):
    agent.open()
    send(agent, "--model", "a")
    fail(agent, "protocol")
    page, form = Task.objects.get().get_absolute_url(), {"do": "send", "model": "a", "only": "typed words"}
    refused = operator.post(page, form)
    assert refused.status_code == 422 and "narrower" in refused.text and "typed words" in refused.text
    as_agent = {"Authorization": f"Bearer {agent.token}"}
    assert operator.send("POST", "/api/v1/cycles/1/prompts/writer", {"anyway": "please"}, **as_agent).status_code == 403
    assert operator.post(page, form | {"anyway": "The fault was mine"}).status_code == 302
    assert statuses() == {"1-writer": "dispatched"} and "The fault was mine" in operator.page(page)


def test_a_review_is_narrowed_without_touching_the_brief(agent, operator, repo):
    reviewer = Agent(repo, operator.token("shop", "reviewer"))
    agent.work(WORK)
    send(agent, "--role", "reviewer", "--model", "a")
    fail(agent, "protocol", "--role", "reviewer")
    assert refusal(send(agent, "--role", "reviewer", "--model", "b")) == "not_narrower"
    assert send(agent, "--role", "reviewer", "--only", "the wire axis").json["prompt"].endswith("Only: the wire axis\n")
    assert reviewer.run("ledger", "status").code == 1
    assert reviewer.run("outcome", "1", "--role", "reviewer", "--answered-by", "x").code == 1
    operator.decide()
    agent.run("land")
    assert statuses() == {"1-reviewer": "voided"}


def test_another_model_is_flagged(agent, operator):
    agent.open()
    send(agent, "--model", "model-a")
    assert not agent.run("outcome", "--answered-by", "model-a", "--json").json["substituted"]
    assert "but model-a-mini answered" in agent.run("outcome", "--answered-by", "model-a-mini").out
    assert "but model-a-mini answered" in agent.run("ledger", "status").out
    assert "but model-a-mini answered" in agent.status().warnings
    assert "another model answered" in operator.page("/ledger/")


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        (("outcome",), 2, "Say how it failed"),
        (("outcome", "--failed", "protocol"), 2, "needs a note"),
        (("outcome", "--role", "reviewer", "--answered-by", "a"), 2, "No reviewer was dispatched"),
        (("outcome", "--failed", "transport", "--note", "lost"), 1, "did arrive"),
        (("prompt", "--param", "budget"), 2, "NAME=VALUE"),
        (("prompt", "--param", "model=a"), 2, "cannot name a parameter"),
        (("prompt", "--revision", "1", "--model", "a"), 2, "only prints"),
    ],
)
def test_bad_input_changes_no_task(agent, args, code, cause):
    agent.open()
    send(agent)
    agent.submit(WORK)
    result = agent.run(*args)
    assert result.code == code and cause in result.err
    assert statuses() == {"1-writer": "succeeded"}


@pytest.mark.parametrize("seed", range(6))
def test_whatever_happens_the_ledger_is_regular_and_good_work_gets_through(agent, operator, repo, seed):
    rng = random.Random(seed)

    def submit(files):
        repo.git("reset", "--hard", "main")
        agent.submit({path: f"# {rng.random()}\n" for path in files})

    agent.open()
    steps = [
        lambda: send(agent),
        lambda: send(agent, "--model", rng.choice("ab")),
        lambda: operator.api("POST", "cycles/1/prompts/writer", {"model": "a", "anyway": "because"}),
        lambda: agent.run("outcome", "--failed", rng.choice(["transport", "protocol", "definition"]), "--note", "n"),
        lambda: submit(STRAY),
        lambda: submit(WORK),
        lambda: operator.queue("accept") and operator.decide(),
    ]
    send(agent)
    for step in rng.choices(steps, k=16):
        step()
        assert "verified" not in statuses().values() or agent.status().json["ok"]
        assert sum(status != "voided" for status in statuses().values()) <= 1
    submit(WORK)
    operator.decide()
    assert agent.run("land").code == 0
    ledger = exported(agent)
    assert ledger.flags == [] and {key: task.status for key, task in ledger.tasks.items()} == statuses()
    assert list(statuses().values())[-1] == "completed"


def test_the_page_filters_searches_and_shows_a_file_only_as_recorded(agent, operator, repo, tmp_path):
    for title in ("Apples", "Pears"):
        send(agent, cycle=agent.open(title=title))
    found = operator.page("/ledger/?q=pears")
    assert "2-writer" in found and "1-writer" not in found
    assert "No task matches" in operator.page("/ledger/?status=verified")

    agent.run("ledger", "append", "--task-id", "<b>theirs</b>", "--lane", "x", "--model", "m")
    agent.run("ledger", "mark", "--task-id", "<b>theirs</b>", "--status", "verified")
    file = repo.path / ledger_file.USUAL_PLACE
    file.write_bytes(file.read_bytes() + b"<script>\n")
    assert "1 corrupt line" in operator.page("/ledger/")
    page = operator.page("/ledger/recorded/?status=all")
    assert "&lt;b&gt;theirs" in page and "Line 3, it is not JSON: <code>&lt;script&gt;" in page
    assert "goes from dispatched to verified" in page and "tag pass" not in page

    file.rename(tmp_path / "private")
    file.symlink_to(tmp_path / "private")
    page = operator.page("/ledger/recorded/?status=all")
    assert "leads through a link" in page and "theirs" not in page
