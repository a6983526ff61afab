"""Finds "this command exited with that code" in a report's lists, tables and transcripts.

A claim is used to contradict its author, so wording that leaves room for doubt yields none.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from . import markup

SPAN = re.compile(r"``((?:[^`]|`(?!`)){1,2000})``|`([^`]+)`")
LABEL = (
    r"(?:(?<![a-z0-9_/-])(?:exit(?:ed|s)?(?:\s{1,3}with)?(?:[\s_-]{0,3}(?:code|status))?"
    r"|return[\s_-]?code|rc)|\$\?|退出码|退出代码|返回码)"
)
EXIT = re.compile(
    LABEL + r"[\s*`:=(\uff1a→为是]{0,8}(?:(?:was|is|of)[\s*`]{1,4})?(-?[0-9]{1,3})(?![0-9]|\.[0-9])",
    re.IGNORECASE,
)
EXIT_COLUMN = re.compile(LABEL + r"(?![a-z])", re.IGNORECASE)
COMMAND_COLUMN = re.compile(r"\b(?:command|cmd)\b|命令", re.IGNORECASE)
BARE_CODE = re.compile(r"\W{0,8}?(-?[0-9]{1,3})(?![0-9]|\.[0-9])")
ARROW_CODE = re.compile(r"\s{0,3}(?:→|->|=>)\s{0,3}([0-9]{1,3})\s{0,3}(?:[(.,;](?![0-9])|$)")
DOUBT = re.compile(r"(?:\b(?:not|never|should|would|must|will|expected|expect)|n't)\W{1,4}$", re.I)
SEVERAL = re.compile(r"\b(?:both|all|each)\W{1,4}$", re.IGNORECASE)
FILE_NAME = re.compile(r"(?!\./)\S*(?:/|\.(?!sh$)[A-Za-z]{1,5}(?::[0-9-]+)?)")
INTRODUCTION = re.compile(r"(?:(?:re-?)?ran|run|command|cmd)\b:?\s+", re.IGNORECASE)
PLAIN_COMMAND_END = re.compile(r": | \(|, | (?:→|->|=>|\u2014|\u2013|-|#) ")
LONGEST_FILE_NAME = 300
LONGEST_COMMAND = 2_000  # It is repeated in each of its claims.


class Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True)
class Claim:
    command: str
    exit_code: int
    line: int  # where the exit code stands


def read_claims(lines: list[Line]) -> list[Claim]:
    claims: list[Claim] = []
    pending: list[str] = []  # commands cited so far whose exit code may be on a later line
    for kind, group in groupby(_kinds(lines), key=lambda pair: pair[0]):
        block = [line for _, line in group]
        if kind == "table":
            claims += _table(block)
            pending.clear()
        elif kind == "code":
            claims += _transcript(block, pending)
        elif kind == "prose":
            claims += _prose(block, pending)
    return [claim for claim in claims if len(claim.command) <= LONGEST_COMMAND]


def _kinds(lines: list[Line]) -> Iterator[tuple[str, Line]]:
    fenced = False
    for line in lines:
        if markup.FENCE.fullmatch(line.text):
            fenced = not fenced
            yield "fence", line
        elif fenced or line.text.lstrip().startswith("$ "):
            yield "code", line
        else:
            yield ("table" if line.text.lstrip().startswith("|") else "prose"), line


def _prose(lines: list[Line], pending: list[str]) -> Iterator[Claim]:
    for number, text in lines:
        if bullet := markup.BULLET.match(text):
            text = text[bullet.end() :]
            if not bullet[0][0].isspace() and not EXIT.match(text.lstrip("*`")):
                pending.clear()
        yield from _sentence(text, number, pending)


def _sentence(text: str, number: int, pending: list[str]) -> Iterator[Claim]:
    """Give each exit code to the first command cited since the code before it."""
    commands: list[tuple[int, str]] = []
    codes: list[tuple[int, int]] = []

    def hide(span: re.Match[str]) -> str:
        quoted = (span[1] or span[2]).strip()
        if EXIT.fullmatch(quoted) or quoted.isdigit():
            return span[0]
        if len(quoted) > LONGEST_FILE_NAME or not FILE_NAME.fullmatch(quoted):
            commands.append((span.start(), quoted.removeprefix("$ ")))
            if arrow := ARROW_CODE.match(text, span.end()):
                codes.append((span.end(), int(arrow[1])))
        return "\0" * len(span[0])  # the "exit 1" inside a command is not its result

    plain = SPAN.sub(hide, text)
    codes += [(found.start(), int(found[1])) for found in EXIT.finditer(plain)]
    codes.sort()
    if codes and not commands and not pending:
        commands = [(-1, name) for name in _unquoted(plain[: codes[0][0]])]
    if len(codes) == len(commands) == 1 and codes[0][0] < commands[0][0] and not pending:
        commands = [(-1, commands[0][1])]  # "exit 0 from `make test`"

    fresh: list[str] = []
    previous: list[str] = pending[:1]
    marks: list[tuple[int, str | int]] = [*commands, *codes]
    for position, mark in sorted(marks, key=lambda pair: pair[0]):
        if isinstance(mark, str):
            fresh.append(mark)
            continue
        before = plain[max(0, position - 16) : position]
        previous = (fresh if SEVERAL.search(before) else fresh[:1]) or previous[:1]
        fresh = []
        if not DOUBT.search(before):
            yield from (Claim(command, mark, number) for command in previous)
    if codes:
        pending.clear()
    elif not pending:
        pending += fresh


def _unquoted(before: str) -> list[str]:
    """The command in "Ran pytest -q: exit 0". A capital letter starts a sentence instead."""
    text = before.strip(" *")
    if introduction := INTRODUCTION.match(text):
        text = text[introduction.end() :]
    command = PLAIN_COMMAND_END.split(text + " ", maxsplit=1)[0].strip(" *")
    return [command] if re.match(r"[a-z.]", command) and "\0" not in command else []


def _table(rows: list[Line]) -> Iterator[Claim]:
    header = markup.cells(rows[0].text)
    code_at = next((at for at, cell in enumerate(header) if EXIT_COLUMN.search(cell)), None)
    name_at = next((at for at, cell in enumerate(header) if COMMAND_COLUMN.search(cell)), None)
    for number, text in rows:
        cells = markup.cells(text)
        if code_at is not None and code_at < len(cells) and (code := BARE_CODE.match(cells[code_at])):
            cells = [*cells, f"exit {code[1]}"]
            cells[code_at] = ""
        if name_at is not None and name_at < len(cells) and (name := cells.pop(name_at)):
            cells.insert(0, name if "`" in name else f"`{name}`")
        yield from _sentence(", ".join(cell for cell in cells if cell), number, [])


def _transcript(lines: list[Line], pending: list[str]) -> Iterator[Claim]:
    echoed = False
    for number, raw in lines:
        text = raw.strip()
        typed, _, comment = text.partition(" # ")
        code = None
        if text.startswith("$ ") or (comment and EXIT.search(comment)):
            command, echo, rest = typed.removeprefix("$ ").partition("echo ")
            echoed = bool(echo) and "$?" in rest
            command = command.rstrip("; ") if echoed else typed.removeprefix("$ ").strip()
            if command:
                pending[:] = [command]
            code = EXIT.search(comment)
        elif echoed and text.isdigit():
            code = BARE_CODE.fullmatch(text)
        else:
            code = EXIT.match(text.lstrip("[(#→=-> "))  # only a line of its own: the rest is output
        if code and pending:
            yield Claim(pending[0], int(code[1]), number)
            pending.clear()
