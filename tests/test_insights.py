"""The figures on agents, from real cycles."""

import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.formats.insights import MEASURES
from orchestration.formats.spreadsheet import csv_text
from orchestration.models import Request, Submission
from orchestration.rules.insights import Offered, Story, figures, likely_range

from .support.inline import Agent
from .support.runner import BROKEN, GOOD
from .support.stories import role

START = datetime(2030, 1, 1, tzinfo=UTC)


def queries(operator):
    with CaptureQueriesContext(connection) as made:
        operator.page("/insights/")
    return len(made)


def test_it_tells_a_truthful_agent_from_a_careless_one(agent, operator, repo):
    assert "Nothing to measure yet" in operator.page("/insights/")
    assert agent.run("insights", "--csv", "cycles").out.startswith("project,cycle,title,")
    agent.open(title="=1+1")
    agent.run("prompt", "1", "--role", "writer", "--model", "model-a")
    agent.submit(GOOD, "--exit-code", "0")
    Request.objects.update(created_at=Request.objects.get().created_at - timedelta(hours=3))
    operator.decide(), repo.git("switch", "main")
    few = queries(operator)

    careless = Agent(repo, operator.token("shop", "coordinator", "writer", name="@careless"))
    careless.open()
    careless.submit(BROKEN, "--exit-code", "0")
    careless.submit({"src/new.py": "BROKEN again\n"}, "--exit-code", "1")
    careless.submit(GOOD | {"core/extra.py": "y = 2\n"})
    careless.submit({"core/extra.py": None})
    operator.decide(), repo.git("switch", "main")
    careless.open(), repo.commit(GOOD), careless.run("submit")  # not judged yet

    found = agent.run("insights", "--json").json
    worse, better = found["writers"]
    assert (better["agent"], better["model"], worse["model"]) == ("bot", "model-a", None)
    assert (better["done_true_rate"], better["first_pass_rate"], better["cost_per_accepted"]) == (1, 1, None)
    assert better["median_waiting_seconds"] // 600 == 18
    counts = (
        "submissions",
        "judged",
        "said_done",
        "done_true",
        "boundary_failures",
        "first_pass",
        "mean_repair_rounds",
    )
    assert [worse[name] for name in counts] == [5, 4, 3, 1, 1, 0, 3]
    assert sum(week["said_done"] for week in found["weeks"]) == found["total"]["said_done"] == 4
    assert [row["model"] for row in agent.run("insights", "--by", "model", "--json").json["writers"]] == [
        None,
        "model-a",
    ]
    assert "33%  1 of 3" in agent.run("insights").out
    page = operator.page("/insights/")
    assert "@careless · model not reported" in page and "unpriced" in page and "$0" not in page
    assert queries(operator) == few

    exported = operator.send("GET", "/api/v1/insights.csv?table=cycles").content.decode("utf-8-sig")
    first, second, _ = csv.DictReader(io.StringIO(exported))
    assert (first["title"], first["cost"], second["agents"]) == ("'=1+1", "", "'@careless")
    assert found["cycles"][0]["title"] == "=1+1"

    Submission.objects.filter(cycle__key="1").update(created_at=START.replace(year=2001))
    assert [len(operator.api("GET", f"insights?days={days}")["cycles"]) for days in (90, 0)] == [2, 3]
    assert role(operator, repo, "reviewer").run("insights").code == 1
    assert operator.browser.get("/insights/?days=soon").status_code == 400


def test_dropped_work_raises_the_cost_and_a_partly_priced_cycle_is_left_out():
    def story(outcome, *costs):
        return Story("shop", "1", "", outcome, [Offered(1, "a", "", START, None)], costs=list(costs))

    stories = [story("accepted", 1, 2), story("dropped", 5), story("accepted", 9, None), story("open", 100)]
    found = figures(stories, [])
    cost = next(measure for measure in MEASURES if measure.key == "cost_per_accepted")
    assert (cost.value(found), cost.basis(found)) == ("$8.00", "1 of 2 priced")


@settings(max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 10)), max_size=6))
def test_requests_that_are_open_together_make_one_wait(spans):
    waits = [(START + timedelta(seconds=start), START + timedelta(seconds=start + length)) for start, length in spans]
    covered = {second for start, length in spans for second in range(start, start + length)}
    assert Story("", "", "", "open", waits=waits).waited == len(covered)


def test_a_small_sample_has_a_wide_interval():
    assert likely_range(2, 2) == pytest.approx((0.342, 1), abs=0.001)
    assert likely_range(50, 100) == pytest.approx((0.404, 0.596), abs=0.001)


def test_text_in_a_spreadsheet_stays_text():
    cells = ["=1", "+1", "-1", "@a", "\t1", "\r1", 'a,"b"\nc', -1]
    rows = list(csv.reader(io.StringIO(csv_text(["cell"], [{"cell": cell} for cell in cells]), newline="")))
    assert [row[0] for row in rows[1:]] == [*(f"'{cell}" for cell in cells[:6]), 'a,"b"\nc', "-1"]
