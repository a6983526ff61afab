"""A loopback stand-in for GitHub that keeps to its documented limits and errors, over a real git repository."""

import json
import re
from contextlib import contextmanager
from urllib.parse import parse_qs

from .servers import git_handler, serving

TOKEN = "canary-github-token"


def invalid(message):
    return 422, {"message": "Validation Failed", "errors": [{"resource": "Any", "code": "custom", "message": message}]}


class GitHub:
    def __init__(self, remote):
        self.remote = remote
        self.statuses, self.pulls, self.calls = [], [], 0
        self.issues = {}  # by number: its title, body and the bodies of its comments
        self.troubles = []  # (status, body, headers) to answer the next calls with

    def state(self, commit):
        return next((status["state"] for sha, status in reversed(self.statuses) if sha == commit), None)

    def answer(self, method, address, headers, body):
        self.calls += 1
        path, _, query = address.partition("?")
        if self.troubles:
            return self.troubles.pop(0)
        if not headers.get("User-Agent"):
            return 403, {"message": "Request forbidden by administrative rules."}
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        if issue := re.fullmatch(r"/api/v3/repos/acme/shop/issues/(\d+)(/comments)?", path):
            return self.issue(int(issue[1]), issue[2], parse_qs(query))
        route = re.fullmatch(r"/api/v3/repos/acme/shop/(statuses|pulls)(?:/(\w+))?", path)
        if not route:
            return 404, {"message": "Not Found"}
        if route[1] == "statuses":
            return self.post_status(route[2], body)
        if len(body.get("title", "")) > 256 or len(body.get("body") or "") > 65_536:
            return invalid("is too long")
        if route[2]:
            self.pulls[int(route[2]) - 1] |= body
            return 200, self.pulls[int(route[2]) - 1]
        if method == "POST":
            return self.open_pull(body)
        return 200, [p for p in self.pulls if p["state"] == "open" and [f"acme:{p['head']}"] == parse_qs(query)["head"]]

    def issue(self, number, of_comments, query):
        if number not in self.issues:
            return 404, {"message": "Not Found"}
        title, body, comments = self.issues[number]
        address = f"{self.url}/acme/shop/issues/{number}"
        if not of_comments:
            return 200, {"number": number, "title": title, "body": body, "comments": len(comments), "html_url": address}
        size, page = min(int(query.get("per_page", [30])[0]), 100), int(query.get("page", [1])[0])
        usual = {"user": None, "author_association": "NONE", "html_url": address}
        usual |= dict.fromkeys(("created_at", "updated_at"), "2026-01-01T00:00:00Z")
        return 200, [usual | {"node_id": f"IC_{text}", "body": text} for text in comments[size * (page - 1) :][:size]]

    def post_status(self, commit, status):
        if self.remote.run("cat-file", "-e", commit).returncode:
            return 422, {"message": f"No commit found for SHA: {commit}"}
        if status["state"] not in ("error", "failure", "pending", "success"):
            return invalid("state is not included in the list")
        if len(status["description"]) > 140 or any(ord(character) > 0xFFFF for character in status["description"]):
            return invalid("description is too long, or has 4-byte Unicode")
        if sum(sha == commit for sha, _ in self.statuses) >= 1_000:
            return invalid("This SHA and context has reached the maximum number of statuses.")
        self.statuses.append((commit, status))
        return 201, status

    def open_pull(self, pull):
        if not self.remote.run("rev-list", f"{pull['base']}..{pull['head']}").stdout:
            return invalid(f"No commits between {pull['base']} and {pull['head']}")
        if any(other["head"] == pull["head"] and other["state"] == "open" for other in self.pulls):
            return invalid(f"A pull request already exists for acme:{pull['head']}.")
        number = len(self.pulls) + 1
        self.pulls.append(pull | {"number": number, "state": "open", "html_url": f"{self.url}/acme/shop/pull/{number}"})
        return 201, self.pulls[-1]

    @contextmanager
    def running(self):
        github, git = self, git_handler(self.remote.path.parent.parent, TOKEN)

        class Both(git):
            def do_GET(self):
                if not self.path.startswith("/api/"):
                    return git.do_GET(self)
                status, body, *headers = github.answer(
                    self.command, self.path, self.headers, json.loads(self.body() or "{}")
                )
                return self.answer(status, json.dumps(body).encode(), headers[0].items() if headers else ())

            do_POST = do_PATCH = do_GET

        with serving(Both) as self.url:
            yield self
