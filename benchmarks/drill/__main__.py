import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from . import __doc__ as purpose
from .run import drill

STACKS = {"sqlite": "SQLite and the embedded broker", "postgres": "PostgreSQL and Redis"}


def main() -> int:
    parser = argparse.ArgumentParser(prog="make drill ARGS=", description=purpose)
    parser.add_argument("--only", choices=STACKS, help="one stack, and not both")
    parser.add_argument("--writes", type=int, default=2_000, help="submissions and decisions on each stack")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--agents", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    options, failed = vars(parser.parse_args()), False
    for stack in [only] if (only := options.pop("only")) else STACKS:
        folder = Path(tempfile.mkdtemp(prefix="cyclegate-drill-"))
        print(f"{STACKS[stack]}, in {folder}", flush=True)
        faults, figures = drill(folder, team=stack == "postgres", **options)
        for name, value in figures.items():
            print(f"  {name:<42} {value}")
        print("\n".join(f"  FAULT {fault}" for fault in faults) or "  No fault.", flush=True)
        if faults:  # The data and the server's log are kept.
            failed = True
        else:
            shutil.rmtree(folder)
    return int(failed)


sys.exit(main())
