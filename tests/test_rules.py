"""The pure rules and readers, mostly as seeded properties."""

import re
import time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestration.formats import ansi, prompts
from orchestration.formats.brief_file import read_brief
from orchestration.formats.text import HIDDEN, path_text
from orchestration.rules import contract, protected
from orchestration.rules.brief import Draft, first_brief, revised
from orchestration.rules.change import Violation
from orchestration.rules.conventions import parse
from orchestration.rules.errors import BadInput
from orchestration.rules.facts import Answer, Change, CheckFacts, Facts, RunFacts, WaiverFacts
from orchestration.rules.globs import LONGEST_AUTOMATON, Globs, clean_patterns
from orchestration.rules.proposal import propose
from orchestration.rules.verdict import STAGES, judge
from orchestration.workers.output import Output


def reference_match(pattern, path):
    meanings = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    expression = re.sub(
        r"\*\*/|\*\*|.", lambda token: meanings.get(token[0], re.escape(token[0])), pattern, flags=re.DOTALL
    )
    return bool(re.fullmatch(expression, path, re.DOTALL))


@given(st.lists(st.text("ab/*?[", max_size=7), max_size=3), st.lists(st.text("ab/[\n", max_size=6), max_size=12))
def test_the_matcher_agrees_with_a_regular_expression(patterns, paths):
    covered = [any(reference_match(p, path) for p in patterns) for path in paths]
    unused = [p for p in patterns if not any(reference_match(p, path) for path in paths)]
    for more in ([], ["x" * LONGEST_AUTOMATON + "x"]):  # With that much, they are filed by name.
        globs = Globs(patterns + more)
        assert (list(map(globs.covers, paths)), globs.unused()) == (covered, unused + more)


@pytest.mark.parametrize(
    ("pattern", "covered", "not_covered"),
    [
        ("src/**", ["src/a.js", "src/a/b.js", "src/.hidden"], ["src", "srcs/a.js"]),
        ("*.md", ["README.md"], ["docs/x.md"]),
        ("**/*.md", ["README.md", "docs/x.md"], ["x.mdx"]),
        ("src/", [], ["src/a.js"]),
        ("[a].py", ["[a].py"], ["a.py"]),
    ],
)
def test_what_patterns_cover(pattern, covered, not_covered):
    assert list(filter(Globs([pattern]).covers, covered + not_covered)) == covered


def test_the_matcher_does_not_backtrack():
    started = time.process_time()
    assert not Globs(["*a" * 200 + "b"]).covers("a" * 4_000)
    assert time.process_time() - started < 5  # A regular expression would never finish.


@pytest.mark.parametrize(
    "pattern", ["/etc/**", "../x", "src//a", "src/{a", "{a,b}.py", "!src/a", "src/[a", "***", "C:\\code\\**"]
)
def test_a_pattern_that_could_not_mean_what_it_says_is_refused(pattern):
    with pytest.raises(BadInput, match="The pattern"):
        clean_patterns([pattern], "boundary")


runs = st.builds(
    RunFacts,
    st.sampled_from(["queued", "running", "done", "done", "done", "timed_out", "cancelled", "lost", "error"]),
    st.sampled_from([0, 0, 0, 1, None]),
)
answers = st.builds(
    Answer, st.sampled_from(["approve", "approve", "reject", "revise"]), st.just("operator"), current=st.booleans()
)
violations = st.sampled_from([[], [], [Violation("a", "is outside", "1")], [Violation("a", "is outside", "2")]])
GREEN = {
    "cycle": "1",
    "commit": "c" * 40,
    "inspection": RunFacts("done"),
    "change": Change(target="t", file_count=1),
    "checks": [CheckFacts("true", run=RunFacts("done", 0))],
    "acceptance": Answer("approve", "operator"),
}
DEPARTURES = {
    "unpinned": st.just(["Language"]),
    "plan_reasons": st.just(["it is big"]),
    "plan": answers,
    "parents": st.dictionaries(st.just("0"), st.sampled_from([*STAGES, "unaccepted"])),
    "commit": st.just(""),
    "inspection": st.sampled_from([None, RunFacts("running")]),
    "stale": st.sampled_from(["brief", "target"]),
    "change": st.none()
    | st.builds(
        Change,
        target=st.just("t"),
        file_count=st.integers(0, 1),
        conflicts=st.sampled_from([[], [], ["a"]]),
        outside=violations,
        protected=violations,
    ),
    "checks": st.lists(st.builds(CheckFacts, st.just("true"), run=st.none() | runs), max_size=2),
    "waivers": st.lists(
        st.builds(
            WaiverFacts,
            st.sampled_from(["contract", "plan", "change", "boundary", "verify", "accept"]),
            st.just("operator"),
            st.just("why"),
            st.sampled_from([{}, {"a": "1"}]),
        )
    ),
    "pleaded": st.frozensets(st.sampled_from(["boundary", "verify"])),
    "acceptance": st.none() | answers,
    "acceptance_open": st.just(True),
    "halt": st.sampled_from(["held", "cancelled"]),
    **dict.fromkeys(("moved_to", "unreadable", "broken_history"), st.just("x")),
}


@st.composite
def facts(draw):
    return Facts(
        **GREEN
        | {name: draw(DEPARTURES[name]) for name in draw(st.lists(st.sampled_from(list(DEPARTURES)), max_size=4))}
    )


@given(st.lists(facts(), min_size=10, max_size=10))
def test_green_means_every_fact_is_proven_or_waived(many):
    for fact in many:
        verdict = judge(fact)
        assert verdict.stage in STAGES and verdict.next
        assert verdict.ok == (all(r.through for r in verdict.requirements) and not fact.halt)
        if not verdict.ok:
            continue
        waived = {waiver.requirement for waiver in fact.waivers if not waiver.paths}
        paths = {item for waiver in fact.waivers if waiver.requirement == "boundary" for item in waiver.paths.items()}
        assert fact.commit and not (
            fact.stale or fact.moved_to or fact.unreadable or fact.broken_history or fact.change.conflicts
        )
        assert (fact.acceptance.outcome, fact.acceptance.current) == ("approve", True)
        assert not fact.plan_reasons or fact.plan.outcome == "approve"
        assert not fact.unpinned or "contract" in waived
        assert fact.change.file_count or "change" in waived
        assert {(v.path, v.version) for v in fact.change.outside} <= paths and not fact.change.protected
        assert (fact.checks and all(check.run and check.run.passed for check in fact.checks)) or "verify" in waived


@pytest.mark.parametrize(
    "value",
    ["", " ", "TBD", "**tbd**", "`todo`", "see issue", "α decides", "Alpha decides.", "?", "—", "-", "<language>"],
)
def test_these_are_not_pins(value):
    assert not contract.is_pinned(value)


@pytest.mark.parametrize("value", ["N/A", "None", "Go", "Go; the rest is TBD", "Vec<u8> only"])
def test_these_are_pins(value):
    assert contract.is_pinned(value)


def test_the_prompts_have_the_protocols_shape():
    draft = Draft(
        title="Port it", boundary=["src/go/**"], verify="go test ./...", contract={"language": "Go | no Python"}
    )
    brief = revised(first_brief(propose([], bytes)), draft)
    gamma, alpha, beta = (
        prompts.prompt(
            role,
            brief,
            prompts.Setting(
                "cnos", "392", "cycle/392", *(prompts.WITH_SKILLS[key] for key in ("role_skill", "write_skill"))
            ),
        )
        for role in prompts.ROLES
    )
    opening = (
        "You are {}. Project: cnos.\nLoad src/packages/cnos.cdd/skills/cdd/{}/SKILL.md and follow its load order.\n"
    )
    opening += "Issue: gh issue view 392 --json title,body,state,comments\n"
    assert gamma == opening.format("γ", "gamma")
    assert alpha.startswith(
        opening.format("α", "alpha")
        + "Branch: cycle/392\nTier 3 skills: src/packages/cnos.core/skills/write/SKILL.md\n"
    )
    assert (
        "| Language | Go \\| no Python |\n| CLI integration target | N/A |\n| Package scoping | `src/go/**` |" in alpha
    )
    assert (
        beta.startswith(opening.format("β", "beta") + "Branch: cycle/392\n")
        and "Tier 3" not in beta
        and "| Axis |" not in beta
    )


def test_a_briefs_name_is_its_content():
    start = first_brief(propose([], bytes))
    one, same, other = (revised(start, Draft(title=title)) for title in ("One", " One ", "Two"))
    assert one.digest() == same.digest() != other.digest() and len(one.digest()) == 64


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd api && FOO=1 timeout 60 ./scripts/test.sh --fast | tee out", "api/scripts/test.sh"),
        ("bash -e ci/run.sh", "ci/run.sh"),
        ("uv run --frozen python manage.py test", "manage.py"),
        ("npm run check:all", "package.json#scripts.precheck:all"),
        ("make -j2 test", "Makefile"),
        ("python3 -m unittest", "unittest.py"),
    ],
)
def test_what_a_command_rests_on(command, expected):
    assert expected in protected.named_by(command)


@pytest.mark.parametrize(
    "command",
    [
        "pytest tests/test_a.py",
        "python -m pytest tests/test_a.py",
        "node --test tests/test_a.py",
        "grep x tests/test_a.py",
    ],
)
def test_a_test_that_is_only_an_argument_stays_free(command):
    assert not Globs(protected.named_by(command)).covers("tests/test_a.py")


@given(st.text(" \n'\"&|;()$./-*{}[]\\#mc=pythonsh"))
def test_any_command_gives_only_valid_patterns(command):
    entries = protected.named_by(command)
    assert len(clean_patterns(entries, "protected")) <= len(entries)


@given(
    st.lists(st.sampled_from(["canary", "arycan-2", "c", "an", "ary", " ", "\n", "é"]), max_size=12),
    st.lists(st.integers(0, 40)),
)
def test_no_cut_of_the_output_lets_a_secret_through(words, cuts):
    data, stored = "".join(words).encode(), []
    output = Output(stored.append, ["canary", "arycan-2"])
    edges = [0, *sorted(cuts), 1_000]
    for start, end in pairwise(edges):
        output.write(data[start:end])
        output.flush()
    output.close()
    text = "".join(stored)
    assert "canary" not in text and "arycan-2" not in text and "\ufffd" not in text
    assert "***" in text or text == data.decode()


@given(
    st.lists(st.sampled_from(["\x1b", "[", "]", "8m", "31m", "2J", ";", "<b>", "\r", "\x07", "\x9b", "x"])).map("".join)
)
def test_terminal_output_keeps_only_colours(output):
    assert not HIDDEN.search(ansi.plain(output))
    assert not re.search(r'<(?!/|span class="ansi-\w+">|mark class="unseen">)', ansi.coloured(output))


@given(st.binary(), st.binary())
def test_different_paths_stay_different(one, other):
    assert (path_text(one) == path_text(other)) == (one == other)
    assert path_text(b"\\xff") != path_text(b"\xff")


@pytest.mark.parametrize(
    "text",
    [
        "title: Retry\nboundary: [src/**, tests/**]\nverify: true\n",
        "---\r\n# Our brief\r\n\r\nTitle: Retry\r\nBoundary: src/**, tests/**\r\nVERIFY: 'true'\r\n",
        '{"title": "Retry", "boundary": ["src/", "tests/"], "verify": "true"}',
        "title: Retry\nboundary: |\n  src/**\n\n  tests/**\nverify: true\n...\n",
    ],
)
def test_a_brief_reads_the_same_however_it_is_written(text):
    assert parse(Draft, read_brief(text)) == Draft(title="Retry", boundary=["src/**", "tests/**"], verify="true")


@given(st.text("ab:-*&![]{}'\"\n\t #|>?%@\x00"))
def test_a_brief_is_read_or_refused_with_a_reason(text):
    try:
        assert isinstance(read_brief(text), dict)
    except BadInput as problem:
        assert "brief" in problem.message
