"""Commands for a cycle's checks: their output, running them again, and stopping them."""

import time
from argparse import Namespace
from collections.abc import Iterator

from orchestration.formats import ansi
from orchestration.rules.errors import NotFound, Refused
from orchestration.rules.tally import described
from orchestration.rules.words import count, duration, short

from .api import Api, Document
from .console import PASSED, say, write
from .cycles import report, wait_for_runs
from .lookup import cycle_id


def log(args: Namespace) -> int:
    api = Api.connected()
    key = cycle_id(api, args)
    runs = api.call("list_runs", id=key)["items"]
    checks = [
        run for run in runs if run["kind"] != "inspect" and (run["id"] == args.run if args.run else run["current"])
    ]
    if not checks:
        which = f"no run {args.run}" if args.run else "run no command for its present submission"
        raise NotFound(f"Cycle {key} has {which}. `cyclegate status {key}` says why.")
    checks.sort(key=lambda run: (run["exit_code"] != 0, run["id"]))  # Failures last, where the eye lands.
    if args.json:
        say(args, {"items": [run | {"log": "".join(output(api, run, args.follow))} for run in checks]}, "")
        return PASSED
    for run in checks:
        where = f" in {run['directory']}" if run["directory"] else ""
        where += " (the base, with the submission's tests)" if run["kind"] == "red" else ""
        write(ansi.plain(f"== run {run['id']} at {short(run['commit'])}{where}, attempt {run['attempt']}\n"))
        for text in output(api, run, args.follow):
            write(text)
        if args.follow:
            run = next(now for now in api.call("list_runs", id=key)["items"] if now["id"] == run["id"])
        write(ansi.plain(_ending(run)) + "\n")
    return PASSED


def output(api: Api, run: Document, follow: bool) -> Iterator[str]:
    page = {"after": 0, "more": True, "active": False}
    while page["more"] or (follow and page["active"]):
        time.sleep(0 if page["more"] else 0.25)
        page = api.call("get_log", id=run["id"], after=page["after"])
        yield ansi.plain(str(page["text"]))


def _ending(run: Document) -> str:
    ending = (
        f"exit {run['exit_code']} in {duration(run['seconds'])}"
        if run["state"] == "done"
        else run["state"].replace("_", " ")
    )
    isolation = run["isolation"] and f"isolation {run['isolation']}"
    details = filter(None, (ending, described(run["tests"]), run["problem"], isolation, *run["toolchain"]))
    return "\n".join(
        [f"== {'; '.join(details)}", *(f"note: {note}" for note in (*run["notes"], run["remedy"]) if note)]
    )


def rerun(args: Namespace) -> int:
    api = Api.connected()
    cycle = api.call("rerun", id=cycle_id(api, args))
    if args.wait:
        return wait_for_runs(api, cycle, args)
    report(args, cycle)
    return PASSED


def stop(args: Namespace) -> int:
    api = Api.connected()
    key = cycle_id(api, args)
    active = [run for run in api.call("list_runs", id=key)["items"] if run["state"] in ("queued", "running")]
    if not active:
        raise Refused(f"Nothing is running for cycle {key}.")
    stopped = [api.call("cancel_run", id=run["id"]) for run in active]
    say(args, {"items": stopped}, f"cancelled {count(len(stopped), 'run')}\nnext: `cyclegate rerun {key}`")
    return PASSED
