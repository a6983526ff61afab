"""A cycle with two workstreams, each with a writer in a checkout of its own."""

from .inline import Agent
from .repos import Repository

TWO = ("--workstream", "api=src/api/**", "--workstream", "web=src/web/**")
API, WEB = {"src/api/a.py": "a = 1\n"}, {"src/web/w.py": "w = 1\n"}


def writers(agent, *options):
    opened = agent.run("open", "Both ends", "--worktree", "--json", *options)
    assert opened.code == 0, opened.err
    return [Agent(Repository(part["worktree"]), agent.token) for part in opened.json["workstreams"]]


def merged(agent, worker, *options):
    api, web = writers(agent, *TWO, *options)
    api.submit(API), web.submit(WEB), worker.drain()
    return api, web
