"""Who may change a row, who hears of it, and that nobody's pin is lost or asked about twice."""

import re

import pytest

from orchestration.rules.contract import AXES

from .support.stories import WORK, role

TAB = "/projects/shop/cycles/1/contract/"
WHY = {"reason": "It changed", "affects": "AC1"}
TWO_UNPINNED = "title: Retry\nboundary: src/**\ncontract: {Language: TBD, dependencies: TBD}\n"


@pytest.mark.parametrize(
    "deed", [("pin", "language", "--convention"), ("escalate", "language", "Eh?", "--to", "coordinator")]
)
def test_a_token_cannot_take_a_persons_escalation_out_of_the_queue(agent, operator, repo, deed):
    agent.open_brief("title: Retry\nboundary: src/**\ncontract: {Language: TBD}\n")
    operator.post(TAB, {"do": "escalate", "axis": "Language", "question": "The convention is wrong for this cycle"})
    assert operator.queue("escalation")
    role(operator, repo, "contract_owner").run(*deed)
    assert operator.queue("escalation"), f"withdrawn; prompt exits {agent.run('prompt').code}"


def test_a_waived_contract_does_not_hide_an_open_escalation(agent, operator, worker):
    agent.open_brief("title: Retry\nboundary: src/**\ncontract: {wire: TBD}\n")
    operator.waive("1", "contract")
    agent.submit(WORK), operator.decide()
    agent.run("escalate", "dependencies", "This cannot work without httpx")
    assert operator.queue("escalation") and not agent.status().json["ok"]


def test_an_agents_unapproved_repin_is_not_committed_to_a_branch_it_names(agent, operator, worker, repo):
    operator.configure(commit_clarifications=True)
    repo.git("branch", "release")
    before = repo.tip("release")
    agent.run("open", "T", "--branch", "release"), agent.run("prompt", "1")
    agent.run("pin", "dependencies", "Anything", "--cycle", "1", "--reason", "r", "--affects", "a"), worker.drain()
    assert agent.status("1").gate["plan"] == "waiting"
    assert repo.tip("release") == before, repo.show("release:.cdd/unreleased/1/gamma-clarification.md")


def test_a_rejected_repin_is_not_news_or_exported_as_a_repin(agent, operator, repo):
    agent.work(WORK)
    agent.run("pin", "dependencies", "Anything", "--reason", "r", "--affects", "a")
    operator.decide("plan", outcome="reject"), agent.run("export")
    log = "".join(file.read_text() for file in repo.path.glob(".cdd/*/1/gamma-clarification.md"))
    assert "Anything" not in log


def test_the_brief_form_does_not_overwrite_a_row_after_an_unrelated_error(agent, operator):
    agent.open()
    rows = agent.run("rows", "--json").json["items"]
    form = {f"axis_{key}": row["value"] for key, row in zip(AXES, rows, strict=True)}
    form |= {"title": "Mine", "path": "lite", "boundary": "src/**", "seen": "1"}
    operator.post(TAB, {"do": "pin", "axis": "Language", "was": rows[0]["value"], "value": "Go"})  # someone else
    page = operator.post("/projects/shop/cycles/1/edit/", form | {"base": "typo"}).text
    seen = re.search(r'name="seen" value="(\d+)"', page)[1]
    assert "while you were editing" in operator.post("/projects/shop/cycles/1/edit/", form | {"seen": seen}).text
    assert agent.run("rows", "--json").json["items"][0]["value"] == "Go"


def test_two_people_cannot_overwrite_each_others_globs(agent, operator):
    agent.open_brief("{title: T, contract: {scoping: Near the login code}}")
    form = {"do": "pin", "axis": "Package scoping", "was": "Near the login code", "value": "Near the login code"}
    operator.post(TAB, form | {"scope": "core/**"})
    operator.post(TAB, form | {"scope": ""})  # A page that was opened before the first save.
    assert agent.run("brief", "--json").json["brief"]["scope"] == ["core/**"]


def test_new_scope_globs_mid_flight_are_a_repin(agent, operator):
    agent.open_brief("{title: T, contract: {scoping: Near the login code}, scope: [src/**]}")
    operator.decide("plan"), agent.submit(WORK)
    form = {"do": "pin", "axis": "Package scoping", "was": "Near the login code", "value": "Near the login code"}
    operator.post(TAB, form | {"scope": "core/**", "was_scope": "src/**", **WHY})
    assert agent.run("brief", "--json").json["brief"]["scope"] == ["core/**"]
    assert agent.status().json["news"] and "It changed" in operator.page(TAB)


def test_a_writer_at_work_hears_of_a_repin_when_it_submits(agent, operator):
    agent.open(), agent.run("prompt")
    operator.api("POST", "cycles/1/rows", {"axis": "wire", "value": "Rename id to uid", **WHY})
    assert "Rename id to uid" in agent.submit(WORK).out + agent.status().out


def test_a_lite_writer_is_told_of_a_repin_without_a_prompt(agent, operator):
    agent.open()  # --switch, and "lite needs no separate dispatch"
    operator.api("POST", "cycles/1/rows", {"axis": "wire", "value": "Rename id to uid", **WHY})
    assert agent.status().json["news"]


def test_a_question_wakes_the_coordinator_while_another_row_is_unpinned(agent, operator, repo):
    agent.open_brief(TWO_UNPINNED)
    role(operator, repo, "contract_owner").run("escalate", "dependencies", "A retry library?", "--to", "coordinator")
    assert "A retry library?" in agent.run("status").out + agent.run("wait", "--timeout", "0.1").out


def test_a_row_that_a_person_put_back_to_the_convention_needs_no_plan(agent, operator):
    agent.open_brief("title: Retry\nboundary: src/**\ncontract: {Language: Go}\n")
    operator.post(TAB, {"do": "convention", "axis": "Language", "was": "Go"})
    assert not operator.queue(), agent.status().reason("plan")


def test_a_row_that_a_person_pinned_is_not_asked_about_again(agent, operator):
    agent.open()
    agent.run("escalate", "dependencies", "It needs httpx", "--option", "Only httpx")
    operator.decide("escalation", option="Only httpx")
    operator.configure(verify="sh check.sh && true")
    assert not operator.queue("plan"), agent.status().reason("plan")


def test_a_writers_wait_does_not_spin_while_the_coordinator_is_next(agent, operator, repo):
    agent.open_brief("title: Retry\nboundary: src/**\ncontract: {Language: TBD}\n")
    role(operator, repo, "contract_owner").run("escalate", "language", "Which?", "--to", "coordinator")
    assert role(operator, repo, "writer").run("wait", "1", "--timeout", "0.1").code == 3


def test_an_adopted_cycle_keeps_its_branch(connect, repo, tmp_path, worker):
    repo.git("switch", "-c", "cycle/7")
    repo.commit({".cdd/unreleased/7/gamma-scaffold.md": "# Retry\n", **WORK})
    repo.git("update-ref", "refs/remotes/origin/cycle/7", "HEAD")  # As in any fresh clone.
    repo.git("switch", "main"), repo.git("branch", "-D", "cycle/7")
    repo.commit({".cdd/unreleased/6/gamma-scaffold.md": "# Earlier\n"})
    agent = connect(repo)
    assert agent.run("adopt", "7").code == 0
    agent.run("submit", "7", "--wait")
    assert agent.status("7").json["branch"] == "cycle/7"


def test_a_skill_change_reaches_a_writer_that_waits_on_an_escalation(agent, operator, worker, repo):
    agent.open(), agent.run("prompt"), agent.run("escalate", "dependencies", "It needs httpx")
    repo.commit_on("main", {"AGENTS.md": "New rules.\n"}), worker.sweep(), agent.status()
    operator.decide("escalation", note="Only httpx")
    assert any("AGENTS.md" in line for line in agent.status().json["news"])


def test_a_change_to_the_cycles_own_skill_is_announced(agent, worker, repo):
    agent.open("--skill", "skills/go/SKILL.md"), agent.run("prompt")
    repo.commit_on("main", {"skills/go/SKILL.md": "New rules.\n"}), worker.sweep()
    assert agent.status().json["news"]


def test_a_pasted_prompt_keeps_its_skills(agent, operator):
    agent.open("--skill", "skills/go/SKILL.md")
    page = operator.post("/cycles/new/", {"fill": "1", "path": "lite", "pasted": agent.run("prompt").out}).text
    assert "skills/go/SKILL.md" in re.search(r'<textarea name="skills".*?</textarea>', page, re.S)[0]
