"""Every reader of outside text, with samples that it reads well. Each gives what the server would store of the text."""

import json
from contextlib import suppress
from datetime import UTC, datetime

from orchestration.client.init import files_of
from orchestration.formats import ansi, hook_events, inbox, issues, junit, ledger, messages, prose, report, streams
from orchestration.formats.brief_file import read_brief
from orchestration.formats.cdd import layout as cdd
from orchestration.formats.cdd.cycle import Records
from orchestration.formats.contract_faults import contract_faults, contract_in
from orchestration.formats.diff_html import Sheet, Side
from orchestration.formats.masking import Masker
from orchestration.formats.patch import Alignment
from orchestration.formats.prompt_lint import lint_prompt
from orchestration.formats.prompt_parts import read_pasted
from orchestration.formats.prompts import Setting, prompt
from orchestration.formats.runner_prompts import last_object
from orchestration.formats.runners.transcript import Transcript
from orchestration.formats.screen_verdicts import EXAMPLE, read_verdicts
from orchestration.formats.text import require_storable, search_words
from orchestration.formats.wakeflow import alignment, base, brief, root, transport
from orchestration.formats.wakeflow.package import read_package, unlocated
from orchestration.formats.wakeflow.prompt import Place, prompt_faults
from orchestration.formats.wakeflow.result import Result, judge_result
from orchestration.formats.wakeflow.status import account_text
from orchestration.formats.workflow import answers, checks, history, questions, writing
from orchestration.formats.workflow.layout import within_limits
from orchestration.formats.workflow.record import Record
from orchestration.rules import batches, globs, narrowing, overlap, protected, shell
from orchestration.rules.brief import Draft, first_brief, revised
from orchestration.rules.contract import AXES
from orchestration.rules.conventions import parse
from orchestration.rules.drift import literal_scope, propose_scope
from orchestration.rules.inbox import checked, trigger
from orchestration.rules.proposal import propose
from orchestration.rules.strict import clean_command

from .. import test_count_readers as counts
from .. import test_drift as drift
from .. import test_record_readers as reviews
from .. import test_streams as events
from . import packages, records, workflows
from .inbox import letter, packet

READERS = {}


def reader(*samples):
    def register(read):
        READERS[read.__name__] = read, [each if isinstance(each, str) else json.dumps(each) for each in samples]
        return read

    return register


def lines(*documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


def received(text):
    """JSON as the API hands it on."""
    document = None
    with suppress(ValueError, RecursionError):
        document = json.loads(text)
    require_storable(document, "The request")
    return document


SCAFFOLD = records.SCAFFOLD.format(key=7, title="Retry uploads")
LISTED = "## Contract\n" + "".join(f"- **{axis}:** {row}\n  and more\n" for axis, row in drift.ROWS.items())
BRIEF = """title: "Retry uploads"
issue: |
  Done when: it is tried three times.
boundary: [src/upload/, "tests/**"]
contract: {dependencies: Only tenacity}
checks: [{verify: cd api && python -m pytest -q, directory: ., when: "*.py", axis: wire, min_tests: 2}]
checklist:
  - {text: It is tried again, severity: p0, command: sh try.sh}
anchors: [{claim: It is retried, command: make probe, tests: probe.sh}, It looks calm]
screens: {start: npm start, pages: [/, {path: /cart, steps: [{click: a}]}], viewports: "phone, 800x600"}
"""
USUAL = first_brief(propose(["a.go"], bytes))
PINNED = revised(USUAL, parse(Draft, read_brief(BRIEF)))
SETTING = Setting("shop", "7", "cycle/7")


@reader(SCAFFOLD, '---\ntitle: "Retry"\n---\n# γ scaffold: cycle 7\n**Date:** today\n' + LISTED)
def cdd_scaffold(text):
    read = Records("7", dict.fromkeys((cdd.SCAFFOLD, cdd.SELF_COHERENCE, cdd.CLARIFICATION), text.encode()))
    return read.title, read.contract, read.echo, read.clarifications, read.progress


@reader(
    records.REVIEW, "### Findings\n#### F1 (D)\nIt fails\n**Severity:** C\n", *(t for t, _ in reviews.REVIEWS.values())
)
def cdd_review(text):
    read = Records("7", {cdd.REVIEW: text.encode()})
    return read.review, read.findings


@reader('issue: 7\nprotocol: "cds"\nnote: >\n  Ready\n  now\nruns: &a [1, {b: c}]\nagain: *a\n')
def cdd_request(text):
    read = Records("7", {cdd.REVIEW_REQUEST: text.encode()})
    return read.requests, read.problems


@reader(SCAFFOLD, LISTED)
def contract(text):
    return contract_faults(contract_in(text))


@reader("; ".join(drift.ROWS.values()), "Go, not Python (`src/{go,cli}/**` + `run.go`); none except `httpx` >= 1")
def contract_row(text):
    drift.verdicts({}, {"a.py": "", "package.json": drift.PACKAGE}, dict.fromkeys(AXES.values(), text))
    return propose_scope(text, drift.TREE), literal_scope(text, drift.TREE)


@reader(*(prompt(role, PINNED, SETTING) + "You must be quick.\n" for role in ("writer", "reviewer")))
def dispatch_prompt(text):
    return lint_prompt(text), read_pasted(text), list(prompt_faults(text))


@reader(
    BRIEF, read_brief(BRIEF), "title: Split\nworkstreams: {api: src/api/, web: {boundary: 'web/*.js', shared: true}}"
)
def brief_file(text):
    return prompt("writer", revised(USUAL, parse(Draft, read_brief(text))), SETTING)


@reader(
    "## Acceptance\n- [ ] It is **tried** [again](https://example.org)\n\n| a | b |\n|-|-|\n| é | `d` |\nAC1: so.\n"
)
def issue(text):
    return issues.criteria(text), issues.has_criteria(text), prose.render(text), search_words(text)


@reader(
    "## Conclusion\nDone\n## Verified\n- Ran `pytest -q`: exit 0, see a.py:3\n| Command | Exit code |\n|--|--|\n"
    "| `make` | 2 |\n```\n$ go test; echo $?\n0\n```\n## Not covered\n- Skipped, too slow\n"
)
def writers_report(text):
    return report.lint_report(text), [shell.same_command(each.command, "make") for each in report.claimed_exits(text)]


@reader(*(text for text, _ in counts.SAMPLES.values()), counts.EVENT.format("pass", ',"Test":"A"'), "+ pytest -q\n")
def runner_output(text):
    transcript = Transcript()
    transcript.write(text.encode())
    transcript.close()
    return ansi.plain(text), ansi.coloured(text), Masker(["secret"])(text)


@reader(
    '<?xml version="1.0" encoding="utf-8"?>\n<testsuites>\n<testsuite name="a&amp;b">\n<testcase name="a"/>\n'
    "<testcase><failure><![CDATA[x]]></failure></testcase>\n<testcase><skipped/></testcase>\n</testsuite>\n</testsuites>"
)
def junit_report(text):
    with suppress(junit.Unreadable):
        return junit.read([text.encode()])


@reader("src/**, **/*.md\n# notes\n./docs/\na?[b]/**/c*", "**/a/**/b")
def patterns(text):
    cleaned = globs.clean_patterns(globs.split_patterns(text), "boundary")
    covered = list(map(globs.Globs(cleaned).covers, drift.TREE))
    examples = list(map(overlap.example, cleaned))
    return covered, examples, overlap.common_path(cleaned, ["src/**/*.go"]), narrowing.all_within(cleaned, ["src/**"])


@reader("cd api && env A=1 uv run python -m pytest -c 'a b.ini' | head; make -C web test || true\nsh -c 'npm run t'")
def command(text):
    return shell.hazards(text := clean_command(text, "verify")), protected.named_by(text)


ENTRY = {"seq": 1, "ts": "2026-10-02T09:14:03.120Z", "event": "append", "task_id": "a", "status": "dispatched"}


@reader(lines(ENTRY | {"lane": "api"}, ENTRY | {"seq": 2, "event": "mark", "status": "failed-protocol"}))
def ledger_file(text):
    read = ledger.read_ledger(text.encode())
    ledger.file_summary(read)
    return list(map(ledger.entry_line, ledger.numbered(read, ledger.not_yet_in(read, [ENTRY | {"task_id": "b"}]))))


POST = messages.read_message(letter(id="m1", date="2026-01-02T03:04:05Z", in_reply_to='"m0"'))


@reader(messages.write_message(POST), messages.write_dialogue(POST))
def message(text):
    post = messages.read_message(text)
    return post, post.fingerprint, messages.write_message(post), messages.write_dialogue(post)


((PACKET_REF, PACKET),) = packet("m1", letter()).items()


@reader(PACKET[messages.ENVELOPE])
def message_packet(text):
    return messages.read_packet(PACKET_REF, text.encode(), letter().encode())


@reader(
    "Verb: Defer\nRationale: It waits.\nUntil: 2031-01-02T09:00Z\nNext Step: none\n\nThanks.\n",
    "Verb: Delegate to eve\nRationale: It is hers.\nContext: See above\n",
    '---\nid: m1\nreply: "m1|Yes"\nsend: eve|Look|Here\nsurface: Hello\n---\nThe body\n',
)
def inbox_output(text):
    triage = checked(inbox.read_output(text, "m1", "alice").triage)
    return triage, trigger(triage.until, datetime(2030, 1, 1, tzinfo=UTC))


@reader('- name: alice\n  hub: "https://example.org/a"\n  clone: /hubs/a\n  kind: agent\n')
def peers(text):
    return inbox.read_peers(text)


NAME = workflows.PATH.removeprefix(".workflows/")
SESSION = workflows.MARKER + workflows.phase("start", "Session id: a\nSession status: open") + workflows.phase("end")


@reader(workflows.PLAN, workflows.DONE, SESSION, workflows.phase_in_s("plan", asks=["Ghi `.workspace/a`? | Có; Không"]))
def workflow_record(text):
    kept = history.keep([], Record(NAME, workflows.DONE), "before")
    for kind in ("designs", "fidel", "setup"):
        record = Record(f"{kind}/shop/a.md", within_limits(text))
        found = [checks.faults_of(record), record.title, [s.markdown for p in record.phases for s in p.sections]]
        found += [*history.edited_draft(kept, record), *history.rewritten(history.keep(kept, record, "now"), record)]
        if said := [answers.Answer(question, "approve") for question in questions.open_questions(record)]:
            found.append(writing.appended(record, answers.answer_phase(record, said, {"Source": "/shop"})))
    return found


@reader(workflows.layouts("rail", "tabs"), workflows.anatomies("row") | {"envelope": {"region": "a"}, "refusal": {}})
def design_batch(text):
    batch = batches.read_batch(received(text))
    return batch, list(batches.refusals(batch))


TESTING = packages.research("P1", "T1", "Shop", workType="test", testExecution=packages.CARD)
PLACE, ROUND = (
    Place("UP", "cycle/UP", "/space", "/space/shop"),
    transport.Round("G1", "C", "group-ready", "none", "codex"),
)


@reader(packages.package(), TESTING)
def task_package(text):
    package = read_package(document := base.read_json(text, "package"))
    made = transport.prepared(document, package, package.target_tasks[0], PLACE, 1, ROUND)
    return (
        made,
        brief.anchors_of(package, ""),
        brief.issue_text(package),
        list(unlocated(package, packages.REQUIREMENTS.get)),
    )


@reader(packages.envelope(summary="On thread id: 0123456789abcdef"), {"steps": [{"planIndex": 0, "serves": "It"}]})
def target_result(text):
    document, package = base.read_json(text, "envelope"), read_package(TESTING)
    if "steps" in document:
        return alignment.misaligned(base.shaped(alignment.Plan, document, "plan"), package)
    result = base.shaped(Result, document, "envelope")
    return judge_result(result, package), result.commit_ids(), result.content()


def _state_root():
    package, task = read_package(packages.package()), packages.package()["targetTasks"][0]
    packet, envelope = transport.prepared(packages.package(), package, package.target_tasks[0], PLACE, 1, ROUND)
    return {
        base.STATE: {"demandKey": "UP", "state": "dispatched", "revision": 1, "targetTasks": [task]},
        base.EVENTS: [{"type": "delivery.sent", "stateRevision": 1}],
        "package.json": packages.package(),
        "result.json": packages.envelope(),
        "packet.json": packet,
        "envelope.json": envelope,
        "run.json": {"kind": "DirectThreadDeliveryRun", "deliveryId": envelope["deliveryId"], "status": "sent"},
        "lock.json": {"kind": "WakeflowWindowDeliveryLock", "windowName": "Shop"},
    }


@reader(_state_root())
def state_root(text):
    return account_text(root.Root(base.read_json(text, "file"), []).account())


TOOLS = [{"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}, {"type": "tool_result", "content": ["a"]}]


@reader(
    lines(
        events.INIT,
        events.said("Hello", input_tokens=3),
        {"type": "user", "message": {"content": TOOLS}},
        events.result(result='Done\n{"exit_code": 0}', total_cost_usd=0.1, modelUsage={"a": {"inputTokens": 2}}),
    ),
    lines(
        {"type": "item.started", "item": {"type": "mcp_tool_call", "arguments": {"url": "a"}}},
        {"type": "item.completed", "item": {"type": "command_execution", "exit_code": 1, "changes": [{"path": "a"}]}},
        {"type": "turn.completed", "usage": {"input_tokens": 2, "output_tokens": 1}},
        {"type": "turn.failed", "error": {"message": "No"}},
    ),
)
def agent_stream(text):
    for kind in streams.FORMATS.values():
        stream = kind()
        for number, line in enumerate(text.split("\n"), 1):
            stream.read(number, line)
        last_object(stream.answer)


@reader(EXAMPLE)
def screen_verdicts(text):
    return read_verdicts(text)


@reader({"hook_event_name": "PreToolUse", "tool_name": "apply_patch", "tool_input": {"command": "*** Add File: a\n"}})
def hook_event(text):
    event = received(text)
    return isinstance(event, dict) and hook_events.is_edit(event) and hook_events.edited_paths(event)


CLIENT_FILES = [file for client in ("claude", "codex") for file in files_of(client, "cyclegate")]


@reader(*(file.applied("", True) for file in CLIENT_FILES if not file.prose))
def client_file(text):
    for file in CLIENT_FILES:
        if file.prose or file.path.endswith(".json" if text.startswith("{") else ".toml"):
            file.applied(file.applied(text, True), False)


@reader("def a(b):\n    return 'c <d>'\n\nx = 1\n")
def patch(text):
    """The patch is git's own, so what varies is the file: here, each of its lines has changed."""
    old, new = Side("L", "a.txt", text.encode()), Side("R", "a.txt", text.replace("a", "b").encode())
    body = [f"{sign}{line}\n" for sign, side in (("-", old), ("+", new)) for line in side.lines]
    rows = Alignment("".join(["@@ -1 +1 @@ a\n", *body]).encode(), len(old.lines), len(new.lines))
    whole = range(rows.length)
    return Sheet(old, new, rows, split=True).html(whole, rows.hunks(whole), 2_000)


def _manifest(path, sample):
    def read(text):
        found = drift.verdicts({path: sample, "go.mod": drift.GO_MOD}, {path: text})
        return found, propose([path], lambda _: text.encode())

    READERS[path] = read, [sample]


for _path, _sample in drift.MANIFESTS.items():
    if _sample:
        _manifest(_path, _sample)
