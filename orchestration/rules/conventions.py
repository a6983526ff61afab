"""How a project works, as its operator confirmed it."""

import posixpath
import re
from collections.abc import Iterable
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, ValidationError, ValidationInfo, field_validator

from . import protected
from .change import BOOKKEEPING
from .contract import full_name, named_rows
from .errors import BadInput
from .limits import require_within
from .screens import Screens, as_hosts
from .strict import Strict, as_patterns, clean_command, inner_path

SKILLS = ["AGENTS.md", "CLAUDE.md", ".agents/skills/**", ".claude/skills/**", ".claude/agents/**"]
# These open the sandbox to the server's own machine or network, so they are an administrator's to change.
REACH_THE_HOST = {
    "copy_in": "the files to copy in",
    "sockets": "the sockets",
    "screen_hosts": "the hosts that the browser may reach",
    "require_isolation": "whether commands may run without the sandbox",
}
RESERVED_VARIABLES = ("HOME", "TMPDIR", "PORT", "BASH_ENV", "SHELLOPTS", "CYCLEGATE_RUN_ID")


Model = TypeVar("Model", bound=BaseModel)


def parse(model: type[Model], data: Any) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise explained(error.errors(), known=model.model_fields) from None


def explained(errors: Iterable[Any], known: Iterable[str] = ()) -> BadInput:
    """Pydantic's errors as one sentence each."""
    sentences, field = [], ""
    for error in errors:
        place = [str(part) for part in error["loc"] if part not in ("body", "query", "path", "data")]
        field = field or "".join(place[:1])
        message = error["msg"]
        if error["type"] == "extra_forbidden":
            message = "there is no such key" + (f". Use: {', '.join(known)}" if known and len(place) == 1 else "")
        sentences.append(f"{'.'.join(place) or 'The input'}: {message}.")
    return BadInput(" ".join(sentences[:5]), field=field)


def check_variable_name(name: str, field: str) -> None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise BadInput(f"{name!r} is not a variable name. Use letters, digits and underscores.", field=field)
    if name in RESERVED_VARIABLES:
        raise BadInput(f"{name} is set for each run and cannot be changed. Choose another name.", field=field)


class Check(Strict):
    """Commands that run in one folder of one fresh checkout. The exit code decides."""

    directory: str = ""
    setup: str = ""
    verify: str
    when: list[str] = []  # Run only if the change touches one of these. Empty means always.
    axis: str = ""  # The contract axis that this decides, if it is not one of the tests.

    junit: str = ""  # a report that the command writes, from its folder. It must be fresh, and show no failure.
    min_tests: int = Field(1, ge=0)  # Where tests can be counted, fewer than this is not a pass.

    @field_validator("axis")
    @classmethod
    def _axis(cls, value: str) -> str:
        return value and full_name(value)

    @field_validator("directory", "junit")
    @classmethod
    def _directory(cls, value: str) -> str:
        return inner_path(value, "checks")

    @field_validator("setup", "verify")
    @classmethod
    def _command(cls, value: str, info: ValidationInfo) -> str:
        if info.field_name == "verify" and not value:
            raise BadInput("A check needs a verification command. Give one, or remove the check.", field="checks")
        return clean_command(value, "checks")

    @field_validator("when", mode="before")
    @classmethod
    def _when(cls, value: Any) -> Any:
        return as_patterns(value, "checks")

    def counting(self) -> str:
        """How it departs from the usual count of tests, in words."""
        return ", ".join(filter(None, (self.junit, "" if self.min_tests == 1 else f"at least {self.min_tests} tests")))

    def judges(self) -> list[str]:
        """The files that this check's result rests on."""
        return [entry for text in (self.verify, self.setup) for entry in protected.named_by(text, self.directory)]


def overridden(checks: list[Check], setup: str | None, verify: str | None) -> list[Check]:
    """The checks with one set-up or verification command, given for the repository's root, put on top."""
    if verify is None:
        return checks if setup is None else [Check(**check.model_dump() | {"setup": setup}) for check in checks]
    for_axes = [check for check in checks if check.axis]
    if not verify.strip():
        return for_axes
    if setup is None:
        setup = next((check.setup for check in checks if not check.directory and not check.axis), "")
    return [Check(setup=setup, verify=verify), *for_axes]


def protecting(entries: list[str], old: list[Check], new: list[Check]) -> list[str]:
    """`entries` and whatever the new checks rest on. What the operator took off the list stays off."""
    known = {entry for check in old for entry in check.judges()}
    return list(dict.fromkeys(entries + [entry for check in new for entry in check.judges() if entry not in known]))


class Conventions(Strict):
    contract: dict[str, str] = {}
    checks: list[Check] = []
    protected: list[str] = []
    bookkeeping: list[str] = BOOKKEEPING
    ui: list[str] = []  # A change to one of these needs screenshots.
    screens: Screens = Screens()
    screen_hosts: list[str] = []  # what the browser may reach, beside the app

    variables: dict[str, str] = {}
    copy_in: list[str] = []  # ignored files of the repository's checkout, such as .env
    sockets: list[str] = []
    start: str = ""
    stop: str = ""
    turns: Literal["auto", "always", "never"] = "auto"
    timeout: int = 3600
    require_isolation: bool = False

    role_skill: str = ""  # a path with {role} in it. Empty means the guides that we ship.
    write_skill: str = ""
    issue_command: str = ""  # a command with {id} in it. Empty means whichever holds the issue.
    skills: list[str] = SKILLS  # A change to one of these on the target is announced to the cycles in flight.
    commit_clarifications: bool = False

    default_path: Literal["lite", "full"] = "lite"
    merge_method: Literal["merge", "squash", "fast-forward"] = "merge"

    @field_validator("contract")
    @classmethod
    def _contract(cls, value: dict[str, str]) -> dict[str, str]:
        return named_rows(value)

    @field_validator("checks")
    @classmethod
    def _checks(cls, value: list[Check]) -> list[Check]:
        require_within("checks", len(value), field="checks")
        return value

    @field_validator("protected", "bookkeeping", "ui", "skills", mode="before")
    @classmethod
    def _patterns(cls, value: Any, info: ValidationInfo) -> Any:
        return as_patterns(value, str(info.field_name))

    @field_validator("screen_hosts", mode="before")
    @classmethod
    def _hosts(cls, value: Any) -> Any:
        return as_hosts(value)

    @field_validator("screens")
    @classmethod
    def _screens(cls, value: Screens) -> Screens:
        return value.complete()

    @field_validator("variables")
    @classmethod
    def _variables(cls, value: dict[str, str]) -> dict[str, str]:
        for name, text in value.items():
            check_variable_name(name, "variables")
            require_within("command", text, field="variables")
        return value

    @field_validator("copy_in")
    @classmethod
    def _copy_in(cls, value: list[str]) -> list[str]:
        return [inner for path in value if (inner := inner_path(path, "copy_in"))]

    @field_validator("sockets")
    @classmethod
    def _sockets(cls, value: list[str]) -> list[str]:
        for path in value:
            if not path.startswith("/"):
                raise BadInput(f"{path!r} is not an absolute path, such as /run/postgresql.", field="sockets")
        return [posixpath.normpath(path) for path in value]

    @field_validator("start", "stop")
    @classmethod
    def _command(cls, value: str, info: ValidationInfo) -> str:
        return clean_command(value, str(info.field_name))

    @field_validator("role_skill", "write_skill", "issue_command")
    @classmethod
    def _template(cls, value: str, info: ValidationInfo) -> str:
        field = str(info.field_name)
        require_within("path", value, field=field)
        blank = {"role_skill": "{role}", "issue_command": "{id}"}.get(field, "")
        if value and (blank not in value or "\n" in value):
            raise BadInput(f"Write it on one line{blank and f', with {blank} where that goes'}.", field=field)
        return value

    @field_validator("timeout")
    @classmethod
    def _timeout(cls, value: int) -> int:
        if value < 1:
            raise BadInput("The time limit must be at least one second.", field="timeout")
        require_within("check_time", value, field="timeout")
        return value

    def with_checks(self, checks: list[Check]) -> Self:
        return self.model_copy(update={"checks": checks, "protected": protecting(self.protected, self.checks, checks)})

    def shared_services(self, project: str) -> list[str]:
        """Names for what a run uses on the host. Runs with a name in common take turns."""
        if self.turns == "never":
            return []
        # A .env file or a start command usually means one database that every run would share.
        shares = self.turns == "always" or self.copy_in or self.start
        return self.sockets + ([f"project:{project}"] if shares else [])
