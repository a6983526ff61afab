"""A project's people, and who decides what."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from orchestration.actions import members as actions
from orchestration.actions.policy import set_policy
from orchestration.queries import access, members
from orchestration.rules.approvals import MEMBER_ROLES, Rule
from orchestration.rules.conventions import parse
from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.kinds import KINDS, RULED
from orchestration.rules.roles import spoken
from orchestration.rules.words import one_line

from .pages import Visit, number, page


@page("GET", "POST")
def show(request: Visit, slug: str) -> HttpResponse:
    project, form = access.project(request.actor, slug), request.POST
    everyone = members.roles_in(project)
    roles = {user.username: roles for user, roles in everyone.items()}
    in_charge = members.in_charge(everyone)
    rules, refused = {kind: project.rule_for(kind) for kind in RULED}, None
    newcomer = form.get("newcomer", "").strip()
    if request.method == "POST":
        said = "Saved."
        try:
            if form.get("do") == "roles":
                roles = {name: form.getlist(f"roles-{name}") for name in form.getlist("person")}
                added = {newcomer: form.getlist("newcomer-roles")} if newcomer else {}
                if newcomer and not added[newcomer]:
                    raise BadInput(f"Nothing was changed. Tick a role for {one_line(newcomer)}.")
                actions.set_roles(request.actor, project, roles | added)
            else:
                rules = {
                    kind: parse(
                        Rule, {"role": form.get(f"role-{kind}", ""), "people": number(form.get(f"people-{kind}", "1"))}
                    )
                    for kind in RULED
                }
                if asked := set_policy(request.actor, project, rules):
                    said = f"Nothing has changed yet. Loosening this takes {asked.rule.demand}: see request {asked.pk}."
            messages.success(request, said)
            still_in = access.projects(access.person(request.user)).filter(pk=project.pk).exists()
            return redirect("members", slug) if still_in else redirect("settings")
        except Problem as problem:
            refused = problem.message
    context = {
        "project": project,
        "roles": roles.items(),
        "role_names": [(role, spoken(role)) for role in MEMBER_ROLES],
        "rules": [(kind, KINDS[kind].need, rule) for kind, rule in rules.items()],
        "refused": refused,
        "in_charge": in_charge,
        "admins": [user.username for user in everyone if user.is_superuser],
        "newcomer": newcomer,
        "newcomer_roles": form.getlist("newcomer-roles"),
    }
    return render(request, "members/show.html", context, status=422 if refused else 200)
