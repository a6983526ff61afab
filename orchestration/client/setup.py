"""Connecting a repository to a server."""

import sys
from argparse import Namespace

from orchestration.git.workspace import Workspace
from orchestration.rules.roles import CODE_PREFIX

from .api import Api
from .connections import save_connection, saved_connections
from .console import PASSED, say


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
