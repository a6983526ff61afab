"""The peers' programs, installed from their packages into `benchmarks/.peers/` when they are first needed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().with_name(".peers")
UV = FOLDER.parents[1] / ".tools/bin/uv"
CONDA = {"gitea": "gitea", "temporal": "temporalio-cli"}
BUILDBOT = ("buildbot", "buildbot-worker", "buildbot-www")


class Missing(Exception):
    """A part cannot run on this machine. The message says what to install."""


def program(name: str, given: str | None) -> str:
    if given:
        if not (found := shutil.which(given)):
            raise Missing(f"--{name} names {given}, which is not a program.")
        return os.path.abspath(found)
    home = FOLDER / name
    if not (home / "bin" / name).exists():
        print(f"Installing {name} into {home} ...", flush=True)
        for command in _installation(name, home):
            if subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
                shutil.rmtree(home, ignore_errors=True)
                raise Missing(f"{name} could not be installed. Install it yourself, and name it with --{name}.")
    return str(home / "bin" / name)


def require(tool: str, advice: str) -> None:
    if not shutil.which(tool):
        raise Missing(f"{tool} is not on PATH. {advice}")


def _installation(name: str, home: Path) -> list[list]:
    if name not in CONDA:
        return [
            [UV, "venv", "--quiet", "--clear", "--python", sys.executable, home],
            [UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", home / "bin/python", *BUILDBOT],
        ]
    require("micromamba", f"Install it, or get {CONDA[name]} from conda-forge and name its program with --{name}.")
    return [["micromamba", "create", "--quiet", "--yes", "--prefix", home, "--channel", "conda-forge", CONDA[name]]]
