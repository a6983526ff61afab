"""`cyclegate runner`: what the agents are doing, and starting, stopping and pausing them."""

import time
from argparse import Namespace

from orchestration.formats import ansi
from orchestration.formats.text import visible_line
from orchestration.rules.errors import NotFound
from orchestration.rules.runner import ENDINGS

from .api import Api, Document
from .console import PASSED, say
from .lookup import cycle_id


def _line(run: Document) -> str:
    how = ENDINGS[run["ending"]].words if run["ending"] else "running"
    where = f"cycle {run['cycle']}" if run["cycle"] else "inbox"
    return visible_line(
        f"run {run['id']}, {where}: {run['agent']} as {run['job']}: {how} ({run['spend']}) {run['note']}"
    )


def status(args: Namespace) -> int:
    api = Api.connected()
    state = api.call("list_runners") | {"runs": api.call("list_agent_runs", cycle=args.id, limit=20)["items"]}
    lines = [f"paused by {state['paused_by']}"] if state["paused_by"] else []
    lines += [f"runner on {each['name']}: {each['state']}" for each in state["runners"]] or ["No runner is connected."]
    lines += [f"cycle {each['cycle']} is held up: {each['reason']}" for each in state["held_up"]]
    say(args, state, "\n".join([*map(visible_line, lines), *(_line(run).rstrip() for run in state["runs"])]))
    return PASSED


def log(args: Namespace) -> int:
    api = Api.connected()
    if not (number := args.run):
        if not (runs := api.call("list_agent_runs", cycle=(key := cycle_id(api, args)), limit=1)["items"]):
            raise NotFound(f"No runner has started an agent for cycle {key}.")
        number = runs[0]["id"]
    lines: list[Document] = []
    while True:
        page = api.call("get_activity", id=number, after=lines[-1]["number"] if lines else 0)
        lines += page["items"]
        for line in [] if args.json else page["items"]:
            print(ansi.plain(f"{line['kind']:<9} {line['text']}".replace("\n", "\n" + " " * 10)), flush=True)
        if not page["items"]:
            if page["run"]["ending"] or not args.follow:
                say(args, page | {"items": lines}, _line(page["run"]))
                return PASSED
            time.sleep(0.5)


def start(args: Namespace) -> int:
    api = Api.connected()
    state = api.call("start_agents", id=(key := cycle_id(api, args)))
    connected = any(runner["state"] == "up" for runner in state["runners"])
    say(args, state, f"cycle {key} is handed to the runner" + ("" if connected else "\nnext: `cyclegate run`"))
    return PASSED


def stop(args: Namespace) -> int:
    api = Api.connected()
    state = api.call("stop_agents", id=(key := cycle_id(api, args)))
    say(args, state, f"cycle {key}: its agents are told to stop, and their work is kept")
    return PASSED


def pause(args: Namespace) -> int:
    state = Api.connected().call("pause_runners", paused=True)
    say(args, state, f"{state['project']} is paused. The operator can lift that on its Runner page.")
    return PASSED
