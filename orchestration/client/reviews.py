"""`cyclegate review`: β's form."""

from argparse import Namespace

from orchestration.formats.text import visible, visible_line
from orchestration.rules.errors import BadInput
from orchestration.rules.words import short

from .api import Api
from .console import FAILED, PASSED, WAITING, say
from .cycles import Document, cycle_id

MOST_FINDINGS = 20


def review(args: Namespace) -> int:
    api = Api.connected()
    if not (args.approve or args.request_changes or args.confirm or args.drift):
        return _show(args, api.call("get_review", id=cycle_id(api, args)))
    if not args.subject or not (args.approve or args.request_changes or args.drift):
        raise BadInput("Give --approve or --request-changes, and the --subject that `cyclegate review` printed.")
    given = api.call(
        "give_review",
        id=cycle_id(api, args),
        subject=args.subject,
        approve=args.approve,
        confirms=[axis for typed in args.confirm for axis in typed.split(",")],
        drifts=dict(args.drift),
        note=args.note,
    )
    say(args, given, _verdict(given))
    return PASSED if given["verdict"] == "approved" else FAILED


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
    if form["subject"]:
        lines += [
            f"diff: git diff {short(form['base'])}...{short(form['commit'])}",
            f"next: reviewer: `cyclegate review {form['id']} --subject {form['subject']} --approve`, "
            "with --confirm AXIS for each that needs judgement, or --drift AXIS WHY",
        ]
    say(args, form, "\n".join(lines) or f"Cycle {form['id']} has no checked submission to review.")
    return PASSED if form["subject"] else WAITING
