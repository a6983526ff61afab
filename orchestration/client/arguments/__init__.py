"""The subcommands, their arguments, and which function carries out each."""

import argparse
from functools import cache

from . import (
    agents,
    briefs,
    delivery,
    inbox,
    offline,
    packages,
    requests,
    runner,
    screens,
    search,
    server,
    work,
    workflows,
)
from .base import Parser, everywhere

DESCRIPTION = """Pin the work, let the agent do it, prove it, and ask the person once.

A small job is `cyclegate open TITLE --boundary GLOBS --switch`, then `cyclegate submit --wait`.
Exit codes: 0 pass (for a cycle: accepted), 1 failed or refused, 2 cannot judge, 3 still waiting."""
SECTIONS = {
    "Open a cycle": [briefs.brief_commands],
    "Submit work, and follow it": [work.work_commands, requests.request_commands, search.search_commands],
    "End a cycle": [work.ending_commands],
    "Run a server": [server.server_commands],
    "Connect a repository": [agents.agent_commands],
    "Contracts, reviews and screens": [briefs.contract_commands, screens.screen_commands],
    "Delivery": [delivery.delivery_commands, delivery.ledger_commands],
    "Agents that work by themselves": [inbox.inbox_commands, runner.runner_commands],
    "Records, designs and task packages": [
        workflows.record_commands,
        workflows.design_commands,
        packages.demand_commands,
    ],
    "Without a server": [offline.offline_commands],
}


@cache
def parser(wanted: str = "") -> Parser:
    """With `wanted`, it stops at the section that has this command. All of them take an eighth of a short run."""
    top = Parser(
        prog="cyclegate",
        usage="%(prog)s [-h] [-C DIR] [--json] [--version] COMMAND ...",
        description=DESCRIPTION,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    everywhere(top)
    top.add_argument("--version", action="store_true", help="print the version")
    group = top.add_subparsers(prog="cyclegate", metavar="COMMAND", help=argparse.SUPPRESS)
    lines = []
    for heading, families in SECTIONS.items():
        known = len(group.choices)
        for add_commands in families:
            add_commands(group)
        if wanted in group.choices:
            return top
        lines += [f"\n{heading}:", *(f"  {each.dest:<13} {each.help}" for each in group._choices_actions[known:])]
    top.epilog = "\n".join(lines).lstrip()
    return top


def subcommand(words: str) -> argparse.ArgumentParser:
    """The parser of `status`, or of `issue view`."""
    found: argparse.ArgumentParser = parser()
    for word in words.split():
        found = next(each for each in found._actions if isinstance(each, argparse._SubParsersAction)).choices[word]
    return found
