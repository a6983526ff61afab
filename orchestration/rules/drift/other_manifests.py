"""package.json, go.mod and Cargo.toml."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from ..protected import parse_manifest
from .manifest import Entry, Kind, Manifest, table

NODE_SECTIONS: dict[str, Kind] = {
    "dependencies": "runtime",
    "optionalDependencies": "runtime",
    "peerDependencies": "runtime",
    "devDependencies": "development",
}
CARGO_SECTIONS: dict[str, Kind] = {
    "dependencies": "runtime",
    "dev-dependencies": "development",
    "build-dependencies": "development",
}
GO_DIRECTIVES = {"module", "go", "toolchain", "godebug", "require", "replace", "exclude", "retract", "tool", "ignore"}


def package_json(path: str, text: str) -> Manifest:
    document = table(parse_manifest(path, text.encode()))
    manifest = Manifest(str(document.get("name", "")))
    for section, kind in NODE_SECTIONS.items():
        for key, value in table(document, section).items():
            source = str(value)
            alias = re.match(r"npm:(@?[^@]+)", source)  # The key is only what it is imported as.
            local = source.startswith(("workspace:", "file:", "link:", "portal:", "./", "../"))
            used = "local" if local else "development" if key.startswith("@types/") else kind
            manifest.dependencies.append(Entry(alias[1] if alias else key, (section, key), used, source))
    if isinstance(document.get("bin"), str):
        manifest.programs = [Entry(manifest.name.rpartition("/")[2], ("bin",))]
    else:
        manifest.programs = [Entry(name, ("bin", name)) for name in table(document, "bin")]
    return manifest


def go_mod(path: str, text: str) -> Manifest:
    manifest, local, tools = Manifest(), set(), set[str]()
    for number, directive, words, comment in _go_directives(text):
        if directive not in GO_DIRECTIVES or (directive == "require" and len(words) != 2):
            raise ValueError(f"line {number} is not a directive")
        if directive == "module":
            manifest.name = _unversioned(words[0])
        elif directive == "require":
            kind: Kind = "indirect" if re.match(r"\s*indirect\b", comment) else "runtime"
            manifest.dependencies.append(Entry(_unversioned(words[0]), number, kind, words[1]))
        elif directive == "replace" and words[-1].startswith((".", "/")):
            local.add(_unversioned(words[0]))
        elif directive == "tool":
            tools.update(accumulate(f"{part}/" for part in words[0].split("/", 20)))
    for position, entry in enumerate(manifest.dependencies):
        if entry.name in local:
            manifest.dependencies[position] = entry._replace(kind="local")
        elif entry.kind == "indirect" and f"{entry.name}/" in tools:
            manifest.dependencies[position] = entry._replace(kind="development")
    return manifest


def _go_directives(text: str) -> Iterator[tuple[int, str, list[str], str]]:
    block = ""
    for number, line in enumerate(text.split("\n"), 1):
        code, _, comment = line.partition("//")
        words = [word.strip('"`') for word in re.findall(r"[()]|[^\s()]+", code)]
        if words[1:] == ["("]:
            block = words[0]
        elif words == [")"]:
            block = ""
        elif words and words[1:] != ["(", ")"]:
            directive, *words = [block, *words] if block else words
            yield number, directive if words else "", words, comment
    if block:
        raise ValueError(f"the {block} block is never closed")


def _unversioned(module: str) -> str:
    """A new major version has another path, and is still the same dependency."""
    return re.sub(r"[/.]v\d+$", "", module)


def cargo_toml(path: str, text: str) -> Manifest:
    document = parse_manifest(path, text.encode())
    package = table(document, "package")
    manifest = Manifest(str(package.get("name", "")), finds_programs=bool(package and package.get("autobins", True)))
    for keys, owner in [((), document), *((("target",), owner) for owner in table(document, "target").values())]:
        for section, kind in CARGO_SECTIONS.items():
            manifest.dependencies += _crates(table(owner, section), kind, (*keys, section))
    # A workspace only offers these. The member that takes one says what it is for.
    offered = table(document, "workspace", "dependencies")
    manifest.dependencies += _crates(offered, "indirect", ("workspace", "dependencies"))
    targets = document.get("bin", [])
    for target in map(table, targets if isinstance(targets, list) else [targets]):
        name = str(target.get("name", manifest.name))
        manifest.programs.append(Entry(name, ("bin", name), detail=str(target.get("path", "")).removeprefix("./")))
    return manifest


def _crates(listed: dict[str, Any], kind: Kind, keys: tuple[str, ...]) -> Iterator[Entry]:
    for key, value in listed.items():
        source = value if isinstance(value, dict) else {}
        yield Entry(str(source.get("package", key)), (*keys, key), "local" if "path" in source else kind, str(value))
