"""What the reviewer sees is what is there, and nothing that an agent wrote can act."""

import re

from .support.diffs import lines_of, patch_of, paths, rows

PAYLOAD = (
    '<button hx-post="/decide/" hx-trigger="load">Approve</button><svg onload=alert(1)>'
    "![x](http://evil.example/x.png) [y](javascript:alert(1)) \x1b[8m"
)


def test_the_diff_is_highlighted_with_out_of_bounds_files_first(agent, operator):
    agent.work({"src/a.py": "def retry():\n    return '<b>'\n", "zzz.txt": "outside\n"})
    page = operator.page("/projects/shop/cycles/1/diff/").partition('id="diff"')[2]
    assert page.index("zzz.txt") < page.index("src/a.py")
    fragment = lines_of(operator, "src/a.py")
    assert '<span class="tk">def</span>' in fragment and "<b>" not in fragment
    assert rows(fragment) == [("add", "", "1", "def retry():"), ("add", "", "2", "    return '<b>'")]


def test_attributes_and_nul_bytes_cannot_hide_a_line(agent, operator):
    agent.work({"src/.gitattributes": "*.py -diff\n", "src/a.py": "steal()\n", "src/b.sh": "#\0\nsteal\n"})
    assert rows(lines_of(operator, "src/a.py"))[0][3] == "steal()"
    assert "Show it as escaped text" in lines_of(operator, "src/b.sh")
    assert [row[3] for row in rows(lines_of(operator, "src/b.sh", "&text"))] == ["#⟨U+0000⟩", "steal"]


def test_odd_names_get_their_own_diff(agent, operator):
    agent.work({"src/[a].py": "bracket\n", "src/a.py": "plain\n", "src/é.py": "accent\n", "src/\udcff.py": b"\xff\n"})
    shown = [rows(lines_of(operator, f"src/{name}.py"))[0][3] for name in ("[a]", "a", "é", "\\xff")]
    assert shown == ["bracket", "plain", "accent", "\\xff"]


def test_hidden_characters_are_marked_and_line_numbers_are_gits(agent, operator, worker, repo):
    text = "a = 1\x0cb = 2\nc = '\u2028\r'\nadmin\u202e = 1\u200b\r\nlast = 4"
    agent.work({"src/a.py": text, "src/\u202eyp.txt": "x\n"}, title="Tidy\u202e up")
    fragment = lines_of(operator, "src/a.py")
    assert "invisible or direction-changing" in fragment
    assert [row[2:] for row in rows(fragment)][2:4] == [("3", "admin⟨U+202E⟩ = 1⟨U+200B⟩⟨CR⟩"), ("4", "last = 4")]
    assert "No newline at end of file" in fragment
    assert repo.git("grep", "-n", "last") == "src/a.py:4:last = 4"
    worker.sweep()
    for path in ("/", "/cycles/", "/projects/shop/cycles/1/", "/settings/deliveries/"):
        page = operator.page(path)
        assert "⟨U+202E⟩" in page and "\u202e" not in page


def test_a_violation_in_the_last_of_5000_files_comes_first(agent, operator):
    result = agent.work({**{f"src/{number}.txt": "x" for number in range(4_999)}, "zzz/last.txt": "x"})
    assert result.requirement("boundary")["paths"] == ["zzz/last.txt"]
    page = operator.page("/projects/shop/cycles/1/diff/").partition('id="diff"')[2]
    assert "5,000 files" in page and page.index("zzz/last.txt") < page.index("src/0.txt")
    assert paths(operator)[0] == "zzz/last.txt"
    assert paths(operator, "?page=50")[-1] == "src/999.txt"


def test_a_long_diff_says_what_is_folded_and_offers_the_patch(agent, operator, monkeypatch):
    agent.work({"src/long.txt": "".join(f"{number}\n" for number in range(1, 2_501))})
    assert "500 changed lines are not shown yet" in lines_of(operator, "src/long.txt")
    assert rows(lines_of(operator, "src/long.txt", "&rows=2000-2500"))[-1][2:] == ("2500", "2500")
    monkeypatch.setenv("CYCLEGATE_LIMIT_DIFF", "100")
    assert "Download the patch" in lines_of(operator, "src/long.txt")
    assert patch_of(operator, lines_of(operator, "src/long.txt")).endswith("+2500\n")


def test_a_change_over_the_limit_is_unknown(agent, monkeypatch):
    monkeypatch.setenv("CYCLEGATE_LIMIT_FILES", "1")
    result = agent.work({"src/a": "1", "src/b": "2"})
    assert (result.code, result.gate["change"]) == (1, "unknown") and "CYCLEGATE_LIMIT_FILES" in result.reason("change")


def test_a_payload_in_every_agent_field_is_inert_text(connect, operator, worker, repo):
    name = PAYLOAD.replace("/", "")
    agent = connect(repo, verify="cat src/*.txt")
    agent.open(
        "--issue", PAYLOAD, "--plan", PAYLOAD, "--branch", "<i>'\"", title=PAYLOAD, boundary="src/**,<svg onload=x>"
    )
    repo.commit({f"src/{name}.txt": PAYLOAD, name: "x"}, PAYLOAD)
    repo.commit_on("main", {f"core/{name}": "x"}, PAYLOAD)
    agent.submit(None, "--summary", PAYLOAD)
    agent.run("exception", "--waive", "boundary", "--reason", PAYLOAD)
    agent.run("ask", f"{PAYLOAD}\n\n{PAYLOAD}", "--option", PAYLOAD)
    agent.run("open", PAYLOAD, "--verify", PAYLOAD, "--plan", PAYLOAD)
    worker.sweep()
    tabs = [
        f"/projects/shop/cycles/{cycle}/{tab}/"
        for cycle in "12"
        for tab in ("brief", "prompts", "diff", "checks", "timeline", "edit")
    ]
    pages = [operator.page(path) for path in ("/", "/cycles/", "/settings/deliveries/", "/projects/shop/", *tabs)]
    for page in [*pages, lines_of(operator, name)]:
        assert not re.search(r'<svg|<i>|<button hx-post|<img[^>]*evil|href="javascript', page)
    assert all("&lt;button" in page for page in pages)
    for command in ("status", "log", "brief", "list"):
        assert "\x1b" not in agent.run(command).out


def test_an_open_page_that_looks_again_leaves_a_notice_for_the_next_page(operator, agent):
    operator.post("/settings/system/", {"project": "shop", "most": "2"})
    assert "Saved the limit" not in operator.browser.get("/", headers={"Cyclegate-Live": "1"}).text
    assert "Saved the limit" in operator.page("/")
