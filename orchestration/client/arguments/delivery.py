"""Dispatches and the ledger."""

from typing import Any

from orchestration.rules.failures import STATUSES

from .base import command, family


def delivery_commands(group: Any) -> None:
    summary = "Report how a dispatch failed, or which model answered it."
    add = command(group, "outcome", "delivery.outcome", summary, cycle=True).add_argument
    add("--role", default="writer", help="coordinator, writer (the default), reviewer or visual_judge")
    add("--failed", choices=("transport", "protocol", "definition"), help="definition voids all work that rests on it")
    add("--note", metavar="TEXT", help="what happened; a failure needs one")
    add("--answered-by", metavar="MODEL", help="the model that really answered")
    command(group, "self-check", "delivery.self_check", "Print the gate as the check before delivery.", cycle=True)
    command(group, "receipt", "delivery.receipt", "Print an accepted cycle's receipt as Markdown.", cycle=True)


def ledger_commands(group: Any) -> None:
    commands = family(group, "ledger", "See what is not verified yet, or write the ledger's file.")

    def subcommand(name: str, summary: str) -> Any:
        add = command(commands, name, f"ledger.{name}", summary).add_argument
        add("--ledger", metavar="FILE", help="default: .dispatch/ledger.jsonl")
        if name in ("append", "mark"):
            add("--task-id", required=True, metavar="ID")
            add("--note", metavar="TEXT")
        return add

    subcommand("status", "List what is not verified yet: from the server if connected and no file is named.")
    subcommand("export", "Append to the file those of the server's lines that it lacks.")
    subcommand("mark", "Give a task in the file a status.")("--status", required=True, choices=STATUSES)
    add = subcommand("append", "Add a dispatched task to the file.")
    add("--lane", required=True)
    add("--model", required=True)
    add("--brief-file", metavar="FILE", help="record this file's SHA-256")
    add("--params-file", metavar="FILE", help="record this file's SHA-256")
    add("--output-file", metavar="PATH", help="where the task's output goes")
