"""The subcommands, their arguments, and which function carries out each."""

import argparse
from functools import cache

from . import agents, briefs, delivery, inbox, offline, packages, requests, runner, screens, server, work, workflows
from .base import Parser, everywhere

DESCRIPTION = """Pin the work, let the agent do it, prove it, and ask the person once.

Exit codes: 0 pass (for a cycle: accepted), 1 failed or refused, 2 cannot judge, 3 still waiting."""


@cache
def parser() -> Parser:
    top = Parser(
        prog="cyclegate",
        description=DESCRIPTION,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    everywhere(top)
    top.add_argument("--version", action="store_true", help="print the version")
    group = top.add_subparsers(metavar="COMMAND")
    families = (
        server.server_commands,
        agents.agent_commands,
        briefs.brief_commands,
        briefs.contract_commands,
        work.work_commands,
        requests.request_commands,
        screens.screen_commands,
        work.ending_commands,
        delivery.delivery_commands,
        delivery.ledger_commands,
        inbox.inbox_commands,
        runner.runner_commands,
        workflows.record_commands,
        workflows.design_commands,
        packages.demand_commands,
        offline.offline_commands,
    )
    for add_commands in families:
        add_commands(group)
    return top


def subcommand(words: str) -> argparse.ArgumentParser:
    """The parser of `status`, or of `issue view`."""
    found: argparse.ArgumentParser = parser()
    for word in words.split():
        found = next(each for each in found._actions if isinstance(each, argparse._SubParsersAction)).choices[word]
    return found
