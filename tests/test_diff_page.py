"""Which files the diff page lists, in what order and between which trees; and the same change for agents."""

import io
import re

import pytest
from PIL import Image

from orchestration.models import Event
from orchestration.rules.risk import skips_more

from .support.diffs import PAGE, attribute, headers, lines_of, patch_of, paths, rows
from .support.inline import Agent
from .support.repos import Repository

NOTES = f"{PAGE}notes/"


def png(colour):
    Image.new("RGB", (30, 20), colour).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def test_files_come_in_order_of_risk(connect, operator, repo):
    skipped = "@pytest.mark.skip\ndef test_old(): ...\n"
    repo.commit({"tests/test_edited.py": skipped, "tests/test_gone.py": "assert gone\n"})
    work = {
        "src/uv.lock": "locked\n",
        "src/a_pb2.py": "x = 1\n",
        ".cdd/notes.md": "Notes\n",
        "src/plain.py": "sys.exit('skip')\n",
        "tests/test_edited.py": f"{skipped}assert 1\n",
        "tests/test_new.py": "@unittest.skip('later')\nclass Later: ...\n",
        "tests/test_gone.py": None,
        "check.sh": "true\n",
        "zzz/yarn.lock": "outside\n",
    }
    connect(repo).work(work, boundary="src/**,tests/**,check.sh")
    listed = {
        path: (re.findall(r'class="tag[^"]*">([^<]+)', heading)[:1], "folded" in heading)
        for path, heading in headers(operator).items()
    }
    assert list(listed.items()) == [
        ("zzz/yarn.lock", (["outside the boundary"], False)),
        ("check.sh", (["protected"], False)),
        ("tests/test_gone.py", (["deleted test"], False)),
        ("tests/test_new.py", (["skips a test"], False)),
        ("tests/test_edited.py", (["edited test"], False)),
        ("src/plain.py", ([], False)),
        (".cdd/notes.md", (["bookkeeping"], True)),
        ("src/a_pb2.py", (["generated"], True)),
        ("src/uv.lock", (["lock file"], True)),
    ]
    assert paths(operator, "?order=path") == sorted(work)
    operator.waive("1", "boundary")
    assert "outside the boundary, waived" in headers(operator)["zzz/yarn.lock"]
    assert "waived" not in headers(operator)["check.sh"]


@pytest.mark.parametrize(
    ("line", "skips"),
    [
        *((line, True) for line in ("pytest.skip('x')", "@pytest.mark.xfail", "self.skipTest('x')", 't.Skip("slow")')),
        *((line, True) for line in ("it.only('a')", "describe.skip('a')", "xit('a')", "#[ignore]", "@Disabled")),
        *((line, False) for line in ("args().skip(1)", "split.skip(2)", "User.objects.only('id')", "exit('a')")),
    ],
)
def test_a_skip_marker_counts_when_it_is_new(line, skips):
    assert skips_more(b"", line.encode()) == skips
    assert not skips_more(line.encode(), f"moved\n  {line}".encode())


def test_a_file_in_the_wrong_language_comes_before_the_rest(connect, operator, repo):
    agent = connect(repo)
    agent.open_brief("title: Retry\nboundary: [src/**]\ncontract: {language: Python}\n")
    agent.submit({"src/a.py": "x = 1\n", "src/z.go": "package z\n"})
    assert paths(operator) == ["src/z.go", "src/a.py"] and "drifts" in headers(operator)["src/z.go"]


def test_a_move_is_one_entry_that_answers_for_the_place_it_left(agent, operator, repo):
    agent.work({"core/auth.py": None, "src/z.py": repo.read("core/auth.py") + "x = 1\n", "src/a.py": "y = 2\n"})
    assert paths(operator) == ["src/z.py", "src/a.py"]
    assert re.search("renamed from core/auth.py.*outside the boundary", headers(operator)["src/z.py"])
    assert [row for row in rows(lines_of(operator, "src/z.py")) if row[0] != "same"] == [("add", "", "3", "x = 1")]
    counts = operator.browser.get(attribute(operator.page(PAGE), "data-counts")).json()
    assert counts[attribute(headers(operator)["src/z.py"], "id")] == [1, 0]


def test_pictures_are_told_by_content_and_svg_is_only_text(agent, operator):
    svg = "<svg onload='alert(1)'/>"
    agent.work(
        {"src/picture.dat": png("red"), "src/fake.png": f"{svg}\0", "src/cut.png": png("red")[:50], "src/a.svg": svg}
    )
    fragment = lines_of(operator, "src/picture.dat")
    served = operator.browser.get(attribute(fragment, "src"))
    assert "30 × 20" in fragment and served.content == png("red")
    assert (served["Content-Type"], served["X-Content-Type-Options"]) == ("image/png", "nosniff")
    for path in ("src/fake.png", "src/cut.png", "src/a.svg"):
        assert not re.search("<img|<svg", lines_of(operator, path))
        blob = attribute(headers(operator)[path], "data-f").split("%3A")[1]
        assert operator.browser.get(f"/projects/shop/pictures/{blob}").status_code == 404


def test_rendered_markdown_is_inert(agent, operator):
    agent.work({"README.md": "# Store\n\n<script>x</script> ![a](http://example.org/a.png) \u202e\n"})
    page = operator.page(f"/projects/shop/rendered/?f={attribute(headers(operator)['README.md'], 'data-f')}")
    assert re.findall("<h1>(.*?)</h1>", page) == ["Shop", "Store"]
    assert "⟨U+202E⟩" in page and not re.search("<script|<img", page)


def test_a_viewed_mark_is_one_persons_and_clears_when_the_file_changes(agent, operator, django_user_model):
    def viewed():
        return [path for path, heading in headers(operator).items() if " checked" in heading]

    agent.work({"src/a.py": "a = 1\n", "src/b.py": "b = 1\n"})
    events = Event.objects.count()
    for path, heading in headers(operator).items():
        operator.post(NOTES, {"do": "viewed", "path": path, "version": attribute(heading, "data-seen"), "on": "true"})
    assert (viewed(), Event.objects.count()) == (["src/a.py", "src/b.py"], events)
    agent.submit({"src/b.py": "b = 2\n"})
    assert viewed() == ["src/a.py"]
    operator.browser.force_login(django_user_model.objects.create_superuser("second"))
    assert viewed() == []


def test_between_submissions_the_targets_own_progress_does_not_show(agent, operator, worker, repo):
    agent.work({"src/first.py": "one = 1\n"} | repo.edit("src/app.py", "line_1 = 1\n", "line_1 = 'mine'\n"))
    operator.decide(outcome="revise", note="More")
    repo.git("switch", "--quiet", "main")
    repo.commit({"core/theirs.py": "x = 1\n"} | repo.edit("src/app.py", "line_9 = 9", "line_9 = 'theirs'"))
    repo.git("switch", "--quiet", "-")
    repo.git("merge", "main")
    worker.sweep()
    agent.submit(repo.edit("src/app.py", "line_18 = 18", "line_18 = 'second'"))
    agent.submit({"src/third.py": "three = 3\n"})
    assert paths(operator, "?from=1&to=2") == ["src/app.py"]
    changed = [row[3] for row in rows(lines_of(operator, "src/app.py", query="?from=1&to=2")) if row[0] != "same"]
    assert changed == ["line_18 = 18", "line_18 = 'second'"]
    assert paths(operator, "?from=2") == ["src/third.py"]
    assert paths(operator, "?to=1") == ["src/app.py", "src/first.py"]
    assert 'href="?from=1">Changes since my last review' in operator.page(PAGE)
    assert paths(operator, "?from=1") == ["src/app.py", "src/third.py"]
    assert "no submission 9" in operator.page(f"{PAGE}?from=9")


def test_a_comparison_names_the_files_whose_earlier_change_conflicts_with_the_target(agent, operator, worker, repo):
    agent.work(repo.edit("src/app.py", "line_1 = 1\n", "line_1 = 'mine'\n"))
    repo.commit_on("main", {"src/app.py": repo.read("src/app.py").replace("mine", "theirs")})
    worker.sweep()
    repo.git("merge", "--strategy-option=ours", "main")
    agent.submit()
    assert re.search("conflicts with the newer target in.*src/app.py", operator.page(f"{PAGE}?from=1"))


def test_every_one_of_637_files_is_reachable_by_page_and_by_link(agent, operator):
    work = {f"src/{number % 7}/{number}.txt": f"{number}\n" for number in range(637)}
    agent.work(work)
    listed = {path: heading for page in range(1, 8) for path, heading in headers(operator, f"?page={page}").items()}
    assert set(listed) == set(work) and paths(operator) == list(listed)[:100]
    last = list(listed)[-1]
    assert rows(lines_of(operator, last, query=f"?file={attribute(listed[last], 'id')}"))[0][3] == work[last].strip()
    assert paths(operator, "?q=636") == ["src/6/636.txt"]


def test_the_patches_apply_and_give_the_judged_tree(agent, operator, repo, tmp_path):
    agent.work({"src/crlf.txt": "one\r\n", "src/app.py": None, "src/moved.py": repo.read("src/app.py")})
    printed = agent.run("diff")
    assert (printed.code, printed.err) == (0, "")
    trees = [(printed.out, repo.tree())]
    agent.submit({"src/logo.png": png("blue")})
    for patch, tree in [*trees, (patch_of(operator, operator.page(PAGE)), repo.tree())]:
        (tmp_path / "change.patch").write_bytes(patch.encode())
        repo.git("read-tree", "main")
        repo.git("apply", "--cached", tmp_path / "change.patch")
        assert repo.git("write-tree") == tree


def test_the_printed_patch_hides_nothing(agent, operator, connect, repo, tmp_path, monkeypatch):
    agent.open()
    assert "no submission" in agent.run("diff").err
    agent.submit(
        {"src/a.py": "x = '\x1b[8m\u202e'\n", "src/b.sh": "#\0\nsteal\n", "src/.gitattributes": "*.py -diff\n"}
    )
    reviewer = Agent(repo, operator.token("shop", "reviewer"))
    printed = reviewer.run("diff", "1")
    assert "+x = '⟨U+001B⟩[8m⟨U+202E⟩'" in printed.out and "src/b.sh" in printed.err
    assert "+steal" in reviewer.run("diff", "--text").out
    assert "\x1b[8m\u202e" in reviewer.run("diff", "--json").json["patch"]
    assert "no cycle" in connect(Repository.create(tmp_path / "other"), slug="other").run("diff", "1").err
    monkeypatch.setenv("CYCLEGATE_LIMIT_PATCH", "10")
    assert "CYCLEGATE_LIMIT_PATCH" in reviewer.run("diff").err
