"""The whole product in the test's own process: the real CLI, API, actions and tasks, without sockets or a broker."""

import contextlib
import io
import json
import os
import sys
import threading
from collections import deque
from unittest import mock

from celery import current_app
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

import orchestration.workers.tasks  # noqa: F401  (registers the tasks)
from orchestration.client.main import main

from .people import Operator, Result


class Worker:
    """Holds the messages that actions send, until a test lets them run."""

    def __init__(self):
        self.messages = deque()

    def send_task(self, name, args, **options):
        self.messages.append((name, args))

    def step(self):
        name, args = self.messages.popleft()
        current_app.tasks[name](*args)

    def drain(self):
        for _ in range(1_000):
            if not self.messages:
                return
            self.step()
        raise AssertionError("The tasks never came to an end.")

    def sweep(self):
        self.messages.append(("sweep", []))
        self.drain()


class InlineOperator(Operator):
    def __init__(self, name="operator", admin=True):
        self.user = User.objects.create_user(name, f"{name}@example.org", "a long phrase", is_superuser=admin)
        self.browser = Client(enforce_csrf_checks=True, HTTP_HOST="127.0.0.1")
        self.browser.force_login(self.user)
        self.browser.get("/settings/")
        self.csrf = self.browser.cookies["csrftoken"].value

    def send(self, method, path, body=None, **headers):
        data = body if isinstance(body, str | bytes) else json.dumps({} if body is None else body)
        return self.browser.generic(
            method, path, data, "application/json", headers={"X-CSRFToken": self.csrf, **headers}
        )

    def page(self, path):
        response = self.browser.get(path, follow=True)
        assert response.status_code == 200, response.text
        return response.text

    def post(self, path, fields, **options):
        return self.browser.post(path, {"csrfmiddlewaretoken": self.csrf, **fields}, **options)


class Bearer(Operator):
    """The same calls with a token, or with no credential at all."""

    def __init__(self, token=""):
        self.token = token
        self.browser = Client(HTTP_HOST="127.0.0.1", headers={"Authorization": f"Bearer {token}"} if token else {})

    def send(self, method, path, body=None):
        data = body if isinstance(body, bytes) else json.dumps(body or {})
        return self.browser.generic(method, path, data, "application/json")

    def post(self, path, fields):
        return self.browser.post(path, fields)


def transport(worker):
    """Stands in for the CLI's HTTP connection. Whenever the CLI would wait, the worker catches up."""

    def send(api, method, path, body, headers, patience):
        if "wait=" in path:
            assert worker.messages or "wait=45" not in path, "The command would wait for ever."
            worker.drain()
        data = body.read() if hasattr(body, "read") else body or b""
        others = {name: value for name, value in headers.items() if not name.startswith("Content-")}
        response = Client(HTTP_HOST="127.0.0.1").generic(method, path, data, headers["Content-Type"], headers=others)
        if threading.current_thread() is not threading.main_thread():
            connection.close()  # PostgreSQL would not drop the database under it.
        return response.status_code, response.getvalue()

    return send


def cli(*args, directory, token="", feed=""):
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.dict(os.environ, {"CYCLEGATE_TOKEN": token}),
        mock.patch.object(sys, "argv", ["cyclegate", *map(str, args)]),
        mock.patch.object(sys, "stdin", io.StringIO(feed)),
        contextlib.chdir(directory),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        code = main()
    return Result(code, out.getvalue(), err.getvalue())


class Agent:
    def __init__(self, repo, token):
        self.repo, self.token = repo, token

    def run(self, *args, feed=""):
        return cli(*args, directory=self.repo.path, token=self.token, feed=feed)

    def open(self, *options, boundary="src/**", title="Retry failed uploads"):
        result = self.run("open", title, "--boundary", boundary, "--switch", "--json", *options)
        assert result.code == 0, result.err
        return result.json["id"]

    def open_brief(self, text):
        self.repo.write({".git/brief.yaml": text})
        result = self.run("open", "-f", ".git/brief.yaml", "--switch")
        assert result.code == 0, result.err

    def submit(self, files=None, *options):
        """Commits the files, if any are given, and returns when the runs have ended."""
        if files is not None:
            self.repo.commit(files)
        result = self.run("submit", "--wait", "--json", *options)
        assert "requirements" in result.json, result.err
        return result

    def work(self, files, *options, **named):
        """A new cycle with this work submitted."""
        self.open(*options, **named)
        return self.submit(files)

    def status(self, *cycle):
        return self.run("status", *cycle, "--json")

    def log(self, *cycle):
        return self.run("log", *cycle).out
