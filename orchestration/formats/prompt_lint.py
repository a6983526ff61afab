"""The rules that a dispatch prompt must keep, each finding with its line."""

import re
from collections.abc import Iterator

from orchestration.rules.words import one_line

from . import markup
from .contract_faults import Fault, contract_faults
from .prompt_parts import ISSUE_COMMAND, ROLE_NAMES, WRITE, Part, Prompt, read_prompts
from .prompts import ROLES, WRITE_SKILL

FIELDS = "title,body,state,comments"
REQUIRED = {
    "project": ("`Project:` on its first line", "write `You are α. Project: NAME.`"),
    "load": ("`Load` line", "name the role's skill: `Load … and follow its load order.`"),
    "issue": ("`Issue:` line", f"add `Issue: gh issue view N --json {FIELDS}`"),
    "branch": ("`Branch:` line", "add `Branch: cycle/N`"),
    "tier": ("`Tier 3 skills:` line", f"add `Tier 3 skills: {WRITE_SKILL}`"),
}
NOT_FOR = {"coordinator": ("branch", "tier"), "reviewer": ("tier",)}
PLACEHOLDER = re.compile(r"<[^<>]+>|\{(?:N|project|role)\}")
SKILL = re.compile(r"\b(alpha|beta|gamma|delta|epsilon|operator|coordinator|writer|reviewer)\b", re.IGNORECASE)
AGENT_FLAG = re.compile(
    r"--(?:(?:dis)?allowed-?tools|permission-mode|dangerously-[\w-]+|output-format[ =](?:stream-json|json|text))\b",
    re.I,
)
WRITER = r"(?:\bα|\balpha|\bwriter|\bimplementer)"
REASONING = re.compile(
    rf"{WRITER}(?:['’]s)? (?:\w+ ){{0,2}}(?:reasoning|rationale|transcript|thinking|thoughts?|chain[- ]of|session log)"
    rf"|\b(?:reasoning|rationale|transcript) (?:of|from) (?:the )?{WRITER}\b"
    rf"|{WRITER} (?:said|says|chose|decided|thinks|thought|explained|considered|believes|reasoned|told)\b"
    rf"|^(?:{WRITER}|assistant|human):|^(?:reasoning|transcript|thinking)(?::|$)|<thinking>|\"type\": ?\"assistant\"",
    re.IGNORECASE,
)
DENIAL = re.compile(r"\b(?:no|not|never|without|don['’]t|ignore)\b[^.;:]*$", re.IGNORECASE)
PARAPHRASE = re.compile(
    r"^(?:(?:issue |your |the )?(?:summary|task|goal|problem|context|background|description|gap|requirements)"
    r"|acceptance criteria|ACs?(?: ?\d+)?)(?: ?[:.(—–-]|$)"
    r"|\b(?:the|this) issue (?:says|asks|wants|describes|requires|is about|is that)\b"
    r"|\byour (?:task|job|goal) is\b|^in (?:short|summary)\b",
    re.IGNORECASE,
)
PROCEDURE = re.compile(
    r"^(?:your )?(?:steps|procedure|algorithm|workflow|process|load order)(?::|$)|^step \d|\bfollow these steps\b"
    r"|^first\b.*\bthen\b",
    re.IGNORECASE,
)
CONSTRAINT = re.compile(
    r"\b(?:must|shall|should|never|always|do not|don['’]t|may not|avoid|make sure|ensure|be sure|not allowed"
    r"|(?:use|touch|change|edit) only|only (?:use|touch|change|edit))\b|^(?:also,? )?(?:use|keep|no|constraints?)\b",
    re.IGNORECASE,
)
CONTRACT = re.compile(r"\bcontract\b", re.IGNORECASE)
MOST_WORDS = 60


def lint_prompt(text: str) -> list[Fault]:
    """The faults of every prompt in the text, by line."""
    if not text.strip():
        return [Fault(1, "error", "missing-part", "the prompt is empty", "print one with `cyclegate prompt ID`")]
    found = [fault for prompt in read_prompts(text) for rule in RULES for fault in rule(prompt)]
    return sorted(found, key=lambda fault: fault.line)


def _parts(prompt: Prompt) -> Iterator[Fault]:
    if not prompt.role:
        fix = "start with `You are α. Project: NAME.`, with γ, α or β"
        yield Fault(prompt.line, "error", "missing-part", "the prompt does not say whose it is", fix)
    unwanted = NOT_FOR.get(prompt.role, ()) if prompt.role else ("project", "branch", "tier")
    for label, (name, fix) in REQUIRED.items():
        line, text = prompt.parts.get(label, Part(prompt.line, ""))
        if label in unwanted:
            if text and prompt.role:
                message = f"{ROLES[prompt.role][0]}'s prompt takes no {name}"
                yield Fault(line, "warning", "extra-part", message, "remove it")
        elif not text:
            yield Fault(line, "error", "missing-part", f"the prompt has no {name}", fix)
        elif left := PLACEHOLDER.search(text):
            yield Fault(line, "error", "placeholder", f"{one_line(left[0], 60)} was left in", "fill it in")
        elif label == "tier" and not WRITE.search(text):
            yield Fault(line, "error", "missing-part", "the Tier 3 skills lack the write skill", f"add {WRITE_SKILL}")
    for label, part in prompt.repeated:
        if label in REQUIRED and part.text != prompt.text(label):
            message = f"this differs from the {REQUIRED[label][0]} on line {prompt.parts[label].line}"
            yield Fault(part.line, "error", "repeated-part", message, "keep one")


def _load(prompt: Prompt) -> Iterator[Fault]:
    if not prompt.text("load"):
        return
    line, text = prompt.parts["load"]
    skills = SKILL.findall(text.partition(" and follow")[0])
    if prompt.role and skills and ROLE_NAMES.get(skills[-1].lower()) != prompt.role:
        letter, skill = ROLES[prompt.role]
        message = f"the prompt is {letter}'s, and it loads the {skills[-1]} skill"
        yield Fault(line, "error", "wrong-skill", message, f"load the {skill} skill, or correct the role")
    if "load order" not in text:
        fix = "end the line with `and follow its load order.`"
        yield Fault(line, "warning", "load-order", "nothing tells the agent to follow the skill's load order", fix)


def _issue(prompt: Prompt) -> Iterator[Fault]:
    line, text = prompt.parts.get("issue", Part(0, ""))
    fix = REQUIRED["issue"][1].replace("add", "write")
    if ISSUE_COMMAND.search(text):
        if not prompt.issue:
            yield Fault(line, "error", "missing-part", "the command names no issue", fix)
    elif text and ((not prompt.issue and "://" not in text) or len(text.split()) > 6):
        yield Fault(line, "warning", "paraphrase", "the issue is described, and not pointed at", fix)
    for label, command in (("submit", "submit"), ("contract", "brief")):
        named = re.search(rf"cyclegate {command} (\w[\w.-]*)", prompt.text(label))
        if named and prompt.issue and named[1] != prompt.issue:
            message = f"this names cycle {named[1]}, and the issue is {prompt.issue}"
            yield Fault(prompt.parts[label].line, "error", "wrong-cycle", message, "correct one of them")


def _branch(prompt: Prompt) -> Iterator[Fault]:
    branch, issue = prompt.branch, prompt.issue
    if re.search(r"[*?\[]|\{[^{}]*,", branch):
        message = f"{one_line(branch, 60)} is a glob, so the agent would have to pick a branch"
        yield Fault(prompt.parts["branch"].line, "error", "branch-glob", message, "name the one branch")
    # A cycle can have any branch. Only one that carries another number is a mix-up.
    elif re.match(r"(?:origin/)?cycle/\d", branch) and issue and not PLACEHOLDER.search(issue):
        named = branch.partition("cycle/")[2]
        if not re.match(rf"{re.escape(issue)}(?![A-Za-z0-9])", named):
            message = f"the branch is {one_line(branch, 60)}, and the issue is {one_line(issue, 60)}"
            yield Fault(prompt.parts["branch"].line, "error", "wrong-cycle", message, "correct one of them")


def _contract(prompt: Prompt) -> Iterator[Fault]:
    referred_to = "contract" in prompt.parts or any(CONTRACT.search(text) for _, text in prompt.prose)
    if prompt.role == "writer" or prompt.contract:
        yield from contract_faults(prompt.contract, prompt.line)
    elif prompt.role == "reviewer" and not referred_to:
        # A warning only, because the protocol's own template for β leaves the reference out.
        fix = "add a `Contract:` line that says where it is"
        yield Fault(prompt.line, "warning", "no-contract", "β's prompt does not refer to the contract", fix)


def _commands(prompt: Prompt) -> Iterator[Fault]:
    for line, text in (*(part for label, part in prompt.parts.items() if label in REQUIRED), *prompt.prose):
        if command := ISSUE_COMMAND.search(text):
            given = re.search(r"--json[ =]['\"]?([\w,]+)", command[2])
            # Further down, a command may well ask for other fields.
            wanted = FIELDS.split(",") if text == prompt.text("issue") else []
            if not given or not set(wanted) <= set(given[1].split(",")):
                message = f"`{command[1]} issue view` does not ask for {FIELDS}"
                yield Fault(line, "error", "issue-fields", message, f"add `--json {FIELDS}`")
        if flag := AGENT_FLAG.search(text):
            message = f"{one_line(flag[0], 60)} is a flag for the agent's program"
            yield Fault(line, "error", "agent-flag", message, "give it on the command that starts the agent")


def _reasoning(prompt: Prompt) -> Iterator[Fault]:
    for line, text in prompt.prose if prompt.role == "reviewer" else []:
        words = _words(text)
        if (found := REASONING.search(words)) and not DENIAL.search(words[: found.start()][-200:]):
            fix = "remove it: β gets the issue, the diff and self-coherence.md"
            yield Fault(line, "error", "writer-reasoning", "β's prompt carries α's reasoning", fix)


def _prose(prompt: Prompt) -> Iterator[Fault]:
    """A paraphrase or a procedure is reported once, where it starts. Each constraint is reported."""
    found: dict[str, Fault] = {}
    steps, total = [], 0
    for line, text in prompt.prose:
        words = _words(text)
        if CONTRACT.search(words) and (prompt.role == "reviewer" or text.startswith(("#", "**"))):
            continue  # the contract's heading, or β's reference to it
        steps += [line] if re.match(r"\d{1,3}[.)] ", text) else []
        total += len(words.split())
        if PROCEDURE.search(words) or len(steps) > 1:
            fix = "remove it: the skill on the Load line says how to work"
            fault = Fault(min([line, *steps[:1]]), "warning", "procedure", "the role's procedure is restated", fix)
            found.setdefault(fault.rule, fault)
        elif PARAPHRASE.search(words):
            fix = "remove it, and put in the issue whatever the issue lacks"
            found.setdefault("paraphrase", Fault(line, "warning", "paraphrase", "the issue is retold here", fix))
        if CONSTRAINT.search(words):
            message = f"this adds a constraint: {one_line(words, 80).rstrip('.')}"
            yield Fault(line, "warning", "constraint", message, "move it to the issue")
    yield from found.values()
    if not found and total > MOST_WORDS:
        message = f"{total:,} words are no part of the form, and may retell the issue"
        yield Fault(prompt.prose[0].line, "warning", "paraphrase", message, "move what matters to the issue")


def _words(text: str) -> str:
    return markup.plain(markup.unbulleted(text.lstrip("#")))


RULES = (_parts, _load, _issue, _branch, _contract, _commands, _reasoning, _prose)
