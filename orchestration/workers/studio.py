"""The screens of one commit. The app runs in one enclosure and the camera in another, so the app can reach the
pictures only by serving pages."""

import json
import os
import shutil
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue
from shlex import quote
from string import Template
from typing import Any
from urllib.parse import quote as url_quote

from django.conf import settings

from orchestration.actions import runs
from orchestration.formats.text import path_text
from orchestration.models import Run
from orchestration.rules.conventions import Check
from orchestration.rules.errors import Refused
from orchestration.rules.globs import Globs
from orchestration.rules.limits import limit, require_within
from orchestration.rules.screens import SLIDES, Screens, Step

from . import environment, process
from .enclosure import Enclosure
from .output import Output
from .patience import patiently

PYTHON = Path(sys.executable).resolve()  # The environment's own link to it may lie in a folder that is hidden.
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
MAC_BROWSER = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
OFFICES = ("soffice", "libreoffice", "/Applications/LibreOffice.app/Contents/MacOS/soffice")
READY_SECONDS = 180
TAKEN = "taken"


def browser() -> str:
    names = [settings.BROWSER] if settings.BROWSER else [*BROWSERS, MAC_BROWSER]
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    raise Refused(
        "the worker has no browser. Install Chromium (`apt install chromium`), or set CYCLEGATE_BROWSER to one"
    )


def office() -> str:
    if found := next(filter(None, map(shutil.which, OFFICES)), None):
        return found
    raise Refused("slides need LibreOffice on the worker (`apt install libreoffice-impress`). Or name their PDF")


@dataclass
class Taken:
    name: str
    problem: str = ""
    errors: list[list[str]] = field(default_factory=list)
    file: Path | None = None
    in_document: bool = False


class Stopped(Exception):
    """The run timed out or is no longer wanted."""


class NoApp(Exception):
    def __init__(self, problem: str, step: str, exit_code: int = 1):
        super().__init__(problem)
        self.problem, self.step, self.exit_code = problem, step, exit_code


class Camera(Enclosure):
    def __init__(self, run: Run, scratch: Path, masked: list[str]):
        super().__init__(run, scratch)
        # The project's variables, secrets and sockets are for the app.
        self.conventions = self.conventions.model_copy(update={"variables": {}, "sockets": []})
        self.secrets, self.masked = {}, masked
        libraries = find_spec("playwright")
        assert libraries and libraries.origin
        self.folders["python"] = (Path(libraries.origin).parent.parent, False)
        self.folders["cache"] = (scratch / "cache", True)  # The app can write to the project's.
        del self.folders["objects"]
        self.prepare()

    def shoot(self, job: dict[str, Any], log: Callable[[str], None], stop: Callable[[], str]) -> list[Taken]:
        shutil.copy(Path(__file__).with_name("camera.py"), self.scratch / "script")
        (self.scratch / "script/job.json").write_text(json.dumps(job | {"out": str(self.seen("report"))}))
        words = [PYTHON, "-s", self.seen("script") / "camera.py", self.seen("script") / "job.json"]
        program = Path(job.get("browser") or job["office"] or PYTHON)
        script = f"PYTHONPATH={quote(str(self.seen('python')))} exec {' '.join(quote(str(word)) for word in words)}"
        argv, env = self.command(script, [Path(sys.base_prefix), program, program.resolve().parent])
        output = Output(log, self.masked)
        _, stopped = process.run(argv, env, output, stop, 0)
        output.close()
        if stopped:
            raise Stopped(stopped)
        if not (written := self.reported("shots.json", limit("log"))):
            raise Refused("the browser or the renderer stopped early; the log says why")

        def masked(text: str) -> str:
            return output.masked(text.encode(errors="replace")).decode(errors="replace").replace("\0", "")

        result = json.loads(written)
        if result["problem"]:
            raise NoApp(masked(result["problem"]), "ready")
        files = (self.scratch / f"report/{number}.png" for number in range(len(result["shots"])))
        return [
            Taken(
                shot["name"],
                masked(shot["problem"]),
                [[kind, masked(text)] for kind, text in shot["errors"]],
                file if file.is_file() and not file.is_symlink() else None,
                "documents" in job,
            )
            for shot, file in zip(result["shots"], files, strict=True)
        ]


class Studio(Enclosure):
    def __init__(self, run: Run, scratch: Path, screens: Screens, port: int, deadline: float):
        super().__init__(run, scratch / "app")
        self.outside, self.screens, self.deadline = scratch, screens, deadline
        self.port = _if_free(port)
        self.notes: list[str] = []

    def log(self, text: str) -> None:
        patiently(runs.append_log, self.run, text)

    def take(self, commit: str) -> list[Taken]:
        self.prepare()
        self.notes = self.check_out(commit).notes[:10]
        pages = self._run_app() if self.screens.pages or self.screens.setup or self.screens.seed else []
        return pages + (self._documents() if self.screens.documents else [])

    def _check(self) -> Check:
        screens = self.screens
        serve = screens.start or ":"
        if screens.folder:
            folder = quote(f"./{screens.folder}")
            serve = f"cd {folder}\n{quote(str(PYTHON))} -I -m http.server --bind 127.0.0.1 $PORT"
        elif screens.start:
            serve += "\nsleep 86400 # The app may have gone into the background."
        setup = "\n".join(filter(None, (screens.setup, screens.seed)))
        return Check.model_construct(directory=screens.directory, setup=setup, verify=serve)

    def _run_app(self) -> list[Taken]:
        work, report, plugins = map(self.seen, ("work", "report", "script"))
        script = process.script(self._check(), self.conventions, work, report, plugins, mark="")
        argv, env = self.command(script, [Path(sys.base_prefix)])
        env["PORT"] = str(self.port)
        output, over = Output(self.log, self.masked), threading.Event()
        camera = Camera(self.run, self.outside / "browser", self.masked)
        said: SimpleQueue[str] = SimpleQueue()  # Only this thread uses the database.
        shooting: list[Future[list[Taken]]] = []

        def hear() -> None:
            while not said.empty():
                self.log(said.get())

        def watch() -> str:
            if not shooting and self.screens.pages and self.reported("step") == "verify":
                job = self._job(env)
                shooting.append(pool.submit(camera.shoot, job, said.put, lambda: "over" * over.is_set()))
            hear()
            return TAKEN if shooting and shooting[0].done() else self.stop_reason(self.deadline)

        with ThreadPoolExecutor(1) as pool:
            try:
                code, stopped = process.run(argv, env, output, watch, process.grace(self.conventions))
            finally:
                over.set()
        output.close()
        hear()
        if stopped == TAKEN:
            return shooting[0].result()
        if stopped:
            raise Stopped(stopped)
        if not (step := self.reported("step")):
            raise Refused("the commands could not be started; the log says why")
        if code or self.screens.pages:
            what = {"start": "the service start", "setup": "the set-up or the seeding"}.get(step, "the app")
            raise NoApp(
                f"{what} exited {code} before the screens were taken",
                "app" if step == "verify" else step[:16],
                code or 1,
            )
        return []

    def _job(self, env: dict[str, str]) -> dict[str, Any]:
        known = {name: env[name] for name in (*self.conventions.variables, *self.secrets)}

        def steps(listed: list[Step]) -> list[dict[str, str]]:
            filled = (step.model_copy(update={"text": Template(step.text).safe_substitute(known)}) for step in listed)
            return [step.model_dump(exclude_defaults=True) for step in filled]

        views = [
            {
                "name": name,
                "viewport": {"width": width, "height": height},
                "scheme": scheme,
                "path": page.path,
                "status": page.status,
                "steps": steps(page.steps),
                "masks": self.screens.masks + page.masks,
            }
            for name, page, (width, height), scheme in self.screens.views()
        ]
        return {
            "browser": browser(),
            "port": self.port,
            "ready": url_quote(self.screens.ready, safe="/?=&%"),
            "patience": min(READY_SECONDS, self.conventions.timeout),
            "hosts": self.conventions.screen_hosts,
            "sign_in": steps(self.screens.sign_in),
            "views": views,
        }

    def _documents(self) -> list[Taken]:
        """They may be committed, or built by the set-up. A link is never followed."""
        work, globs = self.scratch / "work", Globs(self.screens.documents)
        names: dict[str, str] = {}
        camera = Camera(self.run, self.outside / "documents", self.masked)
        for folder, below, files in os.walk(work):
            below[:] = sorted(set(below) - {".git", "node_modules", ".venv"})
            for file in (Path(folder, name) for name in sorted(files)):
                name = path_text(os.fsencode(file.relative_to(work)))
                if globs.covers(name) and file.is_file() and not file.is_symlink():
                    copy = f"{len(names)}{file.suffix.lower()}"
                    shutil.copyfile(file, camera.scratch / "work" / copy)
                    names[name] = str(camera.seen("work") / copy)
                    require_within("screens", len(names))
        slides = any(path.endswith(SLIDES) for path in names.values())
        job = {"documents": names, "office": office() if slides else "", "most": limit("screens")}
        taken = camera.shoot(job, self.log, lambda: self.stop_reason(self.deadline)) if names else []
        return taken + [Taken(pattern, "there is no such file", in_document=True) for pattern in globs.unused()]


def _if_free(port: int) -> int:
    """Both sides get one port, since a page may show its address. But what the base left running must not answer."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return environment.free_port()
    return port
