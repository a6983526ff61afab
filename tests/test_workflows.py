"""Workflow records on the server: their questions, the answers, and what approval is bound to."""

import json
import unicodedata
from urllib.parse import quote

from django.db import connection
from django.test.utils import CaptureQueriesContext

from orchestration.actions import accounts
from orchestration.models import Cycle, Notice, Request, Workflow

from .support.inline import Agent, Bearer
from .support.workflows import APPLY, APPROVE, DONE, MARKER, PAPER, PATH, PLAN, REVIEW, phase, phase_in_s

PAGE = f"/projects/shop/workflows/{PATH.removeprefix('.workflows/')}"
RECYCLED = "A — giấy tái chế (mặc định)"


def push(agent, text, path=PATH):
    agent.repo.write({path: text})
    return agent.run("record", "push", path, "--json").json["items"][0]


def errors(record):
    return [problem["message"] for problem in record["problems"] if problem["severity"] == "error"]


def approve_both(operator):
    paper, revision = operator.queue("record")
    assert operator.answer([paper], option=RECYCLED)[0]["ok"]
    assert operator.answer([revision])[0]["ok"]


def append(agent, *options, path=PATH, **fields):
    agent.repo.write({".git/phase.json": json.dumps({"purpose": "Gói quà."} | fields)})
    return agent.run("record", "append", path, "-f", ".git/phase.json", *options)


def reread(worker):
    worker.send_task("follow_records", [])
    worker.drain()


def test_an_agent_gets_its_answers_as_a_phase_bound_to_the_text(agent, operator):
    cycle, windows = agent.open(), "\ufeff" + unicodedata.normalize("NFD", PLAN).replace("\n", "\r\n")
    asked = push(agent, PLAN)
    assert push(agent, windows) == asked
    assert [(each["cycle"], each["options"]) for each in operator.queue()] == [
        (cycle, [RECYCLED, "B — giấy bóng"]),
        (cycle, []),
    ]
    assert "Giá giấy có thể tăng" in operator.page("/")
    assert agent.run("record", "wait", PATH, "--timeout", "0").code == 3

    approve_both(operator)
    assert (
        f"Approved revision: gift-wrap-r1\nApproved text: sha256:{asked['hash']}"
        in agent.run("record", "wait", PATH).out
    )
    done = agent.run("record", "wait", PATH, "--append", "--json")
    assert (done.code, done.json["problems"], done.json["open_owed"], operator.queue()) == (0, [], 1, [])
    assert done.json["tables"][1]["OUTPUTS"][0] == ["Dùng giấy nào?", f"{RECYCLED} (operator)"]
    saved = (agent.repo.path / PATH).read_bytes().decode()
    assert saved.startswith(windows)
    assert "\n" not in saved.replace("\r\n", "")
    assert agent.run("check", "record", PATH, "--strict").code == 0
    assert "approved by operator" in operator.page(PAGE)

    forged = push(agent, agent.repo.read(PATH).replace("`price | null`", "`0`"))
    assert forged["approvals"][0]["state"] == "other text"
    assert len(errors(forged)) == 3
    assert agent.run("check", "record", PATH).code == 1


def test_a_rejection_becomes_a_rejected_row_and_approves_nothing(agent, operator):
    push(agent, PLAN)
    paper, revision = operator.queue()
    operator.answer([paper], "reject", instead="Túi vải | hộp", note="Giấy dễ rách\nkhi mưa")
    operator.answer([revision])
    done = agent.run("record", "wait", PATH, "--append", "--json")
    assert (done.code, done.json["problems"], done.json["approvals"]) == (1, [], [])
    assert done.json["tables"][1]["REJECTED"] == [
        [f"Dùng giấy nào? {RECYCLED}", "Túi vải | hộp", "Giấy dễ rách khi mưa (operator)"]
    ]


def test_a_rejection_cannot_be_left_out_in_silence(agent, operator):
    push(agent, PLAN)
    operator.answer(operator.queue()[:1], "reject")
    (problem,) = push(agent, PLAN + phase("review"))["problems"]
    assert "operator turned down “Dùng giấy nào?”" in problem["message"]


def test_an_approval_that_an_agent_writes_itself_is_only_its_word(agent, operator):
    push(agent, PLAN)
    assert push(agent, DONE)["approvals"][0]["state"] == "recorded"
    assert operator.queue() == []
    assert "nobody approved it here" in operator.page(PAGE)

    other = ".workflows/feature/shop/other.md"
    push(agent, MARKER + phase("plan", asks=[APPROVE]), other)
    operator.decide("record", outcome="reject", note="Chưa cần")
    assert errors(push(agent, MARKER + phase("plan", asks=[APPROVE]) + REVIEW, other)) == [
        "review[1]: operator did not approve gift-wrap-r1"
    ]


def test_an_approval_written_into_the_asking_phase_is_bound_too(agent, operator):
    asking = MARKER + phase("plan") + phase("review", asks=[APPROVE])
    push(agent, asking)
    operator.decide("record")
    record = push(agent, asking + "Approved revision: `gift-wrap-r1`\n")
    assert (record["problems"], record["approvals"][0]["state"], operator.queue()) == ([], "approved", [])
    assert "probably answered" in operator.page(PAGE)


def test_an_answer_can_be_revoked_until_it_is_in_the_record(agent, operator):
    push(agent, MARKER + phase("plan", asks=[APPROVE]))
    operator.api("POST", f"requests/{operator.decide('record')['id']}/revoke")
    assert agent.run("record", "wait", PATH, "--timeout", "0", "--json").json["answer"] is None
    again = operator.decide("record")
    agent.run("record", "wait", PATH, "--append")
    assert "has gone on from this answer" in operator.send("POST", f"/api/v1/requests/{again['id']}/revoke").text


def test_a_changed_text_is_asked_again_and_an_answered_one_is_held(agent, operator):
    push(agent, PLAN)
    seen = operator.queue()
    draft = PLAN.replace("có thể tăng", "sẽ tăng")
    assert errors(push(agent, draft)) == []
    assert not operator.answer(seen[1:])[0]["ok"]
    approve_both(operator)
    changed = push(agent, draft.replace("sẽ tăng", "giảm"))
    assert "an old phase was rewritten" in errors(changed)[0]
    assert operator.post(PAGE, {"do": "accept", "seen": "another"}).status_code == 409
    operator.post(PAGE, {"do": "accept", "seen": changed["hash"]})
    assert (Workflow.objects.get().errors, len(operator.queue())) == (0, 2)


def test_what_is_not_answered_yet_is_carried_into_the_next_phase(agent, operator):
    push(agent, PLAN)
    operator.answer(operator.queue()[:1], option=RECYCLED)
    record = operator.api("POST", "workflows/answers", {"path": PATH})
    assert [(each["revision"], each["state"]) for each in record["questions"]] == [("gift-wrap-r1", "open")]
    assert push(agent, PLAN)["phases"] == ["plan", "review"]  # A copy that is behind takes nothing away.
    assert agent.run("record", "pull", PATH).code == 0
    assert agent.repo.read(PATH) == record["text"]
    agent.repo.write({PATH: PLAN + "Chưa gửi.\n"})
    assert agent.run("record", "pull", PATH).code == 1
    assert agent.repo.read(PATH).endswith("Chưa gửi.\n")


def test_an_agent_writes_a_whole_record_through_the_api(agent, operator):
    work = {"phase": "apply", "touching": ["src/wrap/**"], "changes": [["src/wrap/fee.py", "added"]]}
    assert append(agent, phase="plan", revision="first", owed=[["None of the tests ran", "Chạy thử"]]).code == 0
    assert "no earlier phase has `Approved revision:`" in append(agent, **work, baseline=agent.repo.tip()).err
    assert "Only a person's answer" in append(agent, phase="review", context={"Approved revision": "first"}).err
    operator.decide("record")
    assert "answers come first" in append(agent, **work).err
    assert agent.run("record", "wait", PATH, "--append").code == 0
    assert "None of the tests ran" in agent.run("record", "list", "--table", "owed").out
    assert "missing baseline" in append(agent, **work).err
    assert "core/auth.py is outside Touching" in append(agent, **work | {"changes": [["core/auth.py", "modified"]]}).err
    assert append(agent, **work, baseline=agent.repo.tip()).code == 0
    checked = agent.run("check", "record", ".", "--strict", "--json").json
    assert (checked["errors"], checked["records"][0]["phases"]) == ([], ["plan", "review", "apply"])


def test_each_write_root_of_a_set_up_is_approved_by_itself(agent, operator):
    roots, path = "`.workspace/shop/`, `.worktrees/shop/`", ".workflows/setup/shop/routes.md"
    for name, row in (("both", f"Ghi vào {roots}? | Có; không"), ("routes", "Ghi vào `.workspace/shop/`? | Có")):
        push(agent, phase_in_s("review", touching=roots, asks=[row]), path.replace("routes", name))
    asked = operator.queue()
    assert len(asked) == 4
    assert {each["error"] for each in operator.answer(asked)} == {
        "This asks for a separate write root. Decide it by itself."
    }
    operator.answer(asked[2:3])
    assert agent.run("record", "wait", path, "--timeout", "0").code == 3
    operator.answer(asked[3:])
    assert agent.run("record", "wait", path, "--append", "--json").json["problems"] == []


def test_one_write_root_does_not_approve_the_revision(agent, operator):
    asking = phase_in_s("review", asks=["Duyệt `routes-r1`: `.workspace/shop/` và `.worktrees/shop/`? | Có"])
    push(agent, asking, ".workflows/setup/shop/routes.md")
    operator.answer(operator.queue()[:1])
    claimed = push(agent, asking + "Approved revision: routes-r1\n", ".workflows/setup/shop/routes.md")
    assert claimed["approvals"][0]["state"] == "recorded"


def test_an_earlier_commit_does_not_replace_what_was_sent(agent, worker):
    agent.repo.commit({PATH: PLAN.replace("có thể tăng", "sẽ tăng")})
    push(agent, PLAN + REVIEW)
    reread(worker)
    assert list(Workflow.objects.exclude(blob="").values_list("text", "errors")) == [(PLAN + REVIEW, 0)]


def test_history_is_listed_and_floods_nothing(repo, connect, operator):
    repo.commit({PATH: PLAN, ".workflows/lint/shop/broken.md": b"\xff"})
    repo.commit({f".workflows/feature/shop/{number}.md": PLAN for number in range(6)})
    agent = connect(repo)
    assert agent.run("record", "push").code == 1
    assert (Workflow.objects.count(), Request.objects.count()) == (8, 0)
    assert "Line 1 is not UTF-8" in operator.page("/projects/shop/workflows/lint/shop/broken.md")
    operator.post(PAGE, {"do": "ask"})
    assert len(operator.queue()) == 2


def test_only_recent_commits_ask_by_themselves(repo, connect, operator, monkeypatch):
    with monkeypatch.context() as past:
        past.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        repo.commit({PATH: PLAN})
    repo.commit({".workflows/feature/shop/new.md": MARKER + phase("plan", asks=[PAPER])})
    connect(repo)
    assert [each["text"] for each in operator.queue()] == ["Dùng giấy nào?"]


def test_branches_are_followed(repo, connect, operator, worker):
    repo.commit({PATH: PLAN + REVIEW})
    connect(repo)
    repo.git("branch", "wrap")
    repo.commit_on("wrap", {PATH: PLAN + REVIEW + phase("review", asks=[PAPER]), ".workflows/lint/shop/a.md": PLAN})
    reread(worker)
    assert len(operator.queue()) == 3
    repo.git("branch", "-D", "wrap")
    reread(worker)
    assert (list(Workflow.objects.values_list("phases", "errors")), operator.queue()) == ([(["plan", "review"], 0)], [])
    repo.commit({PATH: PLAN.replace("giấy bóng", "lụa") + REVIEW + APPLY})
    reread(worker)
    assert "an old phase was rewritten; in commit" in operator.page(PAGE)


def test_a_remote_is_read_on_all_its_branches(repo, connect):
    repo.commit({PATH: PLAN})
    repo.git("branch", "wrap")
    repo.commit_on("wrap", {PATH: DONE})
    connect(f"file://{repo.path}", works_in=repo)
    assert list(Workflow.objects.values_list("branch", "phases")) == [("wrap", ["plan", "review", "apply"])]


def test_owed_and_warnings_have_their_own_lists_and_vietnamese_is_found(agent, operator):
    push(agent, unicodedata.normalize("NFD", PLAN.replace("đóng gói", "đóng gói <script>")))
    push(agent, DONE, ".workflows/feature/shop/done.md")
    owed, warnings = operator.page("/records/owed/"), operator.page("/records/warnings/")
    assert owed.count("Đo thời gian đóng gói &lt;script&gt;") == warnings.count("Giá giấy") == 1
    assert "Giá giấy" not in owed
    assert "Đo thời gian" not in warnings
    assert "Dùng giấy" not in owed + warnings
    for words, found in (("ĐÀ NẴNG", 1), (unicodedata.normalize("NFD", "Nẵng"), 1), ("da nang", 1), ("nặng", 0)):
        assert operator.api("GET", f"workflows/rows?table=owed&q={quote(words)}")["count"] == found
        assert operator.api("GET", f"workflows?having=owed&q={quote(words)}")["count"] == found
    assert r"D:\work\shop\.claude" in operator.page(PAGE)
    assert "<script>" not in operator.page(PAGE) + operator.page(f"{PAGE}?source")


def test_the_lists_ask_the_database_no_more_for_many_records(agent, operator):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            for path in ("/records/workflows/", "/records/owed/", "/"):
                operator.page(path)
        return len(captured)

    push(agent, PLAN)
    few = queries()
    for number in range(3):
        push(agent, PLAN, f".workflows/lint/shop/{number}.md")
    assert queries() == few


def test_bad_paths_and_other_roles_are_refused(agent, operator, monkeypatch):
    for path in ("../a.md", "/etc/a.md", "feature/shop/a.txt", "a\n/b.md"):
        assert operator.send("POST", "/api/v1/workflows", {"files": [{"path": path, "text": PLAN}]}).status_code == 400
    agent.repo.write({PATH: PLAN})
    assert Agent(agent.repo, operator.token("shop", "reviewer")).run("record", "push", PATH).code == 1
    monkeypatch.setenv("CYCLEGATE_LIMIT_QUESTIONS", "1")
    assert "limited to 1 questions" in agent.run("record", "push", PATH).err
    assert not Workflow.objects.exists()


def test_a_record_saved_with_carriage_returns_alone_reads_the_same(agent, operator):
    assert push(agent, PLAN) == push(agent, PLAN.replace("\n", "\r"))
    approve_both(operator)
    assert agent.run("record", "wait", PATH, "--append").code == 0
    saved = (agent.repo.path / PATH).read_bytes()
    assert b"\rApproved revision" in saved and b"\n" not in saved


def test_an_approval_that_the_agent_wrote_itself_is_no_yes(agent, operator):
    push(agent, PLAN)
    push(agent, PLAN + "Approved revision: gift-wrap-r1\n")
    waited = agent.run("record", "wait", PATH)
    assert waited.code == 1 and "nobody approved this text" in waited.out


def test_a_write_root_is_never_approved_in_a_batch_whatever_the_record(agent, operator):
    push(agent, MARKER + phase("plan", asks=["Ghi vào `.workspace/shop/`? | Có", "Ghi vào `.worktrees/shop/`? | Có"]))
    assert [row["ok"] for row in operator.answer(operator.queue())] == [False, False]


def test_someone_is_told_of_questions_that_are_too_many_for_the_queue(repo, connect, operator):
    repo.commit({PATH: MARKER + phase("plan", asks=[f"Câu {number}? | Có" for number in range(11)])})
    connect(repo)
    assert not operator.queue() and "Câu 10?" in operator.page(Notice.objects.get().path)


def test_a_token_for_one_job_reaches_no_record_of_other_work(repo, connect, operator):
    sent, theirs, own = (f".workflows/feature/shop/{name}.md" for name in ("sent", "theirs", "own"))
    repo.commit({PATH: DONE})
    agent = connect(repo)
    push(agent, PLAN, sent)
    agent.open()
    push(agent, PLAN, theirs)
    cycle = Cycle.objects.get(key=agent.open())
    job = Bearer(accounts.mint(cycle.project, "job", ["writer"], for_one_job=True, cycle=cycle)[1])

    def send(path, text, **more):
        return job.send("POST", "/api/v1/workflows", {"files": [{"path": path, "text": text}], **more}).status_code

    for path in (sent, theirs):
        assert send(path, PLAN) == 409
        assert (
            job.send("POST", "/api/v1/workflows/phases", {"path": path, "phase": "plan", "purpose": "x"}).status_code
            == 409
        )
        assert job.send("POST", "/api/v1/workflows/answers", {"path": path}).status_code == 404
        assert job.send("GET", f"/api/v1/workflows/record?path={path}").status_code == 404
    assert (send(own, PLAN, cycle="1"), send(own, PLAN), send(PATH, DONE)) == (404, 200, 200)
    assert {row["path"] for row in job.api("GET", "workflows")["items"]} == {own, PATH}
    assert {row["path"] for row in job.api("GET", "workflows/rows?table=owed")["items"]} == {own}
    assert len(job.queue()) == 2
