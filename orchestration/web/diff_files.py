"""What the diff page fetches: lines, pictures, rendered Markdown, counts and patches, all named by object ids."""

import re
import tempfile
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.http import FileResponse, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from orchestration.formats import images, markup
from orchestration.formats.diff_html import Sheet, Side
from orchestration.formats.patch import Alignment, clipped
from orchestration.git import blobs, compare
from orchestration.git.repo import is_commit_id
from orchestration.models import Project
from orchestration.queries import access
from orchestration.queries.changed_files import anchor
from orchestration.rules.errors import BadInput, NotFound, Problem
from orchestration.rules.limits import limit, require_within

from .pages import Visit, page

MOST_ROWS = 2_000
MOST_FILES = 12
VIEW_COOKIE = "cyclegate_diff"
ROWS = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
LINES = re.compile(r"([LR])([0-9]{1,9})-([0-9]{1,9})")


class Look(NamedTuple):
    """How lines are shown, and which of them."""

    split: bool
    ignore_space: bool
    as_text: bool
    rows: str  # the stretch to answer for; by default, the whole file
    show: str  # rows, or lines of one side, to show within it; by default, the changes

    @classmethod
    def of(cls, request: Visit) -> "Look":
        query = request.GET
        view = query.get("view") or request.COOKIES.get(VIEW_COOKIE)
        return cls(
            view == "split", query.get("w") == "1", "text" in query, query.get("rows", ""), query.get("show", "")
        )


def _named(spec: str) -> tuple[str, str, str]:
    old, _, rest = spec.partition(":")
    new, _, name = rest.partition(":")
    return _object_id(old), _object_id(new), name


def _object_id(text: str) -> str:
    if not is_commit_id(text):
        raise BadInput("A diff needs the ids of two objects. Open it from its cycle.")
    return text


@page("GET")
def lines(request: Visit, slug: str) -> HttpResponse:
    """One element for each `f`, which is two blobs and a name."""
    project, specs = access.project(request.actor, slug), request.GET.getlist("f")
    if not 0 < len(specs) <= MOST_FILES:
        raise BadInput(f"Ask for 1 to {MOST_FILES} files, each as the ids of two blobs.")
    with blobs.reading(project.store) as reader:
        return HttpResponse([body(project, reader, spec, Look.of(request)) for spec in specs])


def body(project: Project, reader: blobs.Blobs, spec: str, look: Look, most_rows: int = MOST_ROWS) -> SafeString:
    named = _named(spec)
    try:
        context = _body(project, reader, *named, look, most_rows)
    except Problem as problem:
        context = {"problem": problem.message}
    return render_to_string("diffs/lines.html", context | {"slug": project.slug, "spec": spec})


def _body(
    project: Project, reader: blobs.Blobs, old: str, new: str, name: str, look: Look, most_rows: int
) -> dict[str, Any]:
    sizes = reader.size(old), reader.size(new)
    if max(sizes) > limit("diff"):
        return {"too_large": max(sizes)}
    contents = reader.read(old), reader.read(new)
    # By our own look at the content: a repository's attributes could call any file binary.
    if not look.as_text and any(b"\0" in content for content in contents):
        pictures = zip(("Before", "After"), (old, new), sizes, map(images.picture, contents), strict=True)
        return {"binary": sizes, "pictures": [found for found in pictures if found[3]]}
    before, after = Side("L", name, contents[0]), Side("R", name, contents[1])
    options = ["--ignore-all-space"] if look.ignore_space else []
    patch = compare.patch(project.store, old, new, *options) if all(sizes) else b""
    alignment = Alignment(patch, len(before.lines), len(after.lines))
    sheet = Sheet(before, after, alignment, split=look.split and all(sizes))
    bounds = clipped(_rows(look.rows) or range(alignment.length), range(alignment.length))
    return {
        "rows": mark_safe(sheet.html(bounds, _windows(alignment, bounds, look.show), most_rows)),
        "hidden": not look.rows and sheet.adds_hidden_characters(),
        "only_space": alignment.length and not alignment.changed(range(alignment.length)),
        "digits": len(str(max(len(before.lines), len(after.lines)))),
    }


def _rows(text: str) -> range | None:
    match = ROWS.fullmatch(text)
    return range(int(match[1]), int(match[2])) if match else None


def _windows(alignment: Alignment, bounds: range, show: str) -> Iterable[range]:
    match = LINES.fullmatch(show)
    asked = (
        alignment.around("old" if match[1] == "L" else "new", int(match[2]), int(match[3])) if match else _rows(show)
    )
    return [clipped(asked, bounds)] if asked else alignment.hunks(bounds)


@page("GET")
def picture(request: Visit, slug: str, blob: str) -> HttpResponse:
    with blobs.reading(access.project(request.actor, slug).store) as reader:
        require_within("diff", reader.size(_object_id(blob)))
        content = reader.read(blob)
    if not (found := images.picture(content)):
        raise NotFound("That file is not a PNG, JPEG, GIF or WebP picture.")
    return HttpResponse(content, content_type=found.content_type, headers={"X-Content-Type-Options": "nosniff"})


@page("GET")
def rendered(request: Visit, slug: str) -> HttpResponse:
    old, new, _ = _named(request.GET.get("f", ""))
    versions = []
    with blobs.reading(access.project(request.actor, slug).store) as reader:
        for label, blob in (("Before", old), ("After", new)):
            require_within("highlight", reader.size(blob))
            if text := reader.read(blob).decode(errors="backslashreplace"):
                versions.append((label, *markup.front_matter(text.replace("\r\n", "\n"))))
    return render(request, "diffs/rendered.html", {"versions": versions})


@page("GET")
def counts(request: Visit, slug: str) -> HttpResponse:
    """Git has to diff every file for these, so the page does not wait for them."""
    old, new, _ = _named(request.GET.get("trees", ""))
    found = compare.line_counts(access.project(request.actor, slug).store, old, new)
    return JsonResponse({anchor(path): lines for path, lines in found.items()})


@page("GET")
def patch(request: Visit, slug: str) -> Any:
    store = access.project(request.actor, slug).store
    old, new, _ = _named(request.GET.get("trees") or request.GET.get("f", ""))
    file = tempfile.TemporaryFile()  # noqa: SIM115  (the response closes it)
    if "trees" in request.GET:
        compare.write_patch(store, old, new, file, "--binary")
    else:
        file.write(compare.patch(store, old, new))
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename="change.patch", content_type="application/octet-stream")
