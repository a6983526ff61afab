"""`cyclegate demand`: the controller's commands, and reading a state root."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from orchestration.formats.status import status_text
from orchestration.formats.wakeflow.base import Document, Faulty, read_json, without_threads
from orchestration.formats.wakeflow.package import read_package
from orchestration.formats.wakeflow.root import Root
from orchestration.formats.wakeflow.status import account_text
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import BadInput
from orchestration.rules.globs import split_patterns

from . import briefs, state_root
from .api import Api
from .console import PASSED, read_text, say
from .cycles import report
from .lookup import cycle_id
from .package_checks import missing_requirements

RECORDED = "This is what the files say. It is recorded, not proven: Cyclegate ran none of it."


def _packages(args: Namespace) -> list[Document]:
    folder = state_root.workspace(args.workspace) or Path()
    threads, found = state_root.known_threads(folder), {}
    for name in args.files:
        try:
            package = read_package(document := read_json(read_text(name), "package", threads))
            if missing := missing_requirements(package, folder):
                raise Faulty("An input document is missing", missing)
        except Faulty as error:
            raise BadInput(f"{name}: {error.message}", code=error.code) from None
        found[package.task_package_id.lower()] = document
    if len(found) < len(args.files):
        raise BadInput("Two of the files hold the same package. Give each once.")
    for name, _, globs in (typed.partition("=") for typed in args.workstream or []):
        if name.lower() not in found:
            raise BadInput(f"--workstream takes PACKAGE=GLOBS, and there is no package {name!r} among the files.")
        found[name.lower()]["fileBoundary"] = split_patterns(globs)
    return list(found.values())


def open_demand(args: Namespace) -> int:
    return briefs.open_cycle(
        args, "open_demand", packages=_packages(args), controller=args.controller, workstreams=None
    )


def add(args: Namespace) -> int:
    api = Api.connected()
    return _changed(api, args, api.call("add_packages", id=cycle_id(api, args), packages=_packages(args)))


def _changed(api: Api, args: Namespace, cycle: Document) -> int:
    state_root.refresh(api, cycle["whole"] or cycle["id"], state_root.workspace(args.workspace))
    report(args, cycle)
    return PASSED


def prepare(api: Api, cycle: str, folder: Path | None, **order: Any) -> Document:
    """The prompts name files, so those are written first."""
    if folder is None:
        return dict(api.call("prepare_deliveries", id=cycle, **order))
    here = Workspace(".")
    checkouts = {"": str(here.main_folder()), **here.checkouts()} if here.common_dir else {}
    if not order.get("preview"):
        state_root.export(api, cycle, folder)  # If that cannot be done, no lease is taken.
    made = dict(api.call("prepare_deliveries", id=cycle, workspace=str(folder), checkouts=checkouts, **order))
    if made["applied"]:
        state_root.export(api, cycle, folder)
    return made


def dispatch(args: Namespace) -> int:
    api = Api.connected()
    order = {name: getattr(args, name) for name in ("tasks", "later", "group", "policy", "route", "host", "preview")}
    made = prepare(api, cycle := cycle_id(api, args), state_root.workspace(args.workspace), **order)
    blocks = [f"== {each['deliveryId']} ({each['standing']})\n{each['envelope']['prompt']}\n" for each in made["items"]]
    step = f"send each prompt to its window, then `cyclegate demand sent DELIVERY --evidence TEXT --cycle {cycle}`"
    say(args, made, "\n".join([*blocks, f"next: {step if made['applied'] else 'the same without --preview'}"]))
    return PASSED


def review(args: Namespace) -> int:
    api = Api.connected()
    reason = without_threads(args.reason, state_root.known_threads(state_root.workspace(args.workspace)))
    said = {name: getattr(args, name) for name in ("task", "decision", "accept_blocked", "seen")}
    return _changed(api, args, api.call("review_result", id=cycle_id(api, args), reason=reason, **said))


def release(args: Namespace) -> int:
    api = Api.connected()
    answer = api.call("release_window", id=(cycle := cycle_id(api, args)), window=args.window)
    state_root.refresh(api, cycle, state_root.workspace(args.workspace))
    say(args, answer, f"this demand holds no lease on {args.window} now")
    return PASSED


def show(args: Namespace) -> int:
    api = Api.connected()
    account = api.call("get_demand", id=cycle_id(api, args))
    say(args, account, f"{account_text(account)}\n{status_text(api.call('get_cycle', id=account['cycle']))}")
    return PASSED


def export(args: Namespace) -> int:
    api = Api.connected()
    root = state_root.export(api, cycle_id(api, args), state_root.workspace(args.workspace) or Path())
    say(args, {"stateRoot": str(root)}, f"wrote {root}")
    return PASSED


def read(args: Namespace) -> int:
    documents, faults = state_root.read(state_root.find(args.root))
    account = Root(documents, faults).account() | {"proven": False}
    say(args, account, f"{account_text(account)}\n{RECORDED}")
    return PASSED


def import_root(args: Namespace) -> int:
    documents, faults = state_root.read(state_root.find(args.root))
    root = Root(documents, faults)  # Other demands' transport files stay here.
    files = {name: documents[name] for name in root.files()}
    account = Api.connected().call("import_state_root", files=files, faults=root.faults)
    say(args, account, f"{account_text(account)}\n{RECORDED}\n{account['url']}")
    return PASSED
