"""A receipt as Markdown. All that others wrote stands in code spans, where it can mention, link and close nothing."""

from collections.abc import Iterator, Mapping
from typing import Any

from orchestration.rules.review import VERDICTS
from orchestration.rules.words import count, duration, one_line, short, some

from .markup import fence_around
from .text import visible_line

Document = Mapping[str, Any]
LONGEST_QUOTE = 1_000
CUT = "\n\nThis is cut short. The whole receipt is in Cyclegate."
DECIDED = {"plan": "Plan approved", "accept": "Accepted"}
HASHES = {
    "commit": "Submitted commit",
    "target": "Target it was judged against",
    "tree": "Verified tree",
    "landed": "Landed as",
    "brief": "Brief",
    "history": "History head",
}


def quoted(text: str) -> str:
    line = visible_line(one_line(text, LONGEST_QUOTE)) or "(empty)"
    fence = fence_around(line, 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def tests_text(tests: Document | None) -> str:
    if not tests or "ran" not in tests:
        return "tests not counted"
    return f"{count(tests['ran'], 'test')} ran, {tests['failed']:,} failed, {tests['skipped']:,} skipped"


def receipt_markdown(receipt: Document, room: int | None = None) -> str:
    """What matters most comes first, since it is cut at a line's end to fit `room` characters."""
    lines = [
        f"## Receipt for cycle {quoted(receipt['id'])}",
        "",
        f"{quoted(receipt['title'])}, from {quoted(receipt['branch'])} into {quoted(receipt['target_branch'])}.",
    ]
    sections = {
        "Decided": map(_decision, receipt["decisions"]),
        "Hashes": _hashes(receipt),
        "Gate": map(_requirement, receipt["requirements"]),
        "Waivers": map(_waiver, receipt["waivers"]),
        "Runs": map(_run, receipt["runs"]),
        "Checklist": map(_item, receipt["checklist"]),
        "Screens": (_screen(each) for each in receipt["screens"] if each["state"] != "unchanged"),
        "Workstreams": map(_workstream, receipt["workstreams"]),
        "Reviews": map(_review, receipt["reviews"]),
        "Findings": map(_finding, receipt["findings"]),
        "Dispatches": map(_dispatch, receipt["dispatches"]),
    }
    for heading, items in sections.items():
        if listed := [f"- {item}" for item in items]:
            lines += ["", f"### {heading}", "", *listed]
    text = "\n".join(lines)
    if room is None or len(text) <= room:
        return text
    return text[: room - len(CUT)].rpartition("\n")[0].rstrip() + CUT if room > len(CUT) else ""


def _said(text: str) -> str:
    return f": {quoted(text)}" if text else ""


def _decision(decision: Document) -> str:
    return f"{DECIDED[decision['kind']]} by {quoted(decision['by'])} at {decision['at']}{_said(decision['note'])}"


def _hashes(receipt: Document) -> Iterator[str]:
    hashes = receipt["hashes"]
    which = {"brief": f" (revision {receipt['revision']})", "history": f" (event {hashes['history_event']})"}
    return (f"{label}{which.get(key, '')}: `{hashes[key]}`" for key, label in HASHES.items() if hashes[key])


def _requirement(requirement: Document) -> str:
    return f"**{requirement['status']}** {requirement['key']}{_said(requirement['reason'])}"


def _waiver(waiver: Document) -> str:
    files = f" for {quoted(some(waiver['paths'], 10))}" if waiver["paths"] else ""
    return f"**{waiver['requirement']}**{files}, by {quoted(waiver['by'])} at {waiver['at']}{_said(waiver['reason'])}"


def _run(run: Document) -> str:
    where = f" in {quoted(run['directory'])}" if run["directory"] else ""
    ending = f"exited {run['exit_code']} in {duration(run['seconds'])}" if run["state"] == "done" else run["state"]
    flaky = f"; flaky, passed on attempt {run['attempt']}" if run["flaky"] else ""
    isolation = f"isolation {run['isolation'] or 'unknown'}"
    return f"{quoted(run['command'])}{where}: {ending}; {tests_text(run['tests'])}; {isolation}{flaky}"


def _item(item: Document) -> str:
    return (
        f"**{item['status']}** item {item['number']}, {item['severity']}, {quoted(item['text'])}{_said(item['reason'])}"
    )


def _screen(screen: Document) -> str:
    by = f" by {quoted(screen['by'])}{_said(screen['evidence'])}" if screen["by"] else ""
    pixels = f" as `{screen['pixels'][:12]}`" if screen["pixels"] else ""
    return f"{quoted(screen['name'])}, {screen['source']}{pixels}: **{screen['state']}**{by}"


def _workstream(part: Document) -> str:
    return f"{quoted(part['id'])} at `{part['commit']}`, by {quoted(part['submitted_by'] or '')}"


def _review(review: Document) -> str:
    earlier = "" if review["current"] else " (an earlier change or brief)"
    said = "; ".join(filter(None, (*review["departures"], review["note"])))
    return (
        f"{VERDICTS[review['verdict']]} by {quoted(review['by'])} on `{short(review['commit'])}`{earlier}{_said(said)}"
    )


def _finding(finding: Document) -> str:
    severity = finding["severity"] + (", uncertain" if finding["uncertain"] else "")
    answer = f" by {quoted(finding['answered_by'])}{_said(finding['answer'])}" if finding["answered_by"] else ""
    found = f"at {quoted(finding['location'])}, by {quoted(finding['by'])}{_said(finding['text'])}"
    return f"Finding {finding['number']}, {severity}, {found}; **{finding['state']}**{answer}"


def _dispatch(task: Document) -> str:
    model = f", for {quoted(task['model'])}" if task["model"] else ""
    other = f", **but answered by** {quoted(task['answered_by'])}" if task["substituted"] else ""
    failure = f" after {task['failure']}" if task.get("failure") else ""
    return f"{quoted(task['task_id'])}: {task['status']}{failure}{model}{other}"
