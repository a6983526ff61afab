"""For templates, so that a page offers only what the person may do. The actions are what refuse the rest.

`actor|reviews:cycle` asks about a project, or about a row of one. Without the argument it asks about any project.
"""

from collections.abc import Callable, Iterable
from typing import Any

from django import template
from django.contrib.auth.models import User

from orchestration.models import Project, Request
from orchestration.rules.roles import BEYOND_REVIEW, ROLES, Actor

register = template.Library()
QUESTIONS = {
    "operates": ("operator",),
    "owns_contract": ("contract_owner",),
    "coordinates": ("coordinator",),
    "reviews": ("reviewer",),
    "steers": BEYOND_REVIEW,
    "acts": ROLES,
}


def _asking(powers: tuple[str, ...]) -> Callable[..., bool]:
    def ask(actor: Actor, about: Any = None) -> bool:
        if about is None:
            return actor.is_admin or any(actor.holds(*powers, within=project) for project in actor.memberships)
        return actor.holds(*powers, within=about.pk if isinstance(about, Project) else about.project_id)

    return ask


for name, powers in QUESTIONS.items():
    register.filter(name, _asking(powers))


@register.simple_tag(takes_context=True)
def deciders(context: Any, asked: Request) -> list[User]:
    return list(context["roster"]().deciders(asked.project_id, asked.rule))


@register.simple_tag(takes_context=True)
def decides_any(context: Any, cards: Iterable[Any]) -> bool:
    return any(context["request"].user in deciders(context, card.request) for card in cards)


@register.simple_tag(takes_context=True)
def colleagues(context: Any, projects: Iterable[Project]) -> list[User]:
    found = {user for project in projects for user in context["roster"]().roles_in(project.pk)}
    return sorted(found, key=lambda user: user.username)
