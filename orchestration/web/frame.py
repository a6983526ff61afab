"""What every template is given, for the navigation and the notices around a page."""

from functools import cache, partial
from typing import Any

from django.http import HttpRequest

from orchestration.queries import disk, health, members, navigation
from orchestration.rules.boundary import ANYWHERE

# The part of the navigation that a module's pages belong to, where that has another name.
SECTIONS = {
    "deciding": "queue",
    "mailboxes": "inbox",
    **dict.fromkeys(("briefs", "delivery", "runs"), "cycles"),
    **dict.fromkeys(("designs", "packages", "workflows"), "records"),
    **dict.fromkeys(
        ("members", "notifications", "people", "projects", "runner", "screens_setup", "system"), "settings"
    ),
}


def frame(request: HttpRequest) -> dict[str, Any]:
    if not hasattr(request, "actor"):
        return {}
    module = request.resolver_match.func.__module__.rpartition(".")[2] if request.resolver_match else ""
    # An open page that looks again must not use up the notices that are meant for the next one.
    unseen = "Cyclegate-Live" in request.headers or "HX-Request" in request.headers
    return ({"messages": ()} if unseen else {}) | {
        "actor": request.actor,
        "section": SECTIONS.get(module, module),
        "waiting": cache(partial(navigation.waiting, request.actor)),
        "roster": cache(members.Roster),
        "has_records": partial(navigation.has_records, request.actor),
        "at_desk": cache(partial(navigation.at_desk, request.actor)),
        "in_inbox": cache(partial(navigation.in_inbox, request.actor)),
        "parts": health.parts,
        "disk_shortage": request.actor.is_admin and cache(disk.shortage),
        "anywhere": ANYWHERE,
    }
