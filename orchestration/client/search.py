"""`cyclegate search`."""

from argparse import Namespace

from orchestration.formats.text import visible_line

from .api import Api
from .console import PASSED, say


def search(args: Namespace) -> int:
    found, lines = Api.connected().call("search", q=" ".join(args.words), kind=args.kind, offset=args.offset), []
    for kind, hits in found.items():
        for hit in hits["items"]:
            lines.append(f"{kind.removesuffix('s')} {hit['id']} ({hit['state']}): {hit['title']}")
            lines += [f"    {hit['excerpt']}"] if hit["excerpt"] else []
        if (shown := (args.offset or 0) + len(hits["items"])) < hits["count"]:
            lines.append(f"{hits['count'] - shown:,} more: `cyclegate search --kind {kind} --offset {shown}`")
    say(args, found, "\n".join(map(visible_line, lines)) or "Nothing matches.")
    return PASSED
