"""The γ, α and β prompts, rendered from a brief."""

from dataclasses import dataclass
from pathlib import Path

from orchestration.rules.brief import Brief
from orchestration.rules.contract import is_pinned

ROLES = {"coordinator": ("γ", "gamma"), "writer": ("α", "alpha"), "reviewer": ("β", "beta")}
SKILLS = "src/packages/cnos.cdd/skills/cdd"
WRITE_SKILL = "src/packages/cnos.core/skills/write/SKILL.md"
HEADING = "## Implementation contract (pinned by δ; α MUST NOT improvise)"
GUIDES = Path(__file__).parent / "guides"


@dataclass(frozen=True)
class Setting:
    project: str
    cycle: str
    branch: str
    has_skills: bool  # The repository carries the protocol's own role skills.


def contract_table(brief: Brief) -> str:
    rows = [
        "| {} | {} |".format(axis, value.replace("|", "\\|") if is_pinned(value) else "TBD")
        for axis, value in brief.rows().items()
    ]
    return "\n".join([HEADING, "", "| Axis | Pinned value |", "|---|---|", *rows])


def prompt(role: str, brief: Brief, setting: Setting) -> str:
    letter, skill = ROLES[role]
    guide = f"{SKILLS}/{skill}/SKILL.md" if setting.has_skills else f"the output of `cyclegate guide {role}`"
    # An issue written here is not on GitHub, whatever the cycle is called.
    on_github = setting.has_skills and setting.cycle.isdecimal() and not brief.issue and not brief.plan
    lines = [
        f"You are {letter}. Project: {setting.project}.",
        f"Load {guide} and follow its load order.",
        f"Issue: {'gh' if on_github else 'cyclegate'} issue view {setting.cycle} --json title,body,state,comments",
    ]
    if role != "coordinator":
        lines.append(f"Branch: {setting.branch}")
    if role == "reviewer":
        lines += ["", f"Contract: confirm each axis of `cyclegate brief {setting.cycle}` against the diff."]
    if role == "writer":
        skills = WRITE_SKILL if setting.has_skills else "`cyclegate guide write`"
        lines += [f"Tier 3 skills: {skills}", "", contract_table(brief), "", *_terms(brief, setting)]
    return "\n".join(lines) + "\n"


def _terms(brief: Brief, setting: Setting) -> list[str]:
    lines = [f"Boundary: {', '.join(brief.boundary)}"]
    if brief.forbidden:
        lines.append(f"Forbidden: {', '.join(brief.forbidden)}")
    for check in brief.checks:
        lines.append(f"Verify{f' (in {check.directory})' if check.directory else ''}: {check.verify}")
    return [*lines, f"Submit: cyclegate submit {setting.cycle} --wait"]
