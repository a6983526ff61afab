"""The operator's REST calls and the result of a command, the same against either kind of server."""

import json
from dataclasses import dataclass


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def gate(self):
        return {requirement["key"]: requirement["status"] for requirement in self.json["requirements"]}

    def requirement(self, key):
        return next(requirement for requirement in self.json["requirements"] if requirement["key"] == key)

    def reason(self, key):
        return self.requirement(key)["reason"]

    @property
    def warnings(self):
        return "\n".join(self.json["warnings"])


class Operator:
    """Subclasses say how a call is sent."""

    def send(self, method, path, body=None, **headers):
        raise NotImplementedError

    def api(self, method, path, body=None):
        response = self.send(method, f"/api/v1/{path}", body)
        assert response.status_code == 200, response.text
        return response.json()

    def add_project(self, repository, slug="shop", verify="sh check.sh", **more):
        """Gives a token for a coordinator who also writes."""
        self.api("POST", "projects", {"slug": slug, "repository": str(repository), "verify": verify, **more})
        return self.token(slug, "coordinator", "writer")

    def token(self, slug, *roles, name="bot"):
        return self.api("POST", f"projects/{slug}/tokens", {"name": name, "roles": list(roles)})["token"]

    def configure(self, slug="shop", *, verify=None, setup=None, secrets=None, **conventions):
        body = {"verify": verify, "setup": setup, "secrets": secrets or {}, "conventions": conventions}
        return self.api("PATCH", f"projects/{slug}", body)

    def queue(self, kind=None, cycle=None):
        items = self.api("GET", "requests?state=open")["items"]
        return [item for item in items if kind in (None, item["kind"]) and cycle in (None, item["cycle"])]

    def answer(self, requests, outcome="approve", **more):
        items = [{"request": item["id"], "subject": item["subject"], "outcome": outcome, **more} for item in requests]
        return self.api("POST", "decisions", {"items": items})["items"]

    def decide(self, kind="accept", cycle=None, outcome="approve", **more):
        (request,) = self.queue(kind, cycle)
        assert self.answer([request], outcome, **more) == [{"request": request["id"], "ok": True}]
        return request

    def waive(self, cycle, requirement, reason="I looked, and it is fine"):
        subject = self.api("GET", f"cycles/{cycle}/waivers")[requirement]
        body = {"requirement": requirement, "reason": reason, "subject": subject}
        return self.api("POST", f"cycles/{cycle}/waivers", body)
