"""The people of a project, and their roles."""

from django.contrib.auth.models import User
from django.db.models import QuerySet

from orchestration.models import Project
from orchestration.rules.errors import NotFound
from orchestration.rules.words import one_line


def people() -> QuerySet[User]:
    """Everyone who can sign in."""
    return User.objects.filter(is_active=True, is_superuser=True).order_by("username")


def named(username: str) -> User:
    if found := people().filter(username=username).first():
        return found
    raise NotFound(f"Nobody here is called {one_line(username)!r}. Invite them under Settings.")


def roles_in(project: Project) -> dict[User, list[str]]:
    given = dict(project.members.values_list("user", "roles"))
    return {user: given.get(user.pk, []) for user in people()}
