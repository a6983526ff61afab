"""Commands that follow a cycle: status, waiting and landing."""

import sys
from argparse import Namespace

from orchestration.formats.status import decision_text, status_text
from orchestration.formats.text import visible, visible_line
from orchestration.git.workspace import Workspace

from .api import Api, Document
from .console import EXIT_CODES, FAILED, PASSED, WAITING, complain, listed, say
from .lookup import cycle_id
from .requests import wait_for_answer
from .session import CURRENT
from .waiting import wait_until

AGENTS = ("writer", "coordinator")


def with_local_tip(api: Api, cycle: Document) -> Document:
    """The server may not see this clone, so tell it if the branch here has moved on from what was submitted."""
    here = Workspace(".")
    tip = here.branches(cycle["branch"]).get(cycle["branch"]) if cycle["head"] and here.common_dir else None
    if tip and tip not in (cycle["head"], *cycle["branch_tips"]):
        return dict(api.call("get_cycle", id=cycle["id"], tip=tip))
    return cycle


def report(args: Namespace, cycle: Document, *, with_decision: bool = False, repairs: bool = False) -> int:
    lead = f"{decision_text(cycle['decision'])}\n" if with_decision and cycle["decision"] else ""
    repair = f"\n\n{visible(cycle['repair'].rstrip())}" if repairs and cycle["repair"] else ""
    say(args, cycle, lead + status_text(cycle) + repair)
    return EXIT_CODES[cycle["state"]]


def wait_for_runs(api: Api, cycle: Document, args: Namespace) -> int:
    heard, told = cycle["news"], {""}

    def ended(now: Document) -> bool:
        # Only a person wants these lines. An agent would pay for them.
        if not CURRENT.get() and sys.stderr.isatty() and (doing := _doing(now)) not in told:
            told.add(doing)
            complain(f"... {visible_line(doing)}")
        return not now["running"]

    cycle = wait_until(api, cycle, ended, args.timeout)
    code = report(args, cycle | {"news": list(dict.fromkeys(heard + cycle["news"]))})
    return WAITING if cycle["running"] and code == PASSED else code


def _doing(cycle: Document) -> str:
    rows = cycle["requirements"] if cycle["running"] else []
    running = [str(row["reason"]) for row in rows if row["status"] == "running"]
    failed = any(row["status"] == "fail" for row in rows)
    return running[0] if running else "trying what failed on the target too" if failed else ""


def status(args: Namespace) -> int:
    api = Api.connected()
    return report(args, with_local_tip(api, api.call("get_cycle", id=cycle_id(api, args))))


def wait(args: Namespace) -> int:
    api = Api.connected()
    if args.request:
        return wait_for_answer(api, api.call("get_request", id=args.request), args)
    first = api.call("get_cycle", id=cycle_id(api, args))

    def just_decided(cycle: Document) -> bool:
        return cycle["decision"] is not None and cycle["decision"]["event"] > first["event"]

    def done(cycle: Document) -> bool:
        if cycle["decision"] and cycle["decision"]["event"] > cycle["event"]:
            return False  # It came while the gate was being computed, which may not show it yet.
        yours, blocked = cycle["yours"], cycle["state"] == "blocked"
        answered = cycle["decision_is_news"] and cycle["next_actor"] in AGENTS and (yours or blocked)
        due = answered or (yours and (blocked or cycle["next_actor"] == "reviewer"))
        return not cycle["logging"] and (
            cycle["stage"] in ("accepted", "landed", "held", "cancelled")
            or cycle["revision"] != first["revision"]
            or first["logging"]
            or cycle["whole_accepted"]
            or just_decided(cycle)
            or (due and cycle["stage"] != "checking")
        )

    cycle = wait_until(api, first, done, args.timeout)
    if cycle["whole_accepted"]:
        return report(args, api.call("get_cycle", id=cycle["whole"]), with_decision=True)
    code = report(
        args,
        with_local_tip(api, cycle) if cycle["ok"] else cycle,
        with_decision=cycle["decision_is_news"] or just_decided(cycle),
        repairs=True,
    )
    return code if done(cycle) else WAITING


def list_cycles(args: Namespace) -> int:
    found = Api.connected().call("list_cycles", stage=args.stage, q=" ".join(args.words), limit=1_000)
    lines = [f"{cycle['id']:<6} {cycle['stage']:<10} {visible_line(cycle['title'])}" for cycle in found["items"]]
    say(args, found, listed(lines, found["count"], "Narrow it with a word or --stage.") or "No cycles match.")
    return PASSED


def land(args: Namespace) -> int:
    api = Api.connected()
    cycle = wait_until(api, api.call("land", id=cycle_id(api, args)), lambda now: not now["landing"], args.timeout)
    report(args, cycle)
    return WAITING if cycle["landing"] else PASSED if cycle["landed"] and cycle["ok"] else FAILED


def hold(args: Namespace) -> int:
    return _halt("hold", args)


def cancel(args: Namespace) -> int:
    return _halt("cancel", args)


def _halt(operation: str, args: Namespace) -> int:
    api = Api.connected()
    cycle = api.call(operation, id=cycle_id(api, args), reason=args.reason)
    say(args, cycle, f"cycle {cycle['id']}: {cycle['stage']}")
    return PASSED
