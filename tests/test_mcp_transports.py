"""The official client against a real server, over each transport."""

import json
import subprocess
import sys

import httpx
import psutil
import pytest

from .support.server import eventually
from .support.tools import edit, http_tools, stdio_tools, text
from .support.workflows import PATH

pytestmark = pytest.mark.any_storage
REPORT = "".join(
    f"## {name}\n{body}\n\n"
    for name, body in {
        "Conclusion": "Done.",
        "Findings": "none",
        "Verified": "- `sh check.sh` exited 0",
        "Not covered": "none",
        "Skipped": "none",
    }.items()
)


def full_cycle(operator, repo, agent, reviewer, number, **checkout):
    cycle = str(number)
    opened = agent("open", title=f"Retry {cycle}", boundary="src/**", full=True, **checkout)
    assert "next: operator: approve the plan" in opened
    assert agent("wait", cycle=cycle, timeout=0.05).startswith("pending: ")
    waiting = agent.start("wait", cycle=cycle)
    operator.decide("plan")
    assert f"`submit(cycle={cycle})`" in text(waiting.result())
    assert "src/**" in agent("prompt", cycle=cycle)

    if not checkout:
        repo.git("switch", "-c", f"cycle/{cycle}", "main")

    def submit(content):
        commit = repo.commit({f"src/retry_{cycle}.py": content})
        return agent("submit", report=REPORT, **({} if checkout else {"cycle": cycle, "commit": commit}))

    assert "FAIL     verify" in submit("BROKEN = 1\n")
    assert "BROKEN = 1" in agent("read", what="log", cycle=cycle)
    assert "pass     verify" in submit("retries = 3\n")
    assert "review" in agent("prompt", cycle=cycle, role="reviewer")

    assert "+retries = 3" in reviewer("read", what="diff", cycle=cycle)
    form = reviewer("review", cycle=cycle)
    subject = form.split("subject=")[1].split(",")[0]
    axes = ["language", "cli", "scoping", "binary", "dependencies", "wire", "compatibility"]
    verdict = reviewer("review", cycle=cycle, subject=subject, approve=True, confirm=axes, pass_item={"1": "read it"})
    assert verdict.startswith("APPROVED")

    assert "accept" in agent.refused("act", what="land", cycle=cycle)
    operator.decide("accept")
    assert f"`act(what=land, cycle={cycle})`" in agent("wait", cycle=cycle)
    assert "landed as" in agent("act", what="land", cycle=cycle)
    assert repo.show(f"main:src/retry_{cycle}.py") == "retries = 3"


def run_hook(server, event):
    """The installed command's answer, and the modules that it loaded beyond those of a bare interpreter."""

    def started(*command):
        env = server.env | {"PYTHONPROFILEIMPORTTIME": "1"}
        ran = subprocess.run(command, input=json.dumps(event), env=env, capture_output=True, text=True, check=True)
        return ran.stdout, {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}

    said, loaded = started(server.program, "hook")
    return json.loads(said), loaded - started(sys.executable, "-c", "")[1]


def test_the_official_client_drives_a_full_cycle_over_each_transport(server, repo):
    operator = server.operator()
    token, reviewing = operator.add_project(repo.path), operator.token("shop", "reviewer")
    web = server.part("web")
    server.env["CODEX_HOME"] = str(server.folder / "codex")

    def call(**headers):
        return httpx.post(f"{server.url}/mcp", json={}, headers=headers, trust_env=False)

    assert (call().status_code, call().headers["WWW-Authenticate"]) == (401, "Bearer")
    assert call(Authorization="Bearer cg_wrong").status_code == 401
    assert call(Authorization=f"Bearer {token}", Host="shop.example").status_code == 400
    assert call(Authorization=f"Bearer {token}", Origin="http://shop.example").status_code == 403
    assert operator.send("POST", "/mcp", {}).status_code == 401, "A person's session is no token."

    code = operator.api("POST", "projects/shop/codes")["code"]
    assert server.cli("init", server.url, code, directory=repo.path).code == 0
    repo.commit()
    examined = server.cli("doctor", "--json", directory=repo.path)
    assert {row["status"] for row in examined.json["checks"]} == {"pass"}, examined.out
    assert {"workers", "reviewer", "claude", "codex", "mcp", "hook"} < {row["key"] for row in examined.json["checks"]}
    with stdio_tools(server, repo.path) as agent, stdio_tools(server, repo.path, "--as", "reviewer") as reviewer:
        assert "review" in reviewer.listed() and "review" not in agent.listed()
        full_cycle(operator, repo, agent, reviewer, 1, checkout="switch")

    with http_tools(server, token) as agent, http_tools(server, reviewing, mode="legacy") as reviewer:
        full_cycle(operator, repo, agent, reviewer, 2)

        agent("open", title="Hooked", boundary="src/**")
        repo.git("switch", "-c", "cycle/3")
        said, loaded = run_hook(server, edit(repo, "core/auth.py"))
        assert said["hookSpecificOutput"]["permissionDecision"] == "deny"
        assert loaded & {"argparse", "dataclasses", "http.client", "ssl", "subprocess", "pydantic", "pathlib"} == set()
        assert len([name for name in loaded if name.startswith("orchestration")]) <= 12

        assert "uncommitted" not in agent.listed()["submit"].input_schema["properties"]
        assert "needs your checkout" in agent.refused("open", title="Here", checkout="switch")
        assert "give the `commit`" in agent.refused("submit", cycle="3")
        assert "needs your checkout" in agent.refused("act", what="switch", cycle="3")
        assert "needs your checkout" in agent.refused("upload", files=[str(server.output)], cycle="3")
        assert "Give the record's `text`" in agent.refused("record", what="push", path=str(repo.path / PATH))
        phase = {"phase": "plan", "purpose": "Settle the paper.", "touching": ["src/**"], "outputs": [["Paper", "Red"]]}
        assert "Save this as" in agent("record", what="append", path=str(repo.path / PATH), phase=phase)
        assert not (repo.path / PATH).exists(), "The server wrote to a path that a caller named."
        assert "Name the cycle" in agent.refused("read", what="brief")

        # Many more waits than the server has threads.
        threads = psutil.Process(web.pid).num_threads()
        calls = [
            agent.start("permission_prompt", tool_name="Bash", input={"command": f"make {n}"}, tool_use_id=f"use-{n}")
            for n in range(40)
        ]
        eventually(lambda: len(operator.queue("permission")) == 40)
        assert psutil.Process(web.pid).num_threads() < threads + 20
        for request in operator.queue("permission"):
            operator.answer([request])
        assert {json.loads(text(call.result()))["behavior"] for call in calls} == {"allow"}
