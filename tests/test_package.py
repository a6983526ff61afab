"""What is generated or installed agrees with the source."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections import Counter
from pathlib import Path
from typing import get_args

import pytest
from django.core.management import call_command
from markdown.extensions.toc import slugify

from orchestration.api.routes import api, description
from orchestration.rules.limits import LIMITS
from orchestration.web.reading import MANUAL

from . import reference
from .support.repos import Repository

pytestmark = pytest.mark.any_storage

ROOT = Path(__file__).parent.parent
SOURCES = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "orchestration", "templates", "static", "docs")


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


def test_the_clis_description_of_the_api_is_up_to_date():
    assert (ROOT / "orchestration/client/operations.json").read_text() == description(), "Run `make reference`."


def test_the_reference_pages_are_up_to_date():
    stale = [file.name for file, text in reference.pages() if file.read_text(encoding="utf-8") != text]
    assert stale == [], "Run `make reference`."


def test_no_two_shapes_of_the_api_share_a_name():
    """OpenAPI knows a shape by its name alone, so one of the two would be described as the other."""
    operations = [
        each for _, router in api._routers for view in router.path_operations.values() for each in view.operations
    ]
    found = [model for each in operations for model in (*each.models, *each.response_models.values())]
    for kind in found:  # It grows.
        inner = [field.annotation for field in getattr(kind, "model_fields", {}).values()]
        found += [each for each in (*inner, *get_args(kind)) if each not in found]
    ours = {kind for kind in found if hasattr(kind, "model_fields") and kind.__module__.startswith("orchestration")}
    names = Counter(kind.__name__ for kind in ours)
    assert len(names) > 100 and [name for name, times in names.items() if times > 1] == []


@pytest.mark.django_db
def test_the_migrations_are_up_to_date():
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)


def test_asking_for_a_status_loads_nothing_heavy():
    code = "import sys, orchestration.client.main, orchestration.client.cycles; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"django", "celery", "pydantic", "yaml", "markdown_it"} & set(loaded)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_its_pages_outside_the_checkout(new_server, tmp_path, source):
    (copy := tmp_path / "source").mkdir()
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, copy / name)
    home = tmp_path / "environment"
    run(sys.executable, "-m", "venv", home)
    if source == "wheel":
        run(home / "bin/pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, copy)
        (wanted,) = tmp_path.glob("*.whl")
    else:
        Repository(copy).git("init")
        Repository(copy).commit()
        wanted = f"git+file://{copy}"
    run(home / "bin/pip", "install", "--no-deps", wanted)
    shutil.rmtree(copy)
    # The dependencies are borrowed from this environment. A path in a .pth file does not bring its own .pth files.
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib") + os.linesep)

    server = new_server(program=str(home / "bin/cyclegate")).start()
    http = server.operator().http
    manual = http.get("/manual/")
    assets = re.findall(r'"(/static/[^"]+)"', manual.text)
    assert manual.status_code == 200 and len(assets) > 3
    assert {http.get(address).status_code for address in assets} == {200}
    assert server.cli("guide", "writer").out.startswith("# Writer")
    assert str(home) in server.part("web").cmdline()[0]


def test_the_manual_names_every_limit_and_the_readme_lists_every_page():
    configuration = (ROOT / "docs/configuration.md").read_text()
    assert [name for name in LIMITS if f"`{name.upper()}`" not in configuration] == []
    listed = set(re.findall(r"docs/([\w-]+)\.md", (ROOT / "README.md").read_text()))
    assert set(MANUAL) == listed == {file.stem for file in (ROOT / "docs").glob("*.md")}


def test_every_link_within_the_docs_and_into_them_leads_somewhere():
    files = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]
    texts = {file: re.sub(r"(?ms)^```.*?^```", "", file.read_text()) for file in files}
    places = {
        file: [slugify(heading, "-") for heading in re.findall(r"(?m)^#+ (.*)", text)] for file, text in texts.items()
    }
    links = [
        (file.parent / path if path else file, place)
        for file, text in texts.items()
        for path, place in re.findall(r"\]\(([^:)#]*)(?:#([^)]*))?\)", text)
    ]
    for template in (ROOT / "templates").rglob("*.html"):
        named = re.findall(r"'manual_page' '(.*?)' %}(?:#([\w-]+))?", template.read_text())
        links += [(ROOT / "docs" / name, place) for name, place in named]
    assert len(links) > 100
    assert [(file, place) for file, place in links if not file.exists() or (place and place not in places[file])] == []
