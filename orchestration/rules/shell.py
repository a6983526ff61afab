"""What can be learned from a command's text, without running it."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

SEPARATORS = ";&|()\n"
LONGEST_FOLDER = 4_096  # No `cd` gets further.
PREFIXES = {
    "env",
    "exec",
    "time",
    "timeout",
    "nice",
    "command",
    "npx",
    "xvfb-run",
    "then",
    "do",
    "else",
    "if",
    "!",
    "{",
}
RUNNERS = {"uv", "poetry", "pipenv", "pdm", "hatch", "coverage"}
# The wrappers' options that take the next word as their value.
VALUED = {
    *("--extra", "--group", "--with", "--with-requirements", "--with-editable", "--python", "--package", "--project"),
    *("--env-file", "--source", "--signal", "-s", "-k", "-p", "-u"),
}
FOLDER_OPTIONS = {
    "make": ("-C", "--directory"),
    "npm": ("--prefix",),
    "pnpm": ("-C", "--dir"),
    "yarn": ("--cwd",),
    "uv": ("--directory",),
}
HAZARDS = [
    (r"\|\|\s*(true|:|exit 0|echo)(\s|$|;|\))", "`||` hides the failure of what comes before it."),
    (
        r"&&(?:[^;\n&]|&(?!&))*+[;\n]\s*\S",
        "In `a && b; c`, a failure of `a` does not stop `c`. Join every step with `&&`.",
    ),
    (r"\b(ba|z|da)?sh\s+-\w*c\b", "A nested shell does not stop at the first failure. Give it `-e -o pipefail`."),
    (r"\|\s*head\b", "`| head` can fail the command that feeds it, because pipes fail as a whole here."),
    (r"\bset\s+\+[eo]", "`set +e` turns off stopping at the first failure."),
]


def hazards(command: str) -> list[str]:
    """Ways in which `bash -e -o pipefail` would still report the wrong exit code."""
    return [warning for pattern, warning in HAZARDS if re.search(pattern, command)]


def same_command(cited: str, command: str) -> bool:
    """A report may leave out a program's path or wrapper, as `pytest -q` for `.venv/bin/python -m pytest -q`."""
    return _essence(cited) == _essence(command)


@lru_cache(maxsize=512)  # The gate compares each check with each claim, every time that it runs.
def _essence(text: str) -> list[list[str]]:
    calls = (words[2:] if words[1:2] == ["-m"] else words for _, words in invocations(text))
    calls = (words for words in calls if words and not words[-1].endswith("/bin/activate"))
    return [[posixpath.basename(words[0]), *words[1:]] for words in calls]


def invocations(command: str, directory: str = "") -> Iterator[tuple[str, list[str]]]:
    """Each program that the command starts, as its folder and its words, with wrappers such as `env` taken off."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=SEPARATORS)
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    try:
        tokens = list(lexer)
    except ValueError:  # An unclosed quote. Bash will say so when it runs.
        tokens = command.split()
    for separator, group in groupby(tokens, lambda token: not token.strip(SEPARATORS)):
        folder, words = _moved(directory, [] if separator else list(group))
        words = _unwrapped(words)
        if words[:1] == ["cd"] and len(words) > 1:
            directory = posixpath.normpath(posixpath.join(directory, words[1]))[:LONGEST_FOLDER]
        elif words:
            yield folder, words


def _unwrapped(words: list[str]) -> list[str]:
    at = 0
    while at < len(words):
        word = words[at]
        if word in VALUED or (word in RUNNERS and words[at + 1 : at + 2] == ["run"]):
            at += 2
        elif word in PREFIXES or word.startswith("-") or re.match(r"\w+=|[\d.]*\d[smhd]?$", word):
            at += 1
        else:
            break
    return words[at:]


def _moved(directory: str, words: list[str]) -> tuple[str, list[str]]:
    """Follow an option such as `make -C api`, which says where the program works."""
    program = next((name for word in words if (name := posixpath.basename(word)) in FOLDER_OPTIONS), "")
    for place, word in enumerate(words):
        option, equals, value = word.partition("=")
        if option in FOLDER_OPTIONS.get(program, ()) and (equals or words[place + 1 :]):
            rest = words[:place] + words[place + (1 if equals else 2) :]
            return posixpath.normpath(posixpath.join(directory, value if equals else words[place + 1])), rest
    return directory, words
