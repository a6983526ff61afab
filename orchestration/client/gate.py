"""`cyclegate gate`, by hand or as a git hook, and installing that hook."""

import os
import shlex
import sys
from argparse import Namespace

from orchestration.formats.status import status_text
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import BadInput, Refused

from .api import Api
from .console import EXIT_CODES, PASSED, say
from .work import call_with_commit

MARK = "# Installed by `cyclegate install-hook`."


def gate(args: Namespace) -> int:
    api, here = Api.connected(), Workspace(".")
    if args.hook:
        return max([_rule(api, here, args, new, old) for old, new in _pushes(api)], default=PASSED)
    commit, since = (here.resolve(name) if name and here.common_dir else name for name in (args.revision, args.since))
    return _rule(api, here, args, commit, since)


def _rule(api: Api, here: Workspace, args: Namespace, commit: str, since: str | None) -> int:
    ruling = call_with_commit(api, here, "gate", commit=commit, since=since)
    say(args, ruling, ruling["reason"] + (f"\n{status_text(ruling['cycle'])}" if ruling["cycle"] else ""))
    return EXIT_CODES[ruling["state"]]


def _pushes(api: Api) -> list[tuple[str, str]]:
    """The old and new tip of each push to the target. Both kinds of hook get one line for each ref."""
    lines = [line.split() for line in sys.stdin if line.strip()]
    if any(len(fields) not in (3, 4) for fields in lines):
        raise BadInput("--hook reads what git gives a pre-push or pre-receive hook. Use `cyclegate gate REV` by hand.")
    updates = [(fields[3], fields[1], fields[2]) if len(fields) == 4 else tuple(fields) for fields in lines]
    # An installed hook names the target, so that a push to any other branch needs no server.
    target = os.environ.get("CYCLEGATE_TARGET") or api.project()["target_branch"]
    pushes = [(old, new) for old, new, ref in updates if ref == f"refs/heads/{target}"]
    if any(not new.strip("0") for _, new in pushes):
        raise Refused(f"This push would delete {target}.")
    return pushes


def install_hook(args: Namespace) -> int:
    target = Api.connected().project()["target_branch"]
    here = Workspace(".").required().as_user()
    file = here.location("--git-common-dir") / "hooks" / args.hook
    if configured := here.text("config", "--type=path", "core.hooksPath", ok=(0, 1)):
        raise Refused(
            f"This repository keeps its hooks in {configured}. Add `cyclegate gate --hook` to its {args.hook}."
        )
    if file.exists() and MARK.encode() not in file.read_bytes():
        raise Refused(f"{file} exists. Add `cyclegate gate --hook` to it, with the hook's standard input.")
    file.parent.mkdir(exist_ok=True)
    command = [sys.executable, "-P", "-m", "orchestration.client", "gate", "--hook"]
    file.write_text(f"#!/bin/sh\n{MARK}\nCYCLEGATE_TARGET={shlex.quote(target)} exec {shlex.join(command)}\n")
    file.chmod(0o755)
    say(args, {"hook": str(file)}, f"installed {file}")
    return PASSED
