"""Who may decide a kind of request in a project, and how many of them must agree."""

from collections.abc import Collection
from typing import Literal, get_args

from .roles import spoken
from .strict import Strict

Role = Literal["operator", "contract_owner", "coordinator", "reviewer", "viewer"]
MEMBER_ROLES: tuple[str, ...] = get_args(Role)


class Rule(Strict):
    role: Literal["", "operator", "contract_owner", "coordinator", "reviewer"] = ""  # Empty: operators and admins.
    people: Literal[1, 2] = 1  # who must approve. One is always enough to refuse.

    def bars(self, roles: Collection[str], admin: bool) -> str:
        """Why someone with these roles in the project may not decide. It follows their name."""
        if set(roles) == {"viewer"}:
            return "is only a viewer"
        needed = self.role or "operator"
        return "" if needed in roles or (admin and not self.role) else f"lacks the role {spoken(needed)}"

    def covers(self, other: "Rule") -> bool:
        """Whether a decision under this rule may also settle what the other is for."""
        return self.people >= other.people and other.role in ("", self.role)

    @property
    def demand(self) -> str:
        if self.people == 2:
            return f"two {spoken(self.role)}s" if self.role else "two people"
        return f"the role {spoken(self.role)}" if self.role else ""


USUAL = Rule()
