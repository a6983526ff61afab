"""Commands that become the server's own programs. They exec, so that the client never imports Django."""

import os
import sys
from argparse import Namespace
from typing import NoReturn


def _become(module: str, *arguments: str) -> NoReturn:
    os.execv(sys.executable, [sys.executable, "-P", "-m", f"orchestration.site.{module}", *arguments])


def serve(args: Namespace) -> NoReturn:
    given = {"PORT": args.port, "HOST": args.host, "ONLY": args.only, "WEB_PROCESSES": args.web_processes}
    os.environ |= {f"CYCLEGATE_{name}": str(value) for name, value in given.items() if value is not None}
    _become("supervisor")


def backup(args: Namespace) -> NoReturn:
    _become("parts", "backup", args.file, *(["--json"] if args.json else []))


def restore(args: Namespace) -> NoReturn:
    _become("parts", "restore", args.file, *(["--json"] if args.json else []))


def manage(args: Namespace) -> NoReturn:
    _become("parts", "manage", *args.rest[args.rest.index("manage") + 1 :])


def audit(args: Namespace) -> NoReturn:
    _become("parts", "manage", "audit", *(["--json"] if args.json else []))
