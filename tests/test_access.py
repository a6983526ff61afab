"""Every operation, page and tool, as each role, from outside and signed out. `support/routes.py` says who may."""

import contextlib
import contextvars
import json
import os
import re
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.urls import get_resolver, resolve

from orchestration.api.routes import description
from orchestration.client.api import Api
from orchestration.client.tools import base, calling
from orchestration.models import ChainHead, Event, Invitation, Project
from orchestration.rules.approvals import MEMBER_ROLES
from orchestration.rules.errors import Forbidden, NotFound
from orchestration.rules.roles import ROLES

from .support import routes
from .support.furnished import CANARY, furnish
from .support.inline import Bearer
from .support.members import colleague

OPERATIONS = json.loads(description())
OUTSIDERS = routes.who("Outsider Nobody outsider signed_out")
WRITES = re.compile(r'(?:INSERT\b.*?INTO|UPDATE|DELETE FROM) "?(\w+)')
# What differs between two answers to the same question.
NOISE = re.compile(r'[A-Za-z0-9]{64}|<time.*?</time>|"(event|\w+_at|seconds)": [^,}]+')


def test_every_route_operation_and_tool_is_classified():
    assert set(OPERATIONS) == set(routes.OPERATIONS)
    assert set(base.TOOLS) == set(routes.TOOLS)
    walked = {resolve(re.sub(r"\{\w+\}", "1", urlsplit(path).path)).route for _, path, *_ in routes.PAGES}
    walked |= {re.sub(r"\{(\w+)\}", r"<\1>", each["path"][1:]) for each in OPERATIONS.values()}
    served = {str(top.pattern) + str(each.pattern) for top in get_resolver().url_patterns for each in top.url_patterns}
    others = (*routes.PUBLIC, *routes.OWN_ACCOUNT)
    assert {route for route in served - walked if not route.startswith(others)} == {"api/v1/"}  # That is a 404.


def buttons(page):
    """Those that would post, apart from signing out."""
    forms = re.findall(r'(?s)<form (?![^>]*/logout/)[^>]*method="post".*?</form>', page)
    return re.findall(r'<button(?![^>]*(?:disabled|type="button"))[^>]*>([^<]*)', "".join(forms))


class Answer(NamedTuple):
    refused: bool
    text: str
    changed: list[str]


class Walk:
    """Each call is undone, so that the next one meets the same state."""

    def __init__(self, callers, things):
        self.callers, self.things, self.refusals = callers, things, []
        self.tables = {model._meta.db_table for model in apps.get_models()} - {"orchestration_counter"}

    def filled(self, given):
        text = re.sub(r"\{(\w+)\}", lambda name: str(self.things[name[1]]), json.dumps(given))
        return json.loads(text)

    def rows(self, tables):
        with connection.cursor() as cursor:
            return {name: cursor.execute(f"SELECT * FROM {name} ORDER BY 1").fetchall() for name in tables}

    def answer(self, call, name):
        written = set()

        def watch(execute, sql, *more):
            written.update(WRITES.findall(sql[:200]) if "SET number = number" not in sql else ())
            return execute(sql, *more)

        self.refusals.clear()
        with transaction.atomic():
            with connection.execute_wrapper(watch):
                turned_away, text = call(self.callers[name])
            after = self.rows(written & self.tables)
            transaction.set_rollback(True)
        changed = [table for table, rows in self.rows(after).items() if rows != after[table]]
        return Answer(turned_away or bool(self.refusals), text, changed)

    def operation(self, name, given):
        about, raw = OPERATIONS[name], isinstance(given, bytes)
        own = {} if raw else self.filled(given)
        named = self.filled(routes.USUAL) | own
        query = {key: named[key] for key in about["query"] if key in named}
        body = {key: value for key, value in own.items() if key not in query and f"{{{key}}}" not in about["path"]}
        address = f"{about['path'].format(**named)}?{urlencode(query)}"
        return lambda caller: heard(caller.send(about["method"], address, given if raw else body))

    def page(self, path, fields=None):
        path, fields = self.filled([path, fields])

        def read(caller):
            response = caller.browser.get(path)
            self.refusals.clear()  # A page may look for what is not there. Only its status counts.
            return heard(response)

        return read if fields is None else lambda caller: heard(caller.post(path, fields))

    def tool(self, name, given):
        given = ({"cycle": "1"} if "cycle" in base.TOOLS[name].arguments.model_fields else {}) | self.filled(given)

        def call(caller):
            connect = lambda: Api("http://127.0.0.1", caller.token)  # noqa: E731
            parts, _ = contextvars.copy_context().run(calling.call, name, given, connect, remote=True)
            return False, str(parts)

        return call


def heard(response):
    assert response.status_code < 500
    to_sign_in = response.get("Location", "").startswith("/login/")
    text = response.getvalue().decode(errors="replace") + response.get("Location", "")
    response.client.cookies.pop("messages", None)
    return to_sign_in or response.status_code in (401, 403, 404), f"{response.status_code} {text}"


@pytest.fixture
def walk(operator, worker, repo, tmp_path, monkeypatch):
    operator.add_project(repo.path)
    things = furnish(operator, worker, tmp_path)
    callers = {role: Bearer(operator.token("vault", role, name=role)) for role in ROLES}
    callers |= {"runner": Bearer(things["runner_token"]), "signed_out": Bearer(), "Admin": operator}
    callers["outsider"] = Bearer(operator.token("shop", *ROLES))
    callers |= {name: colleague(operator, name) for name in (*map(str.capitalize, MEMBER_ROLES), "Outsider", "Nobody")}
    # What a person is in one project counts for nothing in another.
    operator.api("PATCH", "projects/shop/members", {"roles": {"Outsider": ["operator"], "Reviewer": ["operator"]}})
    roles = {role.capitalize(): [role] for role in MEMBER_ROLES} | {"operator": ["operator"]}
    operator.api("PATCH", "projects/vault/members", {"roles": roles})
    operator.api("POST", "invitations", {"email": f"{CANARY}@example.org", "roles": {"vault": ["viewer"]}})
    webhook = operator.api("POST", "webhooks", {"style": "slack", "url": "http://127.0.0.1/unused", "project": "vault"})
    things |= {"webhook": webhook["id"], "invitation": Invitation.objects.get().pk, "user": callers["Nobody"].user.pk}
    worker.messages.clear()
    monkeypatch.setattr(calling, "WAIT_SECONDS", 0)
    walk = Walk(callers, things)
    for kind in (Forbidden, NotFound):  # A page may show a refusal beside a form, and a batch in one of its rows.
        monkeypatch.setattr(kind, "__init__", noting(kind.__init__, walk.refusals))
    return walk


def noting(function, calls):
    return lambda *args, **options: calls.append(args) or function(*args, **options)


@contextlib.contextmanager
def without_the_vault():
    with transaction.atomic():
        vault = Project.objects.get(slug="vault")
        Event.objects.filter(project_id=vault.pk).delete()
        ChainHead.objects.update(number=Event.objects.last().number)
        vault.delete()
        yield
        transaction.set_rollback(True)


def in_turn(number, callers, allowed):
    """All who must be refused, and of those who are let in, one by turns: a refusal costs a fraction of the deed."""
    if "TEST_EVERY_ROLE" in os.environ:
        return callers
    always = (callers - allowed) | (callers & (OUTSIDERS | {"Viewer"}))
    others = sorted(callers - always)
    chosen = always | ({others[number % len(others)]} if others else set())
    return chosen if "Outsider" in allowed else chosen - {"Nobody"}


@pytest.mark.any_storage
def test_each_caller_gets_what_their_role_allows_and_an_outsider_cannot_tell_that_the_project_exists(walk):
    people, agents, admin = routes.PEOPLE | {"Admin", "signed_out"}, routes.tokens | {"outsider"}, {"Admin"}
    steps = [
        (name, who if name in routes.NO_PERSON else who | admin, people | agents, walk.operation(name, given))
        for name, (who, given) in routes.OPERATIONS.items()
    ]
    steps += [(asked, who | admin, people | {"coordinator"}, walk.page(*asked)) for who, *asked in routes.PAGES]
    steps += [(f"tool {name}", who, agents, walk.tool(name, given)) for name, (who, given) in routes.TOOLS.items()]
    faults, told = [], []
    for number, (step, allowed, callers, call) in enumerate(steps):
        for name in sorted(in_turn(number, callers, allowed)):
            answer = walk.answer(call, name)
            faults += [f"{step}: {name} {fault}" for fault in faults_in(answer, name, name in allowed, step)]
            if name in OUTSIDERS - {"signed_out"}:
                told.append((step, name, call, answer.text))
    with without_the_vault():
        for step, name, call, text in told:
            if NOISE.sub("", walk.answer(call, name).text) != NOISE.sub("", text):
                faults.append(f"{step}: {name} can tell that the project exists")
    assert not faults, "\n".join(faults)


def faults_in(answer, name, allowed, step):
    if answer.refused == allowed:
        yield f"was {'refused' if allowed else 'let in'}: {answer.text[:300]}"
    if answer.changed and (not allowed or name in ("Viewer", "Nobody")):
        yield f"changed {answer.changed}"
    if name not in ("Admin", "Operator") and "for-operators" in answer.text:
        yield "read a variable"
    if name in ("Viewer", "Nobody") and (offered := buttons(answer.text)) and step[0] not in routes.OWN:
        yield f"is offered {offered}"
    if name in OUTSIDERS and CANARY in answer.text and CANARY not in str(step):
        yield "saw the canary"
