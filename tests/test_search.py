"""One search across cycles, requests and messages, through every interface."""

import re
import unicodedata

from django.db import connection
from django.test.utils import CaptureQueriesContext

from .support.members import colleague
from .support.tools import inline_tools


def titles(caller, query):
    return {
        kind: [hit["title"] for hit in hits["items"]] for kind, hits in caller.api("GET", f"search?{query}").items()
    }


def offered(person, words):
    return re.findall(r'role="option" href="([^"]*)"', person.page(f"/search/palette/?q={words}"))


def test_vietnamese_is_found_however_it_is_typed_and_only_by_members(operator, agent):
    operator.api("POST", "cycles", {"title": "Giỏ hàng <b>mới</b>"})
    asked = operator.api("POST", "requests", {"question": "Which page first?"})
    operator.answer([asked], note="Làm giỏ hàng trước")
    operator.api("POST", "mailboxes", {"name": "bob"})
    body = unicodedata.normalize("NFD", "Long ago. " * 30 + "GIỎ HÀNG ở Đà Nẵng (50%)")
    operator.api("POST", "inbox/send", {"to": "bob", "subject": "A report", "body": body})

    everything = {"cycles": ["Giỏ hàng <b>mới</b>"], "requests": ["Which page first?"], "messages": ["A report"]}
    for words in ("giỏ hàng", "HANG gio", unicodedata.normalize("NFD", "GIỎ")):
        assert titles(operator, f"q={words}") == everything
    for words in ("da nang", "đà", "(50%25)"):
        assert titles(operator, f"q={words}&kind=messages") == {"messages": ["A report"]}
    for words in ("giò", "g_o", "g.o", "[", "\\", "", "ă" * 5_000):
        assert not any(titles(operator, f"q={words}").values())

    said = agent.run("search", "gio", "hang").out
    assert f"request {asked['id']} (decided): Which page first?\n    Làm giỏ hàng trước" in said and "\n    …" in said
    with inline_tools(agent) as tools:
        assert re.search(r"message \d+ \(waiting\): A report", tools("search", words="da nang"))
    page = operator.page("/search/?q=gio")
    assert "&lt;b&gt;mới" in page and "A report" in page and "Làm giỏ hàng trước" in page

    outsider, viewer = colleague(operator, "outsider"), colleague(operator, "viewer", "viewer")
    assert not any(titles(outsider, "q=gio").values()) and not any(titles(outsider, "q=1").values())
    assert offered(outsider, "") == [] and titles(viewer, "q=gio") == everything
    assert offered(operator, "conv shop")[0] == "/projects/shop/conventions/"
    assert offered(viewer, "conv shop") == ["/search/?q=conv%20shop"]
    assert offered(viewer, "") == ["/projects/shop/cycles/1/", "/projects/shop/"]


def test_an_id_comes_first_and_more_results_cost_no_more_queries(operator, agent):
    def add(number):
        operator.api("POST", "cycles", {"title": f"Step 1 of plan {number}"})
        operator.api("POST", "requests", {"question": f"Is step 1 of plan {number} right?"})

    def queries():
        with CaptureQueriesContext(connection) as made:
            operator.page("/search/?q=1"), operator.page("/search/palette/?q=1"), titles(operator, "q=1")
        return len(made)

    add(1), add(2)
    few = queries()
    for number in range(3, 13):
        add(number)
    assert queries() <= few

    pages = [operator.api("GET", f"search?q=1&limit=5&offset={offset}")["cycles"] for offset in (0, 5, 10)]
    assert [hit["id"] for page in pages for hit in page["items"]] == ["1", *map(str, range(12, 1, -1))]
    assert {page["count"] for page in pages} == {12}
    assert "2 more: `cyclegate search --kind cycles --offset 10`" in agent.run("search", "1").out
    assert "All 12 requests" in operator.page("/search/?q=plan")
    assert operator.page("/search/?q=plan&kind=requests&page=9").count("Is step 1") == 12
