"""Task packages, result envelopes, prompts and state roots, without a server."""

import json
import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.formats.wakeflow import transport
from orchestration.formats.wakeflow.base import Faulty, file_name, read_json, shaped
from orchestration.formats.wakeflow.package import read_package
from orchestration.formats.wakeflow.prompt import Place, dispatch_record, prompt_faults, target_prompt
from orchestration.formats.wakeflow.result import Result, judge_result
from orchestration.formats.wakeflow.root import Root
from orchestration.formats.wakeflow.status import account_text
from orchestration.rules.errors import BadInput

from .support import needs
from .support.inline import cli
from .support.packages import ANCHOR, CARD, CLAIM, REQUIREMENTS, envelope, finding, package, research, saved
from .support.repos import Repository

TEST = research("P1", "T1", "Shop", workType="test", testExecution=CARD)
STEPS = [
    {"kind": "test-step", "planIndex": n, "step": f" {s} ", "ref": "log"} for n, s in enumerate(CARD["approvedPlan"])
]
PLACE = Place("UP", "cycle/UP", "/space", "/space/shop")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from(["", "A1", "test-step", "acceptance-anchor"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from([*CLAIM, *STEPS[0]]), inner, max_size=3)
    ),
    max_leaves=5,
)


@pytest.fixture
def check(tmp_path):
    def check(what, document, against=None, *options):
        named = ("--package", saved(tmp_path, against, "package")) if against else ()
        return cli("check", what, saved(tmp_path, document), *named, *options, "--json", directory=tmp_path)

    Repository(tmp_path).write(REQUIREMENTS)
    return check


def codes(result, key="errors"):
    return [found["code"] for found in result.json[key]]


def claiming(*entries):
    return envelope(craftEvidence=list(entries))


def stepping(*entries):
    return finding("T1", "Shop", craftEvidence=list(entries))


REFUSED = {
    "completed-summary-missing": envelope(summary=" "),
    "blocker-summary-missing": envelope(status="blocked", summary=""),
    "commit-disposition-missing-or-invalid": envelope(commitDisposition="pushed", commits=[]),
    "committed-disposition-without-commit": envelope(commits=[]),
    "non-committed-disposition-with-commit": envelope(commitDisposition="left-uncommitted"),
    "no-changes-disposition-with-changed-repository": envelope(
        commitDisposition="no-changes", commits=[], changedRepos=["shop"]
    ),
    "acceptance-anchor-missing": claiming(),
    "acceptance-anchor-duplicate": claiming(CLAIM, CLAIM),
    "unknown-acceptance-anchor": claiming(CLAIM, CLAIM | {"anchorId": "A9"}),
    "acceptance-anchor-id-missing": claiming(CLAIM, CLAIM | {"anchorId": ""}),
    **{f"acceptance-anchor-{key}-missing": claiming(CLAIM | {key: None}) for key in ("red", "green", "ref")},
    "craft-evidence-invalid": claiming(CLAIM, {"kind": "review"}),
    "wrong-demand": envelope(demandKey="OTHER"),
    "envelope-not-json": "[1]",
    "envelope-malformed": envelope(commits={"a": 1}),
    "test-step-missing": stepping(STEPS[0]),
    "test-step-duplicate": stepping(*STEPS, STEPS[0]),
    "unknown-test-step": stepping(*STEPS, STEPS[0] | {"planIndex": 2}),
    "test-step-plan-index-invalid": stepping(*STEPS, STEPS[0] | {"planIndex": True}),
    "test-step-description-missing": stepping(STEPS[0], STEPS[1] | {"step": ""}),
    "test-step-description-mismatch": stepping(STEPS[0], STEPS[1] | {"step": "Upload twice"}),
    "test-step-ref-missing": stepping(STEPS[0], STEPS[1] | {"ref": ""}),
}


def test_each_fault_of_a_result_has_its_own_reason_code(check):
    for code, document in REFUSED.items():
        result = check("result", document, TEST if "test-step" in code else package())
        assert (result.code, codes(result)) == (1, [code])
        assert set(result.json["errors"][0]) >= {"severity", "location", "message", "fix"}
    bare = finding("T1", "Shop", verification=[])
    assert codes(check("result", bare, research("P1", "T1", "Shop"))) == ["completed-review-input-missing"]


def test_what_does_not_refuse_a_result(check):
    assert check("result", stepping(*STEPS), TEST).json["resultMapping"]["testPlanIndices"] == [0, 1]
    partial = check("result", envelope(status="needs-review", craftEvidence=[]), package())
    assert (partial.code, partial.json["resultMapping"]["status"]) == (0, "partial")
    assert codes(partial, "warnings") == ["acceptance-anchor-missing"]
    wanting = package(commitExpectation="leave-uncommitted", evidenceContract={"required": [{"kind": "review"}]})
    unmet = check("result", envelope(), wanting)
    assert (unmet.code, codes(unmet, "warnings")) == (0, ["commit-expectation-not-met", "craft-evidence-missing"])
    legacy = check("result", envelope(summary="", craftEvidence=[]), package(contextVersion=None))
    assert (legacy.code, legacy.json["resultMapping"]["status"]) == (0, "legacy-unenforced")
    assert check("result", envelope(), {"schemaVersion": 2}).code == 2


def test_an_envelope_reads_the_same_in_either_shape_and_however_it_was_saved(check):
    other = envelope(
        kind="TargetResultEnvelope", taskId="T1", targetTaskId=None, riskSummary="None", status="Completed"
    )
    text = "\ufeff```json\r\n" + json.dumps(other, indent=2).replace("\n", "\r\n") + "\r\n```\r\n"
    assert check("result", text, package()).json["resultMapping"]["status"] == "complete"
    assert Result(**other).risks == ["None"]


def test_each_fault_of_a_package_has_its_reason(check):
    def needing(ref):
        return package(requirementRefs=[{"ref": ref, "role": "goal"}])

    cases = [
        ("package-malformed", package(targetTasks=[])),
        ("package-context-missing", package(acceptanceAnchors=[])),
        ("acceptance-anchor-duplicate", package(acceptanceAnchors=[ANCHOR, ANCHOR])),
        ("dependency-on-itself", package(dependsOnTaskIds=["T1"])),
        ("work-type-mismatch", package(testExecution=CARD)),
        ("restart-reason-missing", TEST | {"testExecution": CARD | {"mode": "restart"}}),
        ("requirement-ref-invalid", needing("https://example.org/a#b")),
        ("requirement-file-missing", needing("docs/gone.md#retry")),
        ("requirement-section-missing", needing("docs/goal.md#give-up")),
    ]
    assert [codes(check("package", each)) for _, each in cases] == [[code] for code, _ in cases]
    assert check("package", needing("docs/goal.md#Retry, twice"), None, "--strict").code == 0
    assert codes(check("package", package(contextVersion=None)), "warnings") == ["legacy-package"]


def test_a_test_plan_stops_at_whatever_its_card_does_not_approve(check):
    good = {"steps": [{"planIndex": 1, "serves": "It shows the retry"}], "skills": ["browser"], "mode": "initial"}
    cases = {
        "test-step-unmapped": {"steps": [{"serves": "Curiosity"}]},
        "test-step-purpose-missing": {"steps": [{"planIndex": 0}]},
        "test-goal-changed": {"requirementGoal": "It is fast"},
        "test-skill-not-allowed": {"skills": ["progressive-chain-validation"]},
        "test-mode-changed": {"mode": "resume"},
        "test-setup-policy-changed": {"setupPolicy": "fresh-once"},
        "test-restart-not-approved": {"restart": True},
    }
    assert check("alignment", good, TEST).code == 0
    assert [codes(check("alignment", good | each, TEST)) for each in cases.values()] == [[code] for code in cases]


def test_the_prompt_is_compact(check):
    anchors = [ANCHOR | {"id": f"A{n}", "claim": "c " * 200} for n in range(1, 6)]
    terms = read_package(package(objective="long\n" * 100, acceptanceAnchors=anchors))
    prompt = target_prompt(terms, terms.target_tasks[0], PLACE, 2, "G1")
    lines = prompt.split("\n")
    assert (lines[0], len(lines[3]), lines[3][-1]) == ("Continue current window task: Shop / T1.", 242, "…")
    assert [len(line) for line in lines if line.startswith("- A")] == [186] * 4
    assert "- Critical boundary [forbidden]: Signing in" in lines
    assert "- Workspace instructions: /space/AGENTS.md" in lines
    assert "- skills/wakeflow-target-craft/SKILL.md" in lines
    assert not [text for text in ("It logs each try", "tests/retry.sh") if text in prompt]
    respelt = prompt.replace("Completion focus (", "Completion focus (up to two; ").replace("\n\n", "\r\n")
    assert check("prompt", respelt).json["record"]["stateRevision"] == "2"
    assert check("prompt", "继续任务\n" + prompt[prompt.index("- taskId") :]).code == 0
    assert codes(check("prompt", prompt.replace("- stateRoot", "- root"))) == ["dispatch-record-incomplete"]


def test_a_digest_covers_what_the_format_lists_and_nothing_else():
    terms, sent = read_package(package()), transport.Round("G1", "controller", "per-target", "controller", "codex")
    packet, delivery = transport.prepared(package(), terms, terms.target_tasks[0], PLACE, 2, sent)
    assert transport.is_intact(dict(reversed(packet.items())) | {"createdAt": "now", "scope": []}, delivery)
    assert not transport.is_intact(packet | {"objective": "Another"}, delivery)
    assert not transport.is_intact(packet, delivery | {"prompt": "Another"})


@pytest.mark.parametrize(
    ("status", "readback", "expected"),
    [
        ("sent", {"ok": True}, ("accepted", "confirmed")),
        ("sent", {"checked": True}, ("ambiguous", "pending")),
        ("failed", {}, ("ambiguous", "unavailable")),
    ],
)
def test_an_older_run_gets_both_statuses(status, readback, expected):
    send = transport.Send(deliveryId="d", status=status, readback=readback)
    assert (send.transport, send.seen) == expected


@given(st.text(min_size=1, max_size=80))
@settings(max_examples=50)
def test_any_id_gives_a_safe_file_name(name):
    assert Path(file_name(name)).name == file_name(name) and 0 < len(file_name(name).encode()) <= 62


@given(st.dictionaries(st.sampled_from([*envelope(), *package(), "stateRef", "kind"]), VALUES, max_size=3))
@settings(max_examples=100)
def test_any_document_is_read_or_given_a_reason(changes):
    with suppress(Faulty):
        judged = judge_result(
            shaped(Result, read_json(envelope() | changes, "envelope"), "envelope"), read_package(TEST)
        )
        assert judged.refusals or judged.mapping["status"] != "invalid"
    state = {"demandKey": "UP", "state": "planned", "revision": 1, "targetTasks": package()["targetTasks"]}
    with suppress(BadInput):
        files = {"state": state, "package": package() | changes, "result": envelope() | changes}
        assert account_text(Root(files, []).account()).startswith("demand UP")


def test_the_sample_files_load(tmp_path):
    folder = Path(os.environ.get("TEST_CORPUS", "missing"), "workflows/wakeflow")
    needs.need(folder.is_dir(), "TEST_CORPUS")
    account = cli("demand", "read", folder, "--json", directory=tmp_path).json
    assert (account["faults"], account["files"]) == ([], sorted(file.name for file in folder.iterdir()))
    ((task,), (group,)) = account["tasks"], account["groups"]
    assert (task["status"], task["result"]["mapping"], len(account["events"])) == ("accepted", "legacy-unenforced", 5)
    assert sorted((each["direction"], each["standing"]) for each in group["deliveries"]) == [
        ("controller-return", "sent"),
        ("target", "sent"),
    ]
    files = (folder / "target-result.json", "--package", folder / "task-package.json")
    assert cli("check", "result", *files, directory=tmp_path).code == 0
    sent = json.loads((folder / "delivery-envelope.json").read_text())
    assert (list(prompt_faults(sent["prompt"])), len(dispatch_record(sent["prompt"]))) == ([], 5)
    assert f"__{file_name(sent['deliveryId'])}.json" in (folder / "target-result.json").read_text()
