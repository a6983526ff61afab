"""Parallel workstreams: kept apart, gated alone, and proven again together."""

import random
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestration.models import Cycle, Run
from orchestration.rules.globs import Globs
from orchestration.rules.overlap import common_path

from .support.stories import SEEDS, judge, report, role
from .support.workstreams import API, TWO, WEB, writers


def test_two_workstreams_cost_one_decision_and_land_together(agent, operator, worker, repo):
    api, web = writers(agent, *TWO, "--interface", "`a` is an int. You must not rename it.")
    for prompt in (api.run("prompt"), web.run("prompt"), agent.run("prompt", "1", "--role", "reviewer")):
        assert "## Frozen interface\n\n`a` is an int." in prompt.out
        repo.write({".git/prompt": prompt.out})
        assert agent.run("check", "prompt", "--strict", ".git/prompt").code == 0
    assert api.submit(WEB).gate["boundary"] == "fail"
    assert api.submit({**API, "src/web/w.py": None}).json["stage"] == "review" and not operator.queue()
    assert api.run("gate", "HEAD").code == 3 and "Submit one" in agent.run("submit", "1").err
    web.submit(WEB), worker.drain()
    assert operator.decide(land=True)["cycle"] == "1"
    worker.drain()
    assert (repo.read("src/api/a.py"), repo.read("src/web/w.py")) == ("a = 1\n", "w = 1\n")
    assert [each.run("wait").code for each in (api, web)] == [0, 0] and not operator.queue()


def test_two_that_pass_alone_and_fail_together_are_blocked(agent, operator, worker):
    operator.configure(verify="test $(grep -r only src | wc -l) -lt 2")
    api, web = writers(agent, *TWO)
    assert api.submit({"src/api/a.py": "only = 1\n"}).gate["verify"] == "pass"
    assert web.submit({"src/web/w.py": "only = 2\n"}).gate["verify"] == "pass"
    worker.drain()
    assert agent.status("1").gate["verify"] == "fail" and not operator.queue()
    assert "merged with the others, cycle 1 fails: verify" in api.run("wait").out
    web.submit(WEB), worker.drain()
    assert agent.status("1").json["stage"] == "review" and api.status().code == 3


def test_every_command_runs_again_on_the_merge_and_a_new_submission_voids_it(agent, operator, worker):
    agent.open_brief("""
title: Both
workstreams: {api: {boundary: src/api/, verify: test ! -e src/web/w.py}, web: src/web/}
checklist: [{text: There, command: test -e src/api/a.py, workstream: api}]
""")
    operator.decide("plan")
    assert "1. [P1] There" in agent.run("prompt", "1.api").out and "There" not in agent.run("prompt", "1.web").out
    for name, files in (("1.api", API), ("1.web", WEB)):
        agent.run("switch", name)
        assert agent.submit(files).gate["verify"] == "pass"
    worker.drain()
    assert "test ! -e src/web/w.py" in agent.status("1").reason("verify")
    agent.submit({"src/web/w.py": None, "src/web/other.py": "1\n"}), worker.drain()
    operator.decide()
    assert agent.status("1").code == 0
    agent.repo.commit({"src/web/late.py": "1\n"})
    assert agent.status("1").gate["accept"] == "stale"
    agent.run("submit")
    assert agent.status("1").gate["integration"] == "waiting" and agent.run("land", "1").code != 0


def test_a_shared_workstream_goes_first(agent, operator, worker, repo):
    agent.open_brief("{title: T, workstreams: {api: src/api/, base: {boundary: src/app.py, shared: true}}}")
    agent.run("switch", "1.api")
    assert "on top of cycle 1.base" in agent.submit(API).reason("change")
    agent.run("switch", "1.base"), agent.submit({"src/app.py": "routes = []\n"}), worker.drain()
    assert agent.status("1.api").reason("change").startswith("1 file")
    operator.decide(land=True), worker.drain()
    assert (repo.tip("main^1"), repo.tip("main^2")) == (repo.tip("cycle/1.base"), repo.tip("cycle/1.api"))


def test_a_conflict_names_its_files_and_a_waived_file_stays_waived_in_the_merge(agent, operator, worker):
    api, web = writers(agent, *TWO)
    for each, files in ((api, API), (web, WEB)):
        each.submit({**files, "README.md": f"{list(files)}\n"})
        each.run("exception", "--waive", "boundary", "--reason", "It is documented there")
        operator.decide(grants=operator.queue()[0]["exceptions"]), worker.drain()
    assert "1.web conflicts with 1.api in README.md" in agent.status("1").reason("integration")
    assert "README.md" in web.run("wait").out
    web.submit({"README.md": "# Shop\n"}), worker.drain()
    assert agent.status("1").gate["boundary"] == "waived" and operator.decide()["cycle"] == "1"


def test_a_finding_on_the_whole_goes_to_the_writer_of_that_file(agent, operator, worker, repo):
    api, web = writers(agent, *TWO, "--full")
    assert api.run("prompt").code == 1 and operator.decide("plan")["cycle"] == "1"
    api.submit(API, *report(repo)), web.submit(WEB, *report(repo)), worker.drain()
    judge(role(operator, repo, "reviewer"), "--finding", "src/web/w.py:1", "P1", "Off by one")
    assert "Finding 1 (P1)" in web.run("wait").out and api.status().code == 3
    web.submit({"src/web/w.py": "w = 2\n"}, "--fixed", "1", *report(repo)), worker.drain()
    assert agent.status("1").json["next_actor"] == "reviewer"


def test_the_workstreams_follow_the_whole(agent, operator, worker):
    api, _ = writers(agent, *TWO)
    api.submit(API)
    operator.api("POST", "cycles/1.api/rows", {"axis": "language", "value": "Go", "reason": "r", "affects": "a"})
    worker.drain()
    assert api.status().gate["drift"] == "fail" and api.status().json["news"]
    agent.run("revise", "1", "--workstream", "api=src/api/**", "--workstream", "docs=README.md"), agent.run("hold", "1")
    assert dict(Cycle.objects.values_list("key", "stage")) == {
        "1": "held",
        "1.api": "held",
        "1.web": "cancelled",
        "1.docs": "held",
    }
    operator.api("POST", "cycles/1/reopen")
    assert api.status().gate["plan"] == "waiting" and len(operator.queue()) == 1


@pytest.mark.parametrize(
    ("one", "other", "said"),
    [
        ("src/**/*.py", "src/new/**", "both could change src/new/.py"),
        ("src", "**/app.py", "both could change src/app.py"),
        ("web/package.json", "web/package-lock.json", "the npm manifest and its lock file"),
        ("db/a*", "db/b*", None),
        ("db/migrations/01*", "db/migrations/02*", "schema and migrations"),
        ("a/migrations/**", "db/schema.rb", "schema and migrations"),
        ("config/a.yml", "config/b.yml", "shared configuration"),
        ("*.toml", "*.lock", "Cargo manifest"),
        ("src/*.py", "src/*/*.py", None),
    ],
)
def test_boundaries_that_overlap_or_split_what_belongs_together_are_refused(agent, repo, one, other, said):
    repo.commit({"Cargo.toml": "", "Cargo.lock": ""})
    result = agent.run("open", "T", "--workstream", f"a={one}", "--workstream", f"b={other}")
    assert (result.code, Cycle.objects.count()) == ((2, 0) if said else (0, 3)) and (said or "") in result.err


def test_overlap_with_another_open_cycle_is_shown_on_both(agent):
    agent.open(boundary="src/*.py"), agent.open(boundary="docs/**"), agent.open(boundary="**/new.py")
    assert "cycle 3 (as in src/new.py)" in agent.status("1").warnings and "cycle 1" in agent.status("3").warnings
    agent.run("cancel", "3")
    assert not agent.status("1").warnings and not agent.status("2").warnings


PATHS = ["".join(letters) for size in range(1, 8) for letters in product("ab/", repeat=size)]
PATHS = [path for path in PATHS if "" not in path.split("/")]
patterns = st.lists(st.sampled_from(["a", "b", "/", "*", "**", "**/", "?"]), min_size=1, max_size=4).map("".join)


@given(patterns, patterns)
def test_the_overlap_test_agrees_with_brute_force(one, other):
    first, second, path = Globs([one]), Globs([other]), common_path([one], [other])
    if path is None:
        assert not any(first.covers(each) and second.covers(each) for each in PATHS)
    else:
        assert first.covers(path) and second.covers(path) and not {"", ".", ".."} & set(path.split("/"))


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_no_sequence_of_actions_lets_through_what_is_neither_passed_nor_waived(agent, operator, worker, repo, seed):
    """Held to our own record of what is wrong with the work, and of what a person excused."""
    chance, reviewer = random.Random(seed), role(operator, repo, "reviewer")
    parts = writers(agent, *TWO, "--item", "It reads well")
    faults = {"boundary": "core/bad.py", "verify": "src/{}/broken.py", "drift": "src/{}/wrong.go"}
    waived = set()

    def write(name=""):
        risk, name = 0 if name else 0.3, name or chance.choice(["api", "web"])
        writer = parts[name == "web"]
        present = {
            path.format(name): None for path in faults.values() if (writer.repo.path / path.format(name)).exists()
        }
        fault = {chance.choice(list(faults.values())).format(name): "BROKEN\n"} if chance.random() < risk else {}
        writer.repo.commit({**present, f"src/{name}/work.py": f"{chance.random()}\n", **fault})
        writer.run("submit")

    def waive():
        cycle = chance.choice(["1", "1.api", "1.web"])
        for key, subject in operator.api("GET", f"cycles/{cycle}/waivers").items():
            body = {"requirement": key, "reason": "Fine", "subject": subject}
            if operator.send("POST", f"/api/v1/cycles/{cycle}/waivers", body).status_code == 200:
                waived.add(key)

    def accept():
        for request in operator.queue():
            ticks = {"confirms": ["language", "scoping", "wire", "compatibility"], "settles": {1: "work.py"}}
            operator.answer([request], chance.choice(["approve"] * 5 + ["revise"]), note="So", **ticks)

    def review():
        judge(
            reviewer,
            *chance.choice([["--approve", "--confirm", "wire,compatibility"], ["--request-changes", "--note", "No"]]),
        )

    def move_target():
        repo.commit({"README.md": f"{chance.random()}\n"})

    steps = [write] * 4 + [accept] * 6 + [worker.sweep] * 6 + [waive, review, move_target]

    def mend():
        """Nor may any sequence leave honest work stuck."""
        worker.sweep(), operator.answer(operator.queue(), "revise", note="Again")
        write("api"), write("web"), worker.sweep()
        judge(reviewer, "--approve", "--confirm", "wire,compatibility")
        operator.decide(settles={1: "work.py"})

    for step in [*chance.choices(steps, k=25), mend, *chance.choices(steps, k=25), mend]:
        step()
        status = agent.status("1")
        assert status.json["ok"] == (set(status.gate.values()) <= {"pass", "waived"})
        if status.json["ok"]:
            cycle = Cycle.objects.get(key="1")
            store, files = cycle.project.store, cycle.change.first_paths
            assert all(store.is_ancestor(part.repo.tip(), cycle.head) for part in parts)
            assert cycle.change.target == repo.tip("main")
            assert {
                key for key, path in faults.items() if {path.format("api"), path.format("web")} & set(files)
            } <= waived
            assert (
                "verify" in waived or Run.objects.filter(cycle=cycle, commit=cycle.change.merged, exit_code=0).exists()
            )
    assert status.json["ok"]
