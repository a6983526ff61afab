"""Steps that many tests start with."""

import os

from .inline import Agent

# Long random stories are shared out: each database plays different ones.
SEEDS = range(3, 6) if "TEST_DATABASE_URL" in os.environ else range(3)
WORK = {"src/new.py": "x = 1\n"}


def accept(agent, operator, repo, files=WORK, *options, **named):
    cycle = agent.work(files, *options, **named).json["id"]
    operator.decide(cycle=cycle)
    repo.git("switch", "main")
    return cycle


def role(operator, repo, name):
    return Agent(repo, operator.token("shop", name))


def report(repo, verified="`sh check.sh` exited 0"):
    """Writes a five-section report outside the working tree, and gives the options that submit it."""
    sections = {"Conclusion": "Done.", "Findings": "none", "Verified": f"- {verified}", "Not covered": "none"}
    text = "".join(f"## {name}\n{body}\n\n" for name, body in (sections | {"Skipped": "none"}).items())
    (file := repo.path.parent / "report.md").write_text(text)
    return "--report", file


def judge(reviewer, *options, cycle="1"):
    return reviewer.run("review", cycle, "--subject", reviewer.run("review", cycle, "--json").json["subject"], *options)


def first_time(monkeypatch, owner, name, instead):
    """The next call of the function goes to `instead`, which is given a way to go on with it."""
    real, turns = getattr(owner, name), [instead]

    def stand_in(*args, **options):
        return turns.pop()(lambda: real(*args, **options)) if turns else real(*args, **options)

    monkeypatch.setattr(owner, name, stand_in)
