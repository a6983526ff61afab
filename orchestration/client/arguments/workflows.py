"""Workflow records and design rounds."""

from typing import Any

from .base import command, family


def record_commands(group: Any) -> None:
    commands = family(group, "record", "Send a workflow record, append to it, and get its questions answered.")
    push = command(commands, "push", "workflows.push", "Send records, and ask their open questions.", waits=True)
    push.add_argument("paths", nargs="*", metavar="PATH", help="records or folders (default: all of .workflows/)")
    wait = command(commands, "wait", "workflows.wait", "Wait for the answers, and print them as a phase.", waits=True)
    append = command(commands, "append", "workflows.append", "Append a phase, and write the file.", waits=True)
    append.add_argument("-f", "--file", required=True, metavar="PHASE.yaml", help="the phase, or - for standard input")
    pull = command(commands, "pull", "workflows.pull", "Add to the file the phases that only the server has.")
    for parser in (wait, append, pull):
        parser.add_argument("path", metavar="PATH", help="the record")
    for parser in (push, append):
        parser.add_argument("--cycle", metavar="ID", help="the cycle it belongs to (default: the one on this branch)")
        parser.add_argument("--wait", action="store_true", help="wait for the answers to its questions")
    for parser in (push, append, wait):
        parser.add_argument("--append", action="store_true", help="wait, and append the answers to the file")
    add = command(commands, "list", "workflows.list_records", "List records, or what they owe or warn of.").add_argument
    add("words", nargs="*", metavar="WORD")
    add("--table", choices=("owed", "warnings"), help="list these open rows")


def design_commands(group: Any) -> None:
    commands = family(group, "design", "Offer layouts and blocks, and build only what a person accepted.")

    def subcommand(name: str, summary: str, *, waits: bool = False) -> Any:
        add = command(commands, name, f"designs.{name}", summary, waits=waits).add_argument
        add("surface", metavar="SURFACE", help="the page or view, such as cart-page")
        if waits:
            add("--wait", action="store_true", help="wait for the operator's verdict")
        return add

    add = subcommand("propose", "Put a batch of candidates to the operator.", waits=True)
    add("-f", "--file", required=True, metavar="BATCH.json", help="the batch, or - for standard input")
    add("--prompt", metavar="TEXT", help="what was asked for (default: the envelope's, or the last feedback)")
    add("--region", metavar="NAME", help="for anatomies (default: the envelope's)")
    add("--image", action="append", default=[], metavar="[ID=]FILE", help="a candidate's picture, as in rail.png")
    subcommand("status", "Show what is accepted, and what is left.", waits=True)
    add = subcommand("execute", "Get the accepted design to build, or the hash that is in the way.")
    add("--hash", action="append", metavar="HASH", help="a hash that you mean to build")
    subcommand("complete", "Say that the design has been built.")
    add = subcommand("export", "Write the design's registry file.")
    add("-o", "--output", metavar="FILE", help="default: .worktrees/PROJECT/registries/SURFACE.json")
