"""Printing, reading files, and exit codes."""

import json
import sys
from argparse import Namespace
from typing import Any

from orchestration.formats.text import visible
from orchestration.rules.errors import BadInput

PASSED, FAILED, CANNOT_JUDGE, WAITING = 0, 1, 2, 3
EXIT_CODES = {"accepted": PASSED, "blocked": FAILED, "waiting": WAITING}


def say(args: Namespace, data: Any, text: str) -> None:
    print(json.dumps(data) if args.json else visible(text))


def complain(text: str) -> None:
    print(visible(text), file=sys.stderr)


def read_text(name: str) -> str:
    try:
        with open(0 if name == "-" else name, encoding="utf-8-sig") as file:
            return file.read()
    except OSError as error:
        raise BadInput(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
