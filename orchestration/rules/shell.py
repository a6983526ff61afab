"""What can be learned from a command's text, without running it."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from itertools import groupby

SEPARATORS = ";&|()\n"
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
    (r"&&[^;\n]*[;\n]\s*\S", "In `a && b; c`, a failure of `a` does not stop `c`. Join every step with `&&`."),
    (r"\b(ba|z|da)?sh\s+-\w*c\b", "A nested shell does not stop at the first failure. Give it `-e -o pipefail`."),
    (r"\|\s*head\b", "`| head` can fail the command that feeds it, because pipes fail as a whole here."),
    (r"\bset\s+\+[eo]", "`set +e` turns off stopping at the first failure."),
]


def hazards(command: str) -> list[str]:
    """Ways in which `bash -e -o pipefail` would still report the wrong exit code."""
    return [warning for pattern, warning in HAZARDS if re.search(pattern, command)]


def same_command(cited: str, command: str) -> bool:
    """A report may leave out a program's path or wrapper, as `pytest -q` for `.venv/bin/python -m pytest -q`."""

    def essence(text: str) -> list[list[str]]:
        calls = (words[2:] if words[1:2] == ["-m"] else words for _, words in invocations(text))
        return [[posixpath.basename(words[0]), *words[1:]] for words in calls if words]

    return essence(cited) == essence(command)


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
            directory = posixpath.normpath(posixpath.join(directory, words[1]))
        elif words:
            yield folder, words


def _unwrapped(words: list[str]) -> list[str]:
    while words:
        if words[0] in VALUED or (words[0] in RUNNERS and words[1:2] == ["run"]):
            words = words[2:]
        elif words[0] in PREFIXES or words[0].startswith("-") or re.match(r"\w+=|[\d.]*\d[smhd]?$", words[0]):
            words = words[1:]
        else:
            break
    return words


def _moved(directory: str, words: list[str]) -> tuple[str, list[str]]:
    """Follow an option such as `make -C api`, which says where the program works."""
    program = next((name for word in words if (name := posixpath.basename(word)) in FOLDER_OPTIONS), "")
    for place, word in enumerate(words):
        option, equals, value = word.partition("=")
        if option in FOLDER_OPTIONS.get(program, ()) and (equals or words[place + 1 :]):
            rest = words[:place] + words[place + (1 if equals else 2) :]
            return posixpath.normpath(posixpath.join(directory, value or words[place + 1])), rest
    return directory, words
