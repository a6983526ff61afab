"""Connecting a repository to a server, and making git ask the gate."""

import shlex
import sys
from argparse import Namespace

from orchestration.git.workspace import Workspace
from orchestration.rules.errors import Refused
from orchestration.rules.roles import CODE_PREFIX

from .api import Api
from .connections import save_connection, saved_connections
from .console import PASSED, say

MARK = "# Installed by `cyclegate install-hook`."


def connect(args: Namespace) -> int:
    here = Workspace(".").required()
    api = keep_connection(here, Api(args.url, args.token or sys.stdin.readline()))
    project = api.call("get_caller")["project"]
    text = f"connected to {project} at {api.url}\nnext: `cyclegate open \"Title\" --boundary 'src/**' --switch`"
    say(args, {"project": project, "url": api.url}, text)
    return PASSED


def keep_connection(here: Workspace, api: Api) -> Api:
    """Saves a token that works, or the tokens that a one-time code is good for."""
    folder = str(here.common_dir)
    earlier = saved_connections().get(folder)
    if api.token.startswith(CODE_PREFIX):
        save_connection(folder, earlier)  # If that fails, the code is still unused.
        tokens = api.call("redeem_code")
    else:
        api.call("get_caller")
        tokens = (earlier if earlier and earlier["url"] == api.url else {}) | {"token": api.token}
    save_connection(folder, tokens | {"url": api.url})
    return Api(api.url, tokens["token"])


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
