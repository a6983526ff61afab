"""The `cyclegate` command."""

import atexit
import gc
import io
import json
import os
import sys
from importlib import import_module
from itertools import pairwise

from orchestration.rules.errors import BadInput, Problem


def run(arguments: list[str]) -> int:
    from .arguments import parser
    from .console import CANNOT_JUDGE, PASSED

    top = parser("".join(arguments[2:3] if arguments[:1] == ["-C"] else arguments[:1]))
    args, rest = top.parse_known_args(arguments[:1] if arguments[:1] == ["manage"] else arguments)
    if rest and getattr(args, "handler", "") != "server.manage":
        raise BadInput(f"unknown arguments: {' '.join(rest)}. See `{getattr(args, 'prog', top.prog)} --help`.")
    if args.version:
        print(f"cyclegate {import_module('importlib.metadata').version('cyclegate')}")
        return PASSED
    if "handler" not in args:
        top.print_help()
        return CANNOT_JUDGE
    args.json, args.rest = getattr(args, "json", False), arguments
    try:
        os.chdir(getattr(args, "directory", "."))
    except OSError as error:
        raise BadInput(f"Cannot change to {error.filename}: {error.strerror}. Check -C.") from None
    module, function = args.handler.split(".")
    code: int = getattr(import_module(f"orchestration.client.{module}"), function)(args)
    sys.stdout.flush()
    return code


def main() -> int:
    # Looking for garbage among the modules, while they load and again on exit, would take a sixth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if sys.argv[1:] == ["hook"]:  # Building the parser alone would take much of its time.
        return int(import_module("orchestration.client.hook").main())
    from .console import CANNOT_JUDGE, FAILED, complain

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return run(sys.argv[1:])
    except Problem as problem:
        complain(f"error: {problem.message}")
        if "--json" in sys.argv:
            print(json.dumps({"ok": False, "error": {"code": problem.code, "message": problem.message}}))
        if ("check", "model") in pairwise(sys.argv):  # For that check, 2 means that another model answered.
            return 3
        return FAILED if problem.status in (403, 409) else CANNOT_JUDGE
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return 141
