"""`make screenshots`: Cyclegate's own pages through its own visual gate.

One server is the gate. Its project is a copy of this source, whose app is a second Cyclegate showing the demo.
"""

import argparse
import os
import shutil
import sys
import tarfile
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from PIL import Image

from .support.repos import Repository
from .support.server import PASSWORD, Server, eventually

ROOT = Path(__file__).parent.parent
SOURCE = ("orchestration", "templates", "static", "docs")
CYCLES = "/projects/demo/cycles"
PAGES = {
    "queue": "/",
    "acceptance card": "/?q=rice",
    "desk": "/desk/",
    "cycles": "/cycles/",
    "blocked cycle": f"{CYCLES}/2/checks/",
    "diff": f"{CYCLES}/3/diff/",
    "contact sheet": f"{CYCLES}/9/screens/",
    "viewer": f"{CYCLES}/9/screens/#screen-2",
    "inbox": "/inbox/",
    "ledger": "/ledger/",
    "project": "/projects/demo/",
    "screens set-up": "/projects/demo/screens/",
    "settings": "/settings/",
}
STEPS = {"viewer": [{"press": "4"}]}
README = {"blocked cycle · desktop · light": "screenshot.png", "viewer · desktop · light": "screens.png"}
# Both sides show one copy of the demo's data at one moment, or every hash and every "2 min ago" would be a change.
STOPPED_CLOCK = """\
from datetime import datetime
from django.utils import timezone
timezone.now = lambda: datetime.fromisoformat("{}")
"""
SEED = """\
tar -xf demo.tar
python -c 'import glob, os, sqlite3
with sqlite3.connect("data/cyclegate.sqlite3") as data:
    data.execute("UPDATE orchestration_project SET repository = ?", glob.glob(os.path.abspath("data/demo/*/pantry")))'
"""
SCREENS = {
    "seed": SEED,
    "start": "PYTHONPATH=$PWD CYCLEGATE_HOME=$PWD/data python -m orchestration.client serve --port $PORT",
    "ready": "/healthz",
    "sign_in": [
        {"goto": "/login/"},
        {"fill": "[name=username]", "text": "operator"},
        {"fill": "[name=password]", "text": PASSWORD},
        {"press": "Enter"},
        {"wait": "#cards"},
    ],
    "viewports": ["desktop", "phone"],
    "schemes": ["light", "dark"],
    "criteria": "Nothing overlaps, is cut off or scrolls sideways. Text is readable in both schemes.",
}


def demo_data(folder: Path) -> dict[str, bytes | str]:
    server = Server(folder / "demo").start()
    try:
        operator = server.operator()
        operator.send("POST", "/demo/")
        cycles = [cycle["id"] for cycle in operator.api("GET", "cycles")["items"]]
        eventually(lambda: not any(operator.api("GET", f"cycles/{cycle}")["running"] for cycle in cycles), 300)
    finally:
        server.stop()
    with tarfile.open(folder / "demo.tar", "w") as archive:
        archive.add(server.folder / "data", "data")
    return {"demo.tar": (folder / "demo.tar").read_bytes(), "sitecustomize.py": STOPPED_CLOCK.format(datetime.now(UTC))}


def project(folder: Path, base: str) -> Repository:
    """`main` holds the source at the base, and the branch `cycle/1` holds the working tree."""
    repo = Repository.create(folder / "cyclegate", demo_data(folder) | {".gitignore": "__pycache__\n"})
    repo.git("fetch", "--quiet", "--depth=1", ROOT, Repository(ROOT).tip(base))
    repo.git("checkout", "FETCH_HEAD", "--", *SOURCE)
    repo.commit(message="The base")
    repo.git("switch", "--quiet", "--create", "cycle/1")
    for name in SOURCE:
        shutil.rmtree(repo.path / name)
        shutil.copytree(ROOT / name, repo.path / name)
    repo.commit(message="The working tree")
    return repo


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.screenshots", description=__doc__)
    parser.add_argument("pages", nargs="*", metavar="PAGE", help=f"only these, of: {', '.join(PAGES)}")
    parser.add_argument("--base", default="HEAD", metavar="REV", help="what to compare the working tree with")
    parser.add_argument("--stay", action="store_true", help="keep the gate running, to judge in the browser")
    args, out = parser.parse_args(), ROOT / "screenshots"
    pages = [
        {"name": name, "path": PAGES.get(name, name), "steps": STEPS.get(name, [])} for name in args.pages or PAGES
    ]
    with tempfile.TemporaryDirectory() as temporary:
        repo = project(Path(temporary), args.base)
        gate = Server(Path(temporary, "gate"), PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        try:
            operator = gate.start().operator()
            token = operator.add_project(repo.path, setup="", verify="true", ui=list(map("{}/**".format, SOURCE)))
            operator.api("POST", "cycles", {"title": "Cyclegate's own pages", "screens": SCREENS | {"pages": pages}})
            operator.decide("plan")
            print(f"Taking {4 * len(pages)} screens on each side ...", flush=True)
            operator.api("POST", "cycles/1/submissions", {})
            eventually(lambda: not operator.api("GET", "cycles/1")["running"], 3600)
            shutil.rmtree(out, ignore_errors=True)
            shown = gate.cli("screens", "1", "--save", out, "--all", token=token)
            screens = operator.api("GET", "cycles/1/screens")["items"]
            print(
                shown.out + shown.err
                if screens
                else gate.cli("log", "1", token=token).out + gate.cli("status", "1", token=token).out
            )
            for screen in screens:
                if screen["name"] in README and not screen["fault"]:
                    picture = Image.open(out / f"page-{screen['page']}.png").crop((0, 0, 1280, 800))
                    picture.save(ROOT / "docs" / README[screen["name"]], optimize=True)
            if args.stay:
                input(f"{gate.url}{CYCLES.replace('demo', 'shop')}/1/screens/ (operator, {PASSWORD}). Enter stops it. ")
        finally:
            gate.stop()
    return int(not screens or any(screen["fault"] or screen["errors"] for screen in screens))


if __name__ == "__main__":
    sys.exit(main())
