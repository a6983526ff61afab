"""The compilers and interpreters that a command needs, which often live in the home folder that a sandbox hides."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

# Version managers: the variable that names each one's folder, and its default under the home folder.
MANAGERS = {
    "PYENV_ROOT": ".pyenv",
    "RUSTUP_HOME": ".rustup",
    "RBENV_ROOT": ".rbenv",
    "NVM_DIR": ".nvm",
    "VOLTA_HOME": ".volta",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "UV_TOOL_DIR": ".local/share/uv/tools",
    "PIPX_HOME": ".local/share/pipx",
}
# A `bin` in one of these sits beside credentials, so its parent stays hidden.
CROWDED = (".cargo", ".local", ".docker", ".config", ".gem", ".bundle", ".yarn", ".m2", ".gradle", ".dotnet", ".aws")
VERSIONS = {
    r"python[\d.]*|pytest|pip|uv|tox": "python3 --version",
    r"node|npm|npx|pnpm|yarn": "node --version",
    r"go": "go version",
    r"cargo|rustc": "cargo --version",
    r"java|mvnw?|gradlew?": "java --version",
    r"ruby|bundle|rake": "ruby --version",
    r"make": "make --version",
}


def managers() -> dict[str, Path]:
    found = {name: Path(os.environ.get(name) or Path.home() / default) for name, default in MANAGERS.items()}
    return {name: folder for name, folder in found.items() if folder.is_dir()}


def search_path(without: Path | None) -> list[Path]:
    """The server's PATH, less relative entries and anything inside the repository that the agent works in."""
    entries = [Path(entry) for entry in os.environ.get("PATH", os.defpath).split(os.pathsep) if entry.startswith("/")]
    return [entry for entry in dict.fromkeys(entries) if not (without and entry.resolve().is_relative_to(without))]


def folders(path: list[Path]) -> Iterator[Path]:
    """What must stay readable for the programs on `path` to work."""
    yield from managers().values()
    yield from (folder for folder in (Path.home() / ".local/lib", Path.home() / ".tool-versions") if folder.exists())
    # A virtual environment's interpreter is a link to the real one.
    real = [(entry / "python3").resolve().parent for entry in path if (entry / "python3").exists()]
    for entry in (*path, *real):
        if entry.is_dir():
            parent = entry.parent
            installed = any((parent / name).exists() for name in ("lib", "libexec", "pkg"))
            whole = entry.name == "bin" and installed and parent != Path.home() and parent.name not in CROWDED
            yield parent if whole else entry


def version_commands(commands: str) -> list[str]:
    return [ask for names, ask in VERSIONS.items() if re.search(rf"(?<![\w.-])({names})(?![\w.-])", commands)]


def editable_installs(path: Iterable[Path], repository: Path) -> list[str]:
    """The .pth files through which an interpreter would import the agent's working tree instead of the checkout."""
    prefixes = {Path(sys.base_prefix), Path.home() / ".local", *(entry.parent for entry in path)}
    prefixes |= set(managers()["PYENV_ROOT"].glob("versions/*")) if "PYENV_ROOT" in managers() else set()
    mention = re.compile(re.escape(os.fsencode(repository)) + rb"(?![\w.-])")
    return [
        str(file)
        for prefix in prefixes
        for pattern in ("*.pth", "__editable__*.py")
        for file in prefix.glob(f"lib/python*/*-packages/{pattern}")
        if os.access(file, os.R_OK) and mention.search(file.read_bytes())
    ]
