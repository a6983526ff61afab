"""What a reviewer found: the rows of a table with a severity column, and headings such as `F1`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from orchestration.formats import markup
from orchestration.formats.markup import Line
from orchestration.rules.words import one_line

from .review import START, Round

PRIORITIES = {"D": "P0", "C": "P1", "B": "P2", "A": "P3"}  # D is the worst.
LABELLED = re.compile(r"(?:Finding #?([A-F]?\d{1,3})|([A-DF]-?\d{1,3}))(?![\w'’]|[.-]\d)[\s:.—–→-]*(.*)")
LETTER = re.compile(r"([A-D])(?![\w'’])")
LETTER_IN_TITLE = re.compile(r"\(([A-D])[,;)]|\b([A-D])-(?:severity|level)|[Ss]everity:? ([A-D])\b")
SEVERITY_LINE = re.compile(r"severity ?: ?(.*)", re.IGNORECASE)
SETTLED = re.compile(r"(?i)(?<!not )(?<!not yet )\b(fixed|resolved|repaired|withdrawn|addressed)\b")
NOTHING = re.compile(r"(?i)\W*(?:$|(?:none|n/a)\W*$|none\b[.;,( ]|no (?:\w+ ){0,3}(?:findings?|blockers?|issues)\b)")
# A heading can be a label and an aside alone. The paragraph below it then says what was found.
ASIDE = re.compile(r"(?:\([^()]*\))?")
DESCRIPTION = re.compile(r"^(?:Finding|Description|Issue)[.:] ")
FIELD_LINE = re.compile(r"\W*(?:Severity|Class|Type|Surface|F\d)")
PASSED = re.compile(r"(?:^|: )PASS\b")


@dataclass
class Finding:
    label: str
    title: str
    line: int
    severity: str = ""  # a letter from D to A, or else the reviewer's own word
    kind: str = ""
    evidence: str = ""
    outcome: str = ""  # such as "fixed", if the review says so
    round: int = 0  # the pass that raised it, counted from 1

    @property
    def priority(self) -> str | None:
        return PRIORITIES.get(self.severity)


def read_findings(rounds: list[Round]) -> list[Finding]:
    """Each finding once, although reviews give it in a table and under a heading, and again when it is fixed."""
    found: list[Finding] = []
    latest: dict[str, Finding] = {}
    for position, review_round in enumerate(rounds, 1):
        lines = [line for line in review_round.lines if not line.fenced]
        for finding, raises in sorted([*_rows(lines), *_sections(lines)], key=lambda pair: pair[0].line):
            name = finding.label.removeprefix("F") or finding.title
            known = latest.get(name)
            if known and (known.round == position or _follows_up(finding, known, raises)):
                known.severity = known.severity or finding.severity
                known.evidence = known.evidence or finding.evidence
                known.outcome = finding.outcome or known.outcome
            elif finding.title and (raises or position == 1 or not finding.outcome):
                finding.round, latest[name] = position, finding
                found.append(finding)
    return found


def _follows_up(finding: Finding, known: Finding, raises: bool) -> bool:
    """Some reviews number the findings of each round from 1 again, so the label alone does not tell."""
    return bool(finding.outcome) or finding.title == known.title or not (raises or known.outcome)


def _severity(text: str) -> str:
    words = markup.plain(text[:START])
    match = LETTER.match(words) or re.match(r"([A-Za-z][\w-]{1,20})(?!/)\b", words)
    return "" if not match else match[1] if match[1] in PRIORITIES else match[1].lower()


def _outcome(text: str) -> str:
    match = SETTLED.search(text)
    return match[1].lower() if match else ""


def _rows(lines: list[Line]) -> Iterator[tuple[Finding, bool]]:
    """Each row, and whether its table raises findings. The other kind follows up on earlier ones."""
    header: list[str] = []
    columns: set[str] = set()
    for number, text, _ in lines:
        row = markup.cells(text, len(header))
        if not row or not header:
            header = [markup.plain(cell).lower().partition(" (")[0] for cell in row]
            columns = set(header)
            continue
        if markup.is_ruler(row) or not {"severity", "sev"} & columns:
            continue
        if (spare := len(row) - len(header)) > 0 and "evidence" in columns:  # Unescaped pipes, in a quoted command.
            at = header.index("evidence")
            row[at : at + spare + 1] = [" | ".join(row[at : at + spare + 1])]
        cell = dict(zip(header, row, strict=False))
        title = next((cell[name] for name in cell if re.search("finding|description|summary|issue", name)), "")
        label = markup.plain(cell.get("#") or cell.get("id") or "")
        if not label and (match := LABELLED.match(markup.plain(title))):
            label, title = match[1] or match[2], match[3]
        status = " ".join(cell[name] for name in cell if re.search("status|disposition|verified|resolution", name))
        severity = _severity(cell.get("severity") or cell.get("sev") or "")
        if PASSED.match(markup.plain(status)) or (not severity and NOTHING.match(markup.plain(title))):
            continue  # A check that passed, or the row that says "no findings".
        outcome = _outcome(status) or ("fixed" if status.startswith(("✅", "✓")) else "")
        label = label if any(character.isalnum() for character in label) else ""
        kind = markup.plain(cell.get("type", ""))
        yield Finding(label, title, number, severity, kind, cell.get("evidence", ""), outcome), "evidence" in columns


def _sections(lines: list[Line]) -> Iterator[tuple[Finding, bool]]:
    """Each heading or bold line that starts with a finding's label, and whether it gives a severity."""
    found: list[Finding] = []
    current = None
    under_findings = 0  # the level of the "Findings" heading that we are below
    for number, text, _ in lines:
        level, words = markup.heading(text)
        item = markup.unbulleted(text).strip()
        untitled = current and len(current.title) <= START and ASIDE.fullmatch(current.title)
        if not level and current and untitled and item and not FIELD_LINE.match(item):
            current.title = f"{one_line(DESCRIPTION.sub('', markup.plain(item)), 300)} {current.title}".strip()
        if not (level or item.startswith(("**", "Severity"))):
            continue
        words = markup.plain(words if level else item)
        match = LABELLED.match(words)
        if level and not match:
            current = None
            if "finding" in words.lower():
                under_findings = level
            elif level <= under_findings:
                under_findings = 0
        elif match and not PASSED.search(match[3]):
            label, title = match[1] or match[2], match[3]
            stated = LETTER_IN_TITLE.search(title[:START])
            worded = SEVERITY_LINE.match(title)
            severity = stated[stated.lastindex or 0] if stated else _severity(worded[1]) if worded else ""
            outcome = _outcome(title if level else title[:40])
            if match[2] and label[0] != "F":  # D1 can be a deliverable, too.
                if not (under_findings and level):
                    continue
                severity = severity or label[0]
            if level or severity or (under_findings and not outcome):
                current = Finding(label, _title(title), number, severity, outcome=outcome)
                found.append(current)
            elif outcome:
                yield Finding(label, "", number, outcome=outcome), False
        elif current and (match := SEVERITY_LINE.match(words)):
            current.severity = _severity(match[1])
    yield from ((f, bool(f.severity)) for f in found if f.severity != "none" and not NOTHING.match(f.title))


def _title(words: str) -> str:
    """Without the "(D) —" in front, unless that is all there is."""
    return re.sub(r"^\([^()]*\)[\s:—–-]+(?=\S)", "", words)
