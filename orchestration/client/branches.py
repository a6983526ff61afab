"""Making a cycle's branch in this repository, here or in a checkout of its own."""

from argparse import Namespace
from pathlib import Path

from orchestration.git.workspace import Workspace
from orchestration.rules.words import some

from .api import Api, Document
from .connections import note
from .console import PASSED, say
from .lookup import cycle_id


def known_tip(here: Workspace, branch: str) -> str | None:
    """Of the local branch, or else of the one that was fetched."""
    return here.commit_id(f"refs/heads/{branch}") or here.commit_id(f"refs/remotes/origin/{branch}")


def remember(here: Workspace, cycle: Document) -> None:
    """So that the hook knows this branch for a cycle's, even if the server is away when it first runs."""
    note(True, "branch", str(here.common_dir), cycle["branch"])


def switch(args: Namespace) -> int:
    api, here = Api.connected(), Workspace(".").required()
    cycle = api.call("get_cycle", id=cycle_id(api, args))
    say(args, cycle, "\n".join(check_out(api, here, cycle, args.worktree)))
    return PASSED


def check_out(api: Api, here: Workspace, cycle: Document, worktree: str | None) -> list[str]:
    """With None, in this checkout. A cycle with workstreams has no branch to work on, so each of those gets one."""
    if cycle["workstreams"]:
        if worktree is None:
            return [
                f"each workstream has its own branch: `cyclegate switch {part['id']}`" for part in cycle["workstreams"]
            ]
        lines = []
        for part in cycle["workstreams"]:
            own = api.call("get_cycle", id=part["id"])
            lines += check_out(api, here, own, worktree and str(Path(worktree, part["id"])))
            part["worktree"] = own["worktree"]
        return lines
    remember(here, cycle)
    if worktree is None:
        arguments = _branch_arguments(api, here, cycle, "-c")
        here.stage_what_landed(arguments[-1])
        here.as_user().run("switch", "--quiet", *arguments)
        return [f"switched to {cycle['branch']}", *_bring_in_parts(api, here, cycle)]
    cycle["worktree"] = str(Path(worktree).resolve() if worktree else worktree_for(here, cycle["id"]))
    here.as_user().run("worktree", "add", "--quiet", cycle["worktree"], *_branch_arguments(api, here, cycle, "-b"))
    return [
        f"checked out {cycle['branch']} in {cycle['worktree']}",
        *_bring_in_parts(api, Workspace(cycle["worktree"]), cycle),
    ]


def worktree_for(here: Workspace, key: str) -> Path:
    top = here.main_folder()
    return (top.with_name(f"{top.name}-cycles") / key).resolve()


def _bring_in_parts(api: Api, here: Workspace, cycle: Document) -> list[str]:
    """A parent with workstreams has its work on their branches."""
    parents = [api.call("get_cycle", id=parent) for parent in cycle["after"]]
    named = [part["branch"] for parent in parents if not parent["landed"] for part in parent["workstreams"]]
    if not (branches := list(here.branches(*named)) if named and not cycle["head"] else []):
        return []
    here.as_user().run("merge", "--quiet", "--no-edit", *(f"refs/heads/{branch}" for branch in branches))
    return [f"merged {some(branches, 20)}"]


def _branch_arguments(api: Api, here: Workspace, cycle: Document, create: str) -> list[str]:
    """A new branch starts at the target or the parent cycle, so that it carries no other cycle's work."""
    if here.branches(cycle["branch"]):
        return [cycle["branch"]]
    parents = [api.call("get_cycle", id=parent) for parent in cycle["after"][-1:]]
    names = [cycle["branch"], *(parent["branch"] for parent in parents if not parent["landed"]), cycle["target_branch"]]
    return [create, cycle["branch"], next(filter(None, (known_tip(here, name) for name in names)), "HEAD")]
