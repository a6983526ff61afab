"""The files in docker/, read as they are, and their commands run as plain processes."""

import re
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from .support.server import Server, eventually
from .support.servers import git_host
from .support.stories import WORK

DOCKER = Path(__file__).parent.parent / "docker"
COMPOSE = yaml.safe_load((DOCKER / "compose.yaml").read_text())
OURS = {name: service for name, service in COMPOSE["services"].items() if "build" in service}


def test_the_files_keep_the_data_private():
    image = (DOCKER / "Dockerfile").read_text()
    assert re.findall(r"(?m)^USER (.*)", image) == ["10001"] and 'ENTRYPOINT ["cyclegate"]' in image
    assert set(OURS) == {"web", "desk", "checks", "scheduler"} and COMPOSE["networks"]["inside"]["internal"]
    for name, service in COMPOSE["services"].items():
        assert service["healthcheck"]["test"] and "privileged" not in service
        assert service.get("ports", []) == (["127.0.0.1:8470:8470"] if name == "web" else [])
        assert {volume.partition(":")[0] for volume in service.get("volumes", [])} <= set(COMPOSE["volumes"])
        if name in OURS:
            assert service["environment"]["CYCLEGATE_SANDBOX"] == "full" and service["cap_drop"] == ["ALL"]
        else:
            assert service["networks"] == ["inside"]
    needed = set(re.findall(r"\$\{(\w+):\?", (DOCKER / "compose.yaml").read_text()))
    assert needed == set(re.findall(r"(?m)^(\w+)=", (DOCKER / "example.env").read_text()))


def test_each_service_runs_with_a_disk_of_its_own_and_a_check_reaches_none_of_their_data(
    tmp_path, stack, storage_url, repo, request, sandboxed
):
    if not {"DATABASE_URL", "REDIS_URL"} <= set(stack):
        refused = Server(tmp_path / "server", **stack).cli(*OURS["desk"]["command"])
        assert refused.code == 2 and "Parts that run apart need" in refused.err
        return
    parts = {name: Server(tmp_path / name) for name in OURS}
    web = parts["web"]
    here = stack | {"STORAGE_URL": storage_url, "CYCLEGATE_BASE_URL": web.url, "CYCLEGATE_PORT": str(web.port)}
    for name, part in parts.items():
        part.env |= OURS[name]["environment"] | here | {"CYCLEGATE_HEALTH_FILE": str(part.folder / "healthy")}
        request.addfinalizer(part.stop)
        part.launch(*(word.replace("0.0.0.0", "127.0.0.1") for word in OURS[name]["command"]))
    eventually(web.healthy)
    operator = web.operator()
    ports = [urlsplit(url).port for url in (web.url, stack["DATABASE_URL"], stack["REDIS_URL"])]
    reaches = [f"(: </dev/tcp/127.0.0.1/{port})" for port in ports] + [f"test -e {tmp_path}/checks/data/repositories"]
    verify = "".join(f"if {reach}; then exit 1; fi\n" for reach in reaches) + "sh check.sh"
    repo.git("clone", "--quiet", "--bare", ".", tmp_path / "host/shop.git")
    with git_host(tmp_path / "host", "phrase") as host:
        token = operator.add_project(f"{host}/shop.git".replace("//", "//git:phrase@"), verify=verify)
        agent = {"token": token, "directory": repo.path}
        assert web.cli("open", "Retry", "--boundary", "src/**", "--switch", **agent).code == 0
        repo.commit(WORK)
        assert web.cli("submit", "--wait", "--json", **agent).gate["verify"] == "pass"
        assert "isolation full" in web.cli("log", **agent).out
        operator.decide(land=True)
        eventually(lambda: operator.api("GET", "cycles/1")["stage"] == "landed")
    eventually(lambda: all((part.folder / "healthy").exists() for part in parts.values()))
    assert all("Traceback" not in part.output.read_text() for part in parts.values())


@pytest.mark.any_storage
def test_behind_a_tls_proxy_it_insists_on_tls_and_on_full_isolation(new_server):
    server = new_server(CYCLEGATE_BASE_URL="https://cyclegate.example.org").start()
    with httpx.Client(base_url=server.url, trust_env=False, headers={"Host": "cyclegate.example.org"}) as proxy:
        assert proxy.get("/login/").headers["Location"] == "https://cyclegate.example.org/login/"
        page = proxy.get("/login/", headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in page.headers["Set-Cookie"] and "max-age" in page.headers["Strict-Transport-Security"]
    checked = server.cli("manage", "check", "--deploy", "--fail-level", "WARNING")
    assert checked.code == 0, checked.err
    server.env["CYCLEGATE_SANDBOX"] = "on"
    assert "Set it to full" in server.cli("audit").err
