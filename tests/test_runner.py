"""`cyclegate run`, with real processes, worktrees and git, and the server in the test's process."""

import json
import shlex

import psutil
import pytest

from orchestration.models import Event, Mark, Notice, Submission

from .support import servers
from .support.runner import APPROVES, BROKEN, GOOD, REPORT, Machine, activity, endings, runs
from .support.screens import failing, lines, passing, picture


@pytest.fixture
def machine(agent, operator, repo):
    return Machine(repo, operator.token("shop", "runner"))


@pytest.fixture
def cycle(agent):
    assert agent.run("open", "Retry failed uploads", "--boundary", "src/**").code == 0


def statuses(role="writer"):
    return list(Mark.objects.filter(task__role=role).values_list("status", flat=True))


def alerts():
    return list(Notice.objects.filter(kind=Notice.Kind.ALERT, over=False).values_list("text", flat=True))


def test_a_finding_goes_back_to_the_writer_and_the_reviewer_sees_only_the_diff_and_the_brief(agent, operator, machine):
    agent.run("open", "Retry failed uploads", "--boundary", "src/**", "--full")
    assert machine.run("--agent", "codex").code == 0 and runs(operator) == []
    operator.decide("plan")
    finding = {"path": "src/new.py", "line": 1, "severity": "P1", "text": "It retries for ever."}
    done = machine.run(
        *("--agent", "codex", "--reviewer", "claude"),
        writer=[
            {"write": GOOD, "say": REPORT},
            {"write": {"src/new.py": "x = 3\n"}, "say": REPORT, "json": {"fixed": [1, 9]}},
        ],
        reviewer=[{"json": {"approve": False, "findings": [finding]}}, APPROVES],
    )
    assert done.code == 0, done.out + done.err
    assert endings(operator) == [("codex", "writer", "delivered"), ("claude", "reviewer", "delivered")] * 2
    assert "It retries for ever." in machine.given("writer", 2)["prompt"]
    seen = machine.given("reviewer")
    assert "+x = 1" in seen["prompt"] and "All tests pass" not in seen["prompt"] and seen["files"] == ["change.diff"]
    assert agent.status("1").reason("review") == "7 axes confirmed by claude as reviewer (agent)"
    assert [r["kind"] for r in operator.api("GET", "requests?state=all")["items"]] == ["plan", "accept"]
    writer, reviewer = runs(operator)[:2]
    assert (writer["model"], writer["cost"], writer["spend"]) == (None, None, "unpriced, 1,200 tokens")
    assert (reviewer["model"], reviewer["cost"]) == ("model-a", 0.25)
    assert "$0.50 and 2 unpriced runs" in operator.page("/projects/shop/cycles/1/agents/")


def test_any_command_can_write_in_another_clone_and_gets_no_secret_of_the_runner(operator, repo, cycle, monkeypatch):
    machine = Machine(repo.clone(repo.path.parent / "laptop/shop"), operator.token("shop", "runner"))
    monkeypatch.setenv("CYCLEGATE_REVIEWER_TOKEN", "cg_of-the-reviewer")
    monkeypatch.setenv("COPY", f"Bearer {machine.token}")
    machine.script({"writer": [{"write": GOOD, "say": "Added x.", "json": {"exit_code": 0}}]})
    assert machine.run("1", "--command", shlex.join([*machine.command, "{prompt_file}"])).code == 0
    given = machine.given("writer")
    assert given["cwd"] == str(machine.worktree().path) and given["arguments"][0].endswith("prompt.md")
    assert machine.token not in json.dumps(given) and "of-the-reviewer" not in json.dumps(given)
    submission = Submission.objects.get()
    assert (submission.summary, submission.claimed_exit, submission.commit) == ("Added x.", 0, machine.worktree().tip())
    assert (
        machine.repo.git("status", "--short", "--branch") == "## main...origin/main"
        and len(operator.queue("accept")) == 1
    )


def test_a_second_lie_voids_the_task_and_only_a_person_starts_it_again(agent, operator, machine, cycle):
    lies = [{"write": {"src/new.py": f"x = BROKEN  # {n}\n"}, "json": {"exit_code": 0}} for n in range(2)]
    done = machine.run(writer=[*lies, {"write": GOOD}])
    assert done.code == 1 and "definition failure" in done.out
    assert statuses() == [*["dispatched", "succeeded", "failed-protocol"] * 2, "failed-definition", "voided"]
    repair = machine.given("writer", 2)["prompt"]
    assert "Only: put right what the gate lists under verify" in repair and "src/new.py:1:x = BROKEN" in repair
    assert len(alerts()) == 1 and "Start again" in operator.page("/projects/shop/cycles/1/")
    assert agent.run("runner", "start", "1").code == 1
    operator.post("/projects/shop/cycles/1/agents/", {"do": "start-agents"})
    assert machine.run().code == 0 and len(operator.queue("accept")) == 1 and alerts() == []


def test_honest_failures_are_repaired_only_so_often(operator, machine, cycle, monkeypatch):
    monkeypatch.setenv("CYCLEGATE_LIMIT_AGENT_RUNS", "2")
    done = machine.run(writer=[{"write": BROKEN, "json": {"exit_code": 1}}])
    assert done.code == 1 and "has had 2 runs since a person last decided" in done.out
    assert "failed-protocol" not in statuses() and operator.queue() == []


def test_silence_crashes_and_provider_errors_are_transport_failures_and_the_breaker_switches(operator, machine, cycle):
    machine.configure(silence_seconds=2)
    steps = [{"write": GOOD, "exit": 9}, {"provider": "529 overloaded"}, {"hang": True}, {"provider": "401"}]
    done = machine.run("1", "--agent", "claude", "--agent", "codex", writer=steps)
    assert done.code == 1 and "there is no third" in done.out
    assert [(run["agent"], run["ending"], run["note"]) for run in runs(operator)] == [
        ("claude", "crashed", "it exited 9: out of memory"),
        ("claude", "provider", "529 overloaded"),
        ("codex", "silent", "it printed nothing for 2.0 s"),
        ("codex", "provider", "401"),
    ]
    assert statuses() == ["dispatched", "failed-transport"] * 4
    assert machine.worktree().read("src/new.py") == "x = 1\n" and not Submission.objects.exists()
    assert runs(operator)[1]["cost"] is None


def test_malformed_lines_get_their_reason_and_lose_nothing(agent, operator, machine, cycle, monkeypatch):
    monkeypatch.setenv("CYCLEGATE_LIMIT_AGENT_LINE", "5000")
    monkeypatch.setenv("PROVIDER_API_KEY", "a-canary-value")
    operator.configure(secrets={"DEPLOY": "the-project-s-secret"})
    raw = ['{"type": "assist', "[1]", '{"type": "assistant", "message": 4}', '{"type": "new"}', "x" * 12_000, "\0<b>"]
    leak = "echo $PROVIDER_API_KEY $CYCLEGATE_TOKEN the-project-s-secret"
    step = {"write": GOOD, "raw": raw, "run": [leak], "say": 'Done.\n{"exit_code": nought}', "model": "model-b"}
    assert machine.run(writer=[step]).code == 0
    lines = activity(operator)
    reasons = [text for kind, text in lines if kind == "malformed"]
    expected = ['Line 2 was not read, because it is not JSON (Unterminated string starting at): {"type": "assist']
    expected += [
        "not an object with a type: [1]",
        "because message: Input should be",
        "Line 6 was not read, because it is longer",
    ]
    expected += ["Line 7 ", "Its claims were not read"]
    assert [part in reason for part, reason in zip(expected, reasons, strict=True)] == [True] * 6
    assert ("output", "*** *** ***\n") in lines
    kept = next(text for _, text in lines if "are kept in" in text).rpartition(" ")[2]
    with open(f"{kept}/stdout") as stdout:
        assert "\n".join(raw) in stdout.read()
    assert len(operator.queue("accept")) == 1 and "nought" in Submission.objects.get().summary
    assert runs(operator)[0]["model"] == "model-b" and not Event.objects.filter(text__contains="echo").exists()
    assert "\ufffd&lt;b&gt;" in operator.page("/projects/shop/cycles/1/agents/")
    assert "malformed Line 2" in agent.run("runner", "log", "1").out


def test_a_reviewer_without_a_verdict_is_asked_once_more_and_then_the_operator_reviews(agent, operator, machine):
    agent.run("open", "Retry", "--boundary", "src/**", "--full")
    operator.decide("plan")
    unplaced = {"approve": False, "findings": [{"path": "nowhere.py", "line": 1, "text": "Bad."}]}
    steps = {"writer": [{"write": GOOD, "say": REPORT}], "reviewer": [{"json": unplaced}, {"say": "Looks good!"}]}
    machine.run("--writer", "plain", "--reviewer", "codex", **steps)
    assert [run["ending"] for run in runs(operator)] == ["delivered", "malformed", "malformed"]
    assert "There is no file nowhere.py" in machine.given("reviewer", 2)["prompt"]
    assert agent.status("1").reason("review") == "the operator confirms the axes" and operator.queue("accept")


def test_a_budget_stops_the_run_with_all_its_processes_and_asks(operator, machine, cycle, tmp_path):
    operator.api("PUT", "runner-budget", {"tokens": 5_000, "dollars": 3})
    orphan = f"setsid sh -c 'trap \"\" HUP; sleep 600 & echo $! >{tmp_path}/pid' >/dev/null 2>&1; echo started"
    spender = {"write": GOOD, "run": [orphan], "tokens": 6_000, "hang": True}
    machine.run(writer=[spender, {"tokens": 100}])
    (asked,) = operator.queue()
    assert (asked["kind"], asked["text"]) == ("budget", "The agents have used 6,000 tokens, and the budget is 5,000")
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
    assert "--max-budget-usd 3.00" in " ".join(machine.given("writer")["arguments"])
    assert "their work is kept" in operator.page(f"/requests/{asked['id']}/")
    operator.decide("budget")
    machine.run()
    assert [run["ending"] for run in runs(operator)] == ["budget", "delivered"] and operator.queue("accept")
    assert statuses() == ["dispatched", "succeeded"]


def test_disjoint_workstreams_run_at_the_same_time(agent, operator, machine, tmp_path):
    machine.configure(jobs=2, silence_seconds=60)
    agent.run("open", "Both ends", "--workstream", "api=src/api/**", "--workstream", "web=src/web/**")

    def meets(own, other):
        meeting = f"touch {tmp_path}/{own}; until [ -e {tmp_path}/{other} ]; do sleep 0.05; done"
        return [{"write": {f"src/{own}/a.py": "a = 1\n"}, "run": [meeting]}]

    assert machine.run(**{"writer:1.api": meets("api", "web"), "writer:1.web": meets("web", "api")}).code == 0
    assert endings(operator) == [("claude", "writer", "delivered")] * 2
    assert [request["cycle"] for request in operator.queue("accept")] == ["1"]


def test_a_merge_that_is_left_half_done_is_not_committed_and_the_writer_is_told_why(operator, machine, cycle):
    machine.repo.git("switch", "-c", "other"), machine.repo.commit({"src/new.py": "x = 2\n"})
    machine.repo.git("switch", "main")
    git = "git -c user.name=w -c user.email=w@example.org"
    conflicted = {"write": GOOD, "run": [f"git add . && {git} commit -m Mine && {git} merge other"]}
    assert machine.run(writer=[conflicted, {"write": {"src/new.py": "x = 3\n"}}]).code == 0
    assert [run["ending"] for run in runs(operator)] == ["malformed", "delivered"]
    assert "conflict markers in src/new.py" in machine.given("writer", 2)["prompt"]
    assert machine.repo.git("show", f"{Submission.objects.get().commit}:src/new.py") == "x = 3"
    allowed = [word.removeprefix("Bash(").removesuffix("*)") for word in machine.given("writer")["arguments"]]
    assert "cyclegate ask " in allowed and not any(map("cyclegate manage shell".startswith, allowed))


def test_a_repair_goes_on_from_the_submission_or_not_at_all(agent, operator, repo, machine):
    laptop = Machine(repo.clone(repo.path.parent / "laptop/shop"), machine.token)
    agent.work(BROKEN | {"src/kept.py": "k = 1\n"})
    repo.git("switch", "main"), repo.git("branch", "-D", "cycle/1")
    assert "is not in this repository" in laptop.run(writer=[{"write": GOOD}]).out
    operator.api("POST", "cycles/1/agents")
    assert machine.run(writer=[{"write": GOOD}]).code == 0
    assert machine.worktree().read("src/kept.py") == "k = 1\n"


def test_a_branch_that_someone_has_checked_out_is_left_alone(agent, operator, machine):
    agent.open()
    done = machine.run(writer=[{"write": GOOD}])
    assert done.code == 1 and endings(operator) == [("claude", "writer", "unstarted")]
    assert "cycle/1" in alerts()[0] and machine.repo.git("status", "--short") == ""


@pytest.mark.any_storage
@pytest.mark.parametrize(
    ("config", "options", "said"),
    [
        ("", (), "Name an agent"),
        ("", ("--agent", "other"), "No command is set for the agent 'other'"),
        ("", ("--command", "no-such-program -x"), "no-such-program, which is not on PATH"),
        ("", ("--command", "sh 'open"), "No closing quotation"),
        ("writter = 'claude'", (), "writter"),
        ("jobs = ", (), "runner.toml: Invalid value"),
    ],
)
def test_bad_settings_name_their_cause(repo, config, options, said):
    machine = Machine(repo, "cg_unused")
    machine.config.write_text(config)
    done = machine.run("1", *options)
    assert done.code == 2 and said in done.err


def test_it_works_through_an_inbox_and_a_message_that_it_fails_on_comes_back(operator, machine):
    operator.api("POST", "mailboxes", {"name": "bob"})
    for subject in ("Is the retry done?", "Old news"):
        operator.api("POST", "inbox/send", {"to": "bob", "subject": subject, "body": "Say."})
    answer = {"verb": "do", "rationale": "A status question.", "reply": "Not yet."}
    steps = [{"json": {"verb": "noted"}}, {"json": answer}, {"json": {"verb": "delete", "rationale": "It is stale."}}]
    assert machine.run("--inbox", "claude", inbox=steps).code == 0
    assert [run["ending"] for run in runs(operator)] == ["malformed", "delivered", "delivered"]
    again = machine.given("inbox", 2)
    assert "Is the retry done?" in again["prompt"] and "'noted' is not one of the verbs" in again["prompt"]
    assert "README.md" in again["files"] and again["cwd"] != str(machine.repo.path)
    assert operator.api("GET", "messages?mailbox=bob")["count"] == 0
    assert operator.api("POST", "inbox/next")["message"]["body"] == "Not yet."


def test_the_visual_judge_gets_images_only_and_its_verdict_goes_back_to_the_writer(operator, machine, tmp_path):
    operator.configure(ui=["src/**/*.css"])
    operator.api("POST", "cycles", {"title": "Restyle the cart", "boundary": ["src/**"]})
    writer = []
    for text in ("Tot", "Total"):
        (tmp_path / text).mkdir()
        (shot := tmp_path / text / "cart.png").write_bytes(picture(text))
        writer.append({"write": {"src/cart.css": f"/* CANARY {text} */\n"}, "json": {"screenshots": [str(shot)]}})
    verdicts = [{"say": f"I looked.\n{lines(verdict)}"} for verdict in (failing(1), passing(1))]
    assert machine.run("--writer", "plain", "--visual-judge", "codex", writer=writer, visual_judge=verdicts).code == 0
    assert endings(operator) == [("plain", "writer", "delivered"), ("codex", "visual_judge", "delivered")] * 2
    seen = machine.given("visual_judge")
    assert seen["files"] == ["page-1.png"] and f"--image={seen['cwd']}/page-1.png" in seen["arguments"]
    assert "CANARY" not in json.dumps(seen) and "The total is cut off" in machine.given("writer", 2)["prompt"]
    assert [request["kind"] for request in operator.api("GET", "requests?state=all")["items"]] == ["accept"]


def test_a_chat_server_judges_and_only_a_whole_answer_is_a_verdict(operator, machine, tmp_path, monkeypatch):
    def completion(finish, model):
        choice = {"finish_reason": finish, "message": {"content": lines(passing(1))}}
        return {"model": model, "choices": [choice], "usage": {"prompt_tokens": 900, "completion_tokens": 20}}

    heard = []
    answers = [(503, {"error": {"message": "No room for opensesame99"}}), (200, completion("length", "sharp-2027"))]
    answers.append((200, completion("stop", "blunt")))

    class Models(servers.Handler):
        def do_POST(self):
            heard.append((self.path, self.headers["Authorization"], json.loads(self.body())))
            status, answer = answers.pop(0)
            self.answer(status, json.dumps(answer).encode())

    operator.configure(ui=["src/**/*.css"])
    operator.api("POST", "cycles", {"title": "Restyle the cart", "boundary": ["src/**"]})
    (shot := tmp_path / "cart.png").write_bytes(picture("Total"))
    writer = [{"write": {"src/cart.css": "/* CANARY */\n"}, "json": {"screenshots": [str(shot)]}}]
    with servers.serving(Models) as url, machine.config.open("a", buffering=1) as config:
        config.write(f'[agents.eyes]\npreset = "chat"\nurl = "{url}/v1"\nmodel = "sharp"\n')
        config.write('key_variable = "EYES"\naliases = ["sharp-2027"]\n')
        team = ("1", "--writer", "plain", "--visual-judge", "eyes")
        assert "EYES, which is not set" in machine.run(*team, writer=writer).err
        monkeypatch.setenv("EYES", "opensesame99")
        assert "only be the visual judge" in machine.run("--agent", "eyes").err
        machine.run(*team)
        operator.api("POST", "cycles/1/agents")  # Two failures in a row have held the cycle up.
        machine.run(*team)
    judged = runs(operator)[1:]
    assert [run["ending"] for run in judged] == ["provider", "malformed", "delivered"]
    assert "No room" in judged[0]["note"] and "opensesame99" not in json.dumps([judged, activity(operator, 2)])
    path, key, asked = heard[-1]
    assert (path, key, asked["model"]) == ("/v1/chat/completions", "Bearer opensesame99", "sharp")
    assert asked["messages"][0]["content"][-1]["image_url"]["url"].startswith("data:image/png;base64,iVBOR")
    assert "CANARY" not in json.dumps(asked)
    cycle = operator.api("GET", "cycles/1")
    assert cycle["stage"] == "review" and [w for w in cycle["warnings"] if "asked for sharp, but blunt answered" in w]
    assert "sharp-2027" not in json.dumps(cycle)
