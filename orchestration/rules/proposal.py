"""Conventions proposed from a repository's files. A person confirms them before anything runs."""

import configparser
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from . import contract, languages, protected
from .change import FileChange
from .conventions import Check, Conventions
from .drift.diff import Diff
from .drift.manifests import Manifests
from .drift.programs import Programs
from .limits import limit
from .places import place

NOT_OURS = {"node_modules", "vendor", "third_party", "testdata", "fixtures", "examples", "example", "docs", ".venv"}
PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", "manage.py")
TEST_GROUPS = ("test", "tests", "testing", "dev")
# Tests that start the project's own program look for it on PATH, and must not find a copy that the machine has.
ACTIVATE = "source .venv/bin/activate"
PIP = "pip install -q --no-compile"  # A run imports little of what it installs, and compiling is a third of the time.


@dataclass
class Module:
    """One folder of the repository, with paths given from that folder."""

    directory: str
    tree: set[str]
    read_file: Callable[[str], bytes]

    def has(self, name: str) -> bool:
        return posixpath.join(self.directory, name) in self.tree

    def text(self, name: str) -> str:
        return self.read_file(posixpath.join(self.directory, name)).decode(errors="replace") if self.has(name) else ""

    def table(self, manifest: str, *keys: str) -> dict[str, Any]:
        try:
            found = protected.parse_manifest(manifest, self.text(manifest).encode())
        except (ValueError, configparser.Error):
            return {}
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}


def propose(paths: list[str], read_file: Callable[[str], bytes]) -> Conventions:
    ours = [path for path in paths if not NOT_OURS & set(path.split("/")[:-1])]
    tree = set(paths)

    def modules(*manifests: str, nested: bool = False) -> list[Module]:
        folders = sorted({posixpath.dirname(path) for path in ours if posixpath.basename(path) in manifests})
        # A workspace's root runs its members' tests, except in Go, where ./... stops at each go.mod.
        tops = [
            f for f in folders if nested or not any(f != top and f"/{f}/".startswith(f"/{top}/") for top in folders)
        ]
        return [Module(folder, tree, read_file) for folder in ([""] if "" in folders and not nested else tops)]

    python, node = modules(*PYTHON_MANIFESTS), modules("package.json")
    checks = [
        *map(_python, python),
        *(check for module in node if (check := _node(module))),
        *_go(modules("go.mod", nested=True), paths),
        *map(_rust, modules("Cargo.toml")),
    ][: limit("checks")] or _without_manifest(Module("", tree, read_file), ours)
    programs = sorted(_programs(ours, read_file), key=len)  # The main one tends to have the shortest name.
    scripts = [entry for module in node for entry in _npm_scripts(module, _judging_script(module), set())]
    rows = {
        contract.LANGUAGE: _languages(paths),
        contract.CLI: f"A subcommand of {' or '.join(programs[:3])}; no new program" if programs else "N/A",
        contract.SCOPING: contract.THE_BOUNDARY,
        contract.BINARY: "Preserve" if programs else "N/A",
        contract.DEPENDENCIES: "None new",
        contract.WIRE: "Preserve as-is",
        contract.COMPATIBILITY: "Additive only",
    }
    return Conventions(contract=rows, protected=scripts).with_checks(checks)


def _languages(paths: list[str]) -> str:
    """The main languages, and then each lesser one with the folders that it is kept to."""
    files = defaultdict(list)
    for path in paths:
        found = languages.by_extension(path)
        if len(found) == 1 and not languages.is_build_file(path) and place(path) in ("product", "tooling", "test"):
            files[found[0]].append(path)
    # Many tests or scripts in another language do not make it one of the product's.
    weights = Counter(name for name in files for path in files[name] if place(path) == "product")
    weights = weights or Counter({name: len(files[name]) for name in files})
    main, lesser = [], []
    for name in sorted(files, key=lambda name: -weights[name]):
        # Helper scripts in the usual places are never a drift, so the row need not list them.
        folders = _homes([path for path in files[name] if name not in languages.GLUE or place(path) == "product"])
        if weights[name] * 10 >= weights.total() or len(folders) > 3:
            main.append(name)
        elif folders:
            lesser.append(f"{name} only in {', '.join(f'`{folder}/`' for folder in folders)}")
    return "; ".join([", ".join(main), *lesser]) if main else "N/A"


def _homes(paths: list[str]) -> list[str]:
    """For each top folder, the deepest folder that holds all of its share of the paths."""
    by_top = defaultdict(list)
    for path in paths:
        if "/" in path:
            by_top[path.partition("/")[0]].append(posixpath.dirname(path))
    return sorted(map(posixpath.commonpath, by_top.values()))


def _python(module: Module) -> Check:
    requirements = [
        name
        for name in ("requirements.txt", *(n for g in TEST_GROUPS for n in _requirement_names(g)))
        if module.has(name)
    ]
    declared = "".join(map(module.text, ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", *requirements)))
    django = module.has("manage.py") and "pytest" not in declared
    runner = "manage.py test --noinput" if django else "-m pytest -q"
    steps = _python_setup(module, requirements, [] if django else ["pytest"])
    if module.has("manage.py") and _needs_collected_files(module):
        steps.append(".venv/bin/python manage.py collectstatic --noinput")
    return Check(directory=module.directory, setup=" && ".join(steps), verify=f"{ACTIVATE} && python {runner}")


def _python_setup(module: Module, requirements: list[str], runners: list[str]) -> list[str]:
    offered = {
        *module.table("pyproject.toml", "project", "optional-dependencies"),
        *module.table("setup.cfg", "options.extras_require"),
        *re.findall(r"(\w+)['\"]? ?[:=]", module.text("setup.py").partition("extras_require")[2]),
    }
    extras = [name for name in TEST_GROUPS if name in offered][:1]
    groups = [name for name in TEST_GROUPS if name in module.table("pyproject.toml", "dependency-groups")][:1]
    if module.has("uv.lock"):
        options = [*(f"--extra {name}" for name in extras), *(f"--group {name}" for name in groups)]
        return _with_tool("uv", "sync -q --frozen", *options)
    steps = ["python3 -m venv .venv"]
    if module.has("poetry.lock"):  # Poetry installs into a .venv that it finds.
        return steps + _with_tool("poetry", "install -q", *(f"--extras {name}" for name in extras))
    wanted = [f"-r {name}" for name in requirements]
    if module.has("setup.py") or {"project", "build-system"} & set(module.table("pyproject.toml")):
        wanted.append(f"-e '.[{extras[0]}]'" if extras else "-e .")
    if groups:
        steps.append(f".venv/bin/{PIP} 'pip>=25.1'")  # the first pip that reads dependency groups
        wanted.append(f"--group {groups[0]}")
    return [*steps, f".venv/bin/{PIP} {' '.join(wanted + runners)}"] if wanted or runners else steps


def _needs_collected_files(module: Module) -> bool:
    """Django's tests run without DEBUG, and then no page renders until the manifest of static files is there."""
    named = re.search(r"""DJANGO_SETTINGS_MODULE['"],\s*['"]([\w.]+)""", module.text("manage.py"))
    settings = module.text(f"{named[1].replace('.', '/')}.py") if named else ""
    return bool(re.search(r"(?m)^[^#\n]*ManifestStaticFilesStorage", settings))


def _with_tool(tool: str, *arguments: str) -> list[str]:
    """It goes into a throw-away environment, so that this works where it is not installed."""
    return [
        f"python3 -m venv ~/{tool}",
        f"~/{tool}/bin/{PIP} {tool}",
        " ".join([f"~/{tool}/bin/{tool}", *arguments]),
    ]


def _requirement_names(group: str) -> tuple[str, ...]:
    return f"requirements-{group}.txt", f"{group}-requirements.txt", f"requirements/{group}.txt"


def _node(module: Module) -> Check | None:
    if not (script := _judging_script(module)):
        return None
    if module.has("pnpm-lock.yaml"):
        tool, setup = "pnpm", "pnpm install --frozen-lockfile"
    elif module.has("yarn.lock"):
        tool, setup = "yarn", "yarn install --frozen-lockfile"
    elif module.has("package-lock.json"):
        tool, setup = "npm", "npm ci"
    else:
        needs = module.table("package.json", "dependencies") or module.table("package.json", "devDependencies")
        tool, setup = "npm", "npm install --no-package-lock" if needs else ""
    verify = f"{tool} test" if script == "test" else f"{tool} run {script}"
    return Check(directory=module.directory, setup=setup, verify=verify)


def _judging_script(module: Module) -> str:
    """An app without tests is still worth building. With no check at all, each of its cycles would need a waiver."""
    scripts = module.table("package.json", "scripts")
    tested = scripts.get("test") and "no test specified" not in str(scripts["test"])
    return "test" if tested else "build" if scripts.get("build") else ""


def _npm_scripts(module: Module, name: str, seen: set[str]) -> Iterator[str]:
    """What a package script runs in its turn: other scripts, and files."""
    seen.add(name)
    for entry in protected.named_by(str(module.table("package.json", "scripts").get(name, "")), module.directory):
        yield entry
        inner = entry.partition("#scripts.")[2]
        if inner and inner not in seen:
            yield from _npm_scripts(module, inner, seen)


def _go(modules: list[Module], paths: list[str]) -> Iterator[Check]:
    """A module without tests is still worth compiling, so its check asks for none."""
    roots = {posixpath.dirname(path) for path in paths if posixpath.basename(path) == "go.mod"}
    tested = set()
    for path in paths:
        if path.endswith("_test.go"):
            folder, name = posixpath.split(path)
            while not (ignored := name.startswith((".", "_")) or name in ("testdata", "vendor")):
                if not folder or folder in roots:
                    break
                folder, name = posixpath.split(folder)
            if not ignored:
                tested.add(folder)
    for module in modules:
        least = int(module.directory in tested)
        yield Check(directory=module.directory, verify="go test -count=1 ./...", min_tests=least)


def _rust(module: Module) -> Check:
    locked = " --locked" if module.has("Cargo.lock") else ""
    return Check(directory=module.directory, verify=f"cargo test --workspace{locked}")


def _without_manifest(root: Module, paths: list[str]) -> list[Check]:
    if "\ntest:" in "\n" + root.text("Makefile"):
        return [Check(verify="make test")]
    tests = [path for path in paths if path.endswith(".py") and posixpath.basename(path).startswith("test")]
    if not tests:
        return []
    # Discovery finds nothing in a folder that is not a package, and on Python 3.11 that exits 0.
    folder = posixpath.dirname(tests[0])
    if "unittest" in root.text(tests[0]):
        start = f" discover -s {folder}" if folder.isidentifier() and not root.has(f"{folder}/__init__.py") else ""
        return [Check(verify=f"python3 -m unittest{start}")]
    return [Check(verify="python3 -m pytest -q")]


def _programs(paths: list[str], read_file: Callable[[str], bytes]) -> Iterator[str]:
    """The programs that drift would find if all of the repository were new. Go's go by name, which reads no file."""
    files = [FileChange(path, "A", new_blob=path) for path in paths if not path.endswith(".go")]
    found = Programs(Manifests(Diff(files, read_file, dict)))
    yield from (f"`{program.name}`" for program in found.added if program.certain and program.name)
    for path in paths:
        parts = path.split("/")
        if parts[-1] == "main.go" and parts[-3:-2] == ["cmd"]:
            yield f"`{parts[-2]}`"
        elif path == "main.go":
            yield "the existing program"
