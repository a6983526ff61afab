"""The γ, α and β prompts, rendered from a brief."""

from dataclasses import dataclass
from textwrap import indent
from typing import NamedTuple

from orchestration.rules.brief import Brief
from orchestration.rules.contract import is_pinned
from orchestration.rules.requirement import VISUAL_JUDGE
from orchestration.rules.words import one_line

from .screen_verdicts import EXAMPLE

ROLES = {"coordinator": ("γ", "gamma"), "writer": ("α", "alpha"), "reviewer": ("β", "beta")}
SKILLS = "src/packages/cnos.cdd/skills/cdd"
WRITE_SKILL = "src/packages/cnos.core/skills/write/SKILL.md"
# The conventions of a repository that carries the protocol's own skills.
WITH_SKILLS = {
    "role_skill": f"{SKILLS}/{{role}}/SKILL.md",
    "write_skill": WRITE_SKILL,
    "skills": [f"{SKILLS}/**", WRITE_SKILL],
}
HEADING = "## Implementation contract (pinned by δ; α MUST NOT improvise)"
INTERFACE, CHECKLIST, ANCHORS = FROZEN = ("## Frozen interface", "## Frozen checklist", "## Frozen anchors")
RED_FIRST = "Each command must pass with the change, and fail on the base with only the change's test files added."


@dataclass(frozen=True)
class Setting:
    project: str
    cycle: str
    branch: str
    role_skill: str = ""  # The next three are the project's conventions of the same names.
    write_skill: str = ""
    issue_command: str = ""
    on_github: bool = False  # The cycle was opened from the GitHub issue with its number.


def contract_table(brief: Brief) -> str:
    rows = [
        "| {} | {} |".format(axis, value.replace("|", "\\|") if is_pinned(value) else "TBD")
        for axis, value in brief.rows().items()
    ]
    return "\n".join([HEADING, "", "| Axis | Pinned value |", "|---|---|", *rows])


def prompt(role: str, brief: Brief, setting: Setting) -> str:
    if role == VISUAL_JUDGE:
        return _for_visual_judge(brief, setting)
    letter, skill = ROLES[role]
    guide = setting.role_skill.replace("{role}", skill) or f"the output of `cyclegate guide {role}`"
    lines = [
        f"You are {letter}. Project: {setting.project}.",
        f"Load {guide} and follow its load order.",
        f"Issue: {_issue_command(brief, setting).replace('{id}', setting.cycle)}",
    ]
    if role != "coordinator":
        lines.append(f"Branch: {setting.branch}")
    if role == "reviewer":
        how = f"against the diff, and give the verdict with `cyclegate review {setting.cycle}`"
        lines += ["", f"Contract: confirm each axis of `cyclegate brief {setting.cycle}` {how}."]
    if role == "writer":
        skills = ", ".join([setting.write_skill or "`cyclegate guide write`", *brief.skills])
        lines += [f"Tier 3 skills: {skills}", "", contract_table(brief), "", *_terms(brief, setting)]
    if brief.interface:
        lines += ["", INTERFACE, "", brief.interface]
    if brief.checklist:
        lines += ["", CHECKLIST, "", *(item.line() for item in brief.checklist)]
    if brief.anchors:
        lines += ["", ANCHORS, "", RED_FIRST, *(anchor.line() for anchor in brief.anchors)]
    return "\n".join(lines) + "\n"


def _for_visual_judge(brief: Brief, setting: Setting) -> str:
    """It holds nothing of the code, and no issue, which may quote that."""
    lines = [
        f"You are the visual judge. Project: {setting.project}.",
        "Load the output of `cyclegate guide visual_judge` and follow it.",
        f"Work: {one_line(brief.title, 1000)}",
        f"Screens: cyclegate screens {setting.cycle} --save DIR",
        f"Verdicts: cyclegate judge {setting.cycle} --subject S -f FILE",
        "",
        EXAMPLE,
    ]
    criteria = brief.all_screens().criteria
    return "\n".join(lines + (["", "## Criteria", "", criteria] if criteria else [])) + "\n"


def _issue_command(brief: Brief, setting: Setting) -> str:
    # An issue that was written here is not on GitHub, whatever the cycle is called.
    elsewhere = setting.on_github or (setting.cycle.isdecimal() and not brief.issue and not brief.plan)
    program = "gh" if setting.role_skill and elsewhere else "cyclegate"
    return setting.issue_command or f"{program} issue view {{id}} --json title,body,state,comments"


def _terms(brief: Brief, setting: Setting) -> list[str]:
    lines = [f"Boundary: {', '.join(brief.boundary)}"]
    if brief.forbidden:
        lines.append(f"Forbidden: {', '.join(brief.forbidden)}")
    lines += [f"Design: build what `cyclegate design execute {surface}` prints" for surface in brief.designs]
    for check in brief.checks:
        lines.append(f"Verify{f' (in {check.directory})' if check.directory else ''}: {check.verify}")
    screens = brief.all_screens()
    if screens.uploads or (brief.ui and not screens.taken):
        which = ", ".join(screens.uploads) or f"needed if you change {', '.join(brief.ui)}"
        lines.append(f"Screenshots (submit --screenshot FILE): {which}")
    return [*lines, f"Submit: cyclegate submit {setting.cycle} --wait" + " --report FILE" * (brief.path == "full")]


class Asked(NamedTuple):
    number: int
    severity: str
    uncertain: bool
    location: str
    text: str


def repair(project: str, cycle: str, branch: str, brief: Brief, faults: list[str], findings: list[Asked]) -> str:
    """For the writer who did the work, and already has its first prompt."""
    lines = [
        f"Cycle {cycle} of {project} was sent back. Repair it on {branch}, inside {', '.join(brief.boundary)}.",
        "",
    ]
    lines += [f"- {fault}" for fault in faults]
    for found in findings:
        doubt = ", uncertain" if found.uncertain else ""
        lines += [
            "",
            f"Finding {found.number} ({found.severity}{doubt}) at {found.location}:",
            indent(found.text, "    "),
        ]
    lines += ["", f"When the repair is committed: cyclegate submit {cycle} --wait"]
    if findings:
        lines[-1] += " --fixed N,N"
        lines.append(f'To leave one as it is: cyclegate findings {cycle} --decline N "Why"')
    return "\n".join(lines) + "\n"
