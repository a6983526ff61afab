"""The first account."""

from django.contrib.auth import login
from django.contrib.auth.forms import BaseUserCreationForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare

from orchestration.actions import accounts
from orchestration.rules.errors import NotFound, Problem

from .errors import explain
from .forms import plain_passwords


class OperatorForm(BaseUserCreationForm):
    class Meta:
        model = User
        fields = ("username", "email")
        labels = {"email": "Email (optional)"}
        help_texts = {"username": "", "email": "Where to tell you that something needs you."}


def setup(request: HttpRequest, code: str) -> HttpResponse:
    if User.objects.exists():
        return redirect("queue")
    if not constant_time_compare(code, accounts.setup_code()):
        return explain(request, NotFound("This is not the set-up link. Use the one that `cyclegate serve` printed."))
    form = plain_passwords(OperatorForm(request.POST if request.method == "POST" else None))
    if form.is_valid():
        user = form.save(commit=False)
        try:
            accounts.create_operator(user)
        except Problem as problem:
            return explain(request, problem)
        login(request, user)
        return redirect("queue")
    return render(request, "accounts/setup.html", {"form": form}, status=422 if form.errors else 200)
