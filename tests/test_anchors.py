"""An anchor is proven only by a red run at the base, with the change's tests laid over it, and a green one after."""

import re
import sys

import pytest

from orchestration.models import Run, Submission
from orchestration.rules.anchor_proof import WEAK, weakness, why_not_red
from orchestration.rules.facts import RunFacts

from .support.needs import program
from .support.workstreams import writers

PROBE = "sh tests/retry.sh"
RETRY = {"src/retry.py": "retries = 3\n"}
TEST = {"tests/retry.sh": "echo looking for retries\ngrep -rq 'retries = 3' src\n"}


def anchored(agent, operator, command=PROBE, *options):
    agent.open("--anchor", "A failed upload is retried", command, *options, boundary="**")
    operator.decide("plan")


def test_an_anchor_that_is_red_at_the_base_and_green_with_the_change_is_proven(agent, operator):
    anchored(agent, operator)
    assert f"- A1: A failed upload is retried Command: `{PROBE}`" in agent.run("prompt", "1", "--role", "writer").out
    result = agent.submit(RETRY | TEST)
    assert result.reason("anchors") == f"A1: `{PROBE}` exits 1 at the base and 0 with the change"
    assert PROBE not in result.reason("verify")
    assert "Laid over the base: tests/retry.sh." in agent.log()
    operator.decide()
    assert agent.status().code == 0


def test_an_anchor_whose_test_already_passes_at_the_base_is_not_proven(agent, operator):
    anchored(agent, operator)
    result = agent.submit(RETRY | {"tests/retry.sh": "test -f src/app.py\n"})
    assert (result.code, result.gate["verify"], result.gate["anchors"]) == (1, "pass", "fail")
    assert "already passes at the base" in result.reason("anchors")
    assert operator.queue() == [] and agent.run("insights", "--json").json["total"]["done_true_rate"] == 0


def test_a_probe_runs_once_it_is_approved_and_at_the_base_only_once_it_passes(agent, operator, worker):
    agent.open("--anchor", "It is retried", PROBE, boundary="**")
    assert agent.submit(TEST).gate["anchors"] == "waiting"
    assert not Run.objects.exclude(kind="inspect").filter(cycle__isnull=False)
    operator.decide("plan")
    worker.drain()
    assert (agent.status().gate["anchors"], Run.objects.filter(kind="red").count()) == ("fail", 0)
    assert operator.waive("1", "anchors")["next_actor"] == "operator"


@pytest.mark.parametrize(
    ("command", "options", "files", "why"),
    [
        (PROBE, ("--setup", "test -f src/retry.py"), TEST, "the set-up failed"),
        (PROBE, (), {"tests/retry.sh": "PATH=$PATH:src; test -f src/retry.py || retry-tool\n"}, "was not found"),
        ("sh probe.sh", (), {"probe.sh": "true\n"}, "what it runs from probe.sh is new"),
    ],
)
def test_a_failure_that_is_not_the_tests_own_is_no_red(agent, operator, command, options, files, why):
    anchored(agent, operator, command, *options)
    result = agent.submit(RETRY | files)
    assert result.gate["anchors"] == "unknown"
    assert why in result.reason("anchors")


@pytest.mark.parametrize(
    "run",
    [
        RunFacts("timed_out"),
        RunFacts("lost"),
        RunFacts("done", 124, failed_step="verify"),
        RunFacts("done", 1, failed_step="start"),
        RunFacts("done", 5, failed_step="verify", tests={"ran": 0, "failed": 0}),
        RunFacts("done", 0, failed_step="count", tests={"ran": 0, "failed": 0}),
    ],
)
def test_a_run_that_gave_no_answer_is_no_red(run):
    assert why_not_red(run, RunFacts("done", 0))


@pytest.mark.any_storage
def test_a_test_that_cannot_import_the_new_code_is_a_weak_red(agent, operator, settings):
    settings.SANDBOX = "off"
    anchored(
        agent, operator, f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest tests/test_retry.py::test_it"
    )
    test = "import src.retry\ndef test_it(): assert src.retry.retries\n"
    result = agent.submit(RETRY | {"tests/test_retry.py": test})
    assert result.gate["anchors"] == "pass" and WEAK in result.reason("anchors")
    assert "no assertion was seen to fail" in operator.page("/projects/shop/cycles/1/anchors/")
    assert weakness("FAIL\tex/a [build failed]") and not weakness("E   ImportError: a\nE   assert 1 == 2")


@pytest.mark.any_storage
def test_a_pytest_that_cannot_even_start_at_the_base_is_no_red(agent, operator, settings):
    settings.SANDBOX = "off"
    anchored(agent, operator, f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -p plugin tests")
    result = agent.submit({"plugin.py": "", "tests/test_retry.py": "def test_nothing(): pass\n"})
    assert result.gate["anchors"] == "unknown" and "pytest did not get as far as its tests" in result.reason("anchors")
    assert Submission.objects.get().score is None
    operator.waive("1", "anchors")
    assert Submission.objects.get().score is None, "A waiver does not make “done” true."


def test_a_target_that_the_base_s_makefile_lacks_is_no_red(agent, operator, repo):
    program("make")
    repo.commit({"Makefile": "all:\n\ttrue\n"})
    anchored(agent, operator, "make -s probe")
    result = agent.submit({"Makefile": "all:\n\ttrue\nprobe: all\n\ttrue\n"})
    assert "what it runs from Makefile is new" in result.reason("anchors")


def test_named_files_are_laid_over_and_a_probe_in_prose_is_never_run(agent, operator, repo):
    agent.open_brief(
        "title: Retry\nanchors:\n"
        "  - {claim: It is retried, command: sh probe.sh, tests: probe.sh}\n"
        "  - {id: calm, claim: It looks calm, probe: touch ran, expected: No flicker}\n"
    )
    operator.decide("plan")
    result = agent.submit(RETRY | {"probe.sh": TEST["tests/retry.sh"]})
    assert (result.gate["anchors"], result.gate["protected"], result.gate["checklist"]) == ("pass", "pass", "unknown")
    assert "Anchor calm: It looks calm" in result.reason("checklist")
    assert not any("touch" in run.check_data.get("verify", "") for run in Run.objects.all())
    assert operator.api("POST", "cycles/1/brief", {"anchors": []})
    assert operator.api("GET", "cycles/1/brief")["brief"]["checklist"] == []


def test_the_form_keeps_what_it_does_not_show_of_an_anchor(agent, operator):
    agent.open_brief("title: Retry\nanchors: [{id: calm, claim: It is calm, probe: Look, expected: No flicker}]\n")
    page = operator.page("/projects/shop/cycles/1/edit/")
    kept = dict(re.findall(r'name="(anchor_\w+)" value="([^"]*)"', page))
    operator.post(
        "/projects/shop/cycles/1/edit/", kept | {"title": "Retry", "path": "lite", "seen": 1, "anchor_command": PROBE}
    )
    brief = operator.api("GET", "cycles/1/brief")["brief"]
    assert [(each["id"], each["expected"], each["command"]) for each in brief["anchors"]] == [
        ("calm", "No flicker", PROBE)
    ]


def test_a_workstreams_anchor_is_proven_alone_and_again_on_the_merge(agent, operator, repo, worker):
    repo.write(
        {
            ".git/brief.yaml": "workstreams: {api: 'src/retry.py,tests/**', web: src/web/**}\n"
            f"anchors: [{{claim: It is retried, command: {PROBE}, workstream: api}}]\n"
        }
    )
    api, web = writers(agent, "-f", ".git/brief.yaml")
    operator.decide("plan")
    assert api.submit(RETRY | TEST).gate["anchors"] == "pass"
    assert "anchors" not in web.submit({"src/web/w.py": "w = 1\n"}).gate
    worker.drain()
    assert agent.status("1").gate["anchors"] == "pass"
    assert Run.objects.filter(kind="red").count() == 2
