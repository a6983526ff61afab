"""`cyclegate init` and `doctor`. The real programs are started in test_mcp_transports."""

import json
import os
import re
import subprocess
import tomllib
from datetime import timedelta

import pytest
import yaml
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.client.init import files_of
from orchestration.models import ConnectCode, Token
from orchestration.rules.errors import BadInput

from .support.inline import Agent

URL = "http://127.0.0.1:8470"
THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./guard.sh"}]}
THEIRS = {
    ".mcp.json": '\ufeff{\r\n\t"mcpServers": {"docs": {"command": "docs-é", "args": []}}\r\n}',
    ".claude/settings.json": json.dumps({"permissions": {"allow": ["Read"]}, "hooks": {"PreToolUse": [THEIR_HOOK]}}),
    ".codex/config.toml": '# Ours\nmodel = "small"  # cheap\n\n[mcp_servers.docs]\ncommand = "docs"\n\n[tui]\nx = 1\n',
    "AGENTS.md": "# Shop\n\nUse tabs.",
}


@pytest.fixture
def newcomer(agent, repo):
    return Agent(repo, "")


@pytest.fixture
def code(agent, operator):
    page = operator.post("/projects/shop/", {"do": "invite"}).text
    return re.search(rf"cyclegate init {URL} (cgi_[\w-]+)", page)[1]


def test_the_line_from_the_page_sets_everything_up_and_can_be_repeated_and_undone(newcomer, code, repo, tmp_path):
    repo.commit(THEIRS)
    shown = newcomer.run("init", URL, code, "--dry-run")
    assert "change  .mcp.json" in shown.out and "+tools: Read, Grep, Glob, mcp__cyclegate-reviewer" in shown.out
    assert not repo.git("status", "--porcelain")

    done = newcomer.run("init", URL, code)
    assert done.code == 0 and "connected to shop" in done.out
    servers = (repo.path / ".mcp.json").read_bytes()
    assert servers.startswith(b'\xef\xbb\xbf{\r\n\t"mcpServers"')
    assert list(json.loads(servers)["mcpServers"]) == ["docs", "cyclegate"]
    settings = json.loads(repo.read(".claude/settings.json"))
    assert settings["hooks"]["PreToolUse"][0] == THEIR_HOOK and settings["permissions"]["allow"][0] == "Read"
    assert settings["hooks"]["Stop"][0]["hooks"][0]["command"].endswith("cyclegate hook")
    assert "# cheap" in repo.read(".codex/config.toml")
    assert list(tomllib.loads(repo.read(".codex/config.toml"))["mcp_servers"]) == ["docs", "cyclegate"]
    assert repo.read("AGENTS.md").startswith(THEIRS["AGENTS.md"])
    reviewer = yaml.safe_load(repo.read(".claude/agents/cyclegate-reviewer.md").split("---\n")[1])
    assert reviewer["mcpServers"][0]["cyclegate-reviewer"]["args"] == ["mcp", "--as", "reviewer"]
    (tmp_path / "codex").write_text('#!/bin/sh\nprintf "%s\\n" "$@"; cat')
    (tmp_path / "codex").chmod(0o755)
    script = ["sh", repo.path / ".codex/cyclegate-reviewer.sh", "7"]
    started = subprocess.check_output(script, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}, text=True).split("\n")
    assert started[:3] == ["exec", "--sandbox", "read-only"] and "Judge cycle 7." in started
    assert 'mcp_servers.cyclegate.args=["mcp", "--as", "reviewer"]' in started and "# Reviewer (β)" in started

    saved = tmp_path / "config/cyclegate/connections.json"
    (connection,) = json.loads(saved.read_text()).values()
    assert saved.stat().st_mode & 0o777 == 0o600
    assert "needs the role coordinator" in Agent(repo, connection["reviewer"]).run("open", "Mine").err
    assert newcomer.run("list").code == 0
    assert not repo.run("grep", "--untracked", "-e", "cg_", "-e", URL).stdout

    assert "No file needs a change" in newcomer.run("init").out
    assert newcomer.run("init", "--undo").code == 0
    assert not repo.git("status", "--porcelain") and not (repo.path / ".claude/agents").exists()
    assert "not connected" in newcomer.run("list").err
    assert "nothing to undo" in newcomer.run("init", "--undo").out


def test_undoing_keeps_what_was_added_since(agent, repo):
    assert "the reviewer has no token yet" in agent.run("init").out
    settings = json.loads(repo.read(".claude/settings.json"))
    settings["hooks"]["PreToolUse"][0]["hooks"] += THEIR_HOOK["hooks"]
    own = {".claude/agents/cyclegate-reviewer.md": "My own.\n", "AGENTS.md": repo.read("AGENTS.md") + "Use tabs.\n"}
    repo.write(own | {".claude/settings.json": json.dumps(settings)})
    assert agent.run("init").code == agent.run("init", "--undo").code == 0
    assert sorted(repo.git("ls-files", "--others").split()) == sorted([*own, ".claude/settings.json"])
    assert (repo.read("AGENTS.md"), repo.read(".claude/agents/cyclegate-reviewer.md")) == ("Use tabs.\n", "My own.\n")
    assert "guard.sh" in repo.read(".claude/settings.json") and "cyclegate" not in repo.read(".claude/settings.json")


def test_a_server_that_the_user_starts_their_own_way_and_text_after_a_lost_marker_stay(agent, repo):
    own = json.dumps({"mcpServers": {"cyclegate": {"command": "uvx", "args": ["cyclegate", "mcp"]}}})
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "DEBUG=1 /opt/cyclegate hook"}]}]}}
    theirs = {".mcp.json": own, ".claude/settings.json": json.dumps(hooks)}
    repo.commit(theirs | {"AGENTS.md": "<!-- cyclegate init: begin -->\nUse tabs.\n"})
    assert agent.run("init").code == agent.run("init").code == 0
    assert repo.read(".mcp.json") == own and "Use tabs." in repo.read("AGENTS.md")
    assert json.loads(repo.read(".claude/settings.json"))["hooks"]["Stop"] == hooks["hooks"]["Stop"]
    assert agent.run("init", "--undo").code == 0 and not repo.git("status", "--porcelain")


def test_a_file_that_cannot_be_merged_stops_it_before_the_code_is_spent(newcomer, code, repo, tmp_path):
    for name, text in ((".mcp.json", "{,}"), (".claude/settings.json", '{"hooks": []}'), (".codex/config.toml", "[")):
        repo.write({name: text})
        result = newcomer.run("init", URL, code)
        assert result.code == 2 and f"Cannot read {name}" in result.err
        assert repo.git("ls-files", "--others") == name
        repo.write({name: None})
    (repo.path / "AGENTS.md").symlink_to(tmp_path / "notes.md")
    assert "leads through a link" in newcomer.run("init", URL, code).err
    assert newcomer.run("init", URL, code, "--client", "claude").code == 0
    assert not (tmp_path / "notes.md").exists()


def test_only_a_person_makes_the_code_and_it_works_once(agent, newcomer, code, operator):
    as_agent = {"Authorization": f"Bearer {agent.token}"}
    assert operator.send("POST", "/api/v1/projects/shop/codes", **as_agent).status_code == 403
    assert operator.send("POST", "/api/v1/connection", **as_agent).status_code == 401
    assert Agent(agent.repo, code).run("list").code == 2, "It is no token."
    assert newcomer.run("connect", URL, code).code == 0
    assert "used or expired" in newcomer.run("connect", URL, code).err
    late = operator.api("POST", "projects/shop/codes")["code"]
    ConnectCode.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert "used or expired" in newcomer.run("init", URL, late).err
    assert [token.name for token in Token.objects.order_by("id")] == ["bot", "agent", "reviewer", "visual judge"]


def test_the_doctor_names_each_broken_link(agent, newcomer, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))

    def faults(who):
        result = who.run("doctor", "--json")
        assert result.code == 1
        return {row["key"]: row["reason"] for row in result.json["checks"] if row["status"] != "pass"}

    assert "not connected" in faults(newcomer)["token"]
    agent.run("init")
    gone = {"mcpServers": {"cyclegate": {"command": "/gone/cyclegate", "args": ["mcp"]}}}
    repo.write({".mcp.json": json.dumps(gone), ".codex/config.toml": None, "notes.txt": f"token: {agent.token}\n"})
    found = faults(agent)
    assert "silent" in found["workers"] and "no token for the reviewer" in found["reviewer"]
    assert ".claude/settings.json" in found["claude"] and "not set up" in found["codex"]
    assert "/gone/cyclegate" in found["program"] and "notes.txt" in found["files"]
    repo.write({".mcp.json": json.dumps({"mcpServers": {"cyclegate": {"type": "http", "url": f"{URL}/mcp"}}})})
    assert "claude" not in faults(newcomer)


KEYS = st.sampled_from(["hooks", "mcpServers", "permissions", "allow", "Stop", "command", "enabledMcpjsonServers", "x"])
JSON = st.recursive(st.none() | KEYS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6)
JSON_FILES = [f for c in ("claude", "codex") for f in files_of(c, "/a b/cyclegate") if f.path.endswith(".json")]


@settings(max_examples=150)
@given(st.sampled_from(JSON_FILES), JSON)
def test_any_json_is_merged_once_or_refused_by_name(file, data):
    try:
        merged = file.applied(json.dumps(data), True)
    except BadInput as refusal:
        assert file.path in refusal.message
    else:
        assert "cyclegate" in merged and file.applied(merged, True) == merged
        assert "cyclegate" not in file.applied(merged, False)
