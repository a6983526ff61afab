"""`cyclegate review`: β's form."""

import re
from argparse import Namespace

from orchestration.formats.text import visible, visible_line
from orchestration.rules.errors import BadInput
from orchestration.rules.words import one_line, short

from .api import Api, Document
from .console import FAILED, PASSED, WAITING, say
from .lookup import cycle_id

MOST_FINDINGS = 20


def review(args: Namespace) -> int:
    api = Api.connected()
    faults = args.request_changes or args.drift or args.finding or args.fail_item
    if not (args.approve or faults or args.confirm or args.pass_item):
        return _show(args, api.call("get_review", id=cycle_id(api, args)))
    if not args.subject or not (args.approve or faults):
        raise BadInput("Give --approve or --request-changes, and the --subject that `cyclegate review` printed.")
    settled = ((True, args.pass_item), (False, args.fail_item))
    given = api.call(
        "give_review",
        id=cycle_id(api, args),
        subject=args.subject,
        approve=args.approve,
        confirms=[axis for typed in args.confirm for axis in typed.split(",")],
        drifts=dict(args.drift),
        items={number: {"passed": passed, "reference": text} for passed, given in settled for number, text in given},
        findings=[_comment(*typed) for typed in args.finding],
        note=args.note,
    )
    say(args, given, _verdict(given))
    return PASSED if given["verdict"] == "approved" else FAILED


def _comment(place: str, severity: str, text: str) -> Document:
    if not (found := re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", place)):
        raise BadInput(f"{place!r} is not a place in the code. Write FILE:LINE or FILE:FIRST-LAST.")
    lines = {"line": int(found[2]), "end_line": int(found[3] or found[2])}
    return {
        "path": found[1],
        "severity": severity.upper().rstrip("?"),
        "uncertain": "?" in severity,
        "text": text,
        **lines,
    }


def findings(args: Namespace) -> int:
    api = Api.connected()
    key = cycle_id(api, args)
    answers = [(number, "fixed", "") for number in args.fixed]
    answers += [
        (number, state, why)
        for state, given in (("declined", args.decline), ("open", args.reopen))
        for number, why in given
    ]
    for number, state, reason in answers:
        api.call("answer_finding", id=key, number=number, state=state, reason=reason)
    found = api.call("list_findings", id=key) | {"repair": api.call("get_cycle", id=key)["repair"]}
    lines = [
        visible_line(f"{f['number']:<3} {f['state']:<9} {f['severity']} {f['location']}: {one_line(f['text'])}")
        + (visible_line(f" ({f['answer']})") if f["answer"] else "")
        for f in found["items"]
    ]
    say(args, found, "\n\n".join(filter(None, ("\n".join(lines), (found["repair"] or "").rstrip()))) or "No findings.")
    return FAILED if any(f["state"] == "open" and f["severity"] in ("P0", "P1") for f in found["items"]) else PASSED


def _verdict(given: Document) -> str:
    word = "APPROVED" if given["verdict"] == "approved" else "REQUEST CHANGES"
    lines = [visible_line(f"{word} by {given['by']} at {short(given['commit'])}")]
    lines += [visible_line(f"  {f['severity']} {f['type']} {f['axis']}: {f['message']}") for f in given["findings"]]
    return "\n".join(lines + ([f"  note: {visible(given['note'])}"] if given["note"] else []))


def _show(args: Namespace, form: Document) -> int:
    lines = [_verdict(given) for given in form["reviews"]]
    for axis in form["axes"]:
        lines += [
            visible_line(f"{axis['outcome']:<10} {axis['axis']}: {axis['row']}"),
            f"{'':<11}{visible_line(axis['reason'])}",
        ]
        for found in axis["findings"][:MOST_FINDINGS]:
            place = found["path"] + (f":{found['line']}" if found["line"] else "")
            lines.append(visible_line(f"{'':<11}{found['level']}: {place} {found['message']}"))
    for item in form["items"]:
        bar = f" Pass: {item['bar']}" if item["bar"] else ""
        lines.append(
            visible_line(f"{item['status']:<10} item {item['number']} ({item['severity']}): {item['text']}{bar}")
        )
    if form["subject"]:
        lines += [
            f"diff: `cyclegate diff {form['id']}`",
            f"next: reviewer: `cyclegate review {form['id']} --subject {form['subject']} --approve`, "
            "with --confirm AXIS for each that needs judgement, and --pass-item N REFERENCE for each unknown item; "
            "or --drift AXIS WHY, or --finding FILE:LINE P1 TEXT",
        ]
    say(args, form, "\n".join(lines) or f"Cycle {form['id']} has no checked submission to review.")
    return PASSED if form["subject"] else WAITING
