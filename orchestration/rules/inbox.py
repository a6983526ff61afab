"""Triage: who is who, what each verb must come with, and what brings a deferral back."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pydantic import Field

from .errors import BadInput
from .limits import require_within
from .strict import Strict
from .words import one_line

OPERATOR = "operator"  # the mailbox of a project's people
VERBS = ("do", "defer", "delegate", "delete")
ARTIFACTS = {"do": "state/output.md", "defer": "defer note", "delegate": "delegate note", "delete": "archive note"}
FORMS = {"packet": "Packets", "branch": "Topic branches", "dialogue": "Dialogue files"}
GROUNDS = {
    "github": "creates a GitHub issue or comment",
    "posting": "posts where people read",
    "destructive": "destroys something in a repository",
    "money": "involves money",
    "credentials": "involves credentials",
    "irreversible": "cannot be undone",
    "authority": "is beyond the agent's authority",
}
GRAVE = ("destructive", "money", "credentials", "irreversible")  # never approved in a batch
LEASE = timedelta(minutes=30)
MOST_DROPS = 3  # A message that stops its agent every time must not be handed out for ever.
MOST_SENDS = 100
LOOP_COPIES = 3
LOOP_WINDOW = timedelta(hours=1)  # After this much quiet, the words of a closed message are a new message.
NAME = re.compile(r"(?:[a-z0-9][a-z0-9_-]{0,38}/)?[a-z0-9][a-z0-9_-]{0,59}")
NOTHING = re.compile(r"\W*+(noted|ack|ok|okay|none|n/?a|tbd|todo|later)?\W*+", re.IGNORECASE)
PROSE = ("reply", "context", "note")  # The other fields of a triage are one line each.
UNITS = {"m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


def check_name(typed: str, field: str = "name") -> str:
    name = typed.strip().lower()
    if not NAME.fullmatch(name):
        advice = "Use letters, digits, - and _, as in sigma or acme/cn-sigma."
        raise BadInput(f"{one_line(typed)!r} cannot name an agent. {advice}", field=field)
    return name


def handle(name: str) -> str:
    """The name without its owner, as it stands in a ref."""
    return name.rpartition("/")[2]


def bare(name: str) -> str:
    return handle(name.strip().lower()).removeprefix("cn-")


def same_agent(one: str, other: str) -> bool:
    """sigma, cn-sigma and acme/cn-sigma are one agent. Under another owner, it is another."""
    owners = {name.strip().lower().rpartition("/")[0] for name in (one, other)} - {""}
    return bare(one) == bare(other) and len(owners) < 2


class Note(Strict):
    to: str
    subject: str
    body: str = ""


class Triage(Strict):
    verb: str = Field("", description="Exactly one of do, defer, delegate and delete.")
    rationale: str = Field("", description="One sentence.")
    skill: str = Field("", description="The skill that was loaded, if any.")
    next_step: str = Field("", description="For do without a reply: the work that was done.")
    reply: str = Field("", description="Goes to the sender. Not with delete.")
    blocker: str = Field("", description="For defer.")
    until: str = Field("", description="For defer: a time (2030-01-31, 3d), `cycle ID`, `request N` or `sync`.")
    to: str = Field("", description="For delegate: a peer, another mailbox, or `operator`.")
    context: str = Field("", description="For delegate: enough to spare a second triage.")
    ground: str = Field("", description=f"For delegate to the operator: one of {', '.join(GROUNDS)}.")
    note: str = Field("", description="Kept with the record, and sent to nobody.")
    sends: list[Note] = Field([], max_length=MOST_SENDS, description="Other messages to send with the close.")


def checked(triage: Triage) -> Triage:
    """The triage with tidy fields, or a refusal that names all that is missing."""
    fields = {name: value.strip() for name, value in triage if isinstance(value, str)}
    for name, value in fields.items():
        require_within("message" if name in PROSE else "title", value, field=name)
    fields |= {name: " ".join(fields[name].split()) for name in fields if name not in PROSE}
    triage = triage.model_copy(update=fields | {"verb": _verb(triage.verb), "ground": fields["ground"].lower()})
    if missing := _missing(triage):
        raise BadInput(
            f"{triage.verb.capitalize()} needs {'; and '.join(missing.values())}.", field=next(iter(missing))
        )
    if triage.verb == "delete" and triage.reply:
        raise BadInput("Delete sends no reply. Leave the reply out, or use Do.", field="reply")
    for verb, names in {"defer": ("blocker", "until"), "delegate": ("to", "context", "ground")}.items():
        if verb != triage.verb and (stray := next((name for name in names if getattr(triage, name)), "")):
            raise BadInput(f"`{stray}` belongs to {verb}, and the verb is {triage.verb}. Choose one verb.", field=stray)
    return triage


def _verb(typed: str) -> str:
    words = re.findall(r"\w+", typed.lower())
    named = [verb for verb in VERBS if verb in words]
    if len(named) == len(words) == 1:
        return named[0]
    said = f"{one_line(typed, 60)!r} is not one of the verbs" if words else "The verb is missing"
    said = f"{' and '.join(named).capitalize()} are {len(named)} verbs" if len(named) > 1 else said
    raise BadInput(f"{said}. Give exactly one of Do, Defer, Delegate and Delete.", field="verb")


def _missing(triage: Triage) -> dict[str, str]:
    needs = {"rationale": "a rationale, in one sentence"}
    if triage.verb == "do" and not triage.reply and not triage.sends:
        needs["next_step"] = "a reply, or a next step that names the work done"
    if triage.verb == "defer":
        needs["blocker"] = "the blocker"
        needs["until"] = "what brings it back (until: a time, `cycle ID`, `request N` or `sync`)"
    if triage.verb == "delegate":
        needs |= {"to": "the new recipient (to)", "context": "context that spares a second triage"}
    missing = {name: need for name, need in needs.items() if NOTHING.fullmatch(getattr(triage, name))}
    if triage.verb == "delegate" and same_agent(triage.to, OPERATOR) and triage.ground not in GROUNDS:
        missing["ground"] = f"a ground for asking the operator: {', '.join(GROUNDS)} (answering a peer needs none)"
    return missing


class Trigger(NamedTuple):
    """With nothing set, it is something that we cannot watch for."""

    at: datetime | None = None
    cycle: str = ""
    request: int | None = None
    sync: bool = False


def trigger(text: str, now: datetime) -> Trigger:
    """Reads the short forms, and the same inside a sentence: "revisit when cycle 12 lands"."""
    if found := re.search(r"(?i)^cycle[ :/]+#?([\w.-]+)$|\bcycle[ :/]+#?([\w.-]+) (?:has |is )?land", text):
        return Trigger(cycle=found[1] or found[2])
    if found := re.search(r"(?i)(?<!pull )(?<!merge )\brequest[ :]+#?([0-9]{1,18})\b", text):
        return Trigger(request=int(found[1]))
    if found := re.search(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?", text):
        at = moment(found[0])
        if at is None or at <= now:
            raise BadInput(f"{found[0]} is not a time in the future. Write it as 2030-01-31T09:00Z.", field="until")
        return Trigger(at=at)
    if found := re.search(r"(?i)\b([0-9]{1,4}) ?(m|min|minutes?|h|hours?|d|days?|w|weeks?)\b", text):
        return Trigger(at=now + timedelta(seconds=int(found[1]) * UNITS[found[2][0].lower()]))
    if re.search(r"(?i)\btomorrow\b", text):
        return Trigger(at=now + timedelta(days=1))
    return Trigger(sync=bool(re.search(r"(?i)\bsync\b", text)))


def moment(text: str) -> datetime | None:
    """A time without a zone is in UTC."""
    try:
        parsed = datetime.fromisoformat(text)
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
