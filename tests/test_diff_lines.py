"""The lines of one file: their numbers, their colours and what changed within them."""

import html
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestration.formats.diff_html import Side
from orchestration.formats.text import visible

from .support.diffs import attribute, headers, lines_of, rows

PIECES = ["", "", " ", "\t", "x = 1", '"""', "# a", "@@ -1 +1 @@", "+", "-- a", "\\ b", "\r", "\x0c", "\u2028", "<é&"]


def versions(chance):
    def line():
        return "".join(chance.choices(PIECES, k=chance.randint(0, 3))) + chance.choice(["", str(chance.randrange(50))])

    old = [line() for _ in range(chance.choice([0, 1, 8, 120]))]
    new = list(old)
    for _ in range(chance.randint(1, 6)):
        at = chance.randint(0, len(new))
        spaced = [f" {text}" for text in new[at : at + 2]]
        new[at : at + chance.randint(0, 3)] = chance.choice([spaced, [line() for _ in range(chance.randint(0, 4))]])
    return ["\n".join(lines) + chance.choice(["\n", "\n", ""]) for lines in (old, new)]


def gits_rows(repo, tmp_path, path, options):
    repo.git("diff", "--no-renames", f"--output={tmp_path}/patch", *options, "main", "HEAD", "--", path)
    found, old, new = [], 0, None
    for line in (tmp_path / "patch").read_bytes().decode().split("\n"):
        if hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(hunk[1]), int(hunk[2])
        elif new is not None and (kind := {"+": "add", "-": "del", " ": "same"}.get(line[:1])):
            found.append((kind, "" if kind == "add" else str(old), "" if kind == "del" else str(new)))
            old, new = old + (kind != "add"), new + (kind != "del")
    return found


def as_shown(text):
    lines = text.removesuffix("\n").split("\n") if text else []
    return [visible(re.sub(r"\r\Z", "⟨CR⟩", line)) for line in lines]


@pytest.mark.parametrize("seed", [1, 2])
def test_line_numbers_on_the_page_equal_gits(connect, operator, repo, tmp_path, seed):
    chance = random.Random(seed)
    files = {f"src/{number}.{chance.choice(['py', 'md', 'js', 'txt'])}": versions(chance) for number in range(30)}
    repo.commit({path: old for path, (old, _) in files.items()})
    connect(repo).work({path: new for path, (_, new) in files.items()})
    listed = headers(operator)
    assert set(listed) == {path for path, (old, new) in files.items() if old != new}
    for path, heading in listed.items():
        address = f"/projects/shop/lines/?f={attribute(heading, 'data-f')}"
        old, new = map(as_shown, files[path])
        for option, flags in (("", []), ("&w=1", ["-w"])):
            fragment = operator.page(address + option)
            assert [row[:3] for row in rows(fragment)] == gits_rows(repo, tmp_path, path, flags), path
            # With every gap opened, each line of each version is there once, under its own number.
            split = operator.page(f"{address}{option}&view=split")
            for gap in re.findall(r'data-rows="([^"]+)"', split):
                split += operator.page(f"{address}{option}&view=split&rows={gap}&show={gap}")
            for side, lines in ((1, old), (2, new)):
                assert sorted((int(row[side]), row[3]) for row in rows(split) if row[side]) == list(enumerate(lines, 1))
            assert all(text == (new[int(n) - 1] if n else old[int(o) - 1]) for _, o, n, text in rows(fragment))


@given(st.text("ab'\"#<&\\`*[ \n\r\x0c\u2028\ufeff"), st.sampled_from(["a.py", "a.js", "a.md", "a.html", "a.yaml"]))
def test_highlighting_never_changes_the_text_or_its_lines(text, name):
    side = Side("R", name, f"{text}\n".encode())
    numbers = list(range(1, len(side.lines) + 1))
    side.colour(numbers)
    assert [html.unescape(re.sub("<[^>]+>", "", side.code(number))) for number in numbers] == as_shown(f"{text}\n")


@pytest.mark.parametrize(
    ("name", "opening", "closing", "css"),
    [
        ("a.py", 'x = """', '"""', "ts"),
        ("a.go", "/*", "*/", "tc"),
        ("a.md", "Text.\n\n```python\nx = '''", "'''\n```", "ts"),
        ("tool", "#!/usr/bin/env python3\nx = '''", "'''", "ts"),
    ],
)
def test_a_hunk_inside_a_long_string_or_comment_is_coloured_as_one(
    connect, operator, repo, name, opening, closing, css
):
    filler = "filler\n\n" * 20
    repo.commit({f"src/{name}": f"{opening}\n{filler}return one\n{filler}{closing}\n"})
    connect(repo).work(repo.edit(f"src/{name}", "one", "two"))
    fragment = lines_of(operator, f"src/{name}")
    for tag, word in (("del", "one"), ("ins", "two")):
        assert f'<span class="{css}">return </span><{tag}><span class="{css}">{word}</span></{tag}>' in fragment


def test_alike_lines_face_each_other_and_only_their_changed_words_are_marked(connect, operator, repo):
    repo.commit({"src/a.txt": "send(first, retries=3, wait=long)\n"})
    connect(repo).work({"src/a.txt": "# Something else\nsend(second, retries=3, wait=short)\n"})
    fragment = lines_of(operator, "src/a.txt", "&view=split")
    assert [row[1:3] for row in rows(fragment)] == [("", "1"), ("1", ""), ("", "2")]
    assert re.findall("<(?:ins|del)>(.*?)<", fragment) == ["first", "long", "second", "short"]


def test_one_changed_line_in_five_megabytes_shows_its_hunk(connect, operator, repo):
    lines = [f"value_{number} = {number}" for number in range(250_000)]
    repo.commit({"src/tall.py": "\n".join(lines), "src/wide.js": ";".join(lines)})
    assert len(repo.read("src/tall.py")) > 5_000_000
    old, new = "value_200000 = 200000", "value_200000 = None"
    connect(repo).work(repo.edit("src/tall.py", old, new) | repo.edit("src/wide.js", old, new))
    assert rows(lines_of(operator, "src/tall.py"))[3:5] == [("del", "200001", "", old), ("add", "", "200001", new)]
    assert rows(lines_of(operator, "src/tall.py", "&show=R70-70"))[3] == ("same", "70", "70", "value_69 = 69")
    wide = lines_of(operator, "src/wide.js")
    assert new in wide and "characters not shown" in wide and len(wide) < 30_000


def test_bad_addresses_are_refused_or_say_what_is_missing(agent, operator, repo):
    agent.work({"src/a.py": "x = 1\n"})
    for path in ("lines/", "lines/?f=--output:x", "patch/?trees=main:HEAD", "line-counts/", "rendered/", "pictures/x"):
        assert operator.browser.get(f"/projects/shop/{path}").status_code == 400
    for blob in ("1" * 40, repo.tip()):
        assert "lacks the file" in operator.page(f"/projects/shop/lines/?f={'0' * 40}:{blob}:a")
    for options in ("&rows=9-2", "&rows=5-99", "&show=R0-0", "&show=L7-2", "&show=999-1000", "&show=x&rows=y"):
        assert rows(lines_of(operator, "src/a.py", options)) in ([], [("add", "", "1", "x = 1")])
