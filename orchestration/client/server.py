"""Commands that become the server's own programs. They exec, so that the client never imports Django."""

import os
import sys
from argparse import Namespace
from typing import NoReturn


def _become(module: str, *arguments: str) -> NoReturn:
    os.execv(sys.executable, [sys.executable, "-P", "-m", f"orchestration.site.{module}", *arguments])


def serve(args: Namespace) -> NoReturn:
    _become("supervisor", *([] if args.port is None else [str(args.port)]))


def manage(args: Namespace) -> NoReturn:
    _become("parts", "manage", *args.rest[args.rest.index("manage") + 1 :])


def audit(args: Namespace) -> NoReturn:
    _become("parts", "manage", "audit", *(["--json"] if args.json else []))
