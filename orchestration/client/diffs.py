"""`cyclegate diff`: the judged change as a patch."""

from argparse import Namespace

from orchestration.formats.text import visible
from orchestration.rules.words import some

from .api import Api
from .console import PASSED, complain, say, write
from .lookup import cycle_id


def diff(args: Namespace) -> int:
    api = Api.connected()
    found = api.call("get_diff", id=cycle_id(api, args), text=args.text or None)
    if args.json:
        say(args, found, "")
        return PASSED
    # A CR before a line feed hides nothing, and the patch would not apply without it.
    shown = "\r\n".join(map(visible, found["patch"].split("\r\n")))
    write(shown)
    if shown != found["patch"]:
        complain("note: invisible characters are printed as their code points; --json has the exact text")
    if found["binary"] and not args.text:
        complain(f"note: not shown, for holding NUL bytes: {some(found['binary'], 10)}; --text shows the lines")
    return PASSED
