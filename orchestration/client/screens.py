"""`cyclegate screens`, `judge` and `upload`."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from orchestration.formats.text import visible, visible_line
from orchestration.rules.errors import BadInput
from orchestration.rules.limits import require_within

from .api import Api, Document
from .console import FAILED, PASSED, WAITING, read_text, reading, say, writing
from .lookup import cycle_id

PICTURES = {"picture": "", "base": "-before", "highlight": "-changes"}


def show(args: Namespace) -> int:
    api = Api.connected()
    key = cycle_id(api, args)
    for name in args.remove:
        api.call("remove_screen", id=key, name=name)
    sheet = api.call("get_screens", id=key)
    if args.save:
        save(api, sheet, Path(args.save), everything=args.all)
    return _report(args, sheet)


def wanted_pictures(screen: Document, *, everything: bool = False) -> list[str]:
    if screen["state"] in ("passed", "unchanged") and not everything:
        return []
    return [kind for kind in PICTURES if screen[kind] and (kind == "picture" or screen[kind] != screen["picture"])]


def save(api: Api, sheet: Document, folder: Path, *, everything: bool = False) -> None:
    """Writes the pictures that need a verdict or a repair, and names them in each screen's `files`."""
    with writing(advice="Choose another folder."):
        folder.mkdir(parents=True, exist_ok=True)
        for screen in sheet["items"]:
            for kind in wanted_pictures(screen, everything=everything):
                file = folder / f"page-{screen['page']}{PICTURES[kind]}.png"
                file.write_bytes(api.download("get_picture", pixels=screen[kind]))
                screen.setdefault("files", {})[kind] = str(file)


def judge(args: Namespace) -> int:
    api, lines = Api.connected(), read_text(args.file)
    return _report(args, api.call("judge_screens", id=cycle_id(api, args), subject=args.subject, lines=lines))


def upload(args: Namespace) -> int:
    api = Api.connected()
    if args.name and len(args.files) > 1:
        raise BadInput("--name is for one file. Leave it out, and each is named after its file.")
    files = {args.name: named_files(args.files).popitem()[1]} if args.name else named_files(args.files)
    sheet = send(api, cycle_id(api, args), files)
    _report(args, sheet)
    at_fault = any(screen["name"] in files and screen["state"] in ("blank", "reused") for screen in sheet["items"])
    return FAILED if at_fault else PASSED


def named_files(names: Iterable[str]) -> dict[str, Path]:
    """Checked before anything is sent, since a server that refuses a large body may hang up on it."""
    files: dict[str, Path] = {}
    for file in map(Path, names):
        if not file.is_file():
            raise BadInput(f"{file} is not a file. Check the path.")
        require_within("screenshot", file.stat().st_size)
        if files.setdefault(file.stem, file) != file:
            raise BadInput(f"{files[file.stem]} and {file} would both be called {file.stem}. Rename one.")
    return files


def send(api: Api, cycle: str, files: dict[str, Path]) -> Document:
    sheet = {}
    for name, file in files.items():
        with reading(file), file.open("rb") as content:
            sheet = api.call("upload_screen", upload=content, id=cycle, name=name)
    return sheet


def sheet_text(sheet: Document) -> str:
    lines = [visible_line(f"cycle {sheet['id']}: {sheet['title']}")]
    lines += [f"criteria: {visible(sheet['criteria'])}"] * bool(sheet["criteria"])
    for screen in sheet["items"]:
        name = screen["name"] + " (uploaded)" * (screen["source"] == "uploaded")
        lines.append(visible_line(f"  page {screen['page']:<3} {screen['state']:<10} {name}"))
        lines += [f"{'':<11}{visible_line(line)}" for line in _details(screen) if line]
    if sheet["pending"] and sheet["subject"]:
        lines.append(
            f"next: visual_judge: look at page {', '.join(map(str, sheet['pending']))} (--save DIR fetches them), "
            f"then `cyclegate judge {sheet['id']} --subject {sheet['subject']} -f FILE` with a JSON line for each"
        )
    elif sheet["taking"] or not sheet["items"]:
        lines.append("The screens are being taken." if sheet["taking"] else "It has no screens.")
    return visible("\n".join(lines))


def _report(args: Namespace, sheet: Document) -> int:
    say(args, sheet, sheet_text(sheet))
    if any(screen["state"] in ("failed", "missing", "blank", "reused") for screen in sheet["items"]):
        return FAILED
    return WAITING if sheet["pending"] or not sheet["subject"] else PASSED


def _details(screen: Document) -> list[str]:
    given = screen["verdict"] or {"issues": []}
    return [
        screen["criteria"] and f"criteria: {screen['criteria']}",
        screen["fault"],
        *(f"{i['category']}: {i['problem']} ({i['evidence']}), by {given['by']}" for i in given["issues"]),
        *(f"{error['kind']}: {error['text']}" for error in screen["errors"] if error["new"]),
        ", ".join(screen.get("files", {}).values()),
    ]
