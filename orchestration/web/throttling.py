"""Slowing down whoever guesses at a password or a code."""

import unicodedata
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse

from orchestration.actions import throttling
from orchestration.rules.errors import Problem

from .errors import explain
from .pages import View


def address(request: HttpRequest) -> str:
    """uvicorn has put a trusted proxy's X-Forwarded-For here."""
    return str(request.META.get("REMOTE_ADDR", ""))


def guessable(
    whose: Callable[[HttpRequest], str] = lambda request: request.user.get_username(),
) -> Callable[[View], View]:
    """For a view that redirects when it likes what was posted. They all draw on one allowance for an account."""

    def decorate(view: View) -> View:
        @wraps(view)
        def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            if request.method not in ("POST", "PUT"):  # Django's form views take either.
                return view(request, *args, **kwargs)
            name = unicodedata.normalize("NFKC", whose(request)).strip().casefold()
            try:
                take_back = throttling.attempt(failed_logins_by_address=address(request), failed_logins=name)
            except Problem as problem:
                return explain(request, problem)
            response = view(request, *args, **kwargs)
            if response.status_code == 302:
                take_back()
            return response

        return wrapper

    return decorate
