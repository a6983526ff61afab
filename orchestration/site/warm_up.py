"""What the first look at a cycle would otherwise wait for, done once the web process is up."""

from contextlib import suppress

from django.conf import settings
from django.db import connection
from django.template.loader import get_template

from orchestration.queries.access import whole_cycles
from orchestration.queries.cycles import current_checks, warnings
from orchestration.queries.gate import verdict_for
from orchestration.rules.verdict import OPEN

TEMPLATES = ("cycles/cycle.html", "cycles/actions.html", "cycles/diff.html", "diffs/*.html")


def warm_up() -> None:
    """It compiles templates, and has the gate's queries built. Whatever fails here, a request will report."""
    folder = settings.ASSETS / "templates"
    with suppress(Exception):
        for cycle in whole_cycles().filter(stage__in=OPEN).exclude(last_merge=None).order_by("-changed_at")[:1]:
            verdict_for(cycle)
            warnings(cycle, current_checks(cycle))
            for file in (file for pattern in TEMPLATES for file in folder.glob(pattern)):
                get_template(str(file.relative_to(folder)))
    connection.close()
