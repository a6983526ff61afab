"""CLI integration target and existing-binary disposition: may programs be added, and may they be removed?"""

import re

from ..contract import BINARY, CLI
from . import wording
from .programs import Program, Programs
from .verdicts import AxisVerdict, Finding, Level, finding, weighed

PROGRAM = r"(?:binar(?:y|ies)|programs?|executables?|entry[- ]?points?|console scripts?)"
NEW_PROGRAM = re.compile(rf"\bstand-?alone\b|\b(?:new|separate|second|own) (?:\S+ )?{PROGRAM}", re.IGNORECASE)
INSIDE = re.compile(r"\bsub-?(?:command|verb)|\blibrary\b|\bcompiled-in\b", re.IGNORECASE)
NONE = re.compile(r"`?(?:none|no (?:new )?cli)\b", re.IGNORECASE)
KEEP = re.compile(r"\b(?:preserv|keep|kept|coexist|extend|unchanged)", re.IGNORECASE)
DROP = re.compile(r"\b(?:replac|remov|delet|retir|renam|drop)", re.IGNORECASE)
DEPRECATE = re.compile(r"\bdeprecat", re.IGNORECASE)
UNCLEAR = "and the row does not say whether that is allowed"


def judge_cli(row: str, programs: Programs) -> AxisVerdict:
    affirmed, denied = wording.said(row, denied=False), wording.said(row, denied=True)
    wanted = bool(NEW_PROGRAM.search(affirmed))
    barred = bool(NEW_PROGRAM.search(denied) or INSIDE.search(affirmed) or NONE.match(row))
    found = list(programs.unknown)
    for program in programs.added:
        named = wording.mentions(affirmed, program.name)
        if wanted and (named or (not barred and len(programs.added) == 1 and "`" not in affirmed)):
            found.append(_said("adds", program, "note", "as the row asks"))
        elif barred and not wanted and not named:
            found.append(_said("adds", program, "error", "and the row allows no new one"))
        else:
            found.append(_said("adds", program, "warning", UNCLEAR))
    if wanted and programs.added:
        return weighed(CLI, found, "conforms", "The change adds the program that the row asks for.")
    if not wanted and (barred or wording.not_applicable(row)):
        return weighed(CLI, found, "conforms", "No program is added.")
    return weighed(CLI, found, "judgement", "No program is added; whether the row is met takes reading the code.")


def judge_binary(row: str, programs: Programs) -> AxisVerdict:
    affirmed, denied = wording.said(row, denied=False), wording.said(row, denied=True)
    dropped = bool(DROP.search(affirmed) or DEPRECATE.search(affirmed))
    kept = bool(KEEP.search(affirmed) or DROP.search(denied) or re.match(r"(?i)no binary changes", row))
    found = list(programs.unknown)
    for program in programs.removed:
        about = "\n".join(line for line in affirmed.split("\n") if wording.mentions(line, program.name))
        if DROP.search(about) and not KEEP.search(about):
            found.append(_said("removes", program, "note", "as the row asks"))
        elif (kept and not dropped) or (KEEP.search(about) and not DROP.search(about)):
            found.append(_said("removes", program, "error", "which the row preserves"))
        else:
            found.append(_said("removes", program, "warning", UNCLEAR))
    if NEW_PROGRAM.search(denied) and not NEW_PROGRAM.search(affirmed):
        found += [_said("adds", program, "error", "and the row allows no new one") for program in programs.added]
    if programs.removed:
        return weighed(BINARY, found, "conforms", "The change removes only what the row names.")
    if not dropped and (kept or wording.not_applicable(row) or NONE.match(row)):
        return weighed(BINARY, found, "conforms", "No program is removed.")
    return weighed(BINARY, found, "judgement", "No program is removed; whether the row is met takes reading the code.")


def _said(verb: str, program: Program, level: Level, why: str) -> Finding:
    if level == "error" and not program.certain:
        level, why = "warning", "though it may be only a helper, or have moved"
    return finding(program.file, level, f"{verb} the program {program.name}, {why}", program.line)
