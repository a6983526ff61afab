"""Filling, escalating and re-pinning the contract's rows."""

import pytest

from orchestration.formats.cdd.cycle import Records

from .support.inline import Agent
from .support.stories import WORK

DEPENDENCIES = "Runtime dependencies"
LOG = ".cdd/unreleased/1/gamma-clarification.md"
TAB = "/projects/shop/cycles/1/contract/"


@pytest.fixture
def unpinned(agent):
    agent.open_brief("title: Retry\nboundary: src/**\ncontract: {Language: TBD, dependencies: α decides}\n")


@pytest.fixture
def owner(operator, repo, agent):
    return Agent(repo, operator.token("shop", "contract_owner"))


def rows(agent):
    return {row["axis"]: row for row in agent.run("rows", "1", "--json").json["items"]}


def repin(agent, value="Only tenacity"):
    return agent.run("pin", "dependencies", value, "--cycle", "1", "--reason", "It has back-off", "--affects", "AC2")


def test_an_agent_as_contract_owner_fills_from_conventions_and_never_guesses(unpinned, agent, owner, operator):
    assert "Language: not pinned" in (page := operator.page("/desk/")) and "<title>Desk" in page
    assert agent.run("prompt").code == 1
    assert owner.run("pin", "language", "Go").code == 1
    assert owner.run("pin", "wire", "--convention", "--reason", "Why not").code == 1
    assert [owner.run("pin", axis, "--convention").code for axis in ("language", "dependencies")] == [0, 0]
    assert rows(agent)["Language"]["source"] == "the convention of shop, by bot (agent)"
    assert agent.run("prompt").code == 0 and not operator.queue()
    assert "Every contract is pinned" in operator.page("/desk/")


def test_without_a_convention_the_row_is_escalated_and_one_answer_pins_it(agent, owner, operator):
    operator.configure(contract={DEPENDENCIES: ""})
    agent.open()
    assert "Never guess" in owner.run("pin", "dependencies", "--convention").err
    for _ in range(2):
        owner.run("escalate", "dependencies", "May it add one?", "--option", "Only tenacity", "--option", "None")
    (request,) = operator.queue()
    assert (request["kind"], agent.status().gate["contract"], agent.run("prompt").code) == ("escalation", "waiting", 1)
    assert "pins nothing" in operator.answer([request], note="TBD")[0]["error"]
    operator.decide("escalation", option="Only tenacity")
    heard = owner.run("wait", "--request", request["id"])
    assert heard.code == 0 and f"{DEPENDENCIES} is now: Only tenacity" in heard.out
    assert f"| {DEPENDENCIES} | Only tenacity |" in agent.run("prompt").out and not operator.queue()


def test_a_question_for_the_coordinator_wakes_it_and_its_answer_needs_approval(unpinned, agent, owner, operator):
    owner.run("pin", "language", "--convention")
    owner.run("escalate", "dependencies", "Did you mean a retry library?", "--to", "coordinator")
    heard = agent.run("wait")
    assert "Did you mean a retry library?" in heard.out and "next: coordinator" in heard.out and not operator.queue()
    agent.run("pin", "dependencies", "Only tenacity")
    assert agent.status().gate["plan"] == "waiting"


def test_two_people_cannot_overwrite_each_other_unawares(unpinned, agent, operator):
    def pin(axis, was, value):
        return operator.post(TAB, {"do": "pin", "axis": axis, "was": was, "value": value})

    assert pin("Language", "TBD", "Go").status_code == pin(DEPENDENCIES, "α decides", "None").status_code == 302
    late = pin("Language", "TBD", "Rust, as I typed it")
    assert late.status_code == 422 and "while you were editing" in late.text and "Rust, as I typed it" in late.text
    assert "already pinned to 'Go'" in agent.run("pin", "language", "Zig").err
    assert operator.send("POST", "/api/v1/cycles/1/brief", {"title": "Mine", "seen": 1}).status_code == 409
    assert rows(agent)["Language"]["value"] == "Go"


def test_a_typed_value_can_become_the_convention(unpinned, agent, operator):
    operator.post(TAB, {"do": "pin", "axis": "Language", "was": "TBD", "value": "Python, Go", "save": "on"})
    assert "Language: Python, Go" in agent.run("brief", agent.open()).out
    body = {"axis": "dependencies", "value": "Any", "save": True}
    refused = operator.browser.post(
        "/api/v1/cycles/1/rows", body, "application/json", headers={"Authorization": f"Bearer {agent.token}"}
    )
    assert refused.status_code == 403


def test_a_repin_needs_its_reason_makes_evidence_stale_and_tells_the_writer(agent, operator, worker):
    agent.work(WORK), operator.decide()
    body = {"axis": "language", "value": "Go", "was": "Python, Shell"}
    for partial in ({}, {"reason": "One language"}):
        assert "needs its reason" in operator.send("POST", "/api/v1/cycles/1/rows", body | partial).text
    assert operator.send("POST", "/api/v1/cycles/1/brief", {"contract": {"language": "Go"}}).status_code == 400
    operator.api("POST", "cycles/1/rows", body | {"reason": "One language", "affects": "AC1"})
    assert agent.status().gate["verify"] != "pass"
    worker.drain()
    heard = agent.run("wait")
    assert (
        "news: operator re-pinned Language from “Python, Shell” to “Go”. Reason: One language. Affects: AC1."
        in heard.out
    )
    assert (agent.status().gate["drift"], agent.status().gate["accept"]) == ("fail", "stale")
    assert "One language" in agent.run("issue", "view", "--json").json["comments"][-1]["body"]
    assert "<del>Python, Shell</del>" in operator.page(TAB)
    assert agent.submit({"src/new.py": None}).json["news"] and not agent.status().json["news"]


def test_a_persons_repin_keeps_the_plans_approval_and_an_agents_does_not(agent, operator):
    agent.open("--full")
    approval = operator.decide("plan")
    first = agent.run("prompt").out
    operator.api("POST", "cycles/1/rows", {"axis": "wire", "value": "N/A", "reason": "No wire", "affects": "Nothing"})
    assert agent.status().gate["plan"] == "pass" and agent.run("prompt").out != first
    assert agent.run("prompt", "--revision", "1").out == first
    operator.api("POST", f"requests/{approval['id']}/revoke")
    operator.decide("plan")
    repin(agent)
    assert agent.status().gate["plan"] == "waiting"


@pytest.mark.parametrize(("outcome", "code", "value"), [("approve", 0, "Only httpx"), ("reject", 1, "None new")])
def test_a_writer_surfaces_an_unworkable_row_and_hears_the_answer(agent, operator, worker, outcome, code, value):
    agent.work(WORK)
    assert "Say why" in agent.run("escalate", "dependencies").err
    asked = agent.run("escalate", "dependencies", "urllib cannot do HTTP/2", "--affects", "AC3", "--json").json
    assert [request["kind"] for request in operator.queue()] == ["escalation"]
    operator.decide("escalation", outcome=outcome, note="Only httpx"), worker.drain()
    assert (agent.run("wait", "--request", asked["id"]).code, rows(agent)[DEPENDENCIES]["value"]) == (code, value)
    assert [request["kind"] for request in operator.queue()] == ["accept"]


def test_a_changed_skill_on_the_target_is_announced_to_cycles_in_flight(agent, worker, repo):
    agent.open()
    repo.commit_on("main", {"README.md": "Other words\n"})
    assert not agent.status().json["news"]
    repo.commit_on("main", {".claude/skills/review/SKILL.md": "Look twice.\n"})
    worker.sweep()
    assert "news: Cyclegate saw that .claude/skills/review/SKILL.md changed on main" in agent.run("status").out
    agent.run("export")
    assert ".claude/skills/review/SKILL.md" in repo.read(".cdd/unreleased/1/gamma-coordination.md")


def read_back(repo):
    return Records("1", {file.name: file.read_bytes() for file in (repo.path / ".cdd/unreleased/1").iterdir()})


def test_what_is_exported_reads_back_unchanged(agent, operator, repo):
    title, value = 'Retry `a | b` *twice*. "Then" stop.', "Only `a|b`, **not** c"
    decoy = "| Axis | Value |\n|-|-|\n" + "".join(f"| {axis} | x |\n" for axis in ("Language", "CLI", "Wire", "Binary"))
    agent.work(WORK, "--issue", decoy, title=title)
    why = {"reason": "# Not a heading\n\n**Axis:** none", "affects": "AC1"}
    operator.api("POST", "cycles/1/rows", {"axis": "dependencies", "value": value, **why})
    agent.submit()
    for verdict in ({"drifts": {"wire": "a | b moved"}, "note": "Verdict: APPROVED\n```\n# Round 9"}, {}):
        form = {"subject": operator.api("GET", "cycles/1/review")["subject"], "confirms": list(rows(agent))}
        operator.api("POST", "cycles/1/review", form | {"approve": True} | verdict)
        assert agent.run("export").code == 0
    records = read_back(repo)
    assert (records.title, records.contract.rows) == (title, agent.run("brief", "--json").json["contract"])
    (entry,) = records.clarifications
    said = [entry.fields[label] for label in ("Author", "Axis", "Old value", "New value", "Affects", "Reason")]
    assert said == ["operator", DEPENDENCIES, "None new", value, "AC1", "# Not a heading **Axis:** none"]
    assert [each.verdict for each in records.review.rounds] == ["changes_requested", "approved"]
    assert [(found.severity, "a | b moved" in found.title) for found in records.findings] == [("D", True)]
    assert agent.run("export", "--json").json == {"written": [], "kept": []}
    repo.commit()
    assert agent.status().gate["accept"] == "waiting"  # Records are bookkeeping, so nothing went stale.
    assert agent.run("scan", "--json").json["cycles"][0]["title"] == title


def test_an_export_never_loses_someones_words_or_follows_a_link(agent, operator, repo, tmp_path):
    agent.work(WORK), repin(agent), operator.decide("plan"), agent.run("export")
    scaffold = ".cdd/unreleased/1/gamma-scaffold.md"
    mine = {scaffold: repo.read(scaffold).replace("# γ", "# My γ"), LOG: repo.read(LOG) + "\nMy own remark"}
    repo.write(mine), repin(agent, "None"), operator.decide("plan")
    assert agent.run("export", "--json").json == {"written": [LOG], "kept": [scaffold]}
    assert repo.read(scaffold) == mine[scaffold] and repo.read(LOG).startswith(mine[LOG])
    assert len(read_back(repo).clarifications) == 2
    agent.open()
    (repo.path / ".cdd/unreleased/2").symlink_to(tmp_path)
    assert "through a link" in agent.run("export").err and not (tmp_path / "gamma-scaffold.md").exists()


@pytest.mark.parametrize("checked_out", [False, True])
def test_the_server_logs_a_repin_on_the_branch_before_announcing_it(agent, operator, worker, repo, checked_out):
    operator.configure(commit_clarifications=True)
    head = agent.work(WORK).json["head"]
    repo.git("switch", "cycle/1" if checked_out else "main")
    early = operator.api("POST", "cycles/1/rows", {"axis": "wire", "value": "N/A", "reason": "None", "affects": "AC1"})
    assert early["logging"] and not early["news"]
    worker.messages.clear(), worker.sweep()
    status = agent.status("1")
    assert status.json["news"] and status.json["stage"] == "review" and repo.git("status", "--short") == ""
    assert ("cyclegate export 1" in status.warnings) == checked_out == (repo.tip("cycle/1") == head)
    if checked_out:
        assert "is checked out in" in status.warnings
        agent.run("export")
        assert "**New value:** N/A" in repo.read(LOG) and not agent.status().warnings
    else:
        assert repo.tip("cycle/1~") == head and "**New value:** N/A" in repo.show(f"cycle/1:{LOG}")
