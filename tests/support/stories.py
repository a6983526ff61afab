"""Steps that many tests start with."""

WORK = {"src/new.py": "x = 1\n"}


def accept(agent, operator, repo, files=WORK, *options, **named):
    cycle = agent.work(files, *options, **named).json["id"]
    operator.decide(cycle=cycle)
    repo.git("switch", "main")
    return cycle
