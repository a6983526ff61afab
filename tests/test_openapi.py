"""schemathesis over every operation of the OpenAPI description: no input is answered with a 500.

`TEST_API_EXAMPLES=200` makes it a long run, and `TEST_API_SEED` another one.
"""

import json
import os
import socket
from contextlib import suppress
from traceback import format_exception
from urllib.parse import urlencode

import pytest
import schemathesis
from django.db import transaction
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from pydantic import ValidationError
from schemathesis import GenerationMode

from orchestration.api.routes import api
from orchestration.client.api import operations
from orchestration.models import Message, Run
from orchestration.rules.errors import Problem
from orchestration.rules.roles import ROLES
from orchestration.rules.strict import Strict

from .support.screens import picture, sheet, upload
from .support.server import free_port
from .support.stories import WORK
from .support.workflows import PATH
from .test_mcp import BATCH, PHASE

EXAMPLES = int(os.environ.get("TEST_API_EXAMPLES", 3))
# What the server would fetch from or send to is never made up.
ADDRESSES = ("repository", "url", "api_url", "from_issue")


@pytest.fixture
def known(connect, operator, repo, worker):
    """A project with one of most things, and the values that name them."""
    agent = connect(repo, ui=["src/**"])
    agent.work(WORK)
    upload(agent, "cart", picture())
    agent.work({"core/auth.py": "x = 1\n"})
    agent.open("--full")
    agent.run("ask", "Which way?", "--option", "Left")
    operator.api("POST", "mailboxes", {"name": "bob"})
    operator.api("POST", "inbox/send", {"to": "bob", "subject": "Ping", "body": "Done?"})
    operator.api("POST", "designs/cart/rounds", {"batch": BATCH, "prompt": "A cart"})
    operator.api("POST", "workflows/phases", PHASE | {"path": PATH, "context": {"Source": "/shop"}})
    worker.drain()
    screens = sheet(agent)
    return {
        "id": ["1", "2", "3"],
        "requests.id": (asked := [request["id"] for request in operator.queue()]),
        "runs.id": list(Run.objects.values_list("pk", flat=True)),
        "cycle": ["1", "2", "3"],
        "request": asked,
        "number": [1, Message.objects.get().pk],
        "slug": ["shop"],
        "project": ["shop"],
        "mailbox": ["bob"],
        "to": ["bob"],
        "subject": [*(request["subject"] for request in operator.queue()), screens["subject"]],
        "pixels": [screens["items"][0]["picture"]],
        "commit": [repo.tip("cycle/1")],
        "branch": ["cycle/1"],
        "role": ["writer", "reviewer"],
        "axis": ["language"],
        "surface": ["cart"],
        "path": [PATH, "src/new.py"],
    }


def grounded(value, known, own, chance, odds):
    """The same input, with some names swapped for real ones, so that it gets past the first lookup."""
    if isinstance(value, list):
        return [grounded(each, known, own, chance, odds) for each in value]
    if not isinstance(value, dict):
        return value
    real = {key: chance.choice(known[key]) for key in value if key in known and chance.random() < odds}
    real |= {key: own[key] for key in value if key in ADDRESSES and isinstance(value[key], str)}
    return {key: real.get(key, grounded(each, known, own, chance, odds)) for key, each in value.items()}


def test_no_operation_answers_500(known, operator, repo, monkeypatch):
    def no_network(*args, **options):
        raise OSError("This test opens no connection.")

    monkeypatch.setattr(socket.socket, "connect", no_network)
    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    closed = f"http://127.0.0.1:{free_port()}"
    own = {"repository": str(repo.path), "url": closed, "api_url": closed, "from_issue": ""}
    tokens = [operator.token("shop", *ROLES), operator.token("shop", "runner", name="runner")]
    operator.browser.raise_request_exception = False
    schema = schemathesis.openapi.from_dict(json.loads(json.dumps(api.get_openapi_schema(path_prefix="/api/v1/"))))
    crashes, answered = {}, set()

    def exercise(operation, mode):
        ids = known | {"id": known.get(f"{operation.path.split('/')[3]}.id", known["id"])}

        @seed(int(os.environ.get("TEST_API_SEED", 1)))
        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(generation_mode=mode), st.randoms(use_true_random=True))
        def send(case, chance):
            case.path_parameters = grounded(case.path_parameters, ids, own, chance, 0.9)
            query = urlencode(grounded(case.query or {}, known, own, chance, 0.8), doseq=True, errors="replace")
            body = grounded(case.body, known, own, chance, 0.7)
            body = body if isinstance(body, bytes) else json.dumps(body, default=lambda unset: None)
            token = tokens["runner" in operation.path]
            for headers in ({}, {"Authorization": f"Bearer {token}"}):
                with transaction.atomic():  # Each call meets the same project. No task runs, so no command does.
                    response = operator.send(case.method, f"{case.formatted_path}?{query}", body, **headers)
                    transaction.set_rollback(True)
                if response.status_code >= 500:
                    crashes[operation.label] = (
                        case.formatted_path,
                        query,
                        body[:500],
                        format_exception(response.exc_info[1])[-3:],
                    )
                elif response.status_code == 200:
                    answered.add(operation.label)

        send()

    found = [result.ok() for result in schema.get_all_operations()]
    assert len(found) == len(operations())
    for operation in found:
        exercise(operation, GenerationMode.POSITIVE)
        if operation.body and "TEST_API_EXAMPLES" in os.environ:  # Making these takes long.
            try:
                exercise(operation, GenerationMode.NEGATIVE)
            except Unsatisfiable:
                continue
    assert not crashes, "\n".join(f"{label}: {what}" for label, what in crashes.items())
    assert len(answered) > len(found) * 0.4, "Too few calls got past the lookups for this to mean much."


def test_a_value_of_the_wrong_type_in_any_field_is_refused_and_crashes_nothing():
    """What the long run's invalid inputs look for, without the time that it takes to make them up."""

    def family(model):
        return [model, *(each for child in model.__subclasses__() for each in family(child))]

    tried = 0
    for model in set(family(Strict)):
        for name, field in model.model_fields.items():
            for value in (None, 1, True, "", [None], [[]], [{}], {"a": None}, {"a": []}):
                with suppress(ValidationError, Problem):
                    tried += 1
                    model.model_validate({field.alias or name: value})
    assert tried > 2_000
