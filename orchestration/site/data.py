"""`cyclegate backup` and `cyclegate restore`."""

import json
from pathlib import Path
from typing import Any

from django.conf import settings

from orchestration.queries import history
from orchestration.rules.errors import Refused
from orchestration.rules.words import count

from . import backup, upgrade
from .home import using


def _say(done: str, path: Path, manifest: dict[str, Any], as_json: bool) -> None:
    facts = {name: manifest[name] for name in ("made_at", "projects", "events")}
    held = f"{count(facts['projects'], 'project')} and {count(facts['events'], 'event')}"
    print(json.dumps({"ok": True, "file": str(path), **facts}) if as_json else done.format(held=held, path=path))


def back_up(path: Path, as_json: bool) -> None:
    _say("Wrote {held} to {path}. It holds secrets, so keep it private.", path, backup.write(path), as_json)


def restore(path: Path, as_json: bool) -> None:
    with using(settings.HOME, alone=True):
        manifest = backup.restore(path)
        upgrade.migrate(back_up=False)
        upgrade.publish_commits()
        if broken := history.first_break():
            raise Refused(f"The data is restored, but {broken}, so every cycle is blocked. Use an earlier backup.")
    _say("Restored {held} from {path}. The history is whole.", path, manifest, as_json)
