"""The programming languages that we can tell from a file, and the names that people give them.

Markup, data, style sheets, SQL and schemas are not here: contracts leave them out, so they never count.
"""

import io
import re
from functools import lru_cache
from typing import NamedTuple

from identify import extensions, identify


class Language(NamedTuple):
    tags: str  # identify's
    spellings: str = ""  # a regular expression, where the name alone will not do
    interpreters: str = ""  # those that identify does not know


LANGUAGES = {
    "Python": Language("python", r"c?python[\d.]*", "pypy pypy3 uv pipx"),
    "Go": Language("go", r"golang|(?-i:Go|GO)[\d.]*|go(?! (?:in|into|to|under|through|with|there|here)\b)"),
    "Rust": Language("rust", interpreters="rust-script cargo"),
    "JavaScript": Language("javascript jsx vue svelte astro", "javascript|jsx?|ecmascript", "deno bun"),
    "TypeScript": Language("ts tsx vue svelte astro", "typescript|tsx?", "deno bun tsx ts-node"),
    "Shell": Language("shell fish", "shell|bash|sh|zsh", "fish"),
    "PowerShell": Language("powershell", interpreters="pwsh"),
    "Batch": Language("batch", "batch (?:files?|scripts?)|(?-i:Batch)"),
    "Java": Language("java"),
    "Kotlin": Language("kotlin", interpreters="kotlin"),
    "Scala": Language("scala"),
    "Groovy": Language("groovy", interpreters="groovy"),
    "Clojure": Language("clojure", "clojure(?:script)?", "bb"),
    "C": Language("c", r"(?<!option )(?<!objective )(?-i:C)(?:\d\d)?|^c$"),
    "C++": Language("c++", r"c\+\+\d*|cpp"),
    "C#": Language("c#", "c#|csharp"),
    "F#": Language("f#", "f#|fsharp"),
    "Objective-C": Language("objective-c objective-c++", "objective[- ]c|objc"),
    "Swift": Language("swift", interpreters="swift"),
    "Dart": Language("dart"),
    "Ruby": Language("ruby"),
    "PHP": Language("php"),
    "Perl": Language("perl"),
    "Lua": Language("lua luau", interpreters="lua luajit"),
    "R": Language("r", "(?-i:R)|^r$", "Rscript"),
    "Julia": Language("julia", interpreters="julia"),
    "Elixir": Language("elixir", interpreters="elixir"),
    "Erlang": Language("erlang"),
    "Gleam": Language("gleam"),
    "Haskell": Language("haskell literate-haskell", interpreters="runghc runhaskell"),
    "OCaml": Language("ocaml", interpreters="ocaml"),
    "Elm": Language("elm"),
    "Zig": Language("zig"),
    "Nim": Language("nim"),
    "Crystal": Language("crystal"),
    "Fortran": Language("fortran"),
    "Solidity": Language("solidity"),
    "CoffeeScript": Language("coffee"),
}
SPELLINGS = {
    name: re.compile(rf"(?<![\w.-])(?:{language.spellings or name})(?![\w+#]|\.\w)", re.IGNORECASE)
    for name, language in LANGUAGES.items()
}
# Any project keeps a few scripts in these, whatever it is written in.
GLUE = {"Shell", "PowerShell", "Batch"}
# Configuration, stubs and build scripts. The tool chooses their language, and the writer does not.
BUILD_FILE = re.compile(
    r"\.[^.]*|(?:\..*|.*\.(?:config|conf|d))\.[cm]?[jt]s|.*\.(?:gradle|gradle\.kts|gemspec|sbt|gypi?)"
    r"|(?:setup|noxfile|conanfile|hatch_build)\.py|(?:gulpfile|gruntfile|dangerfile)\.\w+|(?:jest|vitest)\.\w+\.[cm]?[jt]s"
    r"|build\.(?:rs|zig)|package\.swift|(?:gradlew|mvnw)(?:\.bat|\.cmd)?|configure",
    re.IGNORECASE,
)


def suffix(path: str) -> str:
    _, dot, ending = path.rpartition("/")[2].rpartition(".")
    return ending.lower() if dot else ""


def is_build_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in extensions.NAMES or bool(BUILD_FILE.fullmatch(name))


def by_extension(path: str) -> tuple[str, ...]:
    """The languages that a file may be in: several for a header, none for anything but a program."""
    return _by_suffix(suffix(path))


@lru_cache(maxsize=1024)
def _by_suffix(ending: str) -> tuple[str, ...]:
    tags = {"ts"} if ending in ("mts", "cts") else extensions.EXTENSIONS.get(ending, set())
    return _tagged(tags | {"objective-c"} if ending == "h" else tags)


def _tagged(tags: set[str]) -> tuple[str, ...]:
    return tuple(name for name, language in LANGUAGES.items() if tags.intersection(language.tags.split()))


def interpreter(content: bytes) -> str:
    """The program that a shebang starts, or nothing."""
    if not content.startswith((b"#!/", b"#! ")):  # Rust's `#![…]` is no shebang.
        return ""
    words = identify.parse_shebang(io.BytesIO(content[:1024]))
    names = (word.rpartition("/")[2] for word in words if not word.startswith("-") and "=" not in word)
    return next((name for name in names if name != "env"), "")


def by_interpreter(program: str) -> tuple[str, ...]:
    return _tagged(identify.tags_from_interpreter(program)) or tuple(
        name for name, language in LANGUAGES.items() if program in language.interpreters.split()
    )


def named_in(text: str) -> list[str]:
    return [name for name, spelling in SPELLINGS.items() if spelling.search(text)]
