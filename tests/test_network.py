"""Isolation `full`: a run has a network of its own, and only what is allowed leads out of it."""

import asyncio
import socket
from urllib.parse import urlsplit

import pytest

from orchestration.models import Run
from orchestration.workers import network, outbound

from .support import needs
from .support.servers import Handler, serving
from .support.stories import WORK

pytestmark = pytest.mark.any_storage
full = pytest.mark.parametrize("isolation", ["full"], indirect=True)


@pytest.fixture
def host():
    """A web server on the machine's loopback, with a list of what it was asked."""
    asked = []

    class Packages(Handler):
        def do_GET(self):
            asked.append(self.path)
            self.answer(200, b"a package\n")

    with serving(Packages) as url:
        yield url, asked


def through_the_proxy(url, *options):
    return f"curl --silent --show-error --noproxy '' --proxy \"$HTTP_PROXY\" {' '.join(options)} {url}"


@full
def test_a_run_cannot_reach_the_machines_services_directly_or_by_the_proxy(isolation, connect, repo, host):
    needs.program("curl")
    url, asked = host
    agent = connect(repo, verify=f"! curl --silent {url}/direct; {through_the_proxy(url)}")
    agent.work(WORK)
    run = Run.objects.get(kind="verify")
    assert asked == [] and run.isolation == "full" and "CYCLEGATE_OUTBOUND" in agent.log()
    assert f"kept from reaching {urlsplit(url).netloc}" in run.notes[0]


@full
def test_set_up_downloads_from_the_servers_index_and_tests_use_their_own_loopback(
    isolation, connect, repo, host, monkeypatch
):
    needs.program("curl")
    url, asked = host
    monkeypatch.setenv("PIP_INDEX_URL", f"{url}/simple")
    setup = f"{through_the_proxy(url + '/plain?x=1')}; {through_the_proxy(url + '/tunnel', '--proxytunnel')}"
    own = "import socket as s; own = s.create_server(('127.0.0.1', 0)); s.create_connection(own.getsockname())"
    agent = connect(repo, setup=setup, verify=f'python3 -c "{own}"')
    assert agent.work(WORK).gate["verify"] == "pass"
    assert agent.log().count("a package\n") == 2 and asked[-2:] == ["/plain?x=1", "/tunnel"]


@full
def test_the_servers_own_proxy_is_used_for_the_way_out(isolation, connect, repo, host, monkeypatch, settings):
    needs.program("curl")
    url, asked = host
    settings.OUTBOUND = ["localhost:1"]
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", url)
    assert connect(repo, verify=through_the_proxy("http://localhost:1/x")).work(WORK).gate["verify"] == "pass"
    assert asked[-1] == "http://localhost:1/x"


def test_no_request_reaches_the_servers_own_proxy_unchecked(monkeypatch, settings):
    asked = []

    class Upstream(Handler):
        protocol_version = "HTTP/1.1"

        def do_CONNECT(self):
            asked.append(self.path)
            self.answer(200 if self.path == "localhost:2" else 503)

        do_GET = do_CONNECT

    def through(request):
        with socket.create_connection(listener.getsockname(), timeout=20) as client:
            client.sendall(request.encode())
            client.shutdown(socket.SHUT_WR)
            return client.makefile().read()

    settings.OUTBOUND = ["localhost:1", "localhost:2"]
    with serving(Upstream) as url, socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setattr(outbound, "getproxies_environment", lambda: {"http": url, "https": url})
        with outbound.Proxy(set()).serving(listener):
            second = "CONNECT localhost:3 HTTP/1.1\r\n\r\n"
            assert "503" in through(f"CONNECT localhost:1 HTTP/1.1\r\n\r\n{second}")
            through(f"GET http://localhost:1/ HTTP/1.1\r\nA: b\n\n{second}")
            through("GET http://localhost:3\\@localhost:1/ HTTP/1.1\r\n\r\n")
            assert through("CONNECT localhost:2 HTTP/1.1\r\n\r\n").startswith("HTTP/1.1 200")
    assert asked == ["localhost:1", "localhost:2"]


def test_no_allowance_opens_the_way_to_the_broker(settings):
    settings.REDIS_URL, settings.OUTBOUND = "redis://127.0.0.1:1/0", ["localhost:1"]
    with pytest.raises(outbound.Denied, match="part of Cyclegate itself"):
        asyncio.run(outbound.Proxy(set()).permitted("localhost", 1))


def test_where_full_isolation_is_required_and_missing_nothing_runs(agent, settings, monkeypatch):
    settings.SANDBOX = "full"
    monkeypatch.setattr(network, "works", lambda *_: False)
    result = agent.work(WORK)
    assert result.gate["verify"] == "unknown" and "isolation `full` needs" in result.reason("verify")


def test_a_projects_variables_reach_its_commands_and_not_the_sandbox_program(sandboxed, agent, operator, tmp_path):
    operator.configure(verify='echo "$LD_DEBUG"', variables={"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": f"{tmp_path}/out"})
    agent.work(WORK)
    assert "\nlibs\n" in agent.log() and not list(tmp_path.glob("out*"))
