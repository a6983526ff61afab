"""The runner, and the figures on how agents do."""

from typing import Any

from .base import command, family


def runner_commands(group: Any) -> None:
    add = command(group, "run", "runner.run", "Run this machine's agents on approved work.").add_argument
    add("cycles", nargs="*", metavar="ID", help="take these cycles, and no others")
    add("--agent", action="append", metavar="NAME", help="claude, codex or one of yours; a second is the fallback")
    for role in ("writer", "reviewer", "visual-judge"):
        add(f"--{role}", metavar="NAMES", help="other agents for this role; '' for none")
    add("--inbox", metavar="NAMES", help="the agent that works through the project's inbox")
    add("--command", metavar="CMD", help="any program as the writer; it gets the prompt on standard input")
    add("--format", choices=("text", "claude", "codex"), default="text", help="what --command prints")
    add("--config", metavar="FILE", help="default: ~/.config/cyclegate/runner.toml")
    add("--jobs", type=int, metavar="N", help="how many agents at once (default: 2)")
    add("--once", action="store_true", help="exit when all that is left needs a person")

    commands = family(group, "runner", "See, start, stop or pause what runners do.")
    command(commands, "status", "runner_switches.status", "List the runners and the newest runs.").add_argument(
        "id", nargs="?", metavar="ID", help="only this cycle's runs"
    )
    add = command(commands, "log", "runner_switches.log", "Print what an agent said and did.", cycle=True).add_argument
    add("--run", type=int, metavar="N", help="default: the cycle's newest")
    add("--follow", action="store_true", help="keep printing until the run ends")
    command(commands, "start", "runner_switches.start", "Hand a cycle to the runner.", cycle=True)
    command(commands, "stop", "runner_switches.stop", "End a cycle's agents, and start no more.", cycle=True)
    command(commands, "pause", "runner_switches.pause", "End the project's agents, and start no more.")

    add = command(group, "insights", "insights.show", "Print how each agent and model has done.").add_argument
    add("--by", choices=("both", "agent", "model"), default="both")
    add("--days", type=int, metavar="N", help="cycles with work in the last N days (default: 90); 0 for all")
    add("--csv", nargs="?", const="writers", choices=("writers", "cycles", "weeks"), help="print this table as CSV")
