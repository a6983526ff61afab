"""Who is acting, and what they may do. Identity comes from the credential, never from git's author field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .errors import Forbidden

ROLES = ("coordinator", "writer", "reviewer", "visual_judge", "contract_owner", "runner")
# A visual judge must see no source, diff or log.
READERS = ("coordinator", "writer", "reviewer", "contract_owner", "runner")
JUDGES = ("reviewer", "visual_judge")  # They hand in verdicts, where the others hand in work.
CODE_PREFIX = "cgi_"  # starts a one-time code, where `cg_` starts a token

BEYOND_REVIEW = tuple(role for role in READERS if role != "reviewer")

# What a person's role in a project lets them do there, in the words for a token's roles.
POWERS = {
    "operator": ("operator", *ROLES),
    "contract_owner": ("contract_owner",),
    "coordinator": ("coordinator", "writer"),
    "reviewer": JUDGES,
    "viewer": (),
}

AGENT = " (agent)"  # No username can hold a space, so an agent cannot pass for a person in the history.


def spoken(role: str) -> str:
    return role.replace("_", " ")


@dataclass(frozen=True)
class Actor:
    """`within` is the id of the project that is acted on. Where it is left out, no person but an administrator passes.

    Nor does a member get by without a check: `require_cleared` guards the history, so their transaction is undone.
    """

    name: str
    is_person: bool = False
    roles: tuple[str, ...] = ()  # a token's
    project_id: int | None = None  # A token is good for one project.
    token_id: int | None = None
    for_one_job: bool = False  # A runner's agent. It reaches only `cycle_id`, which `queries/access.py` sees to.
    cycle_id: int | None = None
    user_id: int | None = None
    is_admin: bool = False
    # A person's roles, by project. An administrator is an operator everywhere, so theirs are not loaded.
    memberships: Mapping[int, Sequence[str]] = field(default_factory=dict, compare=False)
    cleared: set[int] = field(default_factory=set, compare=False)  # the projects in which a check has passed

    def holds(self, *powers: str, within: int) -> bool:
        """Whether this is a person with one of these powers."""
        held = ["operator"] if self.is_admin else self.memberships.get(within, ())
        return any(power in POWERS[role] for role in held for power in powers)

    def operates(self, within: int) -> bool:
        return self.holds("operator", within=within)

    def require_admin(self, deed: str) -> None:
        self.require_session(deed)
        if not self.is_admin:
            raise Forbidden(f"Only an administrator can {deed}. Ask one.")

    def require_person(self, deed: str, *powers: str, within: int = 0) -> None:
        """An operator, or a person with one of these powers. Never a token."""
        self.require_session(deed)
        self.require_member(deed, "operator", *powers, within=within)

    def require_role(self, deed: str, *roles: str, within: int = 0) -> None:
        """A token with one of these roles, or a person with the same power."""
        self.require_reader(deed, *roles)
        self.require_member(deed, *roles, within=within)

    def require_member(self, deed: str, *powers: str, within: int = 0) -> None:
        """The half of a check that is for people."""
        if self.is_person and not self.holds(*powers, within=within):
            able = " or ".join(spoken(role) for role, given in POWERS.items() if set(given) & set(powers))
            raise Forbidden(f"To {deed}, you need the role {able} in this project. Ask whoever runs it.")
        self.cleared.add(within)

    def require_cleared(self, within: int) -> None:
        if self.is_person and not self.is_admin and within not in self.cleared:
            raise Forbidden("No role in this project allows that. Ask an administrator.")

    def require_session(self, deed: str) -> None:
        """For what changes no project. `queries/access.py` limits what a person sees."""
        if not self.is_person:
            raise Forbidden(f"Only a person, signed in to the dashboard, can {deed}. Wait for the operator.")

    def require_reader(self, deed: str, *roles: str) -> None:
        """For reading: a token with one of these roles, or any person."""
        if not self.is_person and not set(roles) & set(self.roles):
            raise Forbidden(
                f"To {deed}, a token needs the role {' or '.join(roles)}, and this one has {', '.join(self.roles)}. "
                "Ask the operator for another token."
            )

    def require_more_than_reviewer(self, deed: str) -> None:
        self.require_reader(deed, *BEYOND_REVIEW)

    def require_runner(self) -> None:
        """It hands out the other roles. If it held one too, it could review its own work."""
        if self.roles != ("runner",):
            raise Forbidden("A runner needs a token with that role alone. Make one on the project's Runner page.")

    @property
    def only_reviews(self) -> bool:
        """A review is independent only if the reviewer has the diff and the brief, and not the writer's side."""
        return not self.is_person and not set(self.roles) & set(BEYOND_REVIEW)


CYCLEGATE = Actor("Cyclegate")
