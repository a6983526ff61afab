"""Django's own sessions and users, read with prepared queries, since every request of a person reads both."""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.utils import timezone

from orchestration.models.prepared import prepared

_session = prepared(lambda key, now: Session.objects.filter(session_key=key, expire_date__gt=now))
_user = prepared(lambda user: User.objects.filter(pk=user, is_active=True))


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        found = _session.first(self.session_key, timezone.now())
        return self.decode(found.session_data) if found else super().load()


class Users(ModelBackend):
    def get_user(self, user_id: int) -> User | None:
        return _user.first(user_id)
