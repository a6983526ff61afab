"""Who may use each REST operation, page and tool. `test_access.py` holds the product to it.

A capital word is a person's role in the project, and a small one is a token's. An administrator is in no row, since
they may do whatever a person can. `{name}` stands for one of the things in `furnished.py`.
"""

from . import packages, screens, workflows
from .furnished import AGENTS, CANARY, PHASE, STATE_ROOT


def who(words):
    return frozenset(words.split())


NOBODY = ADMIN = who("")
OPERATOR = who("Operator")
COORDINATORS, REVIEWERS = who("Operator Coordinator"), who("Operator Reviewer")
STEERING = COORDINATORS | who("Contract_owner")
ACTING = STEERING | REVIEWERS
MEMBERS = ACTING | who("Viewer")
PEOPLE = MEMBERS | who("Outsider Nobody")  # The first runs another project, and the second is in none.
beyond_review = who("coordinator writer contract_owner runner")
readers = beyond_review | who("reviewer")
tokens = readers | who("visual_judge")
EVERYONE = PEOPLE | tokens | who("outsider signed_out")

READ, READ_ALL = MEMBERS | readers, MEMBERS | beyond_review
LIST, LIST_ALL = READ | PEOPLE | who("outsider"), READ_ALL | PEOPLE | who("outsider")  # Each gets their own.
ASK, STEER = ACTING | readers, STEERING | beyond_review
COORDINATE, WRITE, REVIEW = COORDINATORS | who("coordinator"), COORDINATORS | who("writer"), REVIEWERS | who("reviewer")

RECORD, WHY, AXIS = {"path": workflows.PATH}, {"reason": "Why not"}, {"axis": "language"}
DECISION = {"request": "{request}", "subject": "{subject}", "outcome": "approve", "note": "Yes"}
NEW_PACKAGE = {"packages": [packages.research("P2", "T2", "Till")]}
PICTURE = screens.picture("Till")

# By operation: who, and its arguments. Each also gets `project=vault`, and `id=1` unless it is given.
OPERATIONS = {
    "get_caller": (EVERYONE - who("signed_out"), {}),
    "check_hook": (LIST, {"event": "edit", "branch": "cycle/1", "paths": ["core/auth.py"]}),
    "make_code": (OPERATOR, {}),
    "redeem_code": (NOBODY, {}),
    "ask_permission": (ASK, {"tool": "Bash", "use": "1"}),
    "list_projects": (EVERYONE - who("signed_out"), {}),
    "add_project": (ADMIN, {"repository": ""}),
    "change_conventions": (OPERATOR, {"conventions": {"timeout": 60}}),
    "create_token": (REVIEWERS, {"name": "mine", "roles": ["reviewer"]}),
    "list_tokens": (MEMBERS, {}),
    "revoke_token": (OPERATOR, {"id": "{token}"}),
    "turn_github_on": (ADMIN, {"repository": "a/b", "token": ""}),
    "turn_github_off": (ADMIN, {}),
    "list_bypassing_commits": (MEMBERS, {}),
    "acknowledge_commits": (OPERATOR, {"ids": []}),
    "list_mailboxes": (LIST, {}),
    "save_mailbox": (ADMIN, {"name": "carol"}),
    "get_inbox": (READ_ALL, {"mailbox": "bob"}),
    "next_message": (STEER, {"mailbox": "bob"}),
    "send_message": (STEER, {"mailbox": "bob", "to": "operator", "subject": "Hello"}),
    "sync_inbox": (STEER, {"mailbox": "bob"}),
    "save_peer": (ADMIN, {"mailbox": "bob", "name": "alice"}),
    "remove_peer": (ADMIN, {"mailbox": "bob", "name": "alice"}),
    "import_peers": (ADMIN, {"mailbox": "bob", "peers": "none"}),
    "list_messages": (LIST, {}),
    "get_message": (READ_ALL, {"number": "{message}"}),
    "close_message": (STEER, {"number": "{message}", "verb": "delete", "rationale": "It is only noise"}),
    "release_message": (STEER, {"number": "{message}"}),
    "reopen_message": (STEERING, {"number": "{message}"}),
    "get_members": (MEMBERS, {}),
    "set_roles": (OPERATOR, {"roles": {"Nobody": ["viewer"]}}),
    "set_policy": (OPERATOR, {"policy": {"plan": {"role": "reviewer"}}}),
    "open_demand": (COORDINATE, {"packages": [packages.research("P1", "T1", "Shop", demandKey="NEW")]}),
    "get_demand": (READ_ALL, {"id": "UP"}),
    "export_demand": (READ_ALL, {"id": "UP"}),
    "add_packages": (COORDINATE, {"id": "UP", **NEW_PACKAGE}),
    "prepare_deliveries": (COORDINATE, {"id": "UP"}),
    "record_delivery": (COORDINATE, {"id": "UP", "delivery": "{delivery}", "run": {"status": "sent", "evidence": "x"}}),
    "record_result": (WRITE, {"id": "UP", "envelope": packages.finding("T1", "Shop")}),
    "get_review_pack": (READ_ALL, {"id": "UP"}),
    "prepare_return": (WRITE | COORDINATE, {"id": "UP", "task": "T1"}),
    "review_result": (COORDINATE, {"id": "UP", "task": "T1", "decision": "blocked", **WHY}),
    "release_window": (COORDINATE, {"id": "UP", "window": "Shop"}),
    "check_alignment": (WRITE, {"id": "UP", "task": "T1", "plan": {"steps": []}}),
    "list_anchors": (READ, {}),
    "import_state_root": (COORDINATE, {"files": STATE_ROOT}),
    "list_recorded_demands": (LIST_ALL, {}),
    "get_recorded_demand": (READ_ALL, {"id": "{recorded}"}),
    "list_cycles": (LIST, {}),
    "open_cycle": (COORDINATE, {"title": "More"}),
    "get_cycle": (READ, {}),
    "get_brief": (READ, {}),
    "revise_brief": (COORDINATE, {"title": "Another"}),
    "submit": (WRITE, {"id": "desk"}),
    "ask_exception": (WRITE, {"id": "run", "widen": ["core/**"], **WHY}),
    "list_waivable": (READ, {}),
    "waive": (OPERATOR, {"requirement": "verify", "subject": "", **WHY}),
    "land": (WRITE | COORDINATE, {}),
    "hold": (COORDINATE, {}),
    "cancel": (COORDINATE, {}),
    "reopen": (OPERATOR, {}),
    "list_rows": (READ, {}),
    "pin_row": (STEERING | who("coordinator"), {"id": "desk", "value": "Go", **AXIS}),
    "escalate_row": (ASK, {"id": "desk", **AXIS}),
    "ask_coordinator": (who("Operator Contract_owner contract_owner"), {"id": "desk", **AXIS}),
    "get_issue": (READ, {}),
    "export_records": (STEER, {}),
    "get_diff": (READ, {}),
    "get_review": (READ, {}),
    "give_review": (REVIEW, {"subject": "", "approve": True}),
    "list_findings": (READ, {}),
    "answer_finding": (WRITE, {"number": 1, "state": "fixed"}),
    "list_requests": (LIST, {}),
    "ask": (ASK, {"question": "May I?"}),
    "get_request": (READ_ALL, {"id": "{request}"}),
    "decide": (OPERATOR, {"items": [DECISION]}),
    "revoke": (OPERATOR, {"id": "{answered}"}),
    "take_back_approval": (ACTING, {"id": "{request}"}),
    "snooze": (OPERATOR, {"id": "{request}", "until": None}),
    "assign": (OPERATOR, {"id": "{request}", "to": "Operator"}),
    "list_runs": (READ, {}),
    "rerun": (WRITE | COORDINATE, {}),
    "get_log": (READ_ALL, {"id": "{run}"}),
    "cancel_run": (WRITE | COORDINATE, {"id": "{run}"}),
    "get_system": (ADMIN, {}),
    "limit_project": (ADMIN, {"checks_at_once": 1}),
    "gate": (READ, {"commit": "{head}"}),
    "upload_bundle": (WRITE | COORDINATE, b"no bundle"),
    "dispatch": (STEER, {"role": "coordinator"}),
    "list_prompts": (READ, {}),
    "report_outcome": (COORDINATE, {"answered_by": "a model"}),
    "ledger_status": (READ_ALL, {}),
    "ledger_entries": (READ_ALL, {}),
    "get_self_check": (READ_ALL, {}),
    "get_receipt": (READ_ALL, {}),
    "get_receipt_markdown": (READ_ALL, {}),
    "get_record_index": (READ, {}),
    "read_records": (COORDINATE, {}),
    "list_recorded_cycles": (LIST, {}),
    "get_recorded_cycle": (READ, {"id": "9"}),
    "get_record": (READ, {"id": "9", "name": "gamma-scaffold.md"}),
    "get_recorded_diff": (READ, {"id": "9"}),
    "correct_range": (OPERATOR, {"id": "9", "base": "main", "head": "cycle/9"}),
    "forget_range": (OPERATOR, {"id": "9"}),
    "adopt_cycle": (COORDINATE, {"id": "9"}),
    "list_webhooks": (ADMIN, {}),
    "add_webhook": (ADMIN, {"style": "slack", "url": ""}),
    "remove_webhook": (ADMIN, {"id": "{webhook}"}),
    "test_webhook": (ADMIN, {"id": "{webhook}"}),
    "list_notifications": (PEOPLE, {}),
    "sign_on": (who("runner"), {"machine": "laptop", "agents": AGENTS}),
    "list_runners": (READ_ALL, {}),
    "sign_off": (who("runner"), {"id": "{runner}"}),
    "claim_work": (who("runner"), {"id": "{runner}"}),
    "pause_runners": (COORDINATE | who("runner"), {"paused": True}),
    "set_budget": (OPERATOR, {"dollars": 5}),
    "start_agents": (COORDINATE, {"id": "desk"}),
    "stop_agents": (COORDINATE, {"id": "run"}),
    "list_agent_runs": (LIST_ALL, {}),
    "get_activity": (READ_ALL, {"id": "{agent_run}"}),
    "report_run": (who("runner"), {"id": "{agent_run}"}),
    "list_workflows": (LIST_ALL, {}),
    "push_workflows": (STEER, {"files": [{"path": ".workflows/feature/shop/new.md", "text": "# New\n"}]}),
    "get_workflow": (READ_ALL, RECORD),
    "append_phase": (STEER, RECORD | PHASE),
    "append_answers": (STEER, RECORD),
    "list_open_rows": (LIST_ALL, {"table": "owed"}),
    "list_designs": (LIST, {}),
    "get_design": (READ, {}),
    "propose_design": (STEER, {"batch": workflows.layouts("tabs", "list"), "prompt": "Again"}),
    "upload_design_picture": (STEER, PICTURE),
    "execute_design": (STEER, {}),
    "complete_design": (STEER, {}),
    "get_screens": (MEMBERS | tokens, {}),
    "upload_screen": (WRITE | COORDINATE, PICTURE),
    "remove_screen": (WRITE | COORDINATE, {}),
    "judge_screens": (REVIEWERS | who("visual_judge"), {"subject": "", "lines": '{"page": 1, "verdict": "pass"}'}),
    "propose_screens": (MEMBERS, {}),
    "get_picture": (MEMBERS | tokens, {}),
    "list_people": (ADMIN, {}),
    "change_person": (ADMIN, {"id": "{user}", "admin": True}),
    "list_invitations": (ADMIN, {}),
    "invite": (ADMIN, {"email": "new@example.org", "admin": True}),
    "cancel_invitation": (ADMIN, {"id": "{invitation}"}),
    "get_insights": (READ_ALL, {}),
    "get_insights_csv": (READ_ALL, {}),
    "search": (LIST, {"q": "yellow"}),
}
NO_PERSON = ("redeem_code", "sign_on", "sign_off", "claim_work", "report_run")  # not even an administrator
USUAL = {"slug": "vault", "project": "vault", "id": "1", "surface": "cart", "pixels": "{pixels}", "name": CANARY}


def do(deed, **fields):
    return {"do": deed, **fields}


P, C, R = "/projects/vault/", "/projects/vault/cycles/1/", "/projects/vault/records/9/"
TABS = ("brief", "contract", "prompts", "diff", "checks", "review", "screens", "timeline", "agents", "anchors")
DESK = f"{P}cycles/desk/contract/"
CARD = {"subject-{request}": "{subject}", "note-{request}": "Yes"}

# Who, an address, and what is posted to it, if anything.
PAGES = [
    *[
        (PEOPLE, path)
        for path in ("/", f"/?q={CANARY}", "/decided/", "/desk/", "/cycles/", "/cycles/new/", "/insights/")
    ],
    *[(PEOPLE, f"/search/{rest}") for rest in ("?q=yellow", "?q=1&kind=requests", "palette/", "palette/?q=y")],
    *[(PEOPLE, f"/records/{name}") for name in ("", "workflows/", "owed/", "warnings/", "designs/", "demands/")],
    *[(PEOPLE, f"/settings/{name}") for name in ("", "account/", "notifications/", "deliveries/")],
    *[(PEOPLE, path) for path in ("/inbox/", "/inbox/write/", "/ledger/", "/ledger/recorded/", "/manual/people.md")],
    *[(PEOPLE, path) for path in ("/manual/", "/live/", "/live/?cycle={cycle}", "/live/news/", "/live/news/?after=0")],
    *[(ADMIN, path) for path in ("/projects/new/", "/inbox/mailboxes/new/", "/metrics")],
    *[(ADMIN, f"/settings/{name}/") for name in ("people", "webhooks", "system")],
    *[(MEMBERS, P + name) for name in ("", "people/", "runner/", "record-index/", "designs/cart/", "cycles/UP/tasks/")],
    *[(MEMBERS, P + name) for name in ("lines/?f={blobs}", "rendered/?f={blobs}", "pictures/{png}")],
    *[(MEMBERS, P + name) for name in ("line-counts/?trees={trees}", "patch/?trees={trees}")],
    *[(MEMBERS, f"{C}{name}/") for name in (*TABS, "self-check", "receipt")],
    *[(MEMBERS, path) for path in (f"{P}cycles/run/", DESK, R, f"{R}diff/", f"{R}files/gamma-scaffold.md")],
    *[(MEMBERS, f"/runs/{{run}}/{name}") for name in ("", "more/", "log.txt")],
    *[(MEMBERS, path) for path in ("/requests/{request}/", "/requests/{answered}/", "/ledger/{task}/")],
    *[(MEMBERS, path) for path in ("/agent-runs/{agent_run}/", "/agent-runs/{agent_run}/more/")],
    *[(MEMBERS, path) for path in ("/inbox/{message}/", "/inbox/mailboxes/{mailbox}/", "/records/demands/{recorded}/")],
    (MEMBERS, WORKFLOW := f"{P}workflows/feature/shop/gift-wrap.md"),
    (OPERATOR, f"{P}conventions/"),
    (OPERATOR, f"{P}screens/"),
    (COORDINATORS, f"{C}edit/"),
    (OPERATOR, "/decide/", do("approve:{request}", **CARD)),
    (OPERATOR, "/decide/", do("day:{request}")),
    (OPERATOR, "/requests/{answered}/", WHY),
    (MEMBERS, f"{P}scope/", {"scope": "src/**"}),
    (ADMIN, "/projects/new/", {"repository": ""}),
    (ADMIN, "/demo/", {}),
    (OPERATOR, P, do("invite")),
    (OPERATOR, P, do("token", name="mine", roles="runner")),
    (OPERATOR, P, do("revoke", token="{token}")),
    (OPERATOR, P, do("try")),
    (OPERATOR, P, do("acknowledge")),
    (ADMIN, P, do("github", repository="a/b")),
    (ADMIN, P, do("github-off")),
    (ADMIN, P, do("credential")),
    (ADMIN, P, do("remove", confirm="vault")),
    (OPERATOR, f"{P}conventions/", {"timeout": "soon"}),
    (OPERATOR, f"{P}screens/", do("decline")),
    (OPERATOR, f"{P}people/", do("roles", newcomer="Nobody", **{"newcomer-roles": "viewer"})),
    (OPERATOR, f"{P}people/", do("policy")),
    (COORDINATORS, f"{P}runner/", do("pause")),
    *[(OPERATOR, f"{P}runner/", do(deed)) for deed in ("resume", "budget", "token")],
    (COORDINATORS, f"{C}edit/", {"title": "Another", "path": "lite"}),
    (STEERING, DESK, do("pin", value="Go", **AXIS)),
    (ACTING, DESK, do("escalate", **AXIS)),
    (OPERATOR, C, do("waive", requirement="verify", **WHY)),
    (OPERATOR, C, do("reopen")),
    *[(COORDINATORS, C, do(deed, number=1)) for deed in ("land", "held", "fixed", "stop-agents")],
    *[(REVIEWERS, C, do(deed, number=1)) for deed in ("approve", "open", "pass-screens")],
    (REVIEWERS, f"{C}diff/notes/", do("save", path="src/new.md", line=1, side="new", blob="", severity="P2")),
    (COORDINATORS, "/ledger/{task}/", do("report", answered_by="a model")),
    (COORDINATORS, "/runs/{run}/", {}),
    (COORDINATORS, "/agent-runs/{agent_run}/", {}),
    (COORDINATORS | who("Outsider Nobody"), "/records/?project=vault", {}),
    (COORDINATORS, R, do("adopt")),
    (OPERATOR, R, do("forget")),
    (STEERING, WORKFLOW, do("ask")),
    (OPERATOR, WORKFLOW, do("accept")),
    (STEERING, "/inbox/{message}/", {"verb": "delete", "rationale": "It is only noise"}),
    *[(STEERING, "/inbox/mailboxes/{mailbox}/", do(deed)) for deed in ("sync", "history")],
    (ADMIN, "/inbox/mailboxes/{mailbox}/", do("remove")),
    (ADMIN, "/inbox/mailboxes/new/", {"name": "carol"}),
    (ADMIN, "/settings/people/", do("promote", id="{user}")),
    (ADMIN, "/settings/webhooks/", do("remove", webhook="{webhook}")),
    (ADMIN, "/settings/system/", {"project": "vault", "most": "1"}),
    # These act wherever the person may, and so in the vault for nobody else.
    (PEOPLE, "/inbox/next/", {}),
    (PEOPLE, "/settings/notifications/", {}),
    (PEOPLE, "/inbox/write/", {"to": "bob", "subject": "Hello"}),
    (PEOPLE, "/cycles/new/?project=vault", {"path": "neither"}),
]

OWN = ("/settings/account/", "/settings/notifications/")  # the only pages with a button for a viewer

# These know of no project. Signing in has tests of its own.
OWN_ACCOUNT = ("logout/", "settings/account/confirm/", "settings/account/factor/", "settings/account/codes/")
PUBLIC = ("login/", "unsubscribe/<code>/", "setup/<code>/", "healthz", "api/v1/openapi.json")

ROOT = {"stateRoot": ".wakeflow-active/current/UP"}
# Only a token can call a tool. Each also gets `cycle=1`, if it takes one and it is not given.
TOOLS = {
    "open": (who("coordinator outsider"), {"title": "More"}),
    "revise": (who("coordinator"), {"issue": "More"}),
    "prompt": (readers, {"role": "reviewer"}),
    "outcome": (who("coordinator"), {"answered_by": "a model"}),
    "wakeflow_record_target_result": (
        who("writer"),
        ROOT | {"targetWindow": "Shop", "taskId": "T1", "status": "blocked", "summary": "Stuck"},
    ),
    "align": (who("writer"), ROOT | {"taskId": "T1", "plan": {"steps": []}}),
    "wakeflow_review_pack": (beyond_review, ROOT),
    "wakeflow_prepare_delivery": (who("coordinator"), ROOT | {"direction": "target"}),
    "wakeflow_record_delivery": (
        who("coordinator"),
        {"deliveryFile": "{delivery_file}", "status": "sent", "evidence": "It went"},
    ),
    "permission_prompt": (readers, {"tool_name": "Bash", "input": {}}),
    "status": (readers, {}),
    "search": (readers | who("outsider"), {"words": "yellow"}),
    "wait": (readers, {"timeout": 0}),
    "read": (readers, {"what": "diff"}),
    "review": (who("reviewer"), {"subject": "old", "approve": True}),
    "answer_finding": (who("writer"), {"number": 1, "answer": "fixed"}),
    "submit": (who("writer"), {"cycle": "desk", "commit": "{head}", "timeout": 0}),
    "ask": (readers, {"question": "May I?", "timeout": 0}),
    "exception": (who("writer"), {"waive": "verify", "timeout": 0, **WHY}),
    "demand": (who("coordinator"), {"what": "release", "cycle": "UP", "window": "Shop"}),
    "inbox": (beyond_review, {"what": "show", "number": "{message}"}),
    "screens": (tokens, {}),
    "judge": (who("visual_judge"), {"subject": "old", "verdicts": [screens.passing(1)]}),
    "upload": (who("writer coordinator"), {"remove": [CANARY]}),
    "record": (beyond_review, {"what": "pull", **RECORD}),
    "design": (readers, {"what": "status", "surface": "cart", "timeout": 0}),
    "act": (who("coordinator"), {"what": "hold"}),
}
