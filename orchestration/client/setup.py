"""Connecting a repository to a server, and making git ask the gate."""

import shlex
import sys
from argparse import Namespace

from orchestration.git.workspace import Workspace
from orchestration.rules.errors import Refused

from .api import Api
from .connections import save_connection, saved_connections
from .console import PASSED, say

MARK = "# Installed by `cyclegate install-hook`."


def connect(args: Namespace) -> int:
    here = Workspace(".").required()
    api = Api(args.url, args.token or sys.stdin.readline())
    project = api.call("list_projects")["items"][0]
    earlier = saved_connections().get(str(here.common_dir), {})
    kept = earlier if earlier.get("url") == api.url else {}  # the reviewer's and the judge's tokens
    save_connection(str(here.common_dir), kept | {"url": api.url, "token": api.token})
    text = f"connected to {project['slug']} at {api.url}\nnext: `cyclegate open \"Title\" --boundary 'src/**' --switch`"
    say(args, {"project": project["slug"], "url": api.url}, text)
    return PASSED


def install_hook(args: Namespace) -> int:
    target = Api.connected().call("list_projects")["items"][0]["target_branch"]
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
