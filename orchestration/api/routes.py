"""The API put together, with one shape for every error: {"error": {"code", "message", "field"?}}."""

import json
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.operation import Operation
from ninja.parser import Parser

from orchestration.formats.text import require_storable
from orchestration.rules.conventions import explained
from orchestration.rules.errors import BadInput, Problem

from . import (
    agents,
    commits,
    cycles,
    designs,
    desk,
    diffs,
    inbox,
    insights,
    ledger,
    members,
    notifications,
    packages,
    people,
    projects,
    records,
    requests,
    reviews,
    runner,
    runs,
    screens,
    search,
    system,
    workflows,
)
from .auth import AgentToken, Session
from .replay import once, refusal


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__


class TextParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        try:
            body = json.loads(request.body)
            require_storable(body, "The body")
        except (ValueError, RecursionError) as error:
            raise BadInput(f"The body is not valid JSON ({error}). Send one JSON object.") from None
        if not isinstance(body, dict):
            raise BadInput("The body must be a JSON object.")
        return body


api = Api(title="Cyclegate", version="1", auth=[AgentToken(), Session()], parser=TextParser(), docs_url=None)
api.add_decorator(once, mode="view")
for module in (
    agents,
    projects,
    inbox,
    members,
    packages,
    cycles,
    desk,
    diffs,
    reviews,
    requests,
    runs,
    system,
    commits,
    ledger,
    records,
    notifications,
    runner,
    workflows,
    designs,
    screens,
    people,
    insights,
    search,
):
    api.add_router("", module.router)


@api.exception_handler(Problem)
def problem(request: HttpRequest, error: Problem) -> HttpResponse:
    response = refusal(
        error.status, error.code, error.message, **({"field": error.field} if error.field else {}), **error.data
    )
    for name, value in error.headers.items():
        response[name] = value
    return response


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return problem(request, explained(error.errors))


@api.exception_handler(AuthenticationError)
def unknown_caller(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    message = "Send a token as `Authorization: Bearer`, or sign in."
    if "Authorization" in request.headers:
        message = (
            "The token is not valid, has expired, or was revoked. Ask the operator for a new one, and connect again."
        )
    return refusal(401, "unauthorized", message)


@api.exception_handler(HttpError)
def http_error(request: HttpRequest, error: HttpError) -> HttpResponse:
    if isinstance(error.__cause__, Problem):
        return problem(request, error.__cause__)
    advice = ". Send the csrftoken cookie's value as X-CSRFToken." if error.status_code == 403 else ""
    return refusal(error.status_code, "forbidden" if advice else "bad_input", error.message + advice)


def description() -> str:
    """What a client needs of each operation: its method, its path, and which arguments go into the query."""
    lines = []
    for path, methods in api.get_openapi_schema(path_prefix="/api/v1/")["paths"].items():
        for method, operation in methods.items():
            query = [parameter["name"] for parameter in operation["parameters"] if parameter["in"] == "query"]
            entry = {"method": method.upper(), "path": path, "query": query}
            lines.append(f'  "{operation["operationId"]}": {json.dumps(entry)}')
    return "{\n" + ",\n".join(lines) + "\n}\n"
