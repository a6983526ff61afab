"""`cyclegate hook`: early word from the gate, before an edit and before the agent stops.

It runs before every edit, so it loads little and leaves the judging to the server. Clients let the action run on any
exit but 2, and on a time-out. So inside a cycle every failure here becomes exit 2, well before that time is up.
"""

import json
import os
import sys
from typing import Any

from orchestration.formats.hook_events import denial, edited_paths, excuses_screens, is_edit
from orchestration.git.head import Checkout, checkout_of
from orchestration.rules.errors import BadInput

from .connections import credentials, note, read_note
from .transport import parsed, request

PATIENCE = {True: 12, False: 2}  # for the server's answer, inside a cycle and outside one
BLOCK = 2
MOST_IN_A_ROW, MOST_FOR_ONE_REASON = 5, 3
Event = dict[str, Any]


class Place:
    """A checkout, with what is known of the cycle on its branch."""

    def __init__(self, checkout: Checkout):
        self.checkout, self.key = checkout, ("branch", checkout.common, checkout.branch)
        self.known = read_note(*self.key)
        self.inside = bool(self.known)

    def ask(self, **question: Any) -> Event:
        """Empty outside a cycle."""
        branch = self.checkout.branch
        if not branch or not (found := credentials(self.checkout.common)):
            if self.inside:
                raise BadInput("This folder has no token. Run the `cyclegate init` line from the project's page.")
            return {}
        self.inside = self.inside or (self.known is None and branch.startswith("cycle/"))
        answer = _post(*found, {"branch": branch, **question}, PATIENCE[self.inside])
        self.inside = answer["cycle"] is not None
        if self.inside != self.known:
            note(self.inside, *self.key)
        return answer if self.inside else {}


def main(args: object = None) -> int:
    event, fault = _event()
    stopping = event.get("hook_event_name") == "Stop"
    if not (fault or stopping or is_edit(event)):
        return 0
    places: list[Place] = []
    try:
        folder = os.path.realpath(str(event.get("cwd") or "."))
        if checkout := checkout_of(folder):
            places.append(Place(checkout))
        try:
            paths = (
                [os.path.realpath(os.path.join(folder, path)) for path in edited_paths(event)] if is_edit(event) else []
            )
        except (BadInput, ValueError) as error:
            paths, fault = [], str(error)
        if fault:
            if places and places[0].ask(event="edit"):
                raise BadInput(fault)
            return 0
        answer = (_on_stop(places[0], event) if places else None) if stopping else _on_edit(places, paths)
    except Exception as error:
        if not any(place.inside for place in places) or (stopping and not _may_send_back(event, "no answer")):
            return 0
        print(f"Cyclegate cannot check this, and this branch is a cycle's. {error} Tell the user.", file=sys.stderr)
        return BLOCK
    if answer:
        print(json.dumps(answer))
    return 0


def _event() -> tuple[Event, str]:
    try:
        event = json.loads(sys.stdin.read())
    except (ValueError, RecursionError):
        event = None
    if isinstance(event, dict) and "hook_event_name" in event:
        return event, ""
    return {}, "The hook was not given an event as JSON."


def _on_edit(places: list[Place], paths: list[str]) -> Event | None:
    own = os.path.realpath(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))
    paths = [path for path in paths if not path.startswith((f"{own}/plans/", f"{own}/projects/"))]  # its own notes
    if not paths:
        return None
    answer = _judge(places[0], paths) if places else {}
    # The session may have started beside the cycle's worktree.
    if not answer and (other := checkout_of(paths[0])) and not (places and places[0].checkout.top == other.top):
        places.append(Place(other))
        answer = _judge(places[-1], paths)
    return denial(answer["reason"]) if answer.get("reason") else None


def _judge(place: Place, paths: list[str]) -> Event:
    here, inside, outside = place.checkout, [], []
    for path in paths:
        name, holder = os.path.relpath(path, here.top), checkout_of(path)
        nested = holder and holder.top != here.top and holder.common == here.common  # another worktree, inside this
        if nested or {"..", ".git"} & set(name.split("/")):
            outside.append(_text(path))
        else:
            inside.append(_text(name))
    return place.ask(event="edit", paths=inside, outside=outside)


def _text(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _on_stop(place: Place, event: Event) -> Event | None:
    tip = place.checkout.fresh_tip
    answer = place.ask(event="stop", tip=tip)
    if answer.get("since") and not excuses_screens(event):
        answer = place.ask(event="stop", tip=tip, paths=_changed(place.checkout.top, answer["since"]))
    if not answer:
        return None
    if _may_send_back(event, answer["reason"]):
        return {"decision": "block", "reason": answer["reason"]}
    return {"systemMessage": f"Cycle {answer['cycle']} is not done: `cyclegate status`."} if answer["reason"] else None


def _changed(top: str, since: str) -> list[str]:
    """What the working tree has changed since it left that commit, whichever tool changed it."""
    from subprocess import run

    def names(*command: str) -> list[bytes] | None:
        ran = run(["git", "--no-optional-locks", "-C", top, *command], capture_output=True, timeout=5)
        return None if ran.returncode else ran.stdout.split(b"\0")[:-1]

    listing = ("--name-only", "--no-renames", "-z")
    found = names("diff", *listing, "--merge-base", since, "--")
    if found is None:  # This clone is behind, so its own work is what it has not pushed.
        found = names("diff", *listing, "HEAD", "--") or []
        found += names("log", *listing, "--format=", "HEAD", "--not", "--remotes") or []
    found += names("ls-files", "--others", "--exclude-standard", "-z") or []
    return [name.decode(errors="backslashreplace") for name in found[:10_000]]


def _may_send_back(event: Event, reason: str) -> bool:
    """In one turn only while the agent gets somewhere, and never often for one and the same reason."""
    key = ("stop", str(event.get("session_id")), str(event.get("cwd")))
    last = read_note(*key)
    again, same = bool(event.get("stop_hook_active")), bool(last) and last["reason"] == reason
    row = (last["row"] if last else MOST_IN_A_ROW) if again else 0
    times = last["times"] if same else 0
    sending = bool(reason) and row < MOST_IN_A_ROW and times < (1 if again else MOST_FOR_ONE_REASON)
    kept = note({"reason": reason, "row": row + sending, "times": times + sending} if reason else None, *key)
    return sending and (kept or not again)


def _post(url: str, token: str, body: Event, patience: float) -> Event:
    headers = {"Authorization": f"Bearer {token.strip()}", "Content-Type": "application/json"}
    status, content = request(url.rstrip("/"), "POST", "/api/v1/hooks", json.dumps(body).encode(), headers, patience)
    return dict(parsed(url, status, content))
