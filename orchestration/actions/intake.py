"""Finding commits in a project's repository, and bringing them into our own copy. Never under the write lock."""

from collections.abc import Sequence
from typing import IO

from orchestration.git.repo import is_commit_id
from orchestration.models import Project
from orchestration.rules.errors import BadInput, GitFailed
from orchestration.rules.roles import Actor
from orchestration.rules.words import short


def named(project: Project, revision: str) -> str:
    """The commit that a checked revision names, or nothing. A branch comes before a tag of the same name."""
    if is_commit_id(revision):
        return revision
    source = project.source
    on_branch = source.branches(revision).get(revision)
    return on_branch or (source.local and source.local.commit_id(revision)) or project.store.commit_id(revision) or ""


def take_target(project: Project, tip: str, known: Sequence[str] = ()) -> None:
    if not project.store.take(project.source, tip, project.target_branch, known=known, check=False):
        raise GitFailed(f"The tip of {project.target_branch} could not be copied. Check it with `git fsck`.")


def bring_in(project: Project, commit: str, branch: str, known: Sequence[str] = ()) -> None:
    have = [known_commit for known_commit in (project.target_tip, *known) if known_commit]
    if not project.store.take(project.source, commit, branch, known=have):
        message = f"The server cannot find commit {short(commit)} in {project.repository}. Push it, or upload a bundle."
        raise BadInput(message, field="commit", code="commit_unreachable", data={"have": have})


def upload_bundle(actor: Actor, project: Project, bundle: IO[bytes]) -> list[str]:
    actor.require_role("upload commits", "writer", "coordinator", within=project.pk)
    return project.store.unbundle(bundle)
