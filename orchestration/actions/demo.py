"""The demo: a small real repository, and scripted work that goes through the real pipeline."""

import secrets

from django.conf import settings

from orchestration.formats import demo
from orchestration.git.sample import Sample
from orchestration.models import Project
from orchestration.queries.workstreams import parts_of
from orchestration.rules.roles import Actor

from . import briefs, desk, projects, questions, submissions


def start_demo(operator: Actor) -> Project:
    operator.require_admin("start the demo")
    if existing := Project.objects.filter(is_demo=True).first():
        return existing
    sample = Sample.create(settings.HOME / "demo" / secrets.token_hex(4) / "pantry", demo.START)
    slug = "demo" if not Project.objects.filter(slug="demo").exists() else f"demo-{secrets.token_hex(2)}"
    project = projects.add_project(operator, str(sample.path), slug, now=True)
    Project.objects.filter(pk=project.pk).update(is_demo=True)
    projects.confirm_conventions(operator, project, project.conventions)
    project.refresh_from_db()
    agent = Actor("demo script (agent)", roles=("coordinator", "writer"), project_id=project.pk)
    for scene in demo.SCENES:
        cycle = briefs.open_cycle(agent, project, scene.draft, after=scene.after.split())
        if scene.files:
            sample.commit(cycle.branch, scene.files, cycle.title, f"cycle/{scene.after}" if scene.after else "main")
            submissions.submit(agent, cycle, summary=scene.summary, claimed_exit=0)
        for part, files in zip(parts_of(cycle), scene.parts.values(), strict=True):
            sample.commit(part.branch, files, part.title, "main")
            submissions.submit(agent, part, summary=scene.summary, claimed_exit=0)
        if scene.axis:
            desk.escalate(agent, cycle, scene.axis, scene.question, scene.options)
        elif scene.question:
            questions.ask(agent, project, cycle, scene.question, scene.options)
    return project
