"""The people of a project, and their roles."""

from collections import defaultdict
from typing import Any

from django.contrib.auth.models import User
from django.db.models import F, QuerySet

from orchestration.models import Project
from orchestration.models.prepared import prepared
from orchestration.rules.approvals import Rule
from orchestration.rules.errors import NotFound
from orchestration.rules.words import one_line


def people() -> QuerySet[User]:
    """Everyone who can sign in."""
    return User.objects.filter(is_active=True).order_by("username")


def named(username: str) -> User:
    if found := people().filter(username=username).first():
        return found
    raise NotFound(f"Nobody here is called {one_line(username)!r}. An administrator invites people under Settings.")


def _with_roles(users: QuerySet[User]) -> QuerySet[Any]:
    return users.annotate(project=F("memberships__project"), held=F("memberships__roles"))


_everyone = prepared(lambda: _with_roles(people()))


class Roster:
    """Who is in which project, from one query."""

    def __init__(self, users: QuerySet[User] | None = None):
        self._roles: dict[User, dict[int | None, list[str]]] = defaultdict(dict)
        self._deciders: dict[tuple[int, str], list[User]] = {}  # A page asks for each of its cards.
        for user in _everyone() if users is None else _with_roles(users):
            self._roles[user][user.project] = user.held

    def roles_in(self, project: int) -> dict[User, list[str]]:
        """Its members, and the administrators."""
        return {user: by.get(project, []) for user, by in self._roles.items() if user.is_superuser or project in by}

    def deciders(self, project: int, rule: Rule) -> list[User]:
        if (key := (project, rule.role)) not in self._deciders:
            inside = self.roles_in(project).items()
            self._deciders[key] = [user for user, roles in inside if not rule.bars(roles, user.is_superuser)]
        return self._deciders[key]


def in_charge(everyone: dict[User, list[str]]) -> list[str]:
    """Who may change a project's roles and rules: its operators or, until it has one, the administrators."""
    operators = [user for user, roles in everyone.items() if "operator" in roles]
    return [user.username for user in operators or [user for user in everyone if user.is_superuser]]


def roles_in(project: Project) -> dict[User, list[str]]:
    return Roster().roles_in(project.pk)
