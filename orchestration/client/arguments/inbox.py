"""An agent's inbox."""

from typing import Any

from .base import command, family


def inbox_commands(group: Any) -> None:
    commands = family(group, "inbox", "Triage messages from peers, one at a time.")

    def subcommand(name: str, summary: str, *, function: str = "", waits: bool = False) -> Any:
        add = command(commands, name, f"inbox.{function or name}", summary, waits=waits).add_argument
        add("--mailbox", metavar="NAME", help="default: this token's own, or the only one")
        return add

    summary = "Take the oldest message, and write it to state/input.md. Exit code 3: there is none."
    add = subcommand("next", summary, function="take", waits=True)
    add("--wait", action="store_true", help="wait until there is one")

    add = subcommand("close", "Close the message in hand: with one verb, or else as state/output.md says.")
    add("verb", nargs="?", metavar="VERB", help="do, defer, delegate or delete")
    add("rationale", nargs="?", metavar="RATIONALE", help="one sentence")
    add("-f", "--file", metavar="FILE", help="read this in place of state/output.md; - is standard input")
    add("--reply", metavar="TEXT", help="goes to the sender")
    add("--skill", metavar="NAME", help="the skill that you loaded")
    add("--next-step", metavar="TEXT", help="for do without a reply: the work that was done")
    add("--blocker", metavar="TEXT", help="for defer")
    add("--until", metavar="TRIGGER", help="for defer: a time (2030-01-31, 3d), 'cycle ID', 'request N' or sync")
    add("--to", metavar="NAME", help="for delegate: a peer, a mailbox, or operator")
    add("--context", metavar="TEXT", help="for delegate: enough to spare a second triage")
    grounds = "github, posting, destructive, money, credentials, irreversible or authority"
    add("--ground", help=f"for delegate to operator: {grounds}")

    subcommand("release", "Give the message in hand back unclosed.")("reason", nargs="?", metavar="REASON")

    add = subcommand("send", "Write to a peer or a mailbox. With no arguments, send threads/mail/outbox/*.md.")
    add("to", nargs="?", metavar="TO")
    add("subject", nargs="?", metavar="SUBJECT")
    add("body", nargs="?", metavar="TEXT")
    add("-f", "--file", metavar="FILE", help="the text, with `to:` and `subject:` in its front matter if not given")

    add = subcommand("list", "List messages, without their text.", function="listing")
    add("--state", default="open", choices=("open", "deferred", "closed", "recorded", "all"))
    subcommand("show", "Print a message with its closing records.")("number", type=int, metavar="NUMBER")
    subcommand("status", "Print the backlog, the escalation leaks and each peer's last sync.")
    subcommand("sync", "Fetch from the peers now, and wait for that.", waits=True)
