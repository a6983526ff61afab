"""`cyclegate check model`: does an OpenAI-compatible endpoint answer with the model that was asked for?"""

import http.client
import json
import os
import socket
import ssl
from argparse import Namespace
from queue import Empty, SimpleQueue
from threading import Thread
from typing import NamedTuple
from urllib.parse import urlsplit

from orchestration.rules import addresses
from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.words import one_line

MATCH, MISMATCH = 0, 2  # The protocol's own codes. Any error is 3, which `main` sees to.
COMPLETIONS = "/chat/completions"
LONGEST_REPLY = 1024 * 1024
LONGEST_WAIT = 3_600


class Endpoint(NamedTuple):
    url: str
    secure: bool
    host: str
    port: int
    target: str  # the path and the query


def check(args: Namespace) -> int:
    endpoint = read_endpoint(args.endpoint)
    if not args.model.strip():
        raise BadInput("--model is empty. Name the model that you expect.")
    if not 0 < args.timeout <= LONGEST_WAIT:
        raise BadInput(f"--timeout must be above 0 and at most {LONGEST_WAIT:,} seconds.")
    returned = _ask_in_time(endpoint, args.model, _key(args.key_env), args.timeout)
    verdict = "match" if returned == args.model else "mismatch"
    named = "(none)" if returned is None else returned
    print(json.dumps({"endpoint": endpoint.url, "requested": args.model, "returned": named, "verdict": verdict}))
    return MATCH if verdict == "match" else MISMATCH


def read_endpoint(typed: str) -> Endpoint:
    try:
        parts = urlsplit(typed.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise BadInput("The endpoint is not an address. Write it as https://api.example.com/v1.") from None
    if parts.scheme not in ("http", "https") or not host:
        raise BadInput("The endpoint must be an http or https address, such as https://api.example.com/v1.")
    if parts.username is not None:
        raise BadInput("The endpoint holds a user name or a password. The key is taken only from --key-env.")
    addresses.require_public_name(host)
    parts = parts._replace(path=parts.path.rstrip("/").removesuffix(COMPLETIONS) + COMPLETIONS, fragment="")
    secure, target = parts.scheme == "https", parts.path + (f"?{parts.query}" if parts.query else "")
    return Endpoint(parts.geturl(), secure, host, (443 if secure else 80) if port is None else port, target)


def _key(variable: str) -> str:
    # The name is not repeated, in case the key itself was typed there.
    if not (key := os.environ.get(variable, "").strip()):
        raise BadInput("The variable that --key-env names (OPENAI_API_KEY by default) is not set. Put the key in it.")
    if not key.isascii() or not key.isprintable():
        raise BadInput("The variable that --key-env names does not hold a key. Copy the key into it again.")
    return key


def _ask_in_time(endpoint: Endpoint, model: str, key: str, seconds: float) -> str | None:
    """A socket's own limit is for each read, and would stop neither a slow resolver nor a reply that trickles."""
    answers: SimpleQueue[tuple[int, bytes] | Exception] = SimpleQueue()

    def ask() -> None:
        try:
            answers.put(_post(endpoint, model, key, seconds))
        except Exception as error:
            answers.put(error)

    Thread(target=ask, daemon=True).start()
    try:
        answer = answers.get(timeout=seconds)
    except Empty:
        answer = TimeoutError()
    if isinstance(answer, TimeoutError):
        raise Problem(f"{endpoint.host} did not answer within {seconds:g} s. Try again, or raise --timeout.")
    if isinstance(answer, Problem):
        raise answer
    if isinstance(answer, Exception):
        raise Problem(f"Cannot ask {endpoint.host}: {_without(key, str(answer))}. Check the endpoint.")
    return _model_in(*answer, key)


def _connect(endpoint: Endpoint, seconds: float) -> socket.socket:
    """The name is resolved once, so the address that was checked is the one that is called."""
    found = [str(info[4][0]) for info in socket.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)]
    addresses.require_public(endpoint.host, found)
    for address in found[:-1]:
        try:
            return socket.create_connection((address, endpoint.port), seconds / len(found))
        except OSError:
            continue
    return socket.create_connection((found[-1], endpoint.port), seconds)


def _post(endpoint: Endpoint, model: str, key: str, seconds: float) -> tuple[int, bytes]:
    body = {"model": model, "messages": [{"role": "user", "content": "ping"}], "max_tokens": 1}
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json", "User-Agent": "cyclegate"}
    kind = http.client.HTTPSConnection if endpoint.secure else http.client.HTTPConnection
    connection = kind(endpoint.host, endpoint.port)
    try:
        connection.sock = _connect(endpoint, seconds)
        connection.sock.settimeout(seconds)
        if endpoint.secure:
            connection.sock = ssl.create_default_context().wrap_socket(connection.sock, server_hostname=endpoint.host)
        connection.request("POST", endpoint.target, json.dumps(body).encode(), headers)
        response = connection.getresponse()
        return response.status, response.read(LONGEST_REPLY)
    finally:
        connection.close()


def _model_in(status: int, content: bytes, key: str) -> str | None:
    if 300 <= status < 400:
        raise Problem(f"The endpoint redirects ({status}), which is not followed. Give the final address.")
    if not 200 <= status < 300:
        said = _without(key, content.decode(errors="replace"))
        raise Problem(f"The endpoint answered {status}: {said or 'no reason'}. Check the key, the model and the path.")
    try:
        reply = json.loads(content)
    except (ValueError, RecursionError):
        reply = None
    if not isinstance(reply, dict):
        raise Problem("The endpoint's reply is not a JSON object. Check that it is an OpenAI-compatible address.")
    return model if isinstance(model := reply.get("model"), str) else None


def _without(key: str, text: str) -> str:
    """Providers like to quote the key that they refuse."""
    return one_line(text.replace(key, "***"), 300)
