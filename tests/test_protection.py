"""What a command rests on, and what its log must not show."""

import pytest

from orchestration.rules import protected
from orchestration.rules.remedies import remedy

from .support.stories import WORK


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
