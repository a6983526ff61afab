"""`cyclegate insights`."""

import sys
from argparse import Namespace

from orchestration.formats.insights import MEASURES, name_of
from orchestration.formats.text import visible, visible_line
from orchestration.rules.words import count

from .api import Api
from .console import PASSED, say


def show(args: Namespace) -> int:
    api, asked = Api.connected(), {"by": args.by, "days": args.days}
    if args.csv and not args.json:
        text = api.download("get_insights_csv", table=args.csv, **asked).decode("utf-8-sig")
        sys.stdout.write(visible(text.replace("\r\n", "\n")) if sys.stdout.isatty() else text)
        return PASSED
    found, lines = api.call("get_insights", **asked), []
    for row in found["writers"]:
        lines.append(visible_line(f"{name_of(row)}: {count(row['cycles'], 'cycle')}"))
        lines += [f"  {each.title:<24} {each.value(row):>9}  {each.basis(row)}".rstrip() for each in MEASURES]
    say(args, found, "\n".join(lines) or "No work was submitted in this time.")
    return PASSED
