"""Task packages and result envelopes, and the steps of a demand."""

import json

from orchestration.models import Demand as Row
from orchestration.queries import packages as queries

REQUIREMENTS = {"docs/goal.md": "# Uploads\n\n## Retry, twice\n\nA failed upload is tried again.\n"}
ANCHOR = {"id": "A1", "claim": "A failed upload is retried", "probe": "`sh tests/retry.sh`", "expected": "It exits 0"}
WORK = {"src/retry.py": "retries = 3\n", "tests/retry.sh": "echo looking for retries\ngrep -rq 'retries = 3' src\n"}
CLAIM = {"kind": "acceptance-anchor", "anchorId": "A1", "red": "exit 1", "green": "exit 0", "ref": "tests/retry.sh"}
CARD = {
    "testCardId": "C1",
    "testCardRef": "cards/C1.json",
    "strategySource": "controller",
    "lineageStep": 1,
    "dispatchAttempt": 1,
    "requirementGoal": "Uploads survive a flaky network",
    "approvedPlan": ["Drop the link", "Upload again"],
    "allowedSkills": ["browser"],
    "restartConditions": [],
    "changeControl": {},
    "mode": "initial",
    "setupPolicy": "reuse-existing",
    "maxAttempts": 2,
}


def package(name="P1", task="T1", window="Shop", *, replaces=None, **more):
    target = {"targetTaskId": task, "taskPackageId": name, "targetWindow": window, "summary": "Retry failed uploads"}
    return {
        "schemaVersion": 1,
        "taskPackageId": name,
        "demandKey": "UP",
        "summary": "Retry failed uploads",
        "status": "pending",
        "targetTasks": [target | {"status": "pending", "replacesTargetTaskId": replaces}],
        "contextVersion": 1,
        "workType": "implementation",
        "objective": "Make the uploader try again",
        "contextSummary": ["The network drops"],
        "completionExpectations": ["It is retried", "It gives up in the end", "It logs each try"],
        "requirementRefs": [{"ref": "docs/goal.md#retry-twice", "role": "goal"}],
        "boundaries": {"inScope": ["The uploader"], "outOfScope": [], "forbidden": ["Signing in"]},
        "commitExpectation": "commit",
        "acceptanceAnchors": [ANCHOR],
    } | more


def research(name, task, window, **more):
    plain = {"workType": "research", "acceptanceAnchors": [], "commitExpectation": "leave-uncommitted"}
    return package(name, task, window, **plain | more)


def envelope(commit="3f9c2e1", task="T1", window="Shop", group="G1", **more):
    return {
        "stateRoot": ".wakeflow-active/current/UP",
        "targetWindow": window,
        "targetTaskId": task,
        "dispatchGroup": group,
        "status": "completed",
        "summary": "It retries",
        "commitDisposition": "committed",
        "commits": [commit],
        "craftEvidence": [CLAIM],
    } | more


def finding(task, window, **more):
    nothing = {"commitDisposition": "no-changes", "commits": [], "craftEvidence": [], "verification": ["I read it"]}
    return envelope(task=task, window=window, **nothing | more)


def saved(folder, document, name="envelope"):
    (file := folder / f"{name}.json").write_text(document if isinstance(document, str) else json.dumps(document))
    return file


class Demand:
    """The demand UP, through the command line."""

    def __init__(self, agent, *packages, options=("--switch",)):
        self.agent, self.folder = agent, agent.repo.path.parent
        agent.repo.commit(REQUIREMENTS)
        self("open", *(saved(self.folder, each, each["taskPackageId"]) for each in packages), *options)

    def run(self, *args, agent=None):
        named = {"open": (), "dispatch": ("UP",), "show": ("UP",), "export": ("UP",), "pack": ("UP",)}
        return (agent or self.agent).run("demand", *args, *named.get(args[0], ("--cycle", "UP")), "--json")

    def __call__(self, *args, **who):
        result = self.run(*args, **who)
        assert "error" not in result.json, result.err
        return result.json

    def refused(self, *args, **who):
        return self.run(*args, **who).json["error"]["code"]

    def send(self, *options):
        made = self("dispatch", *options)["items"]
        for each in made:
            self("sent", each["deliveryFile"], "--evidence", "The host took it", "--readback", "confirmed")
        return made

    def result(self, document, *options, **who):
        return self("result", saved(self.folder, document), *options, **who)

    def refusal(self, document, *options):
        return self.refused("result", saved(self.folder, document), *options)

    def review(self, task, decision, *options):
        return self("review", task, decision, "--reason", "I read the result", *options)

    @property
    def account(self):
        return queries.account(Row.objects.get())

    @property
    def leases(self):
        return [lease.window for lease in queries.leases()]
