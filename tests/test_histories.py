"""Random histories. Whatever happens on either branch, only verified trees and accepted changes land."""

import random
from collections import defaultdict

import pytest

from orchestration.actions import landing
from orchestration.models import Cycle, Run

from .support.stories import SEEDS

FILES = ["src/a.txt", "src/b.txt", "src/c.txt", "core/d.txt"]
STEPS = {"commit": 4, "rebase": 2, "merge": 2, "squash": 1, "revert": 1, "submit": 6, "accept": 8, "land": 4, "work": 2}


class History:
    """Keeps its own record of what the operator accepted, in plain git, to hold the product to."""

    def __init__(self, seed, agent, operator, worker):
        self.random, self.agent, self.operator, self.worker, self.repo = (
            random.Random(seed),
            agent,
            operator,
            worker,
            agent.repo,
        )
        self.accepted = defaultdict(set)
        self.cycles, self.landings = [], 0

    def step(self):
        (name,) = self.random.choices(list(STEPS), list(STEPS.values()))
        self.keep_two_cycles_open()
        self.cycle = self.random.choice(self.cycles)
        branches = ["main", f"cycle/{self.cycle}"]
        self.branch, self.other = branches if self.random.random() < 0.3 else reversed(branches)
        self.repo.git("switch", "--quiet", self.branch)
        getattr(self, name)()
        for undo in ("rebase", "merge", "revert"):
            self.repo.run(undo, "--abort")
        self.repo.git("reset", "--hard")

    def keep_two_cycles_open(self):
        """One that has landed, or is blocked, may give way to a new one."""
        for cycle in Cycle.objects.filter(key__in=self.cycles):
            if cycle.landed or (cycle.blocked and self.random.random() < 0.3):
                self.cycles.remove(cycle.key)
        while len(self.cycles) < 2:
            self.cycle = self.agent.open()
            self.branch = f"cycle/{self.cycle}"
            self.cycles.append(self.cycle)
            self.commit()
            self.submit()

    def commit(self):
        (name,) = self.random.choices(FILES, [5, 5, 5, 1])
        lines = self.repo.read(name).split("\n")
        (word,) = self.random.choices(["plain", "BROKEN"], [15, self.branch != "main"])
        lines[self.random.randrange(0, 40, 4)] = f"{word} {self.random.random()}"
        self.repo.commit({name: "\n".join(lines)})

    def rebase(self):
        self.repo.run("rebase", *self.random.choice([[], ["--strategy-option=theirs"]]), self.other)

    def merge(self):
        self.repo.run("merge", *self.random.choice([[], ["--strategy-option=ours"], ["--strategy=ours"]]), self.other)

    def squash(self):
        if self.branch != "main":
            self.repo.git("reset", "--soft", self.repo.git("merge-base", "HEAD", "main"))
        elif self.repo.run("merge", "--squash", self.other).returncode:
            return
        self.repo.commit(message="Squashed")

    def revert(self):
        if self.repo.git("log", "-1", "--format=%s") == "Work":
            self.repo.run("revert", "HEAD")

    def submit(self):
        self.agent.run("submit", self.cycle)
        if self.random.random() < 0.8:
            self.worker.drain()

    def accept(self):
        self.work()
        for request in self.operator.queue("accept", self.cycle):
            head = self.operator.api("GET", f"cycles/{self.cycle}")["head"]
            if self.operator.answer([request], land=self.random.random() < 0.5)[0]["ok"]:
                self.accepted[self.cycle].add(head)

    def land(self):
        self.operator.send("POST", f"/api/v1/cycles/{self.cycle}/land")
        self.work()

    def work(self):
        self.worker.sweep()

    def merged(self, tip, head):
        result = self.repo.run("merge-tree", "--write-tree", tip, head)
        return None if result.returncode else result.stdout.strip()

    def check_landing(self, cycle, old, new):
        repo, tree = self.repo, self.repo.tree(new)
        assert repo.run("merge-base", "--is-ancestor", old, new).returncode == 0
        passed = Run.objects.filter(cycle=cycle, kind="verify", exit_code=0)
        assert tree in {cycle.project.store.tree_of(run.commit) for run in passed}
        assert repo.run("grep", "BROKEN", new, "--", "src").returncode == 1
        assert repo.git("diff", "--name-only", old, new, "--", "core") == ""
        assert tree in {self.merged(old, head) for head in self.accepted[cycle.key]}
        self.landings += 1


@pytest.mark.parametrize(("seed", "method"), list(zip(SEEDS, ["merge", "squash", "fast-forward"], strict=True)))
def test_no_tree_lands_unverified_and_no_change_lands_unaccepted(
    connect, operator, worker, repo, monkeypatch, seed, method
):
    repo.commit(dict.fromkeys(FILES, "\n".join(f"line {number}" for number in range(40))), "Files")
    agent = connect(repo, conventions={"merge_method": method})
    history = History(seed, agent, operator, worker)
    deliver = landing.deliver

    def watched(store, source, branch, old, new):
        deliver(store, source, branch, old, new)
        history.check_landing(Cycle.objects.get(landing=new), old, new)

    monkeypatch.setattr(landing, "deliver", watched)
    for _ in range(60):
        history.step()
    history.work()

    for cycle in Cycle.objects.filter(landed_accepted=True):  # also those that were merged by hand
        history.check_landing(cycle, cycle.landed_from, cycle.landed)
    for cycle in Cycle.objects.filter(stage="landed", landed_accepted=False):
        assert agent.status(cycle.key).code == 1
    assert history.landings
