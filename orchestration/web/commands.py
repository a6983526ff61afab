"""Where the palette can take a person. The browser adds the navigation, and the tabs and buttons of the open page."""

from collections.abc import Iterator
from typing import NamedTuple

from django.urls import reverse

from orchestration.models import Project
from orchestration.queries import access, cycles
from orchestration.queries.words import words_of
from orchestration.rules.roles import BEYOND_REVIEW, Actor

from .reading import titles

MOST_IN_A_GROUP = 6
PAGES = {
    "decided": "Decided requests",
    "account": "Your account, password and second factor",
    "notifications": "Notifications",
    "deliveries": "Deliveries of mail and webhooks",
    "workflows": "Workflow records",
    "designs": "Designs",
}
FOR_ADMINISTRATORS = {"people": "People and invitations", "webhooks": "Webhooks", "system": "System and workers"}


class Command(NamedTuple):
    label: str
    url: str


def commands(actor: Actor, typed: str) -> dict[str, list[Command]]:
    """By group. With nothing typed, the likeliest."""
    projects = list(access.projects(actor).only("slug", "state"))
    groups = {} if typed else {"Open cycles": _open_cycles(actor)}
    groups |= {"Actions": _actions(actor, projects), "Projects": _projects(actor, projects, inside=bool(typed))}
    if typed:
        pages = PAGES | (FOR_ADMINISTRATORS if actor.is_admin else {})
        groups["Pages"] = (Command(label, reverse(name)) for name, label in pages.items())
        groups["Manual"] = (Command(title, reverse("manual_page", args=[file])) for file, title in titles().items())
    starts = [f" {word}" for word in words_of(typed.lower())]
    return {
        name: [each for each in group if all(start in f" {each.label.lower()}" for start in starts)][:MOST_IN_A_GROUP]
        for name, group in groups.items()
    }


def _actions(actor: Actor, projects: list[Project]) -> Iterator[Command]:
    if any(actor.holds("coordinator", within=project.pk) for project in projects):
        yield Command("New cycle", reverse("new_cycle"))
    if any(actor.holds(*BEYOND_REVIEW, within=project.pk) for project in projects):
        yield Command("Write a message", reverse("write_message"))
    if actor.is_admin:
        yield Command("Add a repository", reverse("add_project"))
        yield Command("Add a mailbox", reverse("new_mailbox"))
        yield Command("Invite someone", reverse("people") + "#invite")


def _projects(actor: Actor, projects: list[Project], *, inside: bool) -> Iterator[Command]:
    yield from (Command(project.slug, project.get_absolute_url()) for project in projects)
    for project in projects if inside else ():
        slug, pages = project.slug, {"members": "People", "runner": "Runner"}
        if actor.operates(project.pk):
            pages = {"conventions": "Conventions", "screens_setup": "Screens"} | pages
        yield Command(f"Cycles of {slug}", f"{reverse('cycles')}?project={slug}")
        yield from (Command(f"{label} of {slug}", reverse(name, args=[slug])) for name, label in pages.items())


def _open_cycles(actor: Actor) -> Iterator[Command]:
    found = access.cycles(actor).select_related(None).select_related("project").only("key", "title", "project__slug")
    for cycle in cycles.search(found, "open")[:MOST_IN_A_GROUP]:
        yield Command(f"{cycle.project.slug} {cycle.key}: {cycle.title}", cycle.get_absolute_url())
