"""What a command rests on, and what its log must not show."""

import pytest

from orchestration.rules import protected
from orchestration.rules.remedies import remedy
from orchestration.workers.environment import secrets_in

from .support.stories import WORK

pytestmark = pytest.mark.any_storage


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("python -m pytest -c pytest.ini", "**/conftest.py"),
        ("uv run --extra test pytest", "**/conftest.py"),
        ("coverage run -m pytest", "**/conftest.py"),
        ("bash -euo pipefail check.sh", "check.sh"),
        ("python -W error manage.py test", "manage.py"),
        ("sh check.sh -c", "check.sh"),
        ("make -C api test", "api/Makefile"),
        ("npm --prefix web test", "web/package.json#scripts.test"),
    ],
)
def test_usual_commands_protect_their_script(command, file):
    assert file in protected.named_by(command)


def test_a_script_behind_a_shell_option_is_protected(connect, repo):
    agent = connect(repo, verify="bash -euo pipefail check.sh")
    assert agent.work({"check.sh": "exit 0\n", "src/app.py": "BROKEN\n"}, boundary="**").gate["protected"] == "fail"


@pytest.mark.parametrize(
    ("name", "content", "verify"),
    [
        ("key.json", '{\n  "api_key": "canary-0123456789abcdef"\n}\n', "cat key.json"),
        (".token", "canary-0123456789abcdef\n", "cat .token"),
        (".env", 'API_SECRET="canary-first-line\ncanary-second-line"\n', '. ./.env; echo "$API_SECRET"'),
        (
            ".env",
            'PRIVATE_KEY="-----BEGIN PRIVATE KEY-----\\ncanaryAAAA\\ncanaryBBBB\\n-----END PRIVATE KEY-----"\n',
            '. ./.env; printf "%b" "$PRIVATE_KEY"',
        ),
    ],
    ids=["json", "bare", "two-lines", "escaped-pem"],
)
def test_secrets_of_copied_files_are_masked(connect, repo, name, content, verify):
    repo.write({name: content, ".git/info/exclude": name})
    agent = connect(repo, verify=verify, conventions={"copy_in": [name]})
    assert agent.work(WORK).gate["verify"] == "pass"
    assert "canary" not in agent.log()


def test_a_token_as_the_user_of_an_index_url_is_masked(connect, repo, monkeypatch):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "http://canary0123456789@127.0.0.1/simple")  # Only printed.
    agent = connect(repo, verify="printenv PIP_EXTRA_INDEX_URL")
    agent.work(WORK)
    assert "canary" not in agent.log()


def test_a_missing_env_file_is_not_taken_for_a_missing_program():
    assert "Files to copy in" in remedy("node: .env: not found")


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("bash < check.sh", "check.sh"),
        ("pytest --config-file=ci.ini", "ci.ini"),
        ("jest --config=ci.js", "ci.js"),
        ("make --file=ci.mk test", "ci.mk"),
        ("timeout -s KILL 60 ./check.sh", "check.sh"),
        ("node --test-reporter spec check.js", "check.js"),
        ("go run ./tools/check.go", "tools/check.go"),
        ("npx tsx check.ts", "check.ts"),
        ("uv run --with-requirements r.txt python check.py", "check.py"),
    ],
)
def test_the_script_that_a_command_names_is_protected(command, script):
    assert script in list(protected.named_by(command))


def test_a_makefile_named_with_an_equals_sign_cannot_be_gutted(connect, repo):
    repo.commit({"ci.mk": "test:\n\tfalse\n"})
    result = connect(repo, verify="make --file=ci.mk test").work({"ci.mk": "test:\n\ttrue\n"}, boundary="**")
    assert result.gate["verify"] == "pass" and result.gate["protected"] == "fail", result.gate["verify"]


@pytest.mark.parametrize(
    "text",
    [
        '{"installed":{"client_secret":"canary-0123456789","client_id":"a"}}',
        '{"port": 5432, "password": "canary-0123456789"}',
        "//npm.example:4873/:_authToken=canary-0123456789",
        "machine example.org login me password canary-0123456789",
        "db.example:5432:shop:me:canary-0123456789",
    ],
)
def test_secrets_are_found_in_the_usual_kinds_of_file(text):
    assert "canary-0123456789" in list(secrets_in(text))


def test_a_key_in_a_one_line_json_file_stays_out_of_the_log(agent, operator, repo):
    repo.write({".git/info/exclude": "key.json\n", "key.json": '{"port": 5432, "password": "canary-0123456789"}'})
    operator.configure(copy_in=["key.json"], verify="echo cannot log in with $(cut -d'\"' -f6 key.json); false")
    agent.work(WORK)
    assert "cannot log in" in agent.log() and "canary-0123456789" not in agent.log()
