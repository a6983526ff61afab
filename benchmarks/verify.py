"""From a submission to its verdict, against a Buildbot build. Both check the same commits, and take turns."""

import statistics
import time
from pathlib import Path

from tests.support.repos import Repository

from . import buildbot
from .results import compared, report, timed
from .serving import serving

WARM_UP, ROUNDS = 2, 20
BRANCH = "cycle/timed"
PAUSE = 0.5  # We delete a checkout after its verdict, and that must not slow the other side.


def against_buildbot(program: str, folder: Path, repo: Repository) -> list[dict]:
    with serving(folder / "server", repo) as ours, buildbot.running(program, folder / "master", repo, BRANCH) as peer:
        ours.cli("open", "Timed", "--id", "timed", "--boundary", "bench/**", "--switch")

        def by_rest(commit: str) -> None:
            now = ours.operator.api("POST", "cycles/timed/submissions", {})
            while now["running"]:
                now = ours.operator.api("GET", f"cycles/timed?after={now['event']}&wait=30")
            assert (now["stage"], now["head"]) == ("review", commit), now

        def by_cli(commit: str) -> None:
            now = ours.cli("submit", "--wait")
            assert (now["stage"], now["head"]) == ("review", commit), now

        def new_commit() -> str:
            commit = repo.commit({f"bench/{time.time_ns()}.md": "One line.\n"})
            time.sleep(PAUSE)
            return commit

        rounds = []
        for _ in range(WARM_UP + ROUNDS):
            took = timed(by_rest, commit := new_commit())
            time.sleep(PAUSE)
            rounds.append((took, peer.build(commit)))
        row = compared("verify", "new checkout", peer.name, *zip(*rounds[WARM_UP:], strict=True), 3)
        whole = [timed(by_cli, new_commit()) for _ in range(ROUNDS // 2)]
        report("verify", "whole `cyclegate submit --wait`", statistics.median(whole), 500)
    return [row]
