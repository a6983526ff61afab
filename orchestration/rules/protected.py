"""The files that decide what "the tests pass" means. Changing one takes a person's waiver.

An entry is a pattern, or `file#key` for one key of a manifest, so that the rest of the manifest stays free.
"""

import configparser
import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, pairwise
from typing import Any

from .change import LINK, FileChange, Violation
from .globs import Globs
from .shell import invocations

INTERPRETERS = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|ruby|perl|source|\.")
PYTHON = [".venv/**", "sitecustomize.py", "usercustomize.py"]
PYTEST = [
    *("**/conftest.py", "**/pytest.ini", "**/.pytest.ini", "**/pytest.toml", "**/.pytest.toml"),
    *("pytest.py", "pytest/**", "_pytest/**"),
    *("**/pyproject.toml#tool.pytest", "**/setup.cfg#tool:pytest", "**/tox.ini#pytest"),
]
NODE = [
    *("node_modules/**", ".npmrc", "jest.config.*", "vitest.config.*", ".mocharc.*", "ava.config.*"),
    *("package.json#jest", "package.json#mocha", "package.json#ava"),
]
CONFIGURATION = {
    "pytest": PYTHON + PYTEST,
    "unittest": [*PYTHON, "unittest.py", "unittest/**"],
    "tox": [*PYTHON, *PYTEST, "tox.ini", "tox.toml", "pyproject.toml#tool.tox"],
    "nox": [*PYTHON, *PYTEST, "noxfile.py"],
    "make": ["Makefile", "makefile", "GNUmakefile"],
    "just": ["justfile", "Justfile", ".justfile"],
    "cargo": [".cargo/config.toml", ".cargo/config", ".config/nextest.toml"],
    **dict.fromkeys(("npm", "pnpm", "yarn", "jest", "vitest", "mocha"), NODE),
}
FILE_OPTIONS = {
    "make": ("-f", "--file", "--makefile"),
    **dict.fromkeys(("pytest", "tox", "jest", "vitest"), ("-c", "--config", "--config-file")),
}
# The parsers take quadratic time over the parts of one TOML key, and over the faulty lines of an INI file.
ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){50}""")
LONGEST_INI = 100_000
MOST_WORDS = 200  # that are read after `python -m`, which may lead to another `python -m`
NOT_A_PATH = re.compile(r"[$`<>{}\[\],!\\\0\ud800-\udfff]|\*\*\*")
NOT_SCRIPTS = {"ci", "install", "i", "exec", "dlx"}


def named_by(command: str, directory: str = "") -> list[str]:
    """The scripts that a command runs, and the configuration of the runners that it starts."""
    entries = []
    for folder, words in invocations(command, directory):
        for entry in _entries(words):
            path = posixpath.normpath(posixpath.join(folder, entry))
            if not (entry.startswith("~") or path.startswith(("/", "..", "~")) or NOT_A_PATH.search(path)):
                # The set-up keeps whatever a commit put into a virtual environment, and Python runs its .pth files.
                entries.append(re.sub(r"((?:^|/)\.venv)/bin/[^/]+$", r"\1/**", path))
    return list(dict.fromkeys(entries))


def _entries(words: list[str]) -> Iterator[str]:
    program, arguments = posixpath.basename(words[0]), words[1:]
    operands = [word for word in arguments if not word.startswith("-")]
    if "/" in words[0]:
        yield words[0]
    yield from CONFIGURATION.get(program, [])
    if program in ("npm", "pnpm", "yarn"):
        scripts = [word for word in operands if word not in ("run", "run-script")][:1]
        for script in set(scripts) - NOT_SCRIPTS:
            yield from (f"package.json#scripts.{hook}{script}" for hook in ("", "pre", "post"))
    elif INTERPRETERS.fullmatch(program):
        yield from _script(program, arguments)
    elif program.endswith(".py"):  # as in `uv run check.py`
        yield program
    elif program == "go" and operands[:1] == ["run"] and operands[1:]:
        yield operands[1] if operands[1].endswith(".go") else f"{operands[1]}/*.go"
    spaced = [part for word in arguments for part in word.split("=", 1)]
    yield from (value for option, value in pairwise(spaced) if option in FILE_OPTIONS.get(program, ()))


def _script(interpreter: str, arguments: list[str]) -> Iterator[str]:
    """Options end at the first operand, and what follows it belongs to the script."""
    shell = interpreter.endswith("sh")
    valued = (
        r"[-+]\w*[oO]"
        if shell
        else r"-r|--(require|import|loader|env-file|test-reporter)"
        if interpreter == "node"
        else r"-[WX]"
    )
    rest = iter(arguments)
    for word in rest:
        if shell and re.fullmatch(r"-\w*c", word):
            yield from named_by(next(rest, ""))
        elif word == "-m":
            module = next(rest, "").replace(".", "/")
            yield from [] if module in CONFIGURATION else [f"{module}.py", f"{module}/__main__.py"]
            yield from [] if "/" in module else named_by(shlex.join([module, *islice(rest, MOST_WORDS)]))
        elif re.fullmatch(valued, word):
            next(rest, "")
            continue
        elif word == "<":
            continue
        elif not word.startswith(("-", "+")):
            yield word.removeprefix("<")
        elif shell or word not in ("-c", "-e", "-p", "--eval", "--test"):
            continue
        return


def violations(files: Iterable[FileChange], entries: list[str], read: Callable[[str], bytes]) -> list[Violation]:
    """`read` gives a blob's content, and nothing for the absent side of an addition or deletion."""
    whole = Globs(entry for entry in entries if "#" not in entry)
    keyed = [(Globs([pattern]), key) for pattern, _, key in (entry.partition("#") for entry in entries) if key]
    found = []
    for file in files:
        if whole.covers(file.path):
            found.append(Violation(file.path, "is protected", file.version))
        elif keys := [key for globs, key in keyed if globs.covers(file.path)]:
            found += _changed_keys(file, keys, read)
    return found


def _changed_keys(file: FileChange, keys: list[str], read: Callable[[str], bytes]) -> list[Violation]:
    if LINK in (file.old_mode, file.new_mode):
        return [Violation(file.path, "is a link, so its protected keys cannot be compared", file.version)]
    try:
        old, new = (parse_manifest(file.path, read(blob)) for blob in (file.old_blob, file.new_blob))
    except (ValueError, configparser.Error):
        return [Violation(file.path, "cannot be parsed, so its protected keys cannot be compared", file.version)]
    changed = [key for key in keys if _value(old, key) != _value(new, key)]
    return [Violation(file.path, f"changes the protected key {', '.join(changed)}", file.version)] if changed else []


class _Ini(configparser.ConfigParser):
    # The usual pattern takes quadratic time over a run of spaces.
    OPTCRE = re.compile(r"(?P<option>[^=:]*+)(?P<vi>[=:])\s*+(?P<value>.*)$")


def parse_manifest(path: str, content: bytes) -> Any:
    text = content.decode("utf-8-sig")
    try:
        if path.endswith(".json"):
            return json.loads(text or "{}")
        if path.endswith(".toml"):
            if ENDLESS_KEY.search(text):
                raise RecursionError
            return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if len(text) > LONGEST_INI:
        raise ValueError(f"it has over {LONGEST_INI:,} characters")
    parser = _Ini(interpolation=None, strict=False)
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def _value(document: Any, key: str) -> Any:
    if not isinstance(document, dict):
        return None
    first, _, rest = key.partition(".")
    return document.get(key) if key in document or not rest else _value(document.get(first), rest)
