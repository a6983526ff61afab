"""The user's repository, by path or URL. We only read refs and copy objects from it, until asked to land."""

import base64
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from orchestration.rules.errors import BadInput, GitFailed
from orchestration.rules.limits import require_within

from .head import common_folder, git_folder_of
from .repo import NOT_IN_A_REF, Repo, configured, is_commit_id

URL = re.compile(r"(https?|ssh|git)://[^\s/-]\S*|\w[\w.-]*@\w[\w.-]*:[^\s-]\S*")
NETWORK_VARIABLES = (
    *("HOME", "SSH_AUTH_SOCK", "GIT_SSL_CAINFO", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY"),
)
ANSWER_SECONDS = 30


def is_url(location: str) -> bool:
    return not location.startswith("/")


def locate(typed: str) -> tuple[str, str]:
    """A typed path or URL as it is stored, and any password that was part of it."""
    require_within("path", typed, field="repository")
    location = typed.strip()
    if URL.fullmatch(location):
        parts = re.fullmatch(r"(https?://)([^/]*)@(.*)", location)
        return (parts[1] + parts[3], unquote(parts[2])) if parts else (location, "")
    if location.startswith("file://"):
        location = unquote(urlsplit(location).path)
    path = Path(os.path.expanduser(location))
    if not path.is_absolute():
        message = f"{typed!r} is neither an absolute path nor an https, ssh or git URL. Give the full path or address."
        raise BadInput(message, field="repository")
    if not os.path.isdir(path):
        raise BadInput(f"There is no folder {path} on the server. Check the path, or give a URL.", field="repository")
    path = path.resolve()
    path = path.parent if path.name == ".git" else path
    if Repo(path).run("rev-parse", "--git-dir", ok=(0, 128)).returncode:
        message = (
            f"{path} is not the top of a git repository. Give the folder that holds .git, or run `git init` there."
        )
        raise BadInput(message, field="repository")
    return str(path), ""


def network_environment(url: str, credential: str) -> dict[str, str]:
    env = {name: os.environ[name] for name in NETWORK_VARIABLES if name in os.environ}
    env |= {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git", "GIT_SSH_COMMAND": "ssh -o BatchMode=yes -o ConnectTimeout=20"}
    # In the environment, because other users can read a command line. Scoped to the URL, so no other host gets it.
    settings = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "60"}
    if credential:
        pair = credential if ":" in credential else f"x-access-token:{credential}"
        settings[f"http.{url}.extraHeader"] = f"Authorization: Basic {base64.b64encode(pair.encode()).decode()}"
        settings["http.followRedirects"] = "false"
    return env | configured(settings)


class Local(Repo):
    """A repository on this machine. Nearly every request asks for its branches, so git is spared where it can be."""

    @property
    def common_dir(self) -> Path:
        folder = git_folder_of(str(self.path)) or str(self.path)  # the second, if it is bare
        common = Path(common_folder(folder))
        return common if os.path.isdir(common / "objects") else self.location("--git-common-dir")

    def branches(self, *names: str) -> dict[str, str]:
        common = self.common_dir
        tips = {name: _loose_tip(common, name) for name in names}
        return tips if tips and all(tips.values()) else super().branches(*names)


def _loose_tip(common: Path, branch: str) -> str:
    """Nothing for a branch that is packed, symbolic, in a reftable or not there. Only git can tell which."""
    file = common / "refs/heads" / branch
    with suppress(OSError):
        if not NOT_IN_A_REF.search(branch) and file.is_file():
            with file.open(errors="replace") as opened:
                return tip if is_commit_id(tip := opened.read(100).strip()) else ""
    return ""


class Source:
    def __init__(self, location: str, credential: str = ""):
        self.location = location
        self.local = None if is_url(location) else Local(location)
        self.network = {} if self.local else network_environment(location, credential)

    def branches(self, *names: str) -> dict[str, str]:
        if self.local:
            return self.local.branches(*names)
        lines = (line.split("\t") for line in self._ask([f"refs/heads/{name}" for name in names] or ["refs/heads/*"]))
        tips = {ref.removeprefix("refs/heads/"): tip for tip, ref in lines if ref.startswith("refs/heads/")}
        return {name: tip for name, tip in tips.items() if not names or name in names}

    def refs(self, *folders: str) -> dict[str, str]:
        """Every ref in these folders, by its full name."""
        if self.local:
            lines = self.local.text("for-each-ref", "--format=%(objectname)\t%(refname)", *folders).split("\n")
        else:
            lines = self._ask([f"{folder}*" for folder in folders], "--refs")
        return {ref: tip for tip, ref in (line.split("\t") for line in lines if line) if ref.startswith(folders)}

    def default_branch(self, branches: dict[str, str]) -> str:
        """A checkout may be on any branch just now, so the usual names come first there."""
        if self.local:
            origin = self.local.text("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD", ok=(0, 1))
            guesses = ["main", "master", origin.removeprefix("refs/remotes/origin/"), self.local.current_branch()]
        else:
            heads = re.findall(r"ref: refs/heads/(\S+)\tHEAD", "\n".join(self._ask(["HEAD"], "--symref")))
            guesses = [*heads, "main", "master"]
        return next(name for name in (*guesses, *branches) if name in branches)

    def _ask(self, patterns: list[str], *options: str) -> list[str]:
        try:
            result = Repo("/").run(
                "ls-remote", *options, "--", self.location, *patterns, env=self.network, seconds=ANSWER_SECONDS
            )
        except GitFailed as error:
            advice = "Check the address. A private repository needs an access token, or an SSH key on the server."
            raise GitFailed(f"Cannot read {self.location}: {error.message} {advice}", field="repository") from None
        return [line for line in result.stdout.decode(errors="replace").split("\n") if line]
