"""Adding a repository, and confirming how it works."""

import re
import secrets
import shutil
from collections.abc import Mapping

from orchestration.formats.prompts import SKILLS, WITH_SKILLS
from orchestration.formats.text import path_text
from orchestration.git.blobs import reading
from orchestration.git.recorded import has_records
from orchestration.git.repo import check_branch
from orchestration.git.source import Source, locate
from orchestration.models import Project
from orchestration.models.sealed import seal
from orchestration.queries.access import whole_cycles
from orchestration.rules import kinds
from orchestration.rules.brief import Why, following
from orchestration.rules.conventions import REACH_THE_HOST, Conventions, check_variable_name
from orchestration.rules.errors import BadInput, GitFailed, Problem, Refused
from orchestration.rules.limits import require_within
from orchestration.rules.proposal import propose
from orchestration.rules.roles import CYCLEGATE, Actor
from orchestration.rules.words import one_line, some

from . import approvals, indexing, intake, retention, runs, scheduling
from .base import enqueue, record, writing
from .briefs import write_revision
from .settle import changing

SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


def add_project(
    actor: Actor, repository: str, slug: str = "", target_branch: str = "", credential: str = "", *, now: bool = False
) -> Project:
    """Check what was typed, then read the repository: in a worker, or with `now` before returning."""
    actor.require_admin("add a repository")
    location, embedded = locate(repository)
    credential = credential or embedded
    slug = slug or _slug_of(location)
    if not SLUG.fullmatch(slug) or slug == "new":
        message = f"{one_line(slug)!r} cannot name a project. Use up to 64 lower-case letters, digits, - and _."
        raise BadInput(message, field="slug")
    source = Source(location, credential)
    branches = source.branches()
    if not branches:
        raise BadInput(f"{location} has no commits yet. Make one, and add it again.", field="repository")
    target_branch = check_branch(target_branch or source.default_branch(branches), "target_branch")
    if target_branch not in branches:
        message = f"{location} has no branch {target_branch}. It has: {some(list(branches), 8)}."
        raise BadInput(message, field="target_branch")
    with writing():
        if Project.objects.filter(slug=slug).exists():
            raise Refused(f"There is already a project called {slug}. Choose another name.", field="slug")
        project = Project.objects.create(
            slug=slug,
            folder=f"{slug}-{secrets.token_hex(4)}",
            repository=location,
            target_branch=target_branch,
            target_tip=branches[target_branch],
            sealed_credential=seal(credential),
        )
        record(actor, "project.added", f"added {location}", project, slug=slug, target_branch=target_branch)
        if not now:
            enqueue("read_project", project.pk)
    if now:
        read_project(project)
        project.refresh_from_db()
        if project.state == Project.State.FAILED:
            remove_project(actor, project)
            raise GitFailed(project.problem, field="repository")
    return project


def _slug_of(location: str) -> str:
    name = re.split(r"[/:]", location.rstrip("/"))[-1].lower().removesuffix(".git")
    return re.sub(r"[^a-z0-9_]+", "-", name).strip("-_")[:64]


def read_project(project: Project) -> None:
    """Copy the target branch, and propose conventions from its files."""
    store = project.store
    with store.exclusive("read") as alone:
        if not alone or not Project.objects.filter(pk=project.pk, state=Project.State.READING).exists():
            return
        try:
            store.create(project.target_tip)
            intake.take_target(project, project.target_tip)
            store.complete(project.source, project.target_tip)
            blobs = {path_text(path): blob for path, (_, blob) in store.entries(project.target_tip).items()}
            with reading(store) as reader:
                proposed = propose(list(blobs), lambda path: reader.read(blobs[path]))
            skills = WITH_SKILLS if f"{SKILLS}/alpha/SKILL.md" in blobs else {}
            found: dict[str, object] = {"conventions_data": proposed.model_dump() | skills}
            state, text = Project.State.PROPOSED, "proposed conventions"
            recorded = has_records(store, [project.target_tip])
        except Problem as problem:
            found, state, text = {"problem": problem.message}, Project.State.FAILED, "could not read the repository"
        with writing():
            Project.objects.filter(pk=project.pk).update(state=state, **found)
            record(CYCLEGATE, "project.read", text, project)
            if state == Project.State.PROPOSED and recorded and Project.objects.filter(pk=project.pk).exists():
                indexing.queue_reading(project)


def confirm_conventions(
    actor: Actor, project: Project, conventions: Conventions, secrets: Mapping[str, str | None] | None = None
) -> None:
    """Open cycles follow, for whatever they took unchanged from the old conventions. A secret of None is removed."""
    actor.require_person("confirm conventions", within=project.pk)
    for name, value in (secrets or {}).items():
        check_variable_name(name, "secrets")
        require_within("command", value or "", field="secrets")
    if conventions.copy_in and not project.source.local:
        raise BadInput("Files can be copied in only from a repository given by path. Use secrets.", field="copy_in")
    with writing():
        project = Project.objects.get(pk=project.pk)
        if project.state not in (Project.State.PROPOSED, Project.State.READY):
            raise Refused(f"{project.slug} has not been read yet. Wait for that to finish.")
        old = project.conventions
        for name, words in REACH_THE_HOST.items():
            if getattr(old, name) != getattr(conventions, name):
                actor.require_admin(f"change {words}")
        only_rows = project.state == Project.State.READY and not secrets and old.contract != conventions.contract
        only_rows = only_rows and old.model_copy(update={"contract": conventions.contract}) == conventions
        if secrets:
            project.sealed_secrets = seal({k: v for k, v in {**project.secrets, **secrets}.items() if v is not None})
        project.conventions_data, project.state = conventions.model_dump(), Project.State.READY
        project.save()
        record(actor, "project.confirmed", "confirmed the conventions", project, conventions=project.conventions_data)
        if not only_rows:
            runs.try_commands(actor, project)
    for cycle in whole_cycles().filter(project=project, landed="", landing="", whole=None).exclude(halt="cancelled"):
        if following(cycle.brief, old, conventions) != cycle.brief:
            with changing(cycle) as cycle:
                why = Why(
                    "The project's conventions changed", "All work on this axis", f"the convention of {project.slug}"
                )
                brief = following(cycle.brief, old, conventions)
                confirmed = only_rows and approvals.speaks_for(actor, project, kinds.PLAN)
                write_revision(actor, cycle, brief, "followed the new conventions", why, confirmed=confirmed)


def set_credential(actor: Actor, project: Project, credential: str) -> None:
    actor.require_admin("change the access token")
    Source(project.repository, credential).branches(project.target_branch)
    with writing():
        Project.objects.filter(pk=project.pk).update(sealed_credential=seal(credential), problem="")
        record(actor, "project.credential", "changed the access token", project)


def remove_project(actor: Actor, project: Project) -> None:
    """Its events stay in the history. The user's repository is not touched."""
    actor.require_admin("remove a project")
    with writing():
        scheduling.cancel(project.runs.all(), "the project was removed")
        record(actor, "project.removed", f"removed the project {project.slug}", project)
        Project.objects.filter(pk=project.pk).delete()
    for folder in (project.store_path, project.cache, project.hubs):
        shutil.rmtree(folder, ignore_errors=True)
    retention.remove_files_of(project)
