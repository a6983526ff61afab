"""Webhooks, and what became of each notification. All of it needs a person's session."""

from datetime import datetime
from typing import Any, Literal

from ninja import Router
from pydantic import BaseModel, Field

from orchestration.actions import notifications
from orchestration.models import Notification, Webhook
from orchestration.queries import access
from orchestration.queries.notifications import outbox, webhooks
from orchestration.rules.strict import Strict

from .auth import Call
from .schemas import Items, Number, PageSize, all_of, page_of

router = Router(tags=["notifications"])


class WebhookIn(Strict):
    style: Literal["slack", "signed"]
    url: str
    name: str = ""
    project: str = Field("", description="Leave it out for every project.")


class WebhookOut(BaseModel):
    id: int
    style: str
    name: str
    host: str
    project: str | None
    gone: bool = Field(description="It answered 410, and gets nothing until it is sent a test.")
    secret: str | None = Field(None, description="The signing secret. It is given once, when the webhook is added.")


class NotificationOut(BaseModel):
    id: int
    recipient: str
    subject: str
    state: str
    attempts: int
    problem: str
    due_at: datetime
    sent_at: datetime | None


def _webhook(webhook: Webhook) -> dict[str, Any]:
    return vars(webhook) | {"project": webhook.project.slug if webhook.project else None}


def _notification(row: Notification) -> dict[str, Any]:
    return vars(row) | {"recipient": row.recipient}


@router.get("/webhooks", response=Items[WebhookOut])
def list_webhooks(request: Call) -> Any:
    """Every webhook, without its address or secret."""
    return all_of(_webhook(webhook) for webhook in webhooks(request.auth))


@router.post("/webhooks", response=WebhookOut)
def add_webhook(request: Call, data: WebhookIn) -> Any:
    """Call an address whenever a person is needed. Only an administrator can."""
    request.auth.require_admin("add a webhook")
    project = access.project(request.auth, data.project) if data.project else None
    webhook, secret = notifications.add_webhook(request.auth, data.style, data.url, data.name, project)
    return _webhook(webhook) | {"secret": secret or None}


@router.delete("/webhooks/{id}", response=dict[str, bool])
def remove_webhook(request: Call, id: Number) -> Any:
    """Remove a webhook, and forget its address and secret."""
    notifications.remove_webhook(request.auth, id)
    return {"ok": True}


@router.post("/webhooks/{id}/test", response=NotificationOut)
def test_webhook(request: Call, id: Number) -> Any:
    """Queue a test. `GET notifications` says what became of it."""
    return _notification(notifications.test_webhook(request.auth, id))


@router.get("/notifications", response=Items[NotificationOut])
def list_notifications(
    request: Call,
    state: Literal["", "queued", "sent", "kept", "failed", "failing"] = "",
    limit: PageSize = 100,
    offset: Number = 0,
) -> Any:
    """The outbox, newest first. `failing` is what has failed, or is waiting to be tried again."""
    found = outbox(request.auth, state)
    return page_of(found, offset, limit, _notification)
