"""Fills the database of a stopped server. It runs in a process of its own, with that server's settings."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import connection

from orchestration.actions import retention
from orchestration.models import Membership, Project, Token
from orchestration.queries.access import token_digest
from orchestration.queries.history import first_break, head
from tests.support import history, samples
from tests.support.server import HASH

from .crowd import AGENTS, secret

PROJECTS, CYCLES, EVENTS = 20, 100_000, 2_000_000


def seed() -> None:
    with connection.cursor() as cursor:
        for pragma in ("journal_mode=OFF", "synchronous=OFF", "cache_size=-500000") * (connection.vendor == "sqlite"):
            cursor.execute(f"PRAGMA {pragma}")
        retention.FOLLOWED_FOR = timedelta()  # Old logs have long since moved to the storage.
        retention.tidy()
        history.add_projects(PROJECTS)
        history.grow(samples.MIX, CYCLES, EVENTS)
        assert head().number == EVENTS and not first_break(0, 2_000) and not first_break(EVENTS - 2_000)
        projects, member = list(Project.objects.order_by("id")), User.objects.create(username="member", password=HASH)
        Membership.objects.bulk_create(Membership(project=p, user=member, roles=["operator"]) for p in projects[::2])
        Token.objects.bulk_create(
            Token(project=project, name=f"agent-{n}", roles=["writer"], digest=token_digest(secret(project.slug, n)))
            for project in projects
            for n in range(AGENTS // 5)
        )
        # What autovacuum would have done over the years, and what would have reached the disk long ago.
        for statement in ("VACUUM ANALYZE", "CHECKPOINT") * (connection.vendor == "postgresql"):
            cursor.execute(statement)
