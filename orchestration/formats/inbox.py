"""An agent's state files: `state/output.md` in both of its shapes, the closing record, and `state/peers.md`."""

import re
from typing import NamedTuple

from orchestration.rules.conventions import parse
from orchestration.rules.errors import BadInput
from orchestration.rules.inbox import ARTIFACTS, MOST_SENDS, OPERATOR, Note, Triage, same_agent
from orchestration.rules.words import one_line

from . import front_matter

LABELS = {
    **{name: name for name in ("verb", "rationale", "blocker", "until", "to", "ground", "context", "skill")},
    "loaded skill": "skill",
    "closing artifact": "artifact",
    "next step": "next_step",
    "trigger": "until",
    "recipient": "to",
}
LABEL = "|".join(label.replace(" ", "[ _-]") for label in LABELS)
FIELD = re.compile(rf"(?i)[-* \t]{{0,8}}({LABEL})\**:(?:\*\*)?(.*)")
ACTIONS = {"done": "do", "delete": "delete", "defer": "defer", "delegate": "delegate", "fail": "fail"}


class Output(NamedTuple):
    triage: Triage
    failed: str = ""  # why the agent gives the message back


def closing_record(verb: str, rationale: str, skill: str, next_step: str) -> str:
    return (
        f"Verb: {verb.capitalize()}\nRationale: {rationale}\nLoaded Skill: {skill or 'none'}\n"
        f"Closing Artifact: {ARTIFACTS[verb]}\nNext Step: {next_step or 'none'}"
    )


def read_output(text: str, key: str, sender: str) -> Output:
    """`key` and `sender` are those of the message in hand."""
    opened = front_matter.plain(text).lstrip("\n").startswith("---")
    entries, body = front_matter.split(text) if opened else ([], front_matter.plain(text))
    recorded, body = _record(body)
    fields = {LABELS[name]: front_matter.scalar(v) for k, v in entries if (name := k.replace("_", " ")) in LABELS}
    fields |= recorded
    fields.pop("artifact", None)
    if named := re.fullmatch(r"(?i)(delegate) to (?:the )?(\S+)", fields.get("verb", "")):
        fields |= {"verb": named[1], "to": named[2]}
    actions = _actions(entries, key)
    sends = _sends(entries, body)
    verbs = [*filter(None, [fields.get("verb", "").lower()]), *(ACTIONS[name] for name in actions if name in ACTIONS)]
    verbs = list(dict.fromkeys(verbs)) or (["do"] if "reply" in actions or sends else [])
    if verbs == ["fail"]:
        return Output(Triage(), actions["fail"] or "no reason was given")
    if not verbs and "ack" in actions:
        raise BadInput("`ack` only notes the message. Add one of done, reply, defer, delegate and delete.")
    fields["verb"] = verb = " ".join(verbs)
    if not recorded and not fields.get("rationale"):  # This shape has no key for it, so the action's words stand in.
        words = [actions.get("delete"), actions.get("done"), actions.get("reply"), *(n.subject for n in sends), body]
        fields["rationale"] = one_line(next(filter(None, words), "").partition("\n")[0], 300)
    _fill(fields, verb, actions, body)
    # `send` to the sender is the reply, and the sender should not get it twice.
    answered = any(same_agent(note.to, sender) for note in sends)
    if not answered and ("reply" in actions or (verb == "do" and "done" not in actions and not sends)):
        fields["reply"] = body or actions.get("reply", "")
    if body not in (*fields.values(), *(note.body for note in sends)):
        fields["note"] = body
    return Output(parse(Triage, {**fields, "sends": sends}))


def _record(text: str) -> tuple[dict[str, str], str]:
    """The closing record's fields, and the text around it. The record is the run of fields that holds `Verb:`."""
    lines = text.split("\n")
    matches = [FIELD.fullmatch(line.replace("\xa0", " ")) for line in lines]
    verbs = [at for at, found in enumerate(matches) if found and found[1].lower() == "verb"]
    if not verbs:
        return {}, text.strip()
    start = end = verbs[0]
    while start and matches[start - 1]:
        start -= 1
    said: dict[str, list[str]] = {}
    name = ""
    for at in range(start, len(lines)):
        if found := matches[at]:
            name = LABELS[re.sub("[_-]", " ", found[1].lower())]
            if name in said:
                break
            said[name], end = [found[2].strip()], at
        elif lines[at].startswith((" ", "\t")) and lines[at].strip() and end == at - 1:
            said[name].append(lines[at].strip())
            end = at
        elif lines[at].strip() or "next_step" in said:
            break
    fields = {name: " ".join(words) for name, words in said.items()}
    fields["verb"] = " ".join(dict.fromkeys(found[2].strip() for at in verbs if (found := matches[at])))
    if start and lines[start - 1].startswith("```") and lines[end + 1 : end + 2] == ["```"]:
        start, end = start - 1, end + 1
    rest = "\n".join(lines[:start] + lines[end + 1 :]).strip()
    return fields, rest.removeprefix("---\n").removesuffix("\n---").strip()


def _actions(entries: list[tuple[str, str]], key: str) -> dict[str, str]:
    """Each action with its text. All must name the message in hand."""
    actions = {}
    for name, value in entries:
        if name in (*ACTIONS, "ack", "reply", "id"):
            about, _, said = front_matter.scalar(value).partition("|")
            if about.strip() != key:
                raise BadInput(f"`{name}:` names {one_line(about, 80)!r}, and the message in hand is {key}. Name that.")
            actions[name] = said.strip()
    return actions


def _sends(entries: list[tuple[str, str]], body: str) -> list[Note]:
    wanted = [(name, value.strip()) for name, value in entries if name in ("send", "surface")]
    if len(wanted) > MOST_SENDS:
        raise BadInput(f"One close sends at most {MOST_SENDS} messages, and this has {len(wanted):,}. Send fewer.")
    return [_send(name, value, body) for name, value in wanted]


def _send(name: str, value: str, body: str) -> Note:
    if name == "surface":
        return Note(to=OPERATOR, subject=one_line(value, 120), body=value)
    to, subject, text, *_ = [*map(str.strip, value.split("|", 2)), "", ""]
    if not to or not subject:
        raise BadInput("`send:` needs a peer and a message, as in `send: bob|Ready for review|The details`.")
    return Note(to=to, subject=one_line(subject, 200), body=text or body or subject)


def _fill(fields: dict[str, str], verb: str, actions: dict[str, str], body: str) -> None:
    """Neither shape has a place of its own for these, so they are taken from where an agent would say them."""
    rationale, step = fields.get("rationale", ""), fields.get("next_step", "")
    if verb == "defer":
        fields.setdefault("blocker", rationale)
        fields.setdefault("until", actions.get("defer") or step)
    elif verb == "delegate":
        named = re.search(
            r"(?i)\b(?:delegat|forward|rout|hand)\w* (?:it )?to (?:the )?([\w/-]+)", f"{step} {rationale}"
        )
        fields.setdefault("to", actions.get("delegate") or (named[1] if named else ""))
        fields.setdefault("context", body or step)
    elif "done" in actions:
        fields.setdefault("next_step", actions["done"] or one_line(body, 1_000) or rationale)


def read_peers(text: str) -> list[dict[str, str]]:
    """The entries of `state/peers.md` that can be fetched from."""
    peers: list[dict[str, str]] = []
    for dash, key, value in re.findall(
        r"(?m)^[ \t]*(-[ \t]+)?(\w+):(.*)", front_matter.plain(text).replace("\xa0", " ")
    ):
        if dash and key.lower() == "name":
            peers.append({})
        if peers:
            peers[-1].setdefault(key.lower(), front_matter.scalar(value))
    return [peer for peer in peers if peer.get("clone") and peer.get("kind", "").lower() != "template"]
