"""Runs the parts in turn, each in a new folder. One that fails or lacks its peer does not stop the others."""

import argparse
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

import django

from . import diffs, everyday, peers, results, scale, screens, verify
from .serving import repository

USUAL = ("diffs", "decisions", "verify", "screenshot", "list", "everyday")
ON_REQUEST = ("sheet", "diff-memory", "wide", "scale")


def measure(part: str, folder: Path, args: argparse.Namespace) -> list[dict]:
    """Gives the comparisons with a peer. The other figures are only printed."""
    match part:
        case "diffs":
            gitea = peers.program("gitea", args.gitea)
            return list(diffs.against_gitea(gitea, folder, repository(folder, args.repo), args.rounds))
        case "decisions":
            from .decisions import against_temporal  # It needs the dependency group `bench`.

            return against_temporal(peers.program("temporal", args.temporal))
        case "verify":
            buildbot = peers.program("buildbot", args.buildbot)
            return verify.against_buildbot(buildbot, folder, repository(folder, args.repo))
        case "screenshot":
            peers.require("npm", "Install Node, which pixelmatch needs.")
            return list(screens.against_pixelmatch(folder))
        case "list":
            return everyday.against_gitea(peers.program("gitea", args.gitea), folder, repository(folder, None))
        case "everyday":
            everyday.against_goals(folder, repository(folder, args.repo))
        case "sheet":
            screens.sheet(folder)
        case "diff-memory":
            diffs.memory(folder)
        case "wide":
            os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
            django.setup()
            from . import wide

            wide.measure(folder, args.repo)
        case "scale":
            scale.measure(folder)
    return []


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("--repo", help="a repository to clone and work in (default: 1,800 generated files)")
    for peer in ("gitea", "temporal", "buildbot"):
        parser.add_argument(f"--{peer}", help=f"its program (default: installed into benchmarks/{peers.FOLDER.name}/)")
    parser.add_argument("--rounds", type=int, default=5, help="cold loads of each diff on each side (default: 5)")
    parser.add_argument(
        "--only", choices=USUAL + ON_REQUEST, action="append", help=f"may be repeated (default: {', '.join(USUAL)})"
    )
    args, missed = parser.parse_args(), {}
    if not args.only:
        results.FILE.unlink(missing_ok=True)
    for part in args.only or USUAL:
        started = time.monotonic()
        try:
            with tempfile.TemporaryDirectory() as folder:
                results.keep(measure(part, Path(folder), args))
        except peers.Missing as missing:
            missed[part] = str(missing)
        except Exception as error:
            traceback.print_exc()
            missed[part] = f"It failed with {type(error).__name__}; see above."
        print(f"-- {part} took {time.monotonic() - started:.0f} s, at a load of {os.getloadavg()[0]:.1f}\n", flush=True)
    for part, why in missed.items():
        print(f"{part} was not measured. {why}", file=sys.stderr)
    return 1 if missed else 0


sys.exit(main())
