"""Commands that write and read briefs."""

import json
from argparse import Namespace
from typing import Any

from orchestration.formats.guides import guide_text
from orchestration.formats.status import status_text
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import BadInput, GitFailed, Problem
from orchestration.rules.words import some

from .api import Api
from .branches import check_out, remember
from .console import PASSED, complain, read_text, say
from .cycles import report
from .lookup import cycle_id

LETTERS = {
    "gamma": "coordinator",
    "alpha": "writer",
    "beta": "reviewer",
    "γ": "coordinator",
    "α": "writer",
    "β": "reviewer",
}


def role_named(typed: str) -> str:
    return LETTERS.get(typed.lower(), typed.lower())


def _draft(args: Namespace) -> dict[str, Any]:
    return {
        **{name: getattr(args, name) for name in ("title", "verify", "setup", "issue", "plan", "base")},
        "boundary": args.boundary and "\n".join(args.boundary),
        "forbidden": args.forbid and "\n".join(args.forbid),
        "scope": args.scope,
        "skills": args.skill and "\n".join(args.skill),
        "designs": args.design and "\n".join(args.design),
        "checklist": args.item,
        "anchors": args.anchor and [{"claim": claim, "command": command} for claim, command in args.anchor],
        "workstreams": args.workstream
        and [dict(zip(("name", "boundary"), typed.partition("=")[::2], strict=True)) for typed in args.workstream],
        "interface": args.interface,
        "from_issue": args.from_issue,
        "contract": _contract(args.contract) if args.contract else None,
        "path": "full" if args.full else None,
        "file": read_text(args.file) if args.file else None,
    }


def _contract(file: str) -> dict[str, str]:
    from orchestration.formats.prompt_parts import read_pasted

    if not (rows := read_pasted(read_text(file)).contract):
        raise BadInput(f"{file} holds no implementation contract. `cyclegate check contract` says what is missing.")
    return rows


def open_cycle(args: Namespace, operation: str = "open_cycle", **more: Any) -> int:
    api, here = Api.connected(), Workspace(".")
    if args.switch or args.worktree is not None:
        here.required()
    dirty = here.dirty_versions() if here.common_dir and args.worktree is None else None
    cycle = api.call(
        operation, id=args.id, branch=args.branch, after=args.after or None, already_dirty=dirty, **_draft(args) | more
    )
    if here.common_dir:
        remember(here, cycle)
    lines = [f"opened cycle {cycle['id']}: {cycle['url']}"]
    try:
        if args.switch or args.worktree is not None:
            lines += check_out(api, here, cycle, args.worktree)
    except GitFailed as error:
        raise Problem(
            f"Cycle {cycle['id']} is open, but {error.message} Then run `cyclegate switch {cycle['id']}`."
        ) from None
    say(args, cycle, "\n".join([*lines, status_text(cycle)]))
    return PASSED


def revise(args: Namespace) -> int:
    api, draft = Api.connected(), _draft(args)
    if all(value is None for value in draft.values()):
        raise BadInput("Say what should change, with an option or with -f. See `cyclegate revise --help`.")
    report(args, api.call("revise_brief", id=cycle_id(api, args), reason=args.reason, affects=args.affects, **draft))
    return PASSED


def show(args: Namespace) -> int:
    api = Api.connected()
    found = api.call("get_brief", id=cycle_id(api, args))
    brief = found["brief"]
    rows = {
        **found["contract"],
        "Boundary": ", ".join(brief["boundary"]),
        "Forbidden": ", ".join(brief["forbidden"]),
        "Scope globs": ", ".join(brief["scope"]),
    }
    lines = [f"cycle {found['id']}, revision {found['number']} ({found['digest'][:12]}): {brief['title']}"]
    lines += [f"  {name}: {value}" for name, value in rows.items() if value or name in found["contract"]]
    for check in brief["checks"]:
        where = "".join(f" {word} {check[key]}" for word, key in (("in", "directory"), ("for", "axis")) if check[key])
        lines += [
            f"  {label}{where}: {check[key]}"
            for key, label in (("setup", "Set-up"), ("verify", "Verify"))
            if check[key]
        ]
    lines += [f"  Workstream {each['name']}: {', '.join(each['boundary'])}" for each in brief["workstreams"]]
    for item in brief["checklist"]:
        more = "".join(f"; {key}: {item[key]}" for key in ("bar", "command", "workstream") if item[key])
        lines.append(f"  Item {item['number']} ({item['severity']}): {item['text']}{more}")
    lines += [
        f"  Anchor {each['id']}: {each['claim']}; `{each['command']}`" for each in brief["anchors"] if each["command"]
    ]
    lines += [f"  Screens, {said}" for said in found["screens"]]
    lines.append(f"  Protected: {', '.join(brief['protected']) or 'nothing'}")
    say(
        args,
        found,
        "\n".join([*lines, *(f"\n{text}" for text in (brief["issue"], brief["plan"], brief["interface"]) if text)]),
    )
    return PASSED


def prompt(args: Namespace) -> int:
    api = Api.connected()
    role = role_named(args.role)
    sending = {"model": args.model, "channel": args.channel, "only": args.only, "params": _params(args.param) or None}
    if args.revision is None:
        found = api.call("dispatch", id=cycle_id(api, args), role=role, **sending)
        if found["notice"]:
            complain(f"note: {found['notice']}")
    elif any(sending.values()):
        raise BadInput("--revision only prints an earlier prompt. Leave it out to dispatch.")
    else:
        sent = [each for each in api.call("list_prompts", id=cycle_id(api, args))["items"] if each["role"] == role]
        if not (found := next((each for each in sent[::-1] if each["revision"] == args.revision), None)):
            known = some([str(each["revision"]) for each in sent], 20) or "none"
            raise BadInput(
                f"No {role}'s prompt was handed out for revision {args.revision}. Those that had one: {known}."
            )
    say(args, found, found["prompt"].removesuffix("\n"))
    return PASSED


def _params(typed: list[str]) -> dict[str, str]:
    if any("=" not in pair for pair in typed):
        raise BadInput("Write each --param as NAME=VALUE, as in budget=5.")
    return dict(pair.split("=", 1) for pair in typed)


def guide(args: Namespace) -> int:
    text = guide_text(args.name)
    say(args, {"name": args.name, "text": text}, text.removesuffix("\n"))
    return PASSED


def issue(args: Namespace) -> int:
    api = Api.connected()
    found = api.call("get_issue", id=cycle_id(api, args))
    if not args.json:
        comments = [f"{comment['author']['login']}: {comment['body']}" for comment in found["comments"]]
        parts = (f"{found['title']} ({found['state'].lower()})", found["body"], *comments)
        say(args, found, "\n\n".join(filter(None, parts)))
        return PASSED
    fields = list(found) if args.json is True else args.json.split(",")
    if unknown := [field for field in fields if field not in found]:
        raise BadInput(f"An issue has no field {unknown[0]!r}. Use: {', '.join(found)}.")
    print(json.dumps({field: found[field] for field in fields}))
    return PASSED
