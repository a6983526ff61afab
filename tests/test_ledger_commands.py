"""The commands that need no server: the ledger's file, the report lint and the model check."""

import hashlib
import json
import re
import socket
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from orchestration.client import transport
from orchestration.client.model import read_endpoint
from orchestration.rules import addresses
from orchestration.rules.errors import BadInput

from .support.inline import cli

APPEND = ("ledger", "append", "--task-id", "ws-api", "--lane", "api", "--model", "model-a")
REPORT = "## Conclusion\nDone.\n## Findings\nnone\n## Verified\n- `make` exit 0\n## Not covered\nnone\n## Skipped\n"


@pytest.fixture
def run(tmp_path):
    return lambda *args: cli(*args, directory=tmp_path)


def test_it_writes_the_protocols_bytes(run, tmp_path):
    (tmp_path / "brief.md").write_bytes(b"a\r\n")
    assert run(*APPEND, "--brief-file", "brief.md", "--output-file", "reports/é.md").code == 0
    file = tmp_path / ".dispatch/ledger.jsonl"
    file.write_bytes(file.read_bytes() + b"half a li")
    marked = run("ledger", "mark", "--task-id", "ws-api", "--status", "failed-transport", "--note", 'a "503"\n')
    assert "line 2 is corrupt" in marked.err and "next: Wait" in marked.out
    digest = hashlib.sha256(b"a\r\n").hexdigest()
    assert re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", "T", file.read_text()) == (
        '{"seq":1,"ts":"T","event":"append","task_id":"ws-api","lane":"api","model":"model-a",'
        f'"brief_sha256":"{digest}","params_sha256":null,"output_path":"reports/é.md","status":"dispatched","note":null}}\n'
        "half a li\n"
        '{"seq":2,"ts":"T","event":"mark","task_id":"ws-api","status":"failed-transport","note":"a \\"503\\"\\n"}\n'
    )
    status = run("ledger", "status", "--json")
    assert (status.code, status.json["statuses"], status.json["corrupt_lines"]) == (0, {"failed-transport": 1}, 1)
    assert not status.json["all_verified"] and "retry" in status.json["open"][0]["hint"]


def test_an_irregular_step_or_a_reused_id_warns_and_succeeds(run):
    run(*APPEND)
    skipped = run("ledger", "mark", "--task-id", "ws-api", "--status", "verified")
    assert skipped.code == 0 and "goes from dispatched to verified" in skipped.err
    assert run("ledger", "status", "--json").json["all_verified"]
    assert "reopens that task" in run(*APPEND).err
    assert "ws-api  dispatched" in run("ledger", "status").out


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("status", "--ledger", "other.jsonl"), "There is no ledger"),
        (("status", "--ledger", ".dispatch"), "not a plain file"),
        (("mark", "--task-id", "ws-api", "--status", "verified", "--ledger", "other.jsonl"), "There is no ledger"),
        (("mark", "--task-id", "other", "--status", "verified"), "has no task 'other'"),
        (("mark", "--task-id", "ws-api", "--status", "done"), "invalid choice"),
        ((*APPEND[1:], "--params-file", "gone"), "Cannot read gone"),
        ((*APPEND[1:], "--lane", " "), "--lane is empty"),
    ],
)
def test_bad_ledger_input_exits_2_and_writes_nothing(run, tmp_path, args, cause):
    run(*APPEND)
    result = run("ledger", *args)
    assert result.code == 2 and cause in result.err
    assert len((tmp_path / ".dispatch/ledger.jsonl").read_text().splitlines()) == 1
    assert not (tmp_path / "other.jsonl").exists()


def test_check_report_has_the_gates_exit_codes(run, tmp_path):
    (tmp_path / "report.md").write_text(REPORT)
    lenient, strict = run("check", "report", "report.md", "--json"), run("check", "report", "report.md", "--strict")
    assert (lenient.code, lenient.json["tool"]) == (0, "report-lint")
    assert lenient.json["claims"] == [{"command": "make", "exit_code": 0, "line": 6}]
    assert strict.code == 1 and strict.out.startswith("ERROR section 'Skipped': ")
    assert strict.err.startswith("[GATE_VIOLATION]")
    missing = run("check", "report", "gone.md")
    assert missing.code == 2 and missing.err.startswith("[RUNTIME_ERROR]")


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.9 100.64.0.1 192.0.0.9 198.18.0.1 203.0.113.5 "  # noqa: SIM905
    "224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 "
    "2002:a00:1:: 2001:db8::1".split(),
)
def test_one_address_that_is_not_public_refuses_the_host(address):
    addresses.require_public("api.example.com", ["93.184.216.34", "2606:2800:220:1::1"])
    with pytest.raises(BadInput, match="Only a public"):
        addresses.require_public("api.example.com", ["93.184.216.34", address])


@pytest.mark.parametrize(
    "endpoint",
    [
        *("http://localhost", "http://A.LocalHost./v1", "https://db.internal", "http://nas.local", "http://home.arpa"),
        *(
            "http://ｌocalhost",
            "ftp://example.com",
            "example.com/v1",
            "http://u:p@example.com",
            "http://[",
            "http://a:x",
        ),
    ],
)
def test_local_names_and_other_schemes_are_refused(endpoint):
    with pytest.raises(BadInput):
        read_endpoint(endpoint)


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/chat/completions", "/v1/chat/completions/"])
def test_the_path_is_not_doubled(path):
    assert (
        read_endpoint(f"https://notlocal.example{path}?v=1").url == "https://notlocal.example/v1/chat/completions?v=1"
    )


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append((self.path, self.headers["Authorization"], body))
        if self.server.reply is None:
            self.server.done.wait(10)
            return
        status, content = self.server.reply
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(content.encode())

    def log_message(self, *args):
        """Keeps the test's output clean."""


@pytest.fixture
def provider(monkeypatch, run):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    server.calls, server.checked, server.done = [], [], threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("TEST_KEY", "canary-key")
    monkeypatch.setattr(addresses, "require_public", lambda host, found: server.checked.extend(found))

    def check(*more, host="127.0.0.1", scheme="http"):
        endpoint = f"{scheme}://{host}:{server.server_port}/v1"
        return run("check", "model", "--endpoint", endpoint, "--model", "model-a", "--key-env", "TEST_KEY", *more)

    server.check = check
    yield server
    server.done.set()
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("reply", "code", "returned"),
    [({"model": "model-a"}, 0, "model-a"), ({"model": "model-a-0613"}, 2, "model-a-0613"), ({}, 2, "(none)")],
)
def test_only_the_exact_model_matches(provider, reply, code, returned):
    provider.reply = (200, json.dumps(reply))
    result = provider.check()
    assert (result.code, result.json["returned"], result.json["verdict"] == "match") == (code, returned, not code)
    ping = {"model": "model-a", "messages": [{"role": "user", "content": "ping"}], "max_tokens": 1}
    assert provider.calls == [("/v1/chat/completions", "Bearer canary-key", ping)]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((307, ""), "not followed"),
        ((401, "bad key canary-key"), "answered 401: bad key ***"),
        ((200, "<html>"), "not a JSON object"),
        (None, "did not answer within 1 s"),
    ],
)
def test_any_error_of_the_exchange_exits_3(provider, reply, cause):
    provider.reply = reply
    result = provider.check("--timeout", "1" if reply is None else "30")
    assert (result.code, len(provider.calls)) == (3, 1) and cause in result.err


@pytest.mark.parametrize("more", [("--key-env", "UNSET_KEY"), ("--timeout", "0"), ("--timeout", "x"), ("--what",)])
def test_bad_arguments_exit_3_and_never_read_as_a_mismatch(provider, more):
    assert (provider.check(*more).code, provider.calls) == (3, [])


def test_the_address_that_was_checked_is_the_one_that_is_called(provider, monkeypatch):
    asked, resolve = [], socket.getaddrinfo

    def loopback(host, *args, **options):
        asked.append(host)
        return resolve("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback)
    provider.reply = (200, '{"model": "model-a"}')
    assert provider.check(host="provider.example").code == 0
    assert (asked, provider.checked) == (["provider.example", "127.0.0.1"], ["127.0.0.1"])


def test_https_holds_the_certificate_to_the_name_and_not_the_address(provider, monkeypatch, tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=provider.example")
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("provider.example")]), critical=False)
        .sign(key, SHA256())
    )
    pem = tmp_path / "provider.pem"
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    pem.write_bytes(private + certificate.public_bytes(Encoding.PEM))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    provider.get_request = lambda: (context.wrap_socket(provider.socket.accept()[0], server_side=True), ("", 0))
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *args, **options: resolve("127.0.0.1", *args, **options))
    with pytest.raises(transport.Unreachable, match=r"not trusted \(self.signed certificate\).*SSL_CERT_FILE"):
        transport.request(f"https://provider.example:{provider.server_port}", "GET", "/", None, {}, 60)
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    provider.reply = (200, '{"model": "model-a"}')
    other = provider.check(host="other.example", scheme="https")
    assert (other.code, provider.calls) == (3, []) and "mismatch" in other.err
    assert provider.check(host="provider.example", scheme="https").code == 0


def test_nothing_is_sent_when_the_guard_refuses(provider, monkeypatch):
    def refuse(host, found):
        raise BadInput("Refused.")

    monkeypatch.setattr(addresses, "require_public", refuse)
    assert (provider.check().code, provider.calls) == (3, [])
