"""A demand goes from task packages to a person's acceptance, through the same gate as any cycle."""

import json
from datetime import timedelta

import pytest
from django.apps import apps
from django.core import serializers
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from orchestration.models import Cycle, Decision, Event, Request, Run, Submission, WindowLease

from .support.inline import Agent
from .support.packages import ANCHOR, CARD, CLAIM, WORK, Demand, envelope, finding, package, research, saved
from .support.repos import Repository
from .support.stories import role
from .support.tools import inline_tools

ROOT = ".wakeflow-active/current/UP"
TWO = (research("P1", "T1", "Shop"), research("P2", "T2", "Docs"))
THREAD = "0199aaaa-1111-7222-8333-444455556666"


def gate(agent, cycle="UP"):
    return agent.status(cycle).gate


def queries_for_the_account(demand):
    with CaptureQueriesContext(connection) as queries:
        assert demand.account
    return len(queries)


def test_a_demand_goes_from_its_package_to_a_persons_acceptance(agent, operator, repo):
    demand = Demand(agent, package())
    assert demand.refused("dispatch") == "undispatchable"  # Its probe is a command that nobody has approved.
    operator.decide("plan")
    (sent,) = demand.send()
    assert f"{repo.path}/{ROOT}/task-packages/P1.json" in sent["envelope"]["prompt"]
    assert json.loads(repo.read(f"{ROOT}/task-packages/P1.json")) == package()
    assert (demand.leases, repo.git("status", "--porcelain")) == (["Shop"], "")

    first, last = repo.commit({"src/a.py": "a = 1\n"}), repo.commit(WORK)
    answer = demand.result(envelope(commits=[f"shop@{last[:9]} Retry", first]), "--wait")
    assert (answer["cycle"]["head"], answer["result"]["stateRevisionObserved"], demand.leases) == (last, 3, [])
    assert (gate(agent)["anchors"], gate(agent)["results"]) == ("pass", "pass")
    (anchor,) = operator.api("GET", "cycles/UP/anchors")["items"]
    assert (anchor["claimed"]["red"], Run.objects.get(pk=anchor["red_run"]).exit_code) == ("exit 1", 1)

    back = demand("return", "T1")
    assert back["envelope"]["prompt"].startswith("Continue controller review: Shop backfill.")
    demand("sent", back["deliveryId"], "--evidence", "It woke", "--readback", "confirmed")
    demand.review("T1", "accept")
    assert (gate(agent)["accept"], Decision.objects.count(), demand.account["state"]) == ("waiting", 1, "planned")
    operator.decide()
    assert (agent.status("UP").code, demand.account["state"]) == (0, "completed")

    assert demand.refusal(envelope(last, summary="Or"), "--supersede") == "demand-closed"
    assert "task T1 for Shop: accepted by the controller" in agent.run("demand", "show").out

    demand("export")
    read = agent.run("demand", "read", "--json").json
    assert (read["faults"], read["revision"], read["tasks"][0]["status"]) == ([], 4, "accepted")
    assert [(each["standing"], each["intact"]) for each in read["groups"][0]["deliveries"]] == [
        ("sent", True),
        ("sent", None),
    ]
    assert "accepted by the controller" in operator.page("/projects/shop/cycles/UP/tasks/")


def test_a_claimed_red_that_the_worker_did_not_see_is_not_proven(agent, operator, repo):
    demand = Demand(agent, package())
    operator.decide("plan")
    demand.send()
    demand.result(envelope(repo.commit(WORK | {"tests/retry.sh": "true\n"})), "--wait")
    assert (gate(agent)["anchors"], operator.queue()) == ("fail", [])
    assert "contradicts the claim" in operator.page("/projects/shop/cycles/UP/anchors/")
    assert demand.refused("review", "T1", "accept", "--reason", "Fine") == "anchor-not-proven"

    repaired = envelope(repo.commit(WORK))
    assert demand.refusal(repaired) == "supersede-required"
    assert demand.result(repaired, "--supersede", "--wait")["result"]["resultRevision"] == 2
    assert demand.result(repaired, "--supersede")["duplicate"]
    assert (Submission.objects.count(), len(operator.queue("accept"))) == (2, 1)
    demand.review("T1", "rework")
    assert (gate(agent)["results"], operator.queue()) == ("fail", [])


def test_a_malformed_envelope_gets_its_reason_and_loses_nothing(agent, operator, repo):
    demand = Demand(agent, package())
    operator.decide("plan")
    demand.send()
    good = envelope(repo.commit(WORK))
    cases = {
        "envelope-not-json": '{"summary": "Three days of findings",',
        "envelope-malformed": good | {"status": "done"},
        "acceptance-anchor-red-missing": good | {"craftEvidence": [CLAIM | {"red": ""}]},
        "unknown-task": good | {"targetTaskId": "T9"},
        "wrong-window": good | {"targetWindow": "Docs"},
        "dispatch-group-missing": good | {"dispatchGroup": None},
        "unknown-dispatch-group": good | {"dispatchGroup": "G9"},
        "commit-id-missing": good | {"commits": ["the last one"]},
    }
    assert [demand.refusal(each) for each in cases.values()] == list(cases)
    demand.refusal(cases["envelope-not-json"])
    kept = {each["reasons"][0]["code"]: each["text"] for each in demand.account["refused"]}
    assert (len(demand.account["refused"]), kept["envelope-not-json"]) == (len(cases), cases["envelope-not-json"])
    assert json.loads(kept["unknown-task"]) == cases["unknown-task"]
    assert "Three days of findings" in operator.page("/projects/shop/cycles/UP/tasks/")
    assert (demand.leases, demand.account["revision"], Submission.objects.count()) == (["Shop"], 3, 0)
    assert demand.result(good)["result"]["resultRevision"] == 1


def test_work_left_uncommitted_is_judged_as_a_snapshot(agent, operator, repo):
    demand = Demand(agent, package())
    operator.decide("plan")
    repo.write(WORK)
    loose = {"commitDisposition": "left-uncommitted", "commits": [], "evidenceRefs": ["tests/retry.sh:2", "no/log.txt"]}
    notes = demand.result(envelope(group=None, **loose), "--wait")["result"]["forReview"]
    assert [note["code"] for note in notes] == ["commit-expectation-not-met", "evidence-ref-unresolved"]
    assert gate(agent)["anchors"] == "pass"
    assert demand.refused("review", "T1", "accept", "--reason", "Fine") == "evidence-ref-unresolved"


def test_packages_with_file_boundaries_are_workstreams(agent, operator, repo, worker):
    web = package("Web pages", "T2", "Web", workType="documentation", acceptanceAnchors=[], fileBoundary=["src/web/**"])
    demand = Demand(agent, package(), web, options=("--workstream", "P1=src/retry.py,tests/**", "--worktree"))
    operator.decide("plan")
    folders = [
        each["envelope"]["prompt"].split("Only working repository: ")[1].split("\n")[0] for each in demand.send()
    ]
    one, two = (Agent(Repository(folder), agent.token) for folder in folders)
    demand.result(envelope(one.repo.commit(WORK)), "--wait", agent=one)
    assert "proven" in operator.page("/projects/shop/cycles/UP/anchors/")
    assert operator.queue() == []
    demand.result(envelope(two.repo.commit({"src/web/w.py": ""}), "T2", "Web", craftEvidence=[]), agent=two)
    worker.drain()
    assert [task["cycle"] for task in demand.account["tasks"]] == ["UP.p1", "UP.web-pages"]
    assert [request["cycle"] for request in operator.queue("accept")] == ["UP"]


def test_an_added_package_gets_a_workstream_or_goes_on_in_the_one_before(agent):
    def page(name, task, **more):
        return package(name, task, name, workType="documentation", acceptanceAnchors=[], **more)

    demand = Demand(agent, page("a", "T1", fileBoundary="a/**"), page("b", "T2", fileBoundary="b/**"), options=())
    assert "needs a fileBoundary" in demand.run("add", saved(demand.folder, page("c", "T3"))).err
    demand("add", saved(demand.folder, page("c", "T3", dependsOnTaskIds=["T2"])))
    demand("add", saved(demand.folder, page("d", "T4", dependsOnTaskIds=["T1"])), "--workstream", "d=d/**")
    assert [task["cycle"] for task in demand.account["tasks"]] == ["UP.a", "UP.b", "UP.b", "UP.d"]
    assert agent.status("UP.d").json["after"] == ["UP.a"]


def test_a_late_result_goes_to_history_and_leaves_the_lease_alone(agent, repo):
    demand = Demand(agent, TWO[0])
    demand.send()
    demand.result(finding("T1", "Shop"))
    few = queries_for_the_account(demand)
    demand.review("T1", "rework")
    demand.send()
    late = demand.result(finding("T1", "Shop", summary="One more thing"))
    assert (late["result"]["currentResult"], late["controllerReturn"]["required"]) == (False, False)
    assert (demand.leases, demand.account["tasks"][0]["status"]) == (["Shop"], "sent")
    assert (
        json.loads(repo.read(f"{ROOT}/target-results/history/tr-T1__G1__late-r0001.json"))["summary"]
        == "One more thing"
    )
    assert demand.result(finding("T1", "Shop", group="G2"))["result"]["resultRevision"] == 2
    assert (demand.leases, list(repo.path.glob(".wakeflow-local/*/locks/*"))) == ([], [])
    demand.review("T1", "accept")
    assert demand.refusal(finding("T1", "Shop", group="G2", summary="Or"), "--supersede") == "task-already-accepted"
    assert queries_for_the_account(demand) == few


def test_a_window_has_one_lease(agent, operator):
    demand = Demand(agent, TWO[0], research("P2", "T2", "Shop"), research("P3", "T3", "Shop"))
    assert not demand("dispatch", "--preview")["applied"] and demand.leases == []
    (first,) = demand("dispatch")["items"]
    assert demand("dispatch")["items"] == [first]
    assert demand.refused("dispatch", "--task", "T2") == "window-busy"
    demand("sent", first["deliveryId"], "--status", "blocked", "--error", "No such thread")
    assert demand.refused("dispatch", "--task", "T2", "--group", "G1") == "group-fixed"
    demand.send("--task", "T2")
    operator.post("/projects/shop/cycles/UP/tasks/", {"do": "release", "window": "Shop"})
    demand.send("--task", "T3")
    WindowLease.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert demand("dispatch")["items"][0]["deliveryId"] == first["deliveryId"]


def test_an_accepted_prompt_is_never_sent_again(agent, repo):
    demand = Demand(agent, TWO[0])
    file = demand("dispatch")["items"][0]["deliveryFile"]
    assert demand.refused("sent", file) == "delivery-evidence-missing"
    repo.write(repo.edit(file, '"returnRoute": "controller"', '"returnRoute": "none"'))
    assert demand.refused("sent", file, "--evidence", "ok") == "digest-mismatch"
    demand("export")
    assert demand("sent", file, "--status", "failed", "--error", "Timed out")["standing"] == "ambiguous"
    assert (demand.leases, demand.refused("sent", file, "--evidence", "ok")) == (["Shop"], "delivery-run-conflict")
    again = ("sent", file, "--evidence", "ok", "--run-id", "second", "--readback")
    assert [demand(*again, seen)["standing"] for seen in ("pending", "pending", "confirmed")] == [
        *["sent-unconfirmed"] * 2,
        "sent",
    ]
    assert demand.refused("sent", file, "--evidence", "ok", "--run-id", "third") == "already-sent"
    assert demand.account["revision"] == 3


def test_a_group_returns_once_for_each_version_of_its_results(agent):
    demand = Demand(agent, *TWO)
    demand.send()
    assert demand.result(finding("T1", "Shop"))["controllerReturn"]["nextStep"] == "wait-for-group"
    assert demand.refused("return", "T1") == "return-not-due"
    demand.result(finding("T2", "Docs"))
    back = demand("return", "T2")
    assert (demand("return", "T1"), demand.leases) == (back, [])
    demand("sent", back["deliveryId"], "--evidence", "ok", "--readback", "pending")
    assert demand.refused("return", "T1") == "controller-return-sent-unconfirmed"
    demand("sent", back["deliveryId"], "--evidence", "ok", "--readback", "confirmed")
    assert demand("pack")["callbackPlan"]["units"][0]["controllerAlreadyReached"]
    demand.result(finding("T1", "Shop", summary="Corrected"), "--supersede")
    assert demand("return", "T1")["deliveryId"] == "controller-return-G1__r2"


@pytest.mark.parametrize(("policy", "status"), [("per-target", "completed"), ("group-ready", "blocked")])
def test_a_return_can_be_due_before_the_others_answer(agent, policy, status):
    demand = Demand(agent, *TWO)
    demand.send("--policy", policy)
    demand.result(finding("T1", "Shop", status=status))
    assert "- remainingTargets: Docs" in demand("return", "T1")["envelope"]["prompt"]
    demand.result(finding("T2", "Docs"))
    assert demand("return", "T2")["deliveryId"].endswith("__r2")


def test_a_target_cannot_send_to_a_target_or_review(agent, operator, repo):
    demand, target = Demand(agent, *TWO), role(operator, repo, "writer")
    assert demand.refused("dispatch", agent=target) == "target-to-target"
    name = demand("dispatch")["items"][1]["deliveryId"]
    assert demand.refused("sent", name, "--evidence", "ok", agent=target) == "target-to-target"
    demand.result(finding("T1", "Shop"), agent=target)
    assert demand.refused("review", "T1", "accept", "--reason", "Mine", agent=target) == "forbidden"
    assert demand.refused("show", agent=role(operator, repo, "reviewer")) == "forbidden"


def test_a_task_waits_for_what_it_depends_on_even_after_a_redesign(agent, operator):
    demand = Demand(agent, research("P2", "T2", "Docs", dependsOnTaskIds=["T1"]), TWO[0])
    assert len(demand.send()) == 1
    demand.result(finding("T1", "Shop", status="blocked"))
    assert demand.refused("dispatch") == "dependency-not-accepted"
    assert demand.refused("review", "T1", "accept", "--reason", "Go on") == "accept-blocked"
    demand.review("T1", "redesign")
    for _ in range(2):
        demand("add", saved(demand.folder, research("P3", "T3", "Shop", replaces="T1")))
    operator.decide("plan")
    demand.send()
    demand.result(finding("T3", "Shop", group="G2"))
    demand.review("T3", "accept")
    assert demand.send()[0]["envelope"]["taskId"] == "T2"
    assert [task["status"] for task in demand.account["tasks"]] == ["superseded", "sent", "accepted"]


def test_a_test_task_keeps_to_its_card(agent, operator):
    demand = Demand(agent, research("P1", "T1", "Test", workType="test", testExecution=CARD))
    plan = {"steps": [{"planIndex": 0, "serves": "It shows the drop"}]}
    steps = [{"kind": "test-step", "planIndex": n, "step": s, "ref": "log"} for n, s in enumerate(CARD["approvedPlan"])]
    assert "P1.json#testExecution" in demand.send()[0]["envelope"]["prompt"]
    declared = demand.run("align", "T1", saved(demand.folder, plan | {"restart": True}))
    assert (declared.code, declared.json["reasons"][0]["code"]) == (1, "test-restart-not-approved")
    done = finding("T1", "Test", craftEvidence=steps)
    assert demand.refusal(done) == "test-plan-misaligned"
    with inline_tools(agent) as tools:
        assert json.loads(tools("align", stateRoot=ROOT, taskId="T1", plan=plan))["ok"]
    assert demand.result(done)["result"]["forReview"] == []
    demand.review("T1", "rework")
    demand.send()
    (note,) = demand.result(done | {"dispatchGroup": "G2"})["result"]["forReview"]
    assert note["code"] == "test-plan-undeclared", "A plan counts for one round."
    demand.review("T1", "rework")
    assert demand.refused("dispatch") == "test-attempts-used-up"


def test_no_thread_id_is_stored_exported_or_put_in_a_prompt(agent, repo):
    registry = ".wakeflow-local/wakeflow-delivery/hosts/codex/thread-registry/Shop.json"
    repo.write({".git/info/exclude": ".wakeflow-local\n", registry: json.dumps({"threadId": THREAD})})
    demand = Demand(agent, research("P1", "T1", "Shop", objective=f"Ask {THREAD}"))
    demand("sent", demand("dispatch")["items"][0]["deliveryId"], "--evidence", f"{THREAD} took it")
    (repo.path / registry).unlink()
    demand.refusal(f'{{"threadId": "{THREAD}", "summary": "See {THREAD}"')
    demand.result(finding("T1", "Shop", summary=f"See {THREAD}", extra={"thread_id": THREAD}))
    demand("review", "T1", "rework", "--reason", f"As said in thread {THREAD}")
    rows = [row for model in apps.get_app_config("orchestration").get_models() for row in model.objects.all()]
    files = [file.read_text() for file in repo.path.glob(".wakeflow-*/**/*.json*")]
    assert len(files) > 5
    assert THREAD not in serializers.serialize("json", rows) + "".join(files)
    assert demand.account["tasks"][0]["result"]["summary"] == "See [thread id]"


def test_an_export_never_writes_over_another_state_root(agent, repo):
    demand = Demand(agent, TWO[0])
    repo.write({f"{ROOT}/wakeflow-state.json": "{}"})
    assert "another program's state root" in demand.run("dispatch").err
    assert (repo.read(f"{ROOT}/wakeflow-state.json"), demand.leases) == ("{}", [])


def test_an_export_removes_its_own_old_result_and_keeps_one_that_a_target_has_yet_to_record(agent, repo):
    demand = Demand(agent, research("P1", "T1", "Shop"))
    demand("dispatch")
    repo.write({f"{ROOT}/target-results/draft.json": '{"summary": "An hour of work"'})
    demand.result(finding("T1", "Shop"))
    demand.result(finding("T1", "Shop", summary="Better.", resultId="second"), "--supersede")
    assert sorted(file.name for file in repo.path.glob(f"{ROOT}/target-results/*.json")) == [
        "draft.json",
        "second.json",
    ]
    for draft in ('{"summary": "A third try"}', '{"summary": "Half of a fourth'):
        repo.write({f"{ROOT}/target-results/second.json": draft})
        assert "was left as it is" in demand.run("export").err
        assert repo.read(f"{ROOT}/target-results/second.json") == draft


def test_an_imported_state_root_is_recorded_and_never_proven(agent, operator, repo):
    root = {
        "wakeflow-state.json": {"demandKey": "OLD", "title": "<b>Old</b>", "state": "completed", "revision": 2}
        | {"targetTasks": package()["targetTasks"]},
        "task-packages/P1.json": package(demandKey="OLD"),
        "target-results/tr-T1.json": envelope(),
    }
    texts = {name: json.dumps(each) for name, each in root.items()} | {"controller-events.jsonl": '{"type": "a"}\n{"ty'}
    repo.write({f".wakeflow-active/current/OLD/{name}": text for name, text in texts.items()})
    answer = agent.run("demand", "import", "--json").json
    assert (answer["proven"], answer["faults"][0].split(" ")[0]) == (False, "controller-events.jsonl:2:")
    events = Event.objects.count()
    assert agent.run("demand", "import", "--json").json == answer
    assert (Event.objects.count(), Cycle.objects.count(), Request.objects.count()) == (events, 0, 0)
    page = operator.page(f"/records/demands/{answer['id']}/")
    assert ("Claimed red: exit 1" in page, "<b>Old" in page, "status pass" in page) == (True, False, False)
    assert ANCHOR["claim"] in page and "OLD" in operator.page("/records/demands/?q=old")


def test_a_target_takes_the_five_steps_with_the_tools_of_their_own_names(agent, operator, repo, worker):
    with inline_tools(agent) as tools:
        assert not [name for name in tools.listed() if name.startswith("wakeflow_")]
    Demand(agent, package())
    operator.decide("plan")
    with inline_tools(agent) as tools:
        assert len([name for name in tools.listed() if name.startswith("wakeflow_")]) == 4

        def call(name, **arguments):
            return json.loads(tools(f"wakeflow_{name}", **arguments))

        preview = call("prepare_delivery", stateRoot=ROOT, direction="target")["previewDigest"]
        (out,) = call(
            "prepare_delivery", stateRoot=ROOT, direction="target", apply=True, expectedPreviewDigest=preview
        )["items"]
        call("record_delivery", deliveryFile=out["deliveryFile"], status="sent", evidence="ok")
        said = envelope(repo.commit(WORK))
        said["taskId"] = said.pop("targetTaskId")
        assert "acceptance-anchor-missing" in tools.refused(
            "wakeflow_record_target_result", **said | {"craftEvidence": []}
        )
        assert call("record_target_result", **said)["controllerReturn"]["required"]
        assert call("review_pack", stateRoot=ROOT, taskId="T1")["controllerReturnNextStep"] == "build-controller-return"
        back = call("prepare_delivery", stateRoot=ROOT, direction="controller-return", triggerTaskId="T1")
        call("record_delivery", deliveryFile=back["deliveryFile"], status="sent", evidence="ok", readbackOk=True)
        assert call("review_pack", stateRoot=ROOT)["controllerReturnNextStep"] == "controller-return-already-sent"
    worker.drain()
    assert gate(agent)["anchors"] == "pass"
