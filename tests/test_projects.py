"""Adding a repository, its proposed conventions, and the demo."""

import pytest

from orchestration.models import Cycle, Project, Run
from orchestration.rules.proposal import propose

from .support.inline import cli


def proposed(files):
    return propose(list(files), lambda path: files[path].encode())


@pytest.mark.parametrize(
    ("files", "language", "setup", "verify", "protected"),
    [
        (
            {"pyproject.toml": "[project]\nname = 'a'\n[project.optional-dependencies]\ntest = []\n", "a.py": ""},
            "Python",
            "-e '.[test]'",
            "-m pytest -q",
            "**/pyproject.toml#tool.pytest",
        ),
        (
            {"manage.py": "", "requirements.txt": "django"},
            "Python",
            "-r requirements.txt",
            "manage.py test --noinput",
            "manage.py",
        ),
        (
            {"setup.py": "setup(extras_require={'cli': [], 'tests': []})", "a.py": ""},
            "Python",
            "-e '.[tests]'",
            "source .venv/bin/activate && python -m pytest -q",
            "**/conftest.py",
        ),
        ({"manage.py": "", "poetry.lock": ""}, "Python", "poetry install", "test --noinput", ".venv/**"),
        (
            {"package.json": '{"scripts": {"build": "vite build"}}', "pnpm-lock.yaml": "", "src/App.jsx": ""},
            "JavaScript",
            "pnpm install",
            "pnpm run build",
            "package.json#scripts.build",
        ),
        (
            {"manage.py": "setdefault('DJANGO_SETTINGS_MODULE', 'a.b')", "a/b.py": "S = 'ManifestStaticFilesStorage'"},
            "Python",
            "manage.py collectstatic",
            "test --noinput",
            "manage.py",
        ),
        ({"tests/test_a.py": "import unittest"}, "Python", "", "python3 -m unittest discover -s tests", "unittest.py"),
        (
            {
                "package.json": '{"scripts": {"test": "npm run unit", "unit": "node run.js"}}',
                "package-lock.json": "",
                "a.ts": "",
            },
            "TypeScript",
            "npm ci",
            "npm test",
            "run.js",
        ),
        (
            {"Cargo.toml": "", "Cargo.lock": "", "crates/a/Cargo.toml": "", "src/lib.rs": ""},
            "Rust",
            "",
            "cargo test --workspace --locked",
            ".cargo/config.toml",
        ),
        ({"Makefile": "test:\n\tcc a.c", "a.c": "", "package.json": "not json"}, "C", "", "make test", "Makefile"),
    ],
)
def test_conventions_are_proposed_from_the_files(files, language, setup, verify, protected):
    conventions = proposed(files)
    (check,) = conventions.checks
    assert conventions.contract["Language"] == language
    assert setup in check.setup and check.verify.endswith(verify) and protected in conventions.protected


def test_each_go_module_gets_its_own_check():
    conventions = proposed(dict.fromkeys(["a/go.mod", "a/cmd/cn/main.go", "a/b/go.mod", "a/testdata/go.mod"], ""))
    assert [(check.directory, check.verify) for check in conventions.checks] == [
        (d, "go test -count=1 ./...") for d in ("a", "a/b")
    ]
    assert "`cn`" in conventions.contract["CLI integration target"]


def test_adding_a_project_tries_its_commands_and_suggests_a_remedy(connect, operator, repo):
    connect(repo, verify="no-such-tool --test")
    page = operator.page("/projects/shop/")
    assert "exit 127" in page and "<code>no-such-tool</code> is not on the server" in page


def test_open_cycles_follow_corrected_conventions(connect, operator, worker, repo):
    agent = connect(repo, verify="wrong-command")
    agent.work({"src/new.py": "x = 1\n"})
    operator.configure(verify="sh check.sh")
    worker.drain()
    assert agent.status().gate["verify"] == "pass" and "plan" not in agent.status().gate
    assert "check.sh" in agent.run("brief", "--json").json["brief"]["protected"]


def test_a_project_can_put_every_cycle_on_the_full_path(agent, operator, tmp_path):
    operator.configure(default_path="full")
    agent.open()
    assert agent.status().gate["plan"] == "waiting"
    (tmp_path / "brief.yaml").write_text("path: lite")
    assert agent.run("open", "Quietly", "-f", tmp_path / "brief.yaml").code == 1


def test_connect_saves_the_token_outside_the_repository_for_its_owner_alone(agent, repo, tmp_path):
    assert "not connected" in cli("list", directory=repo.path).err
    assert cli("connect", "http://127.0.0.1:8470", "wrong", directory=repo.path).code == 2
    assert cli("connect", "http://127.0.0.1:8470", feed=agent.token + "\n", directory=repo.path).code == 0
    assert cli("-C", repo.path / "src", "list", directory="/").out == "No cycles match.\n"
    assert (tmp_path / "config/cyclegate/connections.json").stat().st_mode & 0o077 == 0
    assert repo.git("status", "--short", "--ignored") == ""


def test_removing_a_project_needs_its_name_and_leaves_the_repository(agent, operator, repo):
    agent.work({"src/new.py": "x = 1\n"})
    store = Project.objects.get().store.path
    assert operator.post("/projects/shop/", {"do": "remove"}).status_code == 400
    operator.post("/projects/shop/", {"do": "remove", "confirm": "shop"})
    assert not (Project.objects.exists() or store.exists()) and repo.read("src/new.py")


def test_the_demo_finds_its_results_by_running(operator, worker):
    operator.post("/demo/", {})
    assert not Run.objects.filter(state="done").exists()
    worker.drain()
    gates = [operator.api("GET", f"cycles/{number}") for number in range(1, 8)]
    blocking = [[r["key"] for r in gate["requirements"] if r["status"] == "fail"] for gate in gates]
    stages = ["review", "working", "working", "planning", "checking", "working", "planning"]
    assert ([gate["stage"] for gate in gates], blocking) == (
        stages,
        [[], ["verify"], ["boundary"], [], [], ["drift"], []],
    )
    assert [part["ready"] for part in operator.api("GET", "cycles/8")["workstreams"]] == [True, True]
    assert "has no attribute" in operator.page("/projects/demo/cycles/8/checks/")
    assert "AssertionError: 1000 != 900" in operator.page("/projects/demo/cycles/2/checks/")
    assert [each["state"] for each in operator.api("GET", "cycles/9/screens")["items"]][:2] == ["unchanged", "changed"]
    operator.decide(cycle="1", land=True), worker.drain()
    operator.post("/demo/", {})
    stages[0], stages[4] = "landed", "review"
    assert list(Cycle.objects.order_by("id").values_list("stage", flat=True)) == stages + ["working"] * 3 + ["review"]
