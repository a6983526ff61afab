"""`cyclegate adopt`: put a cycle that is only recorded under the gate."""

from argparse import Namespace

from orchestration.formats.status import status_text

from .api import Api
from .console import PASSED, say


def adopt(args: Namespace) -> int:
    cycle = Api.connected().call(
        "adopt_cycle",
        id=args.id,
        title=args.title,
        boundary=args.boundary and "\n".join(args.boundary),
        forbidden=args.forbid and "\n".join(args.forbid),
    )
    say(args, cycle, f"adopted cycle {cycle['id']} on {cycle['branch']}: {cycle['url']}\n{status_text(cycle)}")
    return PASSED
