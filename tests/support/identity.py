"""A small OpenID Connect provider, and an authenticator app."""

import base64
import hashlib
import hmac
import json
import secrets
import time
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode

import jwt

from .servers import Handler, serving

CLIENT, SECRET = "cyclegate", "the client's secret, long enough to sign with"


@contextmanager
def provider():
    """It signs in whoever `person` describes, and puts `claims` on top of a correct ID token."""
    state = SimpleNamespace(person={}, claims={}, url="")
    granted = {}

    class Provider(Handler):
        def json(self, body, status=200):
            self.answer(status, json.dumps(body).encode(), [("Content-Type", "application/json")])

        def do_GET(self):
            path, _, query = self.path.partition("?")
            if path == "/authorize":
                asked = granted[code := secrets.token_hex()] = dict(parse_qsl(query))
                back = urlencode({"code": code, "state": asked["state"]})
                self.answer(302, headers=[("Location", f"{asked['redirect_uri']}?{back}")])
            elif path == "/userinfo":
                self.json(state.person)
            else:
                places = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
                places |= {"userinfo_endpoint": "userinfo"}
                self.json({"issuer": state.url} | {name: f"{state.url}/{end}" for name, end in places.items()})

        def do_POST(self):
            sent = dict(parse_qsl(self.body().decode()))
            proof = base64.urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest()).decode()
            if granted.pop(sent["code"])["code_challenge"] != proof.rstrip("=") or sent["client_secret"] != SECRET:
                return self.json({"error": "invalid_grant"}, 400)
            claims = {"iss": state.url, "aud": CLIENT, "exp": int(time.time()) + 60} | state.person | state.claims
            token = jwt.encode(claims, jwt.Key.load(SECRET, "HS256"))
            return self.json({"access_token": "access", "token_type": "Bearer", "id_token": token})

    with serving(Provider) as state.url:
        yield state


def code(key, steps=0):
    """RFC 6238. Each code works once, so a test that needs another takes the next step's."""
    mac = hmac.digest(base64.b32decode(key), (int(time.time()) // 30 + steps).to_bytes(8), "sha1")
    return f"{int.from_bytes(mac[mac[-1] & 15 :][:4]) % 2**31 % 10**6:06}"
