"""Accounts and invitations. All of it needs an administrator's session."""

from datetime import datetime
from typing import Any

from ninja import Router
from pydantic import BaseModel, Field

from orchestration.actions import people
from orchestration.queries.people import accounts, invitations
from orchestration.rules.strict import Strict

from .auth import Call
from .schemas import Items, Number, all_of

router = Router(tags=["people"])


class AccountOut(BaseModel):
    id: int
    username: str
    email: str
    active: bool
    admin: bool
    second_factor: bool
    last_sign_in: datetime | None
    roles: dict[str, list[str]]


class AccountIn(Strict):
    active: bool | None = None
    admin: bool | None = None


class InvitationIn(Strict):
    email: str
    admin: bool = False
    roles: dict[str, list[str]] = Field({}, description="By project.")


class InvitationOut(InvitationIn):
    id: int
    expires_at: datetime


@router.get("/people", response=Items[AccountOut])
def list_people(request: Call) -> Any:
    """Every account, with its roles."""
    return all_of(accounts(request.auth))


@router.patch("/people/{id}", response=dict[str, bool])
def change_person(request: Call, id: Number, data: AccountIn) -> Any:
    """Change an account. Deactivating it also ends its sessions, and revokes the tokens that it made."""
    people.change(request.auth, id, active=data.active, admin=data.admin)
    return {"ok": True}


@router.get("/invitations", response=Items[InvitationOut])
def list_invitations(request: Call) -> Any:
    """The invitations that can still be accepted."""
    return all_of(invitations(request.auth))


@router.post("/invitations", response=dict[str, str])
def invite(request: Call, data: InvitationIn) -> Any:
    """Invite someone. The `link` is mailed, and given here this once."""
    return {"link": people.invite(request.auth, data.email, data.admin, data.roles)}


@router.delete("/invitations/{id}", response=dict[str, bool])
def cancel_invitation(request: Call, id: Number) -> Any:
    """Cancel an invitation. Its link stops working."""
    people.cancel_invitation(request.auth, id)
    return {"ok": True}
