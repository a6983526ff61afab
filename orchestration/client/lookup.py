"""Which cycle a command is about, where it names none."""

from argparse import Namespace

from orchestration.git.workspace import Workspace
from orchestration.rules.errors import BadInput
from orchestration.rules.words import some

from .api import Api, Document

ENDED = ("landed", "cancelled")


def cycles_on_this_branch(api: Api, here: Workspace | None = None) -> tuple[str, list[Document]]:
    """The open ones, or else the one that ended last."""
    here = here or Workspace(".")
    branch = here.current_branch() if here.common_dir else ""
    found = api.call("list_cycles", branch=branch, stage="all")["items"] if branch else []
    return branch, [cycle for cycle in found if cycle["stage"] not in ENDED] or found[:1]


def open_cycle_here(api: Api) -> str | None:
    here = [cycle for cycle in cycles_on_this_branch(api)[1] if cycle["stage"] not in ENDED]
    return here[0]["id"] if len(here) == 1 else None


def cycle_id(api: Api, args: Namespace) -> str:
    return str(args.id or cycle_here(api, Workspace("."))["id"])


def cycle_here(api: Api, here: Workspace) -> Document:
    """Its row in the list of cycles."""
    branch, found = cycles_on_this_branch(api, here)
    if branch and all(cycle["stage"] in ENDED for cycle in found):
        # One that was opened without --switch takes the branch that its first work comes from.
        unmade = [cycle for cycle in api.call("list_cycles", limit=1_000)["items"] if not cycle["head"]]
        made = here.branches() if unmade else {}
        unmade = [cycle for cycle in unmade if cycle["branch"] not in made]
        found = unmade if len(unmade) == 1 else found
    if len(found) == 1:
        return found[0]
    if found:
        raise BadInput(f"Several cycles use the branch {branch}: {some([c['id'] for c in found], 10)}. Name one.")
    where = f"No cycle uses the branch {branch}" if branch else "There is no branch here to find the cycle by"
    raise BadInput(f"{where}. Name the cycle (`cyclegate list` shows them), or open one with `cyclegate open`.")
