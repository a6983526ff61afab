import gc
import os
import secrets
from urllib.parse import urlsplit

import pytest
from celery import current_app
from django.test import TransactionTestCase
from hypothesis import settings as hypothesis

from orchestration.client.api import Api
from orchestration.workers import sandbox

from .support import databases, inline, needs
from .support.mail import later, mails, smtp  # noqa: F401  (fixtures)
from .support.repos import GIT_ENV, Repository
from .support.server import Server

ABOUT_STORAGE = {
    *("backups", "bad_input", "decisions", "deployment", "display", "drill", "inbox", "insights", "machines"),
    *("members", "notifications", "people", "prepared", "queue", "queue_server", "retention", "retries"),
    *("runner_claims", "scale", "search", "server", "system", "workflows"),
}

hypothesis.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.load_profile("seeded")
TransactionTestCase._fixture_teardown = databases.empty


def pytest_addoption(parser):
    parser.addoption(
        "--storage-only", action="store_true", help="run what another database or broker is likeliest to change"
    )


def pytest_collection_finish():
    gc.freeze()  # Every later collection would walk all that the imports and the test list hold.


def pytest_collection_modifyitems(config, items):
    """One case of each test that is about storage, and of every fifth other test that touches it."""
    if not config.getoption("storage_only"):
        return
    first_cases = {}
    for item in items:
        if {"transactional_db", "db", "stack"} & set(item.fixturenames) and not item.get_closest_marker("any_storage"):
            odd_values = item.path.stem == "test_bad_input"  # Its cases are what a database may choke on.
            first_cases.setdefault(item.nodeid if odd_values else (item.path, item.originalname), item)
    kept = {
        item
        for place, item in enumerate(first_cases.values())
        if item.path.stem.removeprefix("test_") in ABOUT_STORAGE or place % 5 == 0
    }
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


@pytest.fixture(autouse=True)
def _own_surroundings(monkeypatch, tmp_path):
    for name, value in (GIT_ENV | {"XDG_CONFIG_HOME": str(tmp_path / "config")}).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def repo(tmp_path):
    return Repository.create(tmp_path / "shop")


@pytest.fixture
def worker(transactional_db, monkeypatch):
    worker = inline.Worker()
    monkeypatch.setattr(current_app._get_current_object(), "send_task", worker.send_task)
    monkeypatch.setattr(Api, "send", inline.transport(worker))
    return worker


@pytest.fixture
def operator(worker):
    return inline.InlineOperator()


@pytest.fixture
def connect(operator, worker):
    """Adds a repository, and gives an agent that works in it (or in `works_in`)."""

    def connect(repo, works_in=None, **options):
        token = operator.add_project(getattr(repo, "path", repo), **options)
        worker.drain()
        return inline.Agent(works_in or repo, token)

    return connect


@pytest.fixture
def agent(connect, repo):
    return connect(repo)


@pytest.fixture
def sandboxed():
    needs.need(sandbox.isolation() == "files", "bubblewrap")


@pytest.fixture(params=["files", "none"])
def isolation(request, settings):
    settings.SANDBOX = {"files": "on", "none": "off", "full": "full"}[request.param]
    needs.need(sandbox.isolation() == request.param, "bubblewrap")
    return request.param


@pytest.fixture(scope="session")
def _migrated(tmp_path_factory):
    with databases.migrated(tmp_path_factory.mktemp("migrated")) as copy:
        yield copy


@pytest.fixture
def stack(_migrated, tmp_path):
    """The settings for a PostgreSQL database and a Redis of this test's own, where those are named."""
    with _migrated(tmp_path / "server/data") as stack:
        if redis := os.environ.get("TEST_REDIS_URL"):
            stack["REDIS_URL"] = f"{redis}/{os.environ.get('PYTEST_XDIST_WORKER', 'gw0').removeprefix('gw')}"
        yield stack


@pytest.fixture
def storage_url(tmp_path):
    """A shared storage of this test's own: in the bucket of TEST_STORAGE_URL, or else in a folder."""
    bucket = urlsplit(os.environ.get("TEST_STORAGE_URL", ""))
    return bucket._replace(path=f"/{secrets.token_hex(4)}").geturl() if bucket.scheme else f"file://{tmp_path}/storage"


@pytest.fixture
def new_server(tmp_path, request, stack):
    """Makes real servers: on SQLite and the embedded broker, or on PostgreSQL and Redis."""

    def new_server(**options):
        server = Server(tmp_path / "server", **stack | options)
        request.addfinalizer(server.stop)
        return server

    return new_server


@pytest.fixture
def server(new_server):
    started = new_server().start()
    yield started
    assert "Traceback" not in started.output.read_text()
