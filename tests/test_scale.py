"""A long history must cost the pages no more queries, and the open work nothing at all."""

import sqlite3
from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orchestration.actions import audit
from orchestration.actions.settle import resettle
from orchestration.models import ChainHead, Cycle, Event
from orchestration.workers import tasks

from .support import history, samples
from .support.members import colleague

# They show or search the history itself.
OF_THE_HISTORY = ("stage=all", "stage=landed", "status=all", "/decided/", "/search/")


def cost(job):
    """The number of queries and, on SQLite, of hundreds of steps that it took to answer them."""
    steps, database = [], connection.connection
    if counting := isinstance(database, sqlite3.Connection):
        database.set_progress_handler(lambda: steps.append(1), 100)
    with CaptureQueriesContext(connection) as queries:
        job()
    if counting:
        database.set_progress_handler(None, 0)
    return len(queries), len(steps)


def test_a_longer_history_costs_no_more(operator, agent, repo, worker):
    samples.make(operator, repo, lambda condition: (worker.drain(), condition()))
    member, project = colleague(operator, "member", "operator"), Cycle.objects.get(key="1").project
    history.add_projects(2)
    key = dict(Cycle.objects.values_list("key", "pk"))
    mix = [key[str(number)] for number in samples.MIX]
    history.grow(mix, 80, open_share=0.1)
    paths = [path for some in samples.pages(samples.IN_REVIEW, samples.LANDED).values() for path in some]
    paths = [path.replace("quokka", "the") for path in paths]  # A page with no row makes fewer queries.
    jobs = {("member", path): partial(member.page, path) for path in paths}
    jobs |= {("administrator", path): partial(operator.page, path) for path in ("/", "/cycles/", "/ledger/")}
    jobs["worker", "sweep"], jobs["worker", "follow"] = tasks.sweep, lambda: tasks.follow(project.pk)
    jobs["worker", "settle"] = lambda: resettle(Cycle(pk=key[str(samples.IN_REVIEW)]))
    drafts = iter({"title": "More", "boundary": [name]} for name in "ab")
    jobs["administrator", "open"] = lambda: operator.api("POST", "cycles?project=shop", next(drafts))
    before = {name: cost(job) for name, job in jobs.items()}

    history.grow(mix, 1_500, open_share=0)

    for name, job in jobs.items():
        (queries, steps), (were, took) = cost(job), before[name]
        if any(part in name[1] for part in OF_THE_HISTORY):
            assert queries <= were + 1, name  # A list whose end is out of sight is counted.
        else:
            assert queries <= were and steps <= took * 1.3 + 10, name
    assert "zeppelin" in operator.page("/cycles/?stage=all&q=ZEPPELIN")
    total = Cycle.objects.count()
    assert f"–{total} of {total}" in operator.page("/cycles/?stage=all&page=999")
    assert operator.api("GET", f"cycles?stage=all&offset={2**63 - 1}") == {"items": [], "count": total}
    assert audit.check_all() == ""


@pytest.mark.parametrize("place", [5, -1])
def test_the_hourly_audit_comes_round_to_every_event(operator, agent, monkeypatch, place):
    for number in range(6):
        operator.api("POST", "cycles", {"title": f"Work {number}"})
    monkeypatch.setattr(audit, "STRETCH", 2)
    altered = list(Event.objects.all())[place]
    Event.objects.filter(pk=altered.pk).update(text="did something else")
    for _ in range(1 if place == -1 else place // 2 + 1):
        assert ChainHead.objects.get().broken == ""
        audit.check_some()
    assert ChainHead.objects.get().broken == f"event {altered.number} was altered after it was written"
    altered.save()
    audit.check_some()
    assert ChainHead.objects.get().broken == ""


def test_a_task_is_found_by_a_new_title_and_by_the_model_that_answered(operator, agent):
    operator.api("POST", "cycles", {"title": "First name"})
    operator.api("POST", "cycles/1/prompts/writer", {"model": "large"})
    operator.api("POST", "cycles/1/outcomes", {"answered_by": "tiny"})
    assert "1-writer" in operator.page("/ledger/?q=tiny")
    operator.api("POST", "cycles/1/brief", {"title": "Übersicht"})
    assert "1-writer" in operator.page("/ledger/?q=übersicht") and "1-writer" not in operator.page("/ledger/?q=first")
    assert operator.api("GET", "cycles?q=übersicht")["count"] == 1
