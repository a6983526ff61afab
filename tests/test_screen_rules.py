"""Pixels, definitions, proposals and verdict lines, without a database."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from orchestration.formats import pixels
from orchestration.formats.brief_file import read_brief
from orchestration.formats.screen_verdicts import read_verdicts
from orchestration.rules.conventions import Conventions, parse
from orchestration.rules.errors import BadInput
from orchestration.rules.globs import Globs
from orchestration.rules.ui_proposal import proposed_screens, ui_patterns

from .support.screens import failing, opened, picture

SIZES = st.tuples(st.integers(1, 30), st.integers(1, 140))


@settings(max_examples=40)
@given(SIZES, SIZES, st.sets(st.tuples(st.integers(0, 29), st.integers(0, 139)), max_size=8))
def test_the_difference_is_exactly_the_pixels_that_differ(one, other, spots):
    base, head = Image.new("RGB", one, (9, 9, 9)), Image.new("RGB", other, (9, 9, 9))
    width, height = map(min, one, other)
    spots = {(x, y) for x, y in spots if x < width and y < height}
    for spot in spots:
        head.putpixel(spot, (9, 9, 10))
    found = pixels.difference(*pixels.decode_pair(pixels.as_png(base), pixels.as_png(head)))
    assert found.pixels == found.mask.sum() == len(spots) + found.mask.size - width * height
    assert (pixels.name_of(base) == pixels.name_of(head)) == (not found.pixels)
    marked, _ = pixels.highlighted(head, found.mask)
    assert all(marked.getpixel(spot) == pixels.MARK for spot in spots)


def test_the_same_picture_in_another_mode_has_no_difference():
    plain = pixels.decode(picture())
    for mode in ("RGBA", "L", "LA"):
        other = pixels.decode(pixels.as_png(plain.convert(mode)))
        assert pixels.difference(plain, other).pixels == 0 and pixels.name_of(plain) == pixels.name_of(other)


def test_a_picture_is_judged_as_a_person_would_see_it():
    hidden, speck = opened(picture()).convert("RGBA"), Image.new("RGB", (1280, 800), "navy")
    hidden.putalpha(0)
    speck.paste("white", (0, 0, 5, 5))
    assert pixels.is_blank(pixels.decode(pixels.as_png(hidden))) and pixels.is_blank(speck)
    assert not pixels.is_blank(pixels.decode(picture("Cart", size=(1280, 4000))))
    (turned := Image.Exif())[0x0112] = 6
    assert pixels.decode(picture(kind="JPEG", exif=turned)).size == (200, 320)


VALUES = st.recursive(st.none() | st.integers() | st.floats() | st.text(max_size=4) | st.just("fail"), st.lists)


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from(["page", "verdict", "issues", "evidence", "x"]), VALUES, max_size=2))
def test_any_line_is_a_whole_verdict_or_a_clear_refusal(changes):
    try:
        (read,) = read_verdicts(json.dumps(failing(1) | changes))
    except BadInput as refusal:
        assert refusal.message.startswith("Line 1: ") and refusal.code == "no_verdict"
    else:
        assert read.page >= 1 and read.verdict == "fail" and read.issues


def test_the_manuals_example_is_a_definition():
    example = (Path(__file__).parent.parent / "docs/screens.md").read_text("utf-8").split("```yaml")[1].split("```")[0]
    views = parse(Conventions, read_brief(example)).screens.views()
    assert [view.name for view in views[-2:]] == ["full cart · phone · light", "full cart · phone · dark"]


@pytest.mark.parametrize(
    ("screens", "why"),
    [
        ({"pages": ["/"]}, "Pages need an app"),
        ({"folder": "../elsewhere", "pages": ["/"]}, "not inside the repository"),
        ({"folder": ".", "pages": ["https://example.org/"]}, "Leave out the host"),
        ({"folder": ".", "pages": ["/", "/"]}, "Two pages are called"),
        ({"folder": ".", "pages": [{"path": "/", "steps": [{"click": "a", "wait": "b"}]}]}, "Give each its own"),
        ({"folder": ".", "pages": [f"/{n}" for n in range(501)], "schemes": "light, Dark"}, "1,000 screens"),
        ({"viewports": ["huge"]}, "no viewport"),
        ({"documents": ["notes.txt"]}, "does not end in .pdf"),
        ({"strat": "x"}, "no such key"),
    ],
)
def test_a_definition_that_cannot_be_taken_is_refused(screens, why):
    with pytest.raises(BadInput, match=why):
        parse(Conventions, {"screens": screens})


def test_ui_paths_are_proposed_without_markdown_or_yaml():
    ui = ["web/src/App.TSX", "web/src/components/menu.ts", "templates/cart.html", "static/logo.svg", "web/app.js"]
    others = ["templates/README.md", "pages/index.mdx", "static/config.yml", "shop/models.py", "docs/index.html"]
    globs = Globs(ui_patterns(ui + others))
    assert [path for path in ui + others if globs.covers(path)] == ui
    assert ui_patterns([*others, "app/views/orders.py", "tests/fixtures/page.html"]) == []
    found = proposed_screens(["web/package.json"], lambda _: b'{"devDependencies": {"vite": "7"}}', {"web": "npm ci"})
    assert (found.directory, found.setup, found.start.split()[1]) == ("web", "npm ci", "vite")


def test_the_server_loads_no_image_library_until_it_meets_a_picture():
    program = (
        "import django, sys; django.setup(); import orchestration.site.urls, orchestration.workers.tasks;"
        "print(*{'numpy', 'PIL', 'playwright', 'pypdfium2'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout.strip() == b""
