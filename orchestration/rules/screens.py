"""Which screens a project or a brief names, and how each is taken."""

import re
from typing import Any, NamedTuple, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from .errors import BadInput
from .limits import require_within
from .strict import Strict, as_patterns, clean_command, inner_path
from .words import count, one_line

VIEWPORTS = {"desktop": (1280, 800), "tablet": (768, 1024), "phone": (375, 812)}
SIDE = r"([1-9]\d\d|[1-7]\d{3})"  # 100 to 7,999 pixels
SCHEMES = ("light", "dark")
SLIDES = (".pptx", ".ppt", ".odp", ".fodp")
APP = ("directory", "setup", "seed", "start", "folder", "ready")
LONGEST_NAME = 200
MOST_STEPS = 50


def _refuse(message: str, field: str = "screens") -> BadInput:
    return BadInput(message, field=field)


def _listed(value: Any) -> Any:
    """One text may hold several, by line or by comma."""
    return [part.strip() for part in re.split(r"[,\r\n]", value) if part.strip()] if isinstance(value, str) else value


def _or_one(value: Any) -> Any:
    return [value] * bool(value) if isinstance(value, str | dict) else value


def _app_path(path: str, field: str) -> str:
    require_within("path", path, field=field)
    if re.match(r"[a-z][a-z0-9+.-]*://", path, re.IGNORECASE) or "\n" in path:
        raise _refuse(f"{one_line(path)!r} is not a path in the app. Leave out the host, as in /cart.", field)
    return "/" + path.lstrip("/")


def screen_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise BadInput(f"A screen needs a name of 1 to {LONGEST_NAME} characters.", field="name")
    return name


def as_hosts(value: Any) -> Any:
    """Names such as fonts.example.org or *.example.org, each perhaps with a port. An address gives its host."""
    if not isinstance(listed := _listed(value), list) or not all(isinstance(host, str) for host in listed):
        return value
    require_within("patterns", len(listed), field="screen_hosts")
    hosts = [re.sub(r"^\w+://|/.*", "", host.strip().lower()) for host in listed]
    for host in hosts:
        if len(host) > 260 or not re.fullmatch(r"(\*\.)?[a-z0-9][a-z0-9.-]*(:\d{1,5})?", host):
            raise _refuse(f"{one_line(host)!r} is not a host. Write it as fonts.example.org.", "screen_hosts")
    return list(dict.fromkeys(hosts))


class Step(Strict):
    """One action. Selectors are Playwright's, so CSS and `text=Sign in` both work."""

    goto: str = ""
    click: str = ""
    hover: str = ""
    fill: str = ""
    text: str = ""  # for `fill`. $NAME stands for one of the project's variables or secrets.
    press: str = ""
    wait: str = ""  # a selector, or a number of seconds

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        if len(self.model_dump(exclude_defaults=True, exclude={"text"})) != 1 or (self.text and not self.fill):
            raise _refuse("A step is one of goto, click, hover, fill (with text), press and wait. Give each its own.")
        self.goto = self.goto and _app_path(self.goto, "screens")
        return self

    def line(self) -> str:
        return " ".join(f"{key} {value}" for key, value in self.model_dump(exclude_defaults=True).items())


class Page(Strict):
    path: str
    name: str = ""
    steps: list[Step] = Field([], max_length=MOST_STEPS)
    masks: list[str] = []
    criteria: str = ""
    status: int = 0  # an error status that it is meant to answer with

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    _lists = field_validator("steps", "masks", mode="before")(_or_one)

    @model_validator(mode="after")
    def _named(self) -> Self:
        self.path = _app_path(self.path, "pages")
        self.name = screen_name(self.name or self.path[:LONGEST_NAME])
        return self

    def line(self) -> str:
        own = [self.path] * (self.name != self.path) + [step.line() for step in self.steps]
        own += [f"mask {mask}" for mask in self.masks] + [f"status {self.status}"] * bool(self.status)
        return self.name + (f" ({'; '.join(own)})" if own else "") + (self.criteria and f": {self.criteria}")


class View(NamedTuple):
    """One picture of a page."""

    name: str
    page: Page
    size: tuple[int, int]
    scheme: str


class Screens(Strict):
    directory: str = ""
    setup: str = ""
    seed: str = ""  # runs after the set-up, and before the app starts
    start: str = ""  # serves the app on $PORT
    folder: str = ""  # or else, static files to serve
    ready: str = ""  # a path that answers without an error once the app is up

    sign_in: list[Step] = Field([], max_length=MOST_STEPS)
    pages: list[Page] = []
    viewports: list[str] = []
    schemes: list[str] = []
    masks: list[str] = []
    documents: list[str] = []  # patterns for PDFs and slides
    uploads: list[str] = []  # names of pictures that only a person or an agent can take
    criteria: str = ""

    _lists = field_validator("sign_in", "masks", mode="before")(_or_one)
    _texts = field_validator("pages", "viewports", "schemes", "uploads", mode="before")(_listed)

    @field_validator("setup", "seed", "start")
    @classmethod
    def _command(cls, value: str, info: ValidationInfo) -> str:
        return clean_command(value, str(info.field_name))

    @field_validator("directory", "folder")
    @classmethod
    def _inside(cls, value: str, info: ValidationInfo) -> str:
        field = str(info.field_name)
        return value and (inner_path(value, field) or ("." if field == "folder" else ""))

    @field_validator("ready")
    @classmethod
    def _ready(cls, value: str) -> str:
        return value and _app_path(value, "ready")

    @field_validator("viewports")
    @classmethod
    def _viewports(cls, value: list[str]) -> list[str]:
        names = [name.lower().replace("×", "x").replace(" ", "") for name in value]
        for name in names:
            if name not in VIEWPORTS and not re.fullmatch(f"{SIDE}x{SIDE}", name):
                known = ", ".join(VIEWPORTS)
                raise _refuse(f"{one_line(name)!r} is no viewport. Use {known} or a size like 1920x1080.", "viewports")
        return list(dict.fromkeys(names))

    @field_validator("schemes")
    @classmethod
    def _schemes(cls, value: list[str]) -> list[str]:
        if odd := next((name for name in value if name.lower() not in SCHEMES), None):
            raise _refuse(f"{one_line(odd)!r} is no colour scheme. Use light, dark or both.", "schemes")
        return list(dict.fromkeys(map(str.lower, value)))

    @field_validator("documents", mode="before")
    @classmethod
    def _documents(cls, value: Any) -> Any:
        return as_patterns(value, "documents")

    @field_validator("documents")
    @classmethod
    def _kinds(cls, value: list[str]) -> list[str]:
        if odd := next((each for each in value if not each.lower().endswith((".pdf", *SLIDES))), None):
            raise _refuse(f"{one_line(odd)!r} does not end in .pdf, {', '.join(SLIDES)}.", "documents")
        return value

    @field_validator("uploads")
    @classmethod
    def _uploads(cls, value: list[str]) -> list[str]:
        return list(dict.fromkeys(map(screen_name, value)))

    @field_validator("pages")
    @classmethod
    def _pages(cls, value: list[Page]) -> list[Page]:
        seen = set()
        for page in value:
            if page.name in seen:
                raise _refuse(f"Two pages are called {page.name!r}. Give one of them a `name`.", "pages")
            seen.add(page.name)
        return value

    @field_validator("criteria", mode="before")
    @classmethod
    def _criteria(cls, value: Any) -> Any:
        lines = isinstance(value, list) and all(isinstance(line, str) for line in value)
        return "\n".join(value) if lines else value.replace("\r\n", "\n") if isinstance(value, str) else value

    def complete(self) -> Self:
        """Refuses what could not be taken. A brief's own part is complete only on top of the project's."""
        if self.start and self.folder:
            raise _refuse("Give a command that starts the app or a folder to serve, and not both.", "folder")
        if self.pages and not (self.start or self.folder):
            raise _refuse("Pages need an app. Give `start`, a command that serves it on $PORT, or a `folder`.", "start")
        if not self.pages and (self.start or self.folder):
            raise _refuse("Name the pages to take, such as /.", "pages")
        pictures = len(self.pages) * len(self.viewports or [1]) * len(self.schemes or [1]) + len(self.uploads)
        require_within("screens", pictures, field="pages")
        require_within("document", self.model_dump_json(), field="pages")
        return self

    @property
    def named(self) -> bool:
        return bool(self.model_dump(exclude_defaults=True))

    @property
    def taken(self) -> bool:
        """The worker has something to take."""
        return bool(self.pages or self.documents)

    def app(self) -> dict[str, str]:
        return {name: value for name in APP if (value := getattr(self, name))}

    def with_own(self, own: "Screens") -> "Screens":
        """A brief's lists add to the project's. Its commands, and a page of the same name, take their place."""
        changes: dict[str, Any] = {"start": "", "folder": ""} if own.start or own.folder else {}
        changes |= own.app() | {"sign_in": own.sign_in or self.sign_in}
        changes["pages"] = list({page.name: page for page in (*self.pages, *own.pages)}.values())
        changes["criteria"] = "\n".join(filter(None, (self.criteria, own.criteria)))
        usual = {"viewports": ["desktop"], "schemes": ["light"]} if self.pages else {}
        for name in ("viewports", "schemes", "masks", "documents", "uploads"):
            if added := getattr(own, name):
                changes[name] = list(dict.fromkeys((getattr(self, name) or usual.get(name, [])) + added))
        return self.model_copy(update=changes)

    def keeps(self, usual: "Screens") -> bool:
        """Whether all the project's screens are still taken as they were."""
        pages = {page.name: page for page in self.pages}
        same = (self.sign_in, self.masks) == (usual.sign_in, usual.masks)
        return not usual.pages or (same and all(pages.get(page.name) == page for page in usual.pages))

    def views(self) -> list[View]:
        viewports, schemes = self.viewports or ["desktop"], self.schemes or ["light"]
        return [
            View(
                " · ".join([page.name, *[viewport] * (len(viewports) > 1), *[scheme] * (len(schemes) > 1)]),
                page,
                VIEWPORTS.get(viewport) or (int(viewport.split("x")[0]), int(viewport.split("x")[1])),
                scheme,
            )
            for page in self.pages
            for viewport in viewports
            for scheme in schemes
        ]

    def label(self) -> str:
        """What a run that takes them is called."""
        parts = [count(len(self.views()), "screen")] * bool(self.pages) + ["the documents"] * bool(self.documents)
        return f"take {' and '.join(parts)}"

    def lines(self) -> list[str]:
        """All of it, for a person who approves it."""
        said = self.app() | {"sign in": "; ".join(step.line() for step in self.sign_in)}
        said |= {name: ", ".join(getattr(self, name)) for name in ("viewports", "schemes", "masks", "documents")}
        said |= {"uploads": ", ".join(self.uploads), "criteria": self.criteria}
        return [f"{name}: {text}" for name, text in said.items() if text] + [f"page: {p.line()}" for p in self.pages]
