"""Projects with real needs, through a real server: Django on PostgreSQL, and a clone of usurobor/cnos."""

import os
import shutil
import sys

import psycopg
import pytest

from .support import needs
from .support.repos import Repository
from .support.server import finished

SETTINGS = """import os
from pathlib import Path
from urllib.parse import urlsplit

ENV = dict(line.split("=", 1) for line in Path(".env").read_text().split())
SECRET_KEY, url = ENV["SECRET_KEY"], urlsplit(ENV["DATABASE_URL"])
DATABASES = {"default": {
    "ENGINE": "django.db.backends.postgresql", "NAME": url.path[1:], "HOST": url.hostname, "PORT": url.port,
    "USER": url.username, "PASSWORD": url.password, "TEST": {"NAME": ENV["TEST_NAME"] + os.environ.get("SUFFIX", "")},
}}
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth"]
"""
MANAGE = """import os
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line()
"""
TEST = """from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from django.test import TestCase

class Users(TestCase):
    def test_count(self):
        print("key:", settings.SECRET_KEY)
        User.objects.create(username="one")
        self.assertEqual((connection.vendor, User.objects.count()), ("postgresql", 1))
"""


@pytest.mark.parametrize("own_database", [False, True])
def test_four_cycles_of_a_django_project_pass_at_once_in_the_sandbox(new_server, tmp_path, sandboxed, own_database):
    """With one test database the runs take turns. With one for each run they need not."""
    url, name = needs.postgres(), f"shop_{os.getpid()}_"
    files = {".gitignore": ".env\n", "manage.py": MANAGE, "settings.py": SETTINGS, "shop/__init__.py": ""}
    repo = Repository.create(tmp_path / "shop", files | {"shop/test_users.py": TEST})
    repo.write({".env": f"SECRET_KEY=canary-in-the-env-file\nDATABASE_URL={url}\nTEST_NAME={name}\n"})
    # Django and psycopg come from this environment, so the test needs no package index.
    server = new_server(PATH=f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}").start()
    operator = server.operator()
    token = operator.add_project(repo.path, setup="", verify="true")
    command = f"{'SUFFIX=$CYCLEGATE_RUN_ID ' * own_database}python manage.py test --noinput"
    operator.configure(verify=command, copy_in=[".env"], turns="never" if own_database else "auto")

    checkouts = []
    for number in range(4):
        opened = server.cli("open", f"Part {number}", "--worktree", "--json", token=token, directory=repo.path)
        checkouts.append(Repository(opened.json["worktree"]))
        checkouts[-1].commit({f"shop/test_{number}.py": TEST})
    submitted = [server.spawn("submit", "--wait", "--json", token=token, directory=each.path) for each in checkouts]
    assert [finished(process).gate["verify"] for process in submitted] == ["pass"] * 4

    for cycle in "1234":
        (run,) = [run for run in operator.api("GET", f"cycles/{cycle}/runs")["items"] if run["kind"] == "verify"]
        log = server.cli("log", cycle, token=token).out
        assert run["isolation"] == "files" and "Ran 2 tests" in log and "key: " in log and "canary" not in log
    with psycopg.connect(url) as connection:
        assert not connection.execute("SELECT 1 FROM pg_database WHERE starts_with(datname, %s)", [name]).fetchall()


V = "src/packages/cnos.cdd/commands/cdd-verify"
OUTSIDE_392 = [
    *(".gitignore", "CHANGELOG.md", "go.work", "src/go/cmd/cn/main.go", "src/go/go.mod"),
    *("src/go/internal/cli/cmd_cdd_verify.go", "src/packages/cnos.cdd/cn.package.json"),
    "tests/cdd/test_cn_cdd_validate_receipt.sh",
]
OUTSIDE_610 = [".github/workflows/cnos-cds-dispatch.yml", "docs/guides/INSTALL-CDS.md"]
SKILLS_610 = [f"src/packages/cnos.cdd/skills/cdd/{role}/SKILL.md" for role in ("alpha", "gamma")]
PINNED_610 = (
    "src/go/internal/repoinstall/repoinstall.go,src/go/internal/repoinstall/repoinstall_test.go,"
    "src/go/internal/cli/cmd_repo_install.go,src/go/internal/cli/cmd_repo_install_test.go,"
    "src/packages/cnos.cds/orchestrators/cds-dispatch/SKILL.md,"
    "src/packages/cnos.cds/orchestrators/cds-dispatch/cnos-cds-dispatch.golden.yml"
)


@pytest.fixture
def cnos(tmp_path):
    if "TEST_CNOS" not in os.environ:
        pytest.skip("needs a clone of usurobor/cnos (TEST_CNOS)")
    clone = Repository(tmp_path / "cnos")
    Repository(tmp_path).git("clone", "--quiet", os.environ["TEST_CNOS"], clone.path)
    clone.git("checkout", "--quiet", "-B", "main", "fb527e6c")
    return clone


@pytest.mark.parametrize(
    ("base", "head", "boundary", "outside"),
    [
        ("417b6227", "aa4dbd0a", f"{V}/**,schemas/**", ["tests/cdd/test_cn_cdd_validate_receipt.sh"]),
        ("5ec589a1", "feb6508b", f"{V}/**", OUTSIDE_392),
        ("55b5982f", "821e5290", PINNED_610, OUTSIDE_610 + SKILLS_610),
        ("55b5982f", "a46d6b2c", PINNED_610, OUTSIDE_610),
    ],
)
def test_old_cycles_of_cnos_have_the_known_files_out_of_bounds(server, cnos, base, head, boundary, outside):
    offline = server.cli(
        "check", "boundary", "--boundary", boundary, "--git-base", base, "--head", head, "--json", directory=cnos.path
    )
    assert offline.code == 1 and sorted(error["location"] for error in offline.json["errors"]) == outside
    where = {"token": server.operator().add_project(cnos.path, verify="true"), "directory": cnos.path}
    assert server.cli("open", "Old work", "--boundary", boundary, "--base", base, **where).code == 0
    judged = server.cli("submit", "1", "--commit", head, "--wait", "--json", **where)
    assert sorted(judged.requirement("boundary")["paths"]) == outside


def test_a_new_change_to_cnos_is_verified_by_its_own_go_tests(server, cnos):
    needs.need(shutil.which("go"), "Go")
    operator = server.operator()
    where = {"token": operator.add_project(cnos.path, verify=None), "directory": cnos.path}
    assert server.cli("open", "One more test", "--boundary", "src/go/internal/cli/**", "--switch", **where).code == 0
    test = 'package cli\n\nimport "testing"\n\nfunc TestSum(t *testing.T) {\n\tif 1+1 != %d {\n\t\tt.Fail()\n\t}\n}\n'
    for answer, status in ((3, "fail"), (2, "pass")):
        cnos.commit({"src/go/internal/cli/sum_test.go": test % answer})
        assert server.cli("submit", "--wait", "--json", **where).gate["verify"] == status
    assert "(cached)" not in server.cli("log", **where).out
    operator.decide()
    assert server.cli("gate", "HEAD", **where).code == 0
