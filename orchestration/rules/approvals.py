"""Who may decide a kind of request in a project, and how many of them must agree."""

from collections.abc import Collection
from typing import Literal, get_args

from .conventions import Strict

Role = Literal["operator", "contract_owner", "coordinator", "reviewer", "viewer"]
MEMBER_ROLES: tuple[str, ...] = get_args(Role)


class Rule(Strict):
    role: Literal["", "operator", "contract_owner", "coordinator", "reviewer"] = ""
    people: Literal[1, 2] = 1  # who must approve. One is always enough to refuse.

    def bars(self, roles: Collection[str]) -> str:
        """Why someone with these roles in the project may not decide. It follows their name."""
        if self.role and self.role not in roles:
            return f"lacks the role {spoken(self.role)}"
        return "is only a viewer" if set(roles) == {"viewer"} else ""

    @property
    def demand(self) -> str:
        if self.people == 2:
            return f"two {spoken(self.role)}s" if self.role else "two people"
        return f"the role {spoken(self.role)}" if self.role else ""


ANYONE = Rule()


def spoken(role: str) -> str:
    return role.replace("_", " ")
