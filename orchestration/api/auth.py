"""A token makes an agent, and a session makes a person. Only the second can decide."""

from django.http import HttpRequest
from ninja.security import HttpBearer, SessionAuth

from orchestration.actions.throttling import token_requests
from orchestration.queries import access
from orchestration.rules.roles import Actor


class Call(HttpRequest):
    auth: Actor


class AgentToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        actor = access.agent(token)
        # A waiting call is put to its view again at each event, in the same scope, and is still one request.
        scope = request.META.get("asgi.scope", {})
        if actor and not scope.get("counted"):
            scope["counted"] = True
            token_requests.count(token)
        return actor


class Session(SessionAuth):
    def __call__(self, request: HttpRequest) -> Actor | None:
        # A bad token never falls back to a cookie, and a caller with neither is told so, not told about CSRF.
        if "Authorization" in request.headers or not request.user.is_authenticated:
            return None
        return super().__call__(request)

    def authenticate(self, request: HttpRequest, key: str | None) -> Actor:
        return access.person(request.user)
