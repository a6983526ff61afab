"""What a cycle is held to. A revision of it is immutable and named by its SHA-256."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from pydantic import ValidationInfo, field_validator

from .anchors import Anchor, Probe, named, with_items
from .boundary import ANYWHERE, spelt_out
from .chain import digest
from .checklist import Item
from .contract import AXES, SCOPING, THE_BOUNDARY, is_pinned, named_rows
from .conventions import Check, Conventions, overridden, protecting
from .designs import surface_name
from .errors import BadInput
from .limits import require_within
from .screens import Screens
from .strict import Strict, as_patterns
from .words import one_line, some
from .workstreams import Workstream, require_apart

FULL_PATH = "the cycle is on the full path"
RISKS = {
    "stored data": {"migration", "migrations", "backfill"},
    "security": {"auth", "authentication", "authorization", "oauth", "password", "passwords", "crypto", "permissions"},
}
REPINNED = "the brief was changed after it was pinned"


class Brief(Strict):
    title: str
    issue: str = ""
    plan: str = ""
    path: Literal["lite", "full"] = "lite"
    contract: dict[str, str]
    boundary: list[str]
    forbidden: list[str] = []
    scope: list[str] = []  # globs for a scoping row that is written as prose
    skills: list[str] = []  # for the writer to load, beside the usual ones
    designs: list[str] = []  # surfaces whose design must be accepted before the work starts
    checks: list[Check]
    protected: list[str]
    bookkeeping: list[str]
    checklist: list[Item] = []
    anchors: list[Anchor] = []
    workstreams: list[Workstream] = []
    ui: list[str] = []
    project_screens: Screens = Screens()
    screens: Screens = Screens()  # its own, on top of those
    interface: str = ""  # what the workstreams may count on from each other
    base: str = ""  # a commit to judge against, in place of the target's tip

    def digest(self) -> str:
        return digest(self.model_dump())

    def commands(self) -> list[tuple[Check, int]]:
        """All that is run on a submission, each with the number of the checklist item that it settles, or 0.

        The workstreams' own commands are among them, to run again on the merged tree.
        """
        checks = [*self.checks, *(check for each in self.workstreams for check in each.checks(self.checks))]
        own = {each.name: each.checks(self.checks) for each in self.workstreams}
        items = [
            (overridden(own.get(item.workstream, self.checks), None, item.command)[0], item.number)
            for item in self.checklist
            if item.command
        ]
        probes = [(each.check(own.get(each.workstream, self.checks)), 0) for each in self.anchors if each.command]
        return [(check, 0) for place, check in enumerate(checks) if check not in checks[:place]] + items + probes

    def probes(self) -> dict[int, Probe]:
        """The anchors' commands, by their place among all commands."""
        checks = self.all_checks() if self.anchors else []
        return {place: check for place, check in enumerate(checks) if isinstance(check, Probe)}

    def all_checks(self) -> list[Check]:
        return [check for check, _ in self.commands()]

    def all_screens(self) -> Screens:
        return self.project_screens.with_own(self.screens)

    def _screens_of_a_part(self) -> dict[str, Any]:
        """What the brief adds may exist only once the workstreams are merged, so it is taken then."""
        usual = self.project_screens.model_copy(update={"uploads": []})
        if not usual.pages:
            return {"project_screens": usual, "screens": Screens(), "ui": [] if self.screens.taken else self.ui}
        own = self.screens.model_copy(update={"pages": [], "documents": [], "uploads": []})
        return {"project_screens": usual, "screens": own}

    def of_workstream(self, workstream: Workstream) -> "Brief":
        own = {
            "title": f"{self.title}: {workstream.name}",
            "boundary": workstream.boundary,
            "checks": workstream.checks(self.checks),
            "checklist": [item for item in self.checklist if item.workstream == workstream.name],
            "anchors": [anchor for anchor in self.anchors if anchor.workstream == workstream.name],
            "workstreams": [],
            **self._screens_of_a_part(),
        }
        return self.model_copy(update=own)

    def pins(self) -> dict[str, str]:
        """Each row with all that it is held to."""
        rows = {axis: self.contract.get(axis, "") for axis in AXES.values()}
        return rows | ({SCOPING: f"{rows[SCOPING]} (globs: {', '.join(self.scope)})"} if self.scope else {})

    def rows(self) -> dict[str, str]:
        """The contract as it is shown and dispatched: in order, with the boundary spelt out."""
        rows = {axis: self.contract.get(axis, "") for axis in AXES.values()}
        if rows[SCOPING] == THE_BOUNDARY:
            rows[SCOPING] = spelt_out(self.boundary)
        return rows


class Why(NamedTuple):
    """What the log says of a changed row. After the writer has started, the first two are required."""

    reason: str = ""
    affects: str = ""
    source: str = ""  # where the value came from, if it was not simply typed


class Draft(Strict):
    """What someone says about a brief. The rest comes from the conventions, or from the revision before."""

    title: str | None = None
    issue: str | None = None
    plan: str | None = None
    path: Literal["lite", "full"] | None = None
    contract: dict[str, str | None] = {}
    boundary: list[str] | None = None
    forbidden: list[str] | None = None
    scope: list[str] | None = None
    skills: list[str] | None = None
    designs: list[str] | None = None
    setup: str | None = None
    verify: str | None = None
    checks: list[Check] | None = None
    checklist: list[Item] | None = None
    anchors: list[Anchor] | None = None
    workstreams: list[Workstream] | None = None
    screens: Screens | None = None
    interface: str | None = None
    base: str | None = None

    @field_validator("workstreams", mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        """They may also be a mapping from each name to its fields, or to its boundary alone."""
        if not isinstance(value, dict):
            return value
        return [{"name": name} | (own if isinstance(own, dict) else {"boundary": own}) for name, own in value.items()]

    def rows(self) -> dict[str, str]:
        return named_rows({axis: value or "" for axis, value in self.contract.items()})

    @field_validator("boundary", "forbidden", "scope", "skills", mode="before")
    @classmethod
    def _patterns(cls, value: Any, info: ValidationInfo) -> Any:
        return as_patterns(value, str(info.field_name))

    @field_validator("designs", mode="before")
    @classmethod
    def _surfaces(cls, value: Any) -> Any:
        names = as_patterns(value, "designs")
        return [surface_name(n) if isinstance(n, str) else n for n in names] if isinstance(names, list) else names

    @field_validator("plan", "issue", "interface", mode="before")
    @classmethod
    def _lines(cls, value: Any) -> Any:
        if isinstance(value, list) and all(isinstance(line, str) for line in value):
            return "\n".join(f"- {line}" for line in value)
        return value.replace("\r\n", "\n") if isinstance(value, str) else value


def first_brief(conventions: Conventions) -> Brief:
    shared = conventions.model_dump(include={"contract", "checks", "protected", "bookkeeping", "ui"})
    shared["project_screens"] = conventions.screens
    return Brief(title="", path=conventions.default_path, boundary=ANYWHERE, **shared)


def revised(brief: Brief, draft: Draft) -> Brief:
    if draft.boundary == []:
        raise BadInput("The boundary has no pattern. Give one, or ** for the whole repository.", field="boundary")
    checks = overridden(brief.checks if draft.checks is None else draft.checks, draft.setup, draft.verify)
    workstreams = brief.workstreams if draft.workstreams is None else draft.workstreams
    anchors = named(brief.anchors if draft.anchors is None else draft.anchors, [each.name for each in workstreams])
    items = with_items(brief.checklist if draft.checklist is None else draft.checklist, brief.anchors, anchors)
    result = brief.model_copy(
        update={
            **draft.model_dump(exclude_none=True, exclude={"setup", "verify"}),
            "contract": brief.contract | draft.rows(),
            "checks": checks,
            "anchors": anchors,
            "workstreams": workstreams,
            "screens": brief.screens if draft.screens is None else draft.screens,
            "checklist": [item.model_copy(update={"number": number}) for number, item in enumerate(items, 1)],
        }
    )
    require_within("checks", len(checks) + len(items), field="checks")
    _divide(result, brief)
    result.all_screens().complete()
    result.protected = protecting(brief.protected, brief.all_checks(), result.all_checks())
    if result.contract.get(SCOPING) != brief.contract.get(SCOPING) and draft.scope is None:
        result.scope = []  # They were confirmed for other words.
    if not result.title:
        raise BadInput("A cycle needs a title. Say in a few words what the work is.", field="title")
    require_within("title", result.title, field="title")
    require_within("document", result.model_dump_json(), field="issue")
    return result


def _divide(brief: Brief, earlier: Brief) -> None:
    names = [each.name for each in brief.workstreams]
    if stray := next((item for item in brief.checklist if item.workstream not in ("", *names)), None):
        raise BadInput(
            f"Item {stray.number} is for {stray.workstream!r}, and no workstream has that name.", field="checklist"
        )
    if not names:
        return
    require_apart(brief.workstreams)
    together = [pattern for each in brief.workstreams for pattern in each.boundary]
    if brief.boundary not in (ANYWHERE, together, earlier.boundary):
        raise BadInput("With workstreams, the boundary is theirs put together. Change those instead.", field="boundary")
    brief.boundary = together


def following(brief: Brief, old: Conventions, new: Conventions) -> Brief:
    """The brief with everything that it took unchanged from the old conventions taken from the new ones."""
    rows = {
        axis: new.contract.get(axis, "") for axis, value in brief.contract.items() if value == old.contract.get(axis)
    }
    checks = new.checks if brief.checks == old.checks else brief.checks
    return brief.model_copy(
        update={
            "contract": brief.contract | rows,
            "checks": checks,
            "protected": protecting(
                new.protected, new.checks, brief.model_copy(update={"checks": checks}).all_checks()
            ),
            "bookkeeping": new.bookkeeping,
            "ui": new.ui,
            "project_screens": new.screens,
        }
    )


def changed_axes(brief: Brief, conventions: Conventions) -> list[str]:
    return [axis for axis, row in brief.pins().items() if is_pinned(row) and row != conventions.contract.get(axis)]


def plan_reasons(
    brief: Brief, conventions: Conventions, *, repinned: bool, settled: Mapping[str, str] | None = None
) -> list[str]:
    """Why a person must approve this revision. Empty when everything in it is already confirmed."""
    reasons = [FULL_PATH] if brief.path == "full" else []
    if new := [f"`{one_line(check.verify, 60)}`" for check in brief.all_checks() if check not in conventions.checks]:
        reasons.append(f"it has a command that nobody has confirmed ({some(new)})")
    elif any(check not in brief.checks for check in conventions.checks):
        reasons.append("it leaves out one of the project's checks")
    screens, usual = brief.all_screens(), conventions.screens
    if app := [f"`{one_line(text, 60)}`" for _, text in sorted(screens.app().items() - usual.app().items())]:
        reasons.append(f"it runs the app for its screens in a way that nobody has confirmed ({some(app)})")
    elif not screens.keeps(usual):
        reasons.append("it changes how one of the project's screens is taken")
    if axes := [axis for axis in changed_axes(brief, conventions) if brief.pins()[axis] != (settled or {}).get(axis)]:
        reasons.append(f"it departs from the conventions on {some(axes, 7)}")
    if brief.base:
        reasons.append("it is judged against a fixed base")
    return reasons + ([REPINNED] if repinned else [])


def suggests_full_path(brief: Brief) -> str:
    """What a lite cycle seems to touch that deserves a plan."""
    words = set(re.findall(r"[a-z]+", " ".join([brief.title, *brief.boundary]).lower())) if brief.path == "lite" else ()
    return next((risk for risk, signs in RISKS.items() if signs.intersection(words)), "")


def differences(old: Brief, new: Brief) -> list[tuple[str, str, str]]:
    """What a revision changed, as (name, before, after)."""
    before, after = _fields(old), _fields(new)
    return [(name, before[name], after[name]) for name in after if before[name] != after[name]]


def _fields(brief: Brief) -> dict[str, str]:
    checks = [
        " · ".join(
            filter(
                None, (check.axis, check.directory, check.setup, check.verify, ", ".join(check.when), check.counting())
            )
        )
        for check in brief.checks
    ]
    return {
        "Title": brief.title,
        "Issue": brief.issue,
        "Plan": brief.plan,
        "Path": brief.path,
        **{axis: brief.contract.get(axis, "") for axis in AXES.values()},
        "Boundary": ", ".join(brief.boundary),
        "Forbidden": ", ".join(brief.forbidden),
        "Scope globs": ", ".join(brief.scope),
        "Skills": ", ".join(brief.skills),
        "Designs": ", ".join(brief.designs),
        "Checks": "\n".join(checks),
        "Checklist": "\n".join(
            item.line() + (f" for {item.workstream}" if item.workstream else "") for item in brief.checklist
        ),
        "Anchors": "\n".join(" · ".join([each.line(), *each.tests]) for each in brief.anchors),
        "Workstreams": "\n".join(
            " · ".join(
                filter(None, (each.name, "shared" * each.shared, ", ".join(each.boundary), each.setup, each.verify))
            )
            for each in brief.workstreams
        ),
        "Interface": brief.interface,
        "UI paths": ", ".join(brief.ui),
        "Screens": "\n".join(brief.all_screens().lines()),
        "Protected": ", ".join(brief.protected),
        "Bookkeeping": ", ".join(brief.bookkeeping),
        "Base": brief.base,
    }
