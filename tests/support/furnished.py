"""A project called vault with one of everything in it, and a canary word in each."""

from orchestration.models import AgentRun, Cycle, Mailbox, Message, Run, Task, Token

from . import packages, records, screens, workflows
from .inline import Agent, Bearer
from .repos import START, Repository

CANARY = "yellowbird"
STATE_ROOT = {
    "wakeflow-state.json": {"demandKey": "OLD", "title": CANARY, "state": "intake", "revision": 1, "targetTasks": []}
}


def furnish(operator, worker, folder, create=Repository.create):
    """Gives what an address or a body needs to name its things."""
    held = records.scaffold(7, CANARY) | packages.REQUIREMENTS
    repo = create(folder / CANARY, START | held | {"check.sh": f"echo {CANARY}\n"})
    records.work_on_branch(repo, 9, records.scaffold(9, CANARY))
    operator.add_project(repo.path, "vault", setup="", conventions={"variables": {"PRIVATE": "for-operators"}})
    agent = Agent(repo, operator.token("vault", "coordinator", "writer", name=CANARY))

    def call(method, path, body=None, by=agent.token):
        return Bearer(by).api(method, path, body)

    worker.drain()
    repo.write({"src/new.png": (picture := screens.picture(CANARY))})
    agent.work({"src/new.md": f"# {CANARY}\n"}, title=CANARY)
    pixels = call("POST", f"cycles/1/screens?name={CANARY}", picture)["items"][0]["picture"]
    call("POST", "cycles/1/prompts/writer")
    finding = {"path": "src/new.md", "line": 1, "text": CANARY}
    review = {"subject": operator.api("GET", "cycles/1/review?project=vault")["subject"], "approve": False}
    operator.api("POST", "cycles/1/review?project=vault", review | {"findings": [finding]})
    call("POST", "demands", {"packages": [packages.research("P1", "T1", "Shop", summary=CANARY)]})
    (delivery,) = call("POST", "cycles/UP/demand/deliveries")["items"]
    call("POST", "cycles", {"id": "desk", "title": CANARY, "contract": {"language": "TBD"}})
    asked, answered = (call("POST", "requests", {"question": f"{CANARY} {n}?"}) for n in (1, 2))
    operator.answer([answered], note=CANARY)
    call("POST", "workflows/phases", {"path": workflows.PATH, **PHASE})
    call("POST", "designs/cart/rounds", {"batch": workflows.layouts("rail", "navbar"), "prompt": CANARY})
    operator.api("POST", "mailboxes?project=vault", {"name": "bob"})
    Mailbox.objects.get(name="bob").peers.create(name="alice", form="packet", repository=str(repo.path))
    call("POST", "inbox/send", {"to": "operator", "subject": CANARY, "body": CANARY})
    operator.api("POST", "inbox/send?project=vault", {"to": "bob", "subject": CANARY, "body": CANARY})
    runs = operator.token("vault", "runner", name="runner")
    call("POST", "cycles", {"id": "run", "title": CANARY})
    runner = call("POST", "runners", {"machine": CANARY, "agents": AGENTS, "only": ["run"]}, runs)["id"]
    run = call("POST", f"runners/{runner}/claims", {}, runs)["run"]["id"]
    call("POST", f"agent-runs/{run}/reports", {"lines": [["said", CANARY]]}, runs)
    recorded = call("POST", "recorded-demands", {"files": STATE_ROOT})["id"]
    worker.drain()
    return {
        "runner_token": runs,
        "runner": runner,
        "agent_run": AgentRun.objects.get().pk,
        "request": asked["id"],
        "subject": asked["subject"],
        "answered": answered["id"],
        "run": Run.objects.filter(kind=Run.Kind.VERIFY).last().pk,
        "task": Task.objects.filter(cycle__key="1").first().pk,
        "token": Token.objects.get(name=CANARY).pk,
        "message": Message.objects.get(mailbox__name="bob").pk,
        "mailbox": Mailbox.objects.get(name="bob").pk,
        "recorded": recorded,
        "delivery": delivery["deliveryId"],
        "delivery_file": delivery["deliveryFile"],
        "cycle": Cycle.objects.get(key="1").pk,
        "pixels": pixels,
        "head": repo.tip(),
        "trees": f"{repo.tree('main')}:{repo.tree()}",
        "blobs": f"{repo.tip('main:README.md')}:{repo.tip('HEAD:src/new.md')}:new.md",
        "png": repo.tip("HEAD:src/new.png"),
    }


PHASE = {"phase": "plan", "purpose": CANARY, "owed": [[CANARY, CANARY]], "warnings": [[CANARY, CANARY]]}
AGENTS = {"writer": [{"name": "claude"}]}
