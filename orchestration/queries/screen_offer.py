"""What a project that has not set up screens is offered."""

from functools import lru_cache
from pathlib import Path

from orchestration.git.blobs import reading
from orchestration.git.store import Store
from orchestration.models import Project
from orchestration.rules.screens import Screens
from orchestration.rules.ui_proposal import proposed_screens, ui_patterns

from .findings import blobs_of


def proposed_paths(project: Project) -> list[str]:
    return _patterns(project.store.path, project.target_tip)


@lru_cache(maxsize=64)
def _patterns(store: Path, commit: str) -> list[str]:
    return ui_patterns(Store(store).paths(commit))


def offer(project: Project) -> list[str]:
    """The UI paths to propose, unless the project has none, has chosen its own, or has declined."""
    conventions = project.conventions
    chosen = project.declined_screens or conventions.ui or conventions.screens.named
    return [] if chosen else proposed_paths(project)


def proposed_app(project: Project) -> Screens:
    blobs = blobs_of(project.store.path, project.target_tip)
    setups = {check.directory: check.setup for check in project.conventions.checks}
    with reading(project.store) as reader:
        return proposed_screens(list(blobs), lambda path: reader.read(blobs[path]), setups)
