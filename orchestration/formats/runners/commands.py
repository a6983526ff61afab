"""The runners that a command is certain to start, with a summary that is certain to reach the output."""

import posixpath
import re
from collections import Counter

from orchestration.rules.shell import invocations

# A redirection, a pipe, a substitution, a branch, or a job in the background.
UNCERTAIN = re.compile(r"[|<>`(#\\]|(?<!&)&(?!&)|\b(?:if|case|for|while|until|exit|exec|function)\b")
NO_SUMMARY = re.compile(
    r"-h|-V+|-qq+|--(?:help|version|co|collect-?only|fixtures.*|markers|setup-.*|cache-show.*|testrunner.*)|no:terminal"
)
FILTER = re.compile(r"(?<!\|)\|(?!\|)&?+\s*+(?!(?:tee|cat)\b)")


def certain(command: str) -> Counter[str]:
    """Only Python's. The others can be given another reporter in a file that we do not read."""
    if not is_plain(command):
        return Counter()
    return Counter(name for _, words in invocations(command.replace("2>&1", "")) if (name := _runner(words)))


def is_plain(command: str) -> bool:
    return not UNCERTAIN.search(command.replace("2>&1", ""))


def filters_output(command: str) -> bool:
    return bool(FILTER.search(command))


def _runner(words: list[str]) -> str:
    # With another -q in the project's `addopts`, `-q -s` prints neither a summary nor its progress.
    if any(NO_SUMMARY.fullmatch(word) for word in words) or {"-q", "-s"} <= set(words):
        return ""
    if re.fullmatch(r"python[\d.]*", posixpath.basename(words[0])):
        words = words[2:] if words[1:2] == ["-m"] else words[1:]
    program = posixpath.basename(words[0]) if words else ""
    if program in ("manage.py", "django-admin", "django") and words[1:2] == ["test"]:
        return "unittest"
    return program if program in ("pytest", "unittest") else ""
