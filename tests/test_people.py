import html
import re
import threading
from urllib.parse import urlsplit

import httpx
import pytest
from allauth.mfa.models import Authenticator
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from orchestration.actions import throttling
from orchestration.models import Counter, Event, Invitation, Membership, Notification, Token
from orchestration.rules.errors import TooMany

from .support import identity
from .support.inline import Agent
from .support.mail import paths, plain

PASSWORD, OTHER = "a long phrase", "another long phrase"


def browser(**more):
    return Client(HTTP_HOST="127.0.0.1", **more)


def sign_in(username="operator", password=PASSWORD, **more):
    client = browser(**more)
    client.last = client.post("/login/?next=/ledger/", {"username": username, "password": password})
    return client


def inside(client):
    return client.get("/api/v1/projects").status_code == 200


def invite(operator, email="second@example.org", **more):
    return urlsplit(operator.api("POST", "invitations", {"email": email, "admin": True, **more})["link"]).path


def join(link, username="second"):
    client = browser()
    client.last = client.post(link, {"username": username, "password1": PASSWORD, "password2": PASSWORD})
    return client


def add_factor(client):
    """Gives the key and the recovery codes."""
    assert client.get("/settings/account/factor/on/").url.startswith("/settings/account/confirm/")
    client.post("/settings/account/confirm/", {"password": PASSWORD})
    key = re.search(r'id="key">(\w+)', client.get("/settings/account/factor/on/").text)[1]
    shown = client.post("/settings/account/factor/on/", {"code": identity.code(key)}, follow=True).text
    return key, re.search(r'id="codes">([^<]+)', shown)[1].split()


@pytest.fixture
def provider(settings):
    with identity.provider() as provider:
        app = {"provider_id": settings.SSO_ID, "client_id": identity.CLIENT, "secret": identity.SECRET}
        (ours,) = settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"]
        app["settings"] = ours["settings"] | {"server_url": provider.url}
        settings.SSO_NAME, settings.SOCIALACCOUNT_PROVIDERS = "Example", {"openid_connect": {"APPS": [app]}}
        provider.person = {"sub": "7", "email": "Second@example.org", "email_verified": True}
        yield provider


def through_provider(client=None, **fields):
    client = client or browser()
    away = html.unescape(re.search(r'url=([^"]+)"', client.post("/login/sso/", fields).text)[1])
    client.last = client.get(httpx.get(away, trust_env=False).headers["Location"], follow=True)
    return client


def test_an_invitation_is_mailed_and_makes_one_account_with_its_roles(agent, operator, worker, mails):
    form = {"do": "invite", "email": " Second@Example.org", "admin": "on", "roles-shop": ["reviewer"]}
    shown = operator.post("/settings/people/", form).text
    worker.drain()
    (link,) = paths(plain(mails[0]))
    secret = link.split("/")[-2]
    assert mails[0][0] == ["second@example.org"] and link in shown
    assert secret not in str([list(model.objects.values()) for model in (Invitation, Notification, Event)])
    assert browser().get(link).status_code == 200 and User.objects.count() == 1
    for name in ("Operator", "cyclegate", "bot (agent)", ""):
        assert join(link, name).last.status_code == 422
    assert inside(join(link)) and join(link, "third").last.status_code == 404
    second = operator.api("GET", "people")["items"][1]
    assert (second["email"], second["roles"]) == ("second@example.org", {"shop": ["reviewer"]})


def test_an_invitation_ends_when_it_is_replaced_cancelled_or_old(operator, later):
    replaced, cancelled = invite(operator), invite(operator)
    operator.api("DELETE", f"invitations/{operator.api('GET', 'invitations')['items'][0]['id']}")
    old = invite(operator)
    later(days=7)
    assert [browser().get(link).status_code for link in (replaced, cancelled, old)] == [404] * 3


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"email": "x\nBcc: y@example.org", "admin": True}, "not an email address"),
        ({"email": "OPERATOR@example.org", "admin": True}, "has that address already"),
        ({"email": "x@example.org"}, "Give them a role"),
        ({"email": "x@example.org", "roles": {"shop": ["king"]}}, "is not a role"),
    ],
)
def test_a_bad_invitation_is_refused(agent, operator, body, said):
    assert said in operator.send("POST", "/api/v1/invitations", body).text and not Invitation.objects.exists()


def test_only_administrators_manage_people_and_there_is_no_signing_up(agent, operator):
    member = join(invite(operator, admin=False, roles={"shop": ["operator"]}))
    for client in (member, browser(headers={"Authorization": f"Bearer {agent.token}"})):
        body = {"email": "x@example.org", "admin": True}
        assert client.post("/api/v1/invitations", body, "application/json").status_code == 403
        assert client.get("/api/v1/people").status_code == client.get("/api/v1/webhooks").status_code == 403
    assert member.get("/settings/people/").status_code == 403
    assert {browser().get(path).status_code for path in ("/signup/", "/accounts/signup/", "/login/signup/")} == {404}


def test_members_who_can_act_are_the_ones_who_hear(agent, operator, worker, mails, later):
    given = {"reviewer": ["reviewer"], "viewer": ["viewer"], "second": ["operator"]}
    for name, roles in given.items():
        join(invite(operator, f"{name}@example.org", admin=False, roles={"shop": roles}), name)
    worker.drain(), mails.clear()
    agent.run("ask", "Which?"), worker.drain()
    assert sorted(to for (to,), _ in mails) == ["operator@example.org", "second@example.org"]
    agent.run("ask", "And?"), worker.drain(), mails.clear()
    Membership.objects.all().delete()
    later(minutes=5)
    assert [to for (to,), _ in mails] == ["operator@example.org"]


def test_deactivating_ends_sessions_tokens_and_invitations(agent, operator, repo):
    second = join(invite(operator))
    token = second.post("/api/v1/projects/shop/tokens", {"name": "x", "roles": ["writer"]}, "application/json").json()
    second.post("/api/v1/invitations", {"email": "x@example.org", "admin": True}, "application/json")
    assert Invitation.objects.exists()
    me, them = User.objects.order_by("id").values_list("pk", flat=True)
    assert operator.send("PATCH", f"/api/v1/people/{me}", {"active": False}).status_code == 409
    operator.post("/settings/people/", {"do": "deactivate", "id": them})
    assert not inside(sign_in("second")) and not Invitation.objects.exists()
    operator.post("/settings/people/", {"do": "reactivate", "id": them})
    assert not inside(second) and inside(sign_in("second"))
    assert "revoked" in Agent(repo, token["token"]).run("list").err and agent.run("list").code == 0


def test_a_second_factor_is_asked_at_every_door(operator, worker, mails, provider):
    client, earlier = sign_in(), sign_in()
    key, codes = add_factor(client)
    through_provider(client, process="connect")
    assert inside(client) and not inside(earlier) and key not in str(list(Authenticator.objects.values()))

    browser().post("/login/forgotten/", {"email": "operator@example.org"}), worker.drain()
    resetting = browser()
    resetting.post(resetting.get(paths(plain(mails[0]))[0]).url, {"new_password1": OTHER, "new_password2": OTHER})
    by_password, by_provider = sign_in(password=OTHER), through_provider()
    for half in (resetting, by_password, by_provider):
        (
            half.post("/login/code/", {"code": "000"}),
            half.post("/login/code/"),
            half.post("/settings/account/factor/off/"),
        )
        assert not inside(half)

    fresh = identity.code(key, 1)
    assert by_password.post("/login/code/", {"code": fresh}).url == "/ledger/" and inside(by_password)
    by_provider.post("/login/code/", {"code": fresh})
    assert not inside(by_provider)
    by_provider.post("/login/code/", {"code": codes[0]})
    again = sign_in(password=OTHER)
    again.post("/login/code/", {"code": codes[0]})
    assert inside(by_provider) and not inside(again)

    by_password.post("/settings/account/confirm/", {"password": OTHER})
    assert by_password.post("/settings/account/factor/off/").url.startswith("/settings/account/confirm/code/")
    by_password.post("/settings/account/confirm/code/?next=/settings/account/factor/off/", {"code": codes[1]})
    assert inside(sign_in(password=OTHER)) and Event.objects.last().text == "turned off their second factor"


def test_whoever_runs_the_server_can_remove_a_lost_factor(operator):
    add_factor(sign_in())
    call_command("remove_second_factor", "operator")
    assert inside(sign_in()) and "removed the second factor" in Event.objects.last().text


def test_a_reset_link_works_once_and_tells_nothing_of_who_has_an_account(operator, worker, mails):
    def ask(email):
        return browser().post("/login/forgotten/", {"email": email}, follow=True, HTTP_HOST="localhost:9")

    assert all("a link is on its way" in ask(email).text for email in ("Operator@example.org", "nobody@example.org"))
    worker.drain()
    (link,) = paths(plain(mails[0]))
    assert len(mails) == 1 and link not in operator.page("/settings/deliveries/")
    client = browser()
    client.post(client.get(link).url, {"new_password1": OTHER, "new_password2": OTHER})
    assert "was used" in browser().get(link, follow=True).text
    assert inside(sign_in(password=OTHER)) and not inside(sign_in()) and not inside(operator.browser)
    assert [ask("nobody@example.org").status_code for _ in range(3)] == [200, 200, 429]


def test_changing_the_address_or_the_password_takes_the_password(operator):
    change = {"do": "email", "email": "new@example.org"}
    refused = operator.post("/settings/account/", change | {"password": "wrong"})
    assert refused.status_code == 422 and "new@example.org" in refused.text
    operator.post("/settings/account/", change | {"password": PASSWORD})
    elsewhere, new = sign_in(), {"new_password1": OTHER, "new_password2": OTHER}
    operator.post("/settings/account/", {"do": "password", "old_password": PASSWORD, **new})
    assert User.objects.get().email == "new@example.org" and inside(operator.browser) and not inside(elsewhere)


def test_single_sign_on_lets_in_only_the_invited(operator, worker, mails, provider):
    assert "No account here is connected" in through_provider().last.text
    link = invite(operator)
    provider.person |= {"email_verified": False, "preferred_username": "Operator"}
    assert not inside(through_provider())
    assert inside(through_provider(invitation=link.split("/")[-2])) and inside(through_provider())
    assert User.objects.latest("id").username == "Operator2"

    invite(operator, "third@example.org")
    provider.person = {"sub": "8", "email": "operator@example.org", "email_verified": True}
    assert not inside(through_provider())
    provider.person["email"] = "Third@example.org"
    third = through_provider(next="/ledger/")
    assert (
        third.last.request["PATH_INFO"] == "/ledger/" and 'id="key"' in third.get("/settings/account/factor/on/").text
    )

    worker.drain(), mails.clear()
    browser().post("/login/forgotten/", {"email": "third@example.org"}), worker.drain()
    operator.api("PATCH", f"people/{User.objects.get(username='third').pk}", {"active": False})
    assert mails == [] and "was deactivated" in through_provider().last.text


@pytest.mark.parametrize("claims", [{"aud": "another"}, {"iss": "another"}, {"exp": 1}])
def test_a_token_that_is_not_for_us_signs_nobody_in(operator, provider, claims):
    invite(operator)
    provider.claims = claims
    assert "Example did not sign you in" in through_provider().last.text and User.objects.count() == 1


def test_signing_in_leads_nowhere_but_here(operator):
    fields = {"username": "operator", "password": PASSWORD, "next": "//localhost/"}
    assert browser().post("/login/", fields).url == "/"


def test_wrong_passwords_and_codes_are_limited_for_an_account_from_anywhere(operator, later):
    User.objects.create_superuser("second", "", PASSWORD)
    key, _ = add_factor(sign_in())
    for number in range(10):
        sign_in(" Operator", "wrong", REMOTE_ADDR=f"127.0.0.{number + 2}")
        half = sign_in()
        assert half.post("/login/code/", {"code": "0"}).status_code == 200
    for refused in (sign_in().last, half.post("/login/code/", {"code": identity.code(key, 1)})):
        assert refused.status_code == 429 and 0 < int(refused["Retry-After"]) <= 900
    assert inside(sign_in("second"))
    later(minutes=15)
    assert sign_in().last.url == "/login/code/"


def test_guesses_at_the_same_moment_cannot_pass_the_limit_together(transactional_db, monkeypatch):
    monkeypatch.setenv("CYCLEGATE_LIMIT_FAILED_LOGINS_BY_ADDRESS", "3")
    statuses, together = [], threading.Barrier(8)

    def guess(name):
        together.wait()
        statuses.append(sign_in(name, "wrong").last.status_code)
        connection.close()

    threads = [threading.Thread(target=guess, args=[f"name{number}"]) for number in range(8)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert sorted(statuses) == [200] * 3 + [429] * 5


@pytest.fixture
def new_minute(later):
    def new_minute():
        later(seconds=60 - timezone.now().second)

    new_minute()
    return new_minute


def test_a_token_is_limited_by_the_minute(agent, operator, repo, monkeypatch, new_minute):
    monkeypatch.setenv("CYCLEGATE_LIMIT_TOKEN_REQUESTS", "3")
    client = browser(headers={"Authorization": f"Bearer {agent.token}"})
    waiting = {"asgi.scope": {}}  # one call, put to its view again at each event
    assert {client.get("/api/v1/cycles", **waiting).status_code for _ in range(5)} == {200}
    answers = [client.get("/api/v1/cycles") for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429] and 0 < int(answers[2]["Retry-After"]) <= 60
    assert Agent(repo, operator.token("shop", "writer")).run("list").code == 0
    monkeypatch.setattr("orchestration.client.api.Api.pause", lambda api, seconds: None)
    assert "limited to 3 requests a minute" in agent.run("list").err
    monkeypatch.setattr("orchestration.client.api.Api.pause", lambda api, seconds: new_minute())
    waited = agent.run("list")
    assert waited.code == 0 and "past its limit of requests. Waiting" in waited.err


@pytest.mark.parametrize("processes", [1, 4])
def test_web_processes_count_a_token_together_and_seldom_write(new_minute, processes):
    counters, through = [throttling.TokenRequests() for _ in range(processes)], 0
    for _ in range(59):
        counters[0].count("quiet")
    assert not Counter.objects.exists()
    for number in range(8_000):
        try:
            counters[number % processes].count("busy")
            through += 1
        except TooMany:
            assert through >= 6_000
    assert 6_000 <= through <= 6_000 + 120 * (processes - 1)


def test_a_token_expires_or_is_revoked(agent, operator, repo, later):
    made = {"name": "short", "roles": ["writer"], "days": 2}
    short = Agent(repo, operator.api("POST", "projects/shop/tokens", made)["token"])
    assert operator.send("POST", "/api/v1/projects/shop/tokens", made | {"days": 0}).status_code == 400
    assert short.run("list").code == 0 and short.token not in str(list(Token.objects.values()))
    later(days=2)
    assert "has expired" in short.run("list").err and ">expired<" in operator.page("/projects/shop/")
    lasting, _ = operator.api("GET", "projects/shop/tokens")["items"]
    assert set(lasting) == {"id", "name", "roles", "created_at", "expires_at"} and agent.run("list").code == 0
    operator.api("DELETE", f"projects/shop/tokens/{lasting['id']}")
    assert agent.run("list").code != 0
