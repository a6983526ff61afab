"""Who is acting, and what they may do. Identity comes from the credential, never from git's author field."""

from dataclasses import dataclass

from .errors import Forbidden

ROLES = ("coordinator", "writer", "reviewer", "visual_judge", "contract_owner", "runner")
# A visual judge must see no source, diff or log.
READERS = ("coordinator", "writer", "reviewer", "contract_owner", "runner")
JUDGES = ("reviewer", "visual_judge")  # They hand in verdicts, where the others hand in work.
CODE_PREFIX = "cgi_"  # starts a one-time code, where `cg_` starts a token

BEYOND_REVIEW = tuple(role for role in READERS if role != "reviewer")

AGENT = " (agent)"  # No username can hold a space, so an agent cannot pass for a person in the history.


@dataclass(frozen=True)
class Actor:
    name: str
    is_person: bool = False
    roles: tuple[str, ...] = ()
    project_id: int | None = None  # A token is good for one project.
    token_id: int | None = None
    for_one_job: bool = False  # A runner's agent. It reaches only `cycle_id`, which `queries/access.py` sees to.
    cycle_id: int | None = None
    user_id: int | None = None
    is_admin: bool = False

    def require_admin(self, deed: str) -> None:
        self.require_person(deed)
        if not self.is_admin:
            raise Forbidden(f"Only an administrator can {deed}. Ask one.")

    def require_person(self, deed: str) -> None:
        if not self.is_person:
            raise Forbidden(f"Only a person, signed in to the dashboard, can {deed}. Wait for the operator.")

    def require_runner(self) -> None:
        """It hands out the other roles. If it held one too, it could review its own work."""
        if self.roles != ("runner",):
            raise Forbidden("A runner needs a token with that role alone. Make one on the project's Runner page.")

    @property
    def only_reviews(self) -> bool:
        """A review is independent only if the reviewer has the diff and the brief, and not the writer's side."""
        return not self.is_person and not set(self.roles) & set(BEYOND_REVIEW)

    def require_more_than_reviewer(self, deed: str) -> None:
        self.require_role(deed, *BEYOND_REVIEW)

    def require_role(self, deed: str, *roles: str) -> None:
        if not self.is_person and not set(roles) & set(self.roles):
            raise Forbidden(
                f"To {deed}, a token needs the role {' or '.join(roles)}, and this one has {', '.join(self.roles)}. "
                "Ask the operator for another token."
            )


CYCLEGATE = Actor("Cyclegate")
