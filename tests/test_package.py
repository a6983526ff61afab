"""What is generated or installed agrees with the source."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections import Counter
from pathlib import Path

import pytest
from django.core.management import call_command
from markdown.extensions.toc import slugify

from orchestration.api.routes import description
from orchestration.rules.limits import LIMITS
from orchestration.web.reading import MANUAL

from .support.repos import Repository

pytestmark = pytest.mark.any_storage

ROOT = Path(__file__).parent.parent
SOURCES = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "orchestration", "templates", "static", "docs")


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


def test_the_clis_description_of_the_api_is_up_to_date():
    assert (ROOT / "orchestration/client/operations.json").read_text() == description(), "Run `make operations`."


def test_no_two_shapes_of_the_api_share_a_name():
    """OpenAPI knows a shape by its name alone, so one of the two would be described as the other."""
    source = "".join(file.read_text() for file in (ROOT / "orchestration/api").glob("*.py"))
    assert [name for name, times in Counter(re.findall(r"(?m)^class (\w+)", source)).items() if times > 1] == []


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


def test_the_manual_names_every_limit_and_every_page_and_its_links_lead_somewhere():
    pages = {file.name: file.read_text() for file in (ROOT / "docs").glob("*.md")}
    assert [name for name in LIMITS if f"`{name.upper()}`" not in pages["configuration.md"]] == []
    assert {f"{topic}.md" for topic in MANUAL} == set(pages)
    assert set(re.findall(r"docs/([\w-]+\.md)", (ROOT / "README.md").read_text())) == set(pages)
    places = set(pages) | {
        f"{name}#{slugify(heading, '-')}"
        for name, text in pages.items()
        for heading in re.findall(r"(?m)^#+ (.*)", text)
    }
    links = {
        (name, link) for name, text in pages.items() for link in re.findall(r"\]\(([\w-]*(?:\.md)?(?:#.*?)?)\)", text)
    }
    assert {(name, link) for name, link in links if (name + link if link[0] == "#" else link) not in places} == set()
