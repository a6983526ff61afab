"""A person's marks on the files that they have read. A mark is no event."""

from orchestration.models import Cycle, Viewed
from orchestration.rules.errors import BadInput
from orchestration.rules.limits import require_within
from orchestration.rules.roles import Actor

from .base import writing

LONGEST_VERSION = 160


def mark(actor: Actor, cycle: Cycle, path: str, version: str, *, viewed: bool) -> None:
    actor.require_session("mark a file as viewed")
    require_within("path", path, field="path")
    if not path or not 0 < len(version) <= LONGEST_VERSION:
        raise BadInput("A viewed mark needs a file and its version. Reload the page.")
    fields = {"cycle": cycle, "by": actor.name, "path": path, "version": version}
    with writing():
        Viewed.objects.filter(**fields).delete()
        if viewed:
            Viewed.objects.create(**fields)
