"""The diff page against Gitea's in Chromium, and the server's memory while a very large diff is read."""

import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Page

from tests.support.browser import browsing, sign_in
from tests.support.diffs import FILE, attribute
from tests.support.repos import Repository
from tests.support.server import RemoteOperator, Server, eventually

from . import gitea
from .results import compared, report
from .serving import generated, serving

# Commits of usurobor/cnos: 5, 32 and 602 files. Of the last, both sides show the first 100 on one page.
RANGES = {"small": ("9785bce7", "9d47ab37"), "medium": ("5ec589a1", "feb6508b"), "huge": ("c16dcc9d", "fb527e6c")}
FILES = {"small": 5, "medium": 32, "huge": 602}
GOALS = {"diff-first": 5, "diff-first-small": 3, "diff-full": 2}
# Each time is taken after the first frame in which its condition holds. Ours must have a line on the screen; for
# Gitea, a line anywhere in the document will do, and it counts as loaded without waiting for its scripts.
STOPWATCH = """
const one = (selector) => document.querySelector(selector);
const onScreen = (node) => node && node.getBoundingClientRect().bottom < innerHeight;
const conditions = {
  first: () => one(".diff-file-body td.lines-code") || onScreen(one(".sheet code")),
  full: () => one("#diff-file-boxes") ? one("footer.page-footer") : one("#reader[data-loaded]"),
};
window.times = {};
for (const [name, holds] of Object.entries(conditions)) {
  const channel = new MessageChannel();
  channel.port1.onmessage = () => (times[name] = performance.now());
  const look = () => (holds() ? channel.port2.postMessage(0) : requestAnimationFrame(look));
  if (/[/](diff|compare)[/]/.test(location.pathname)) requestAnimationFrame(look);
}
"""
FILES_SHOWN = """[...document.querySelectorAll(".file[data-path], .diff-file-box[data-new-filename]")]
    .map((file) => file.dataset.newFilename ?? decodeURIComponent(file.dataset.path))"""


class Load(NamedTuple):
    first: float
    full: float
    files: set[str]


def submitted(operator: RemoteOperator, base: str, head: str) -> str:
    """The diff page of a new cycle that holds this range."""
    cycle = operator.api("POST", "cycles", {"title": "A range", "base": base})["id"]
    operator.api("POST", f"cycles/{cycle}/submissions", {"commit": head})
    eventually(lambda: not operator.api("GET", f"cycles/{cycle}")["running"], 600)
    return f"/projects/shop/cycles/{cycle}/diff/"


def cold_load(page: Page, server: Server | gitea.Gitea, address: str) -> Load:
    """The server has just started and has shown its home page only. The browser has the static files."""
    server.start()
    page.goto(server.url)
    time.sleep(2)  # for what each does in the background after a start
    page.goto(server.url + address, wait_until="commit")
    page.wait_for_function("() => times.first && times.full", polling=500, timeout=120_000)
    assert not page.locator(".pending, .gap.unread, .file .notice.error").count(), "Some lines were not loaded."
    load = Load(**page.evaluate("times"), files=set(page.evaluate(FILES_SHOWN)))
    page.goto("about:blank")
    server.stop()
    return load


def ranges(repo: Repository) -> dict[str, tuple[str, str]]:
    """In another repository, ranges of as many files are made. Each replaces 50 lines in every file."""
    if not repo.run("cat-file", "-e", RANGES["huge"][1]).returncode:
        return {case: (repo.tip(base), repo.tip(head)) for case, (base, head) in RANGES.items()}
    made = {}
    for case, files in FILES.items():
        old = generated(files, 400)
        new = {path: re.sub(r"(?m)^(value_1[0-4]\d) = ", rf"\1 = {files} * ", text) for path, text in old.items()}
        made[case] = (repo.commit(old), repo.commit(new))
    return made


def against_gitea(program: str, folder: Path, repo: Repository, rounds: int) -> Iterator[dict]:
    commits = ranges(repo)
    with (
        gitea.running(program, repo) as peer,
        serving(folder / "server", repo) as (server, operator, *_),
        browsing(server.url) as page,
    ):
        addresses = {
            case: (
                # In Gitea's order and with nothing folded, so that both pages hold the same files.
                submitted(operator, base, head) + "?order=path&unfold=all",
                f"/{gitea.REPOSITORY}/compare/{base}...{head}",
            )
            for case, (base, head) in commits.items()
        }
        page.set_viewport_size({"width": 1440, "height": 900})
        page.add_init_script(STOPWATCH)
        sign_in(page)
        for side, address in zip((server, peer), addresses["small"], strict=True):
            page.goto(side.url + address)
            page.wait_for_function("() => times.full")
            page.goto("about:blank")
            side.stop()
        for case, (our_address, their_address) in addresses.items():
            loads = [
                (cold_load(page, server, our_address), cold_load(page, peer, their_address)) for _ in range(rounds)
            ]
            assert all(our.files == their.files for our, their in loads), "The two pages show different files."
            for work, field in (
                ("diff-first-small" if case == "small" else "diff-first", "first"),
                ("diff-full", "full"),
            ):
                sides = ([getattr(pair[side], field) for pair in loads] for side in (0, 1))
                yield compared(work, case, peer.name, *sides, GOALS[work])


def memory(folder: Path) -> None:
    """The web process, as every page of a 10,000-file diff is fetched with all of its lines."""
    files = generated(10_000, 100)
    repo = Repository.create(folder / "repository", files)
    base = repo.tip()
    repo.git("switch", "--quiet", "--create", "work")
    head = repo.commit({path: text.replace("0 = ", "0 = -") for path, text in files.items()})
    with serving(folder / "server", repo) as (server, operator, *_):
        address, web, read = submitted(operator, base, head), server.part("web"), 0
        for number in range(1, 101):
            read += _read_page(operator, f"{address}?page={number}")
            if number in (1, 10, 100):
                size = web.memory_info().rss / 1e6
                report("diff-memory", f"web process after {read:,} of 10,000 files", size, 150, "MB")


def _read_page(operator: RemoteOperator, address: str) -> int:
    page = operator.http.get(address).text
    operator.http.get(attribute(page, "data-counts")).raise_for_status()
    named = [f"&f={attribute(heading, 'data-f')}" for heading in FILE.findall(page)]
    batches = ("".join(named[first : first + 10]) for first in range(0, len(named), 10))
    return sum(
        operator.http.get(attribute(page, "data-lines") + batch).text.count('class="sheet"') for batch in batches
    )
