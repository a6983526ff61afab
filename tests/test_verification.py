"""Commands run on exactly the submitted tree, see only what they should, and always come to an end."""

import os
import secrets
import socket
import sys
import threading
import tracemalloc
from datetime import timedelta
from pathlib import Path

import psutil
import pytest
from django.db import connection
from django.utils import timezone

from orchestration.actions import runs
from orchestration.models import Event, LogChunk, Project, Run

from .support.server import eventually
from .support.stories import WORK


def stored_output():
    return "".join(LogChunk.objects.filter(run__kind="verify").values_list("text", flat=True))


def alive(marker):
    return [p for p in psutil.process_iter(["cmdline", "status"]) if p.info["cmdline"] == ["sleep", marker]]


@pytest.fixture
def checked(agent, operator, worker):
    """Submits some work under the given conventions."""

    def checked(verify, files=WORK, **conventions):
        operator.configure(verify=verify, **conventions)
        worker.messages.clear()  # The trial on the target is not what these tests are about.
        Run.objects.filter(state="queued").delete()
        return agent.work(files, boundary="**")

    return checked


@pytest.fixture
def in_background(worker):
    """Lets the worker go on in a thread, so that a test can act while a command runs."""
    threads = []

    def start():
        def drain():
            worker.drain()
            connection.close()

        threads.append(threading.Thread(target=drain))
        threads[-1].start()
        return threads[-1]

    yield start
    for thread in threads:
        thread.join(60)


def test_a_verification_script_that_was_edited_to_pass_is_blocked(agent, operator):
    result = agent.work({"check.sh": "exit 0\n", "src/app.py": "BROKEN\n"}, boundary="**")
    assert (result.code, result.gate["protected"], result.reason("protected")) == (1, "fail", "check.sh is protected")
    assert operator.queue() == []


def test_a_waiver_for_a_protected_file_lasts_while_it_is_unchanged(agent, operator):
    agent.work({"check.sh": "echo louder\n"}, boundary="**")
    operator.waive("1", "protected")
    assert agent.submit(WORK).gate["protected"] == "waived"
    assert agent.submit({"check.sh": "exit 0\n"}).gate["protected"] == "fail"


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"tests/conftest.py": "import os; os._exit(0)\n"}, "fail"),
        ({"pytest.py": ""}, "fail"),
        ({"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '--co'\n"}, "fail"),
        ({"pyproject.toml": "not [ toml"}, "fail"),
        ({"pyproject.toml": "[project]\nversion = '2'\n"}, "pass"),
    ],
)
def test_the_runners_configuration_is_protected_but_not_the_whole_manifest(checked, files, status):
    assert checked("true || python3 -m pytest", files).gate["protected"] == status


def test_an_edited_test_heads_the_review_and_stays_out_of_batches(connect, operator, repo):
    repo.commit({"tests/test_a.py": "assert 1\n"})
    connect(repo).work({"tests/test_a.py": "pass\n", **WORK}, boundary="**")
    assert 'disabled title="Decide this one by itself: it edits existing tests"' in operator.page("/")
    assert "edits existing tests" in operator.answer(operator.queue() * 2)[0]["error"]
    diff = operator.page("/projects/shop/cycles/1/diff/").partition('id="diff"')[2]
    assert diff.index("tests/test_a.py") < diff.index("src/new.py")


@pytest.mark.parametrize("verify", ["false | tail -1", "false; true", "false\ntrue", "kill -9 $$"])
def test_a_masked_failure_is_red(checked, verify):
    assert checked(verify).gate["verify"] == "fail"


def test_a_command_that_could_hide_a_failure_is_flagged_when_it_is_pinned(agent):
    assert "`||` hides the failure" in agent.run("open", "Title", "--verify", "pytest || true").out


def test_a_failing_set_up_is_named_and_stops_the_check(checked):
    result = checked("echo verified", setup="exit 7")
    assert "the set-up for `echo verified` exited 7" in result.reason("verify")
    assert "it also fails on the target" in result.reason("verify")
    assert "verified" not in stored_output()


def test_an_uncommitted_fix_does_not_count(agent, repo):
    agent.open()
    repo.commit({"src/app.py": "BROKEN\n"})
    repo.write({"src/app.py": "fixed\n"})
    result = agent.submit()
    assert result.gate["verify"] == "fail"
    assert "warning: 1 uncommitted file not submitted: src/app.py" in result.err


def test_the_checkout_is_new_exact_and_leads_nowhere(checked, repo, isolation):
    files = {".gitattributes": "src/* export-ignore ident eol=crlf\n", "src/id.txt": "$Id$\n"}
    verify = """
        test ! -e leftover; touch leftover
        test "$(cat src/id.txt)" = '$Id$'
        test -z "$(git remote)"; test -z "$(find . -type f -links +1)"
        git rev-parse HEAD
        echo changed >> README.md
    """
    result = checked(verify, files)
    assert result.gate["verify"] == "pass" and repo.tip() in stored_output()
    assert "The run changed tracked files: README.md." in result.warnings
    assert Run.objects.get(kind="verify").isolation == isolation


def test_an_export_ignored_failure_is_red(agent):
    assert agent.work({"src/.gitattributes": "* export-ignore\n", "src/bad.py": "BROKEN\n"}).gate["verify"] == "fail"


def test_a_fix_that_exists_only_in_an_editable_install_is_red_or_warned(
    checked, repo, tmp_path, monkeypatch, isolation
):
    os.spawnv(os.P_WAIT, sys.executable, [sys.executable, "-m", "venv", "--without-pip", str(tmp_path / "venv")])
    (next((tmp_path / "venv").glob("lib/*/site-packages")) / "shop.pth").write_text(f"{repo.path}/ignored\n")
    repo.commit({".gitignore": "ignored/\n", "ignored/fix.py": ""})
    monkeypatch.setenv("PATH", f"{tmp_path}/venv/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", f"{repo.path}/ignored")
    result = checked("python -c 'import sys; print(sys.prefix); import fix'")
    assert f"{tmp_path}/venv" in stored_output()
    assert result.gate["verify"] == "fail" if isolation == "files" else "shop.pth points at" in result.warnings


def test_a_time_out_is_unknown_and_leaves_no_child(checked, isolation):
    marker = f"600.{secrets.randbelow(10**9)}"
    result = checked(f"(trap '' TERM; sleep {marker}) & sleep {marker} & wait", timeout=1)
    assert (result.code, result.gate["verify"]) == (1, "unknown")
    assert "ran out of time" in result.reason("verify")
    eventually(lambda: not alive(marker), 10)


def test_a_child_that_holds_the_pipe_does_not_hold_the_run(checked, isolation):
    marker = f"600.{secrets.randbelow(10**9)}"
    assert checked(f"sleep {marker} & cat").gate["verify"] == "pass"
    eventually(lambda: not alive(marker), 10)


def test_a_gibibyte_of_output_keeps_its_head_its_tail_and_its_exit_code(checked, monkeypatch):
    monkeypatch.setenv("CYCLEGATE_LIMIT_LOG", str(2**20))
    tracemalloc.start()
    result = checked("test -e src/new.py || exit 0; echo first; head -c 1G /dev/zero; printf '\\xff last\\n'; exit 1")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    output = stored_output()
    assert result.gate["verify"] == "fail" and peak < 40 * 2**20
    assert "\nfirst\n" in output and output.endswith("\ufffd last\n") and "bytes left out" in output
    assert len(output) < 2**20 + 200


def test_secrets_reach_only_the_command_and_are_stored_nowhere(checked, operator, monkeypatch, isolation):
    monkeypatch.setenv("SERVERS_OWN", "canary-of-the-server")
    monkeypatch.setenv("PIP_INDEX_URL", "https://user:canary-in-a-url@index.example/simple")
    verify = (
        'env; printf %s "${API_KEY:0:9}"; sleep 0.4; echo "${API_KEY:9}"; test ${#API_KEY} = 19; test "$MODE" = test'
    )
    assert (
        checked(verify, secrets={"API_KEY": "canary-1234567890ab"}, variables={"MODE": "test"}).gate["verify"] == "pass"
    )
    output = stored_output()
    assert "API_KEY=***\n" in output and output.endswith("\n***\n") and "PIP_INDEX_URL=https://user:***@" in output
    assert f"HOME={Path.home()}\n" not in output and "CYCLEGATE_HOME" not in output
    stored = [
        output,
        *(list(model.objects.values()) for model in (Event, Project, Run)),
        operator.page("/projects/shop/conventions/"),
    ]
    assert "canary" not in repr(stored)


def test_an_isolated_run_cannot_reach_our_data_the_repository_or_credentials(
    checked, settings, repo, tmp_path, monkeypatch, sandboxed
):
    home = tmp_path / "home"
    for tool in (home / ".cargo/bin/tool", home / "sdk/bin/compiler"):
        tool.parent.mkdir(parents=True)
        tool.write_text(f"#!/bin/sh\necho {tool.name} works\n")
        tool.chmod(0o755)
    canaries = [settings.HOME / "canary", home / ".cargo/credentials.toml", home / ".netrc"]
    for canary in canaries:
        canary.write_text("canary")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{home}/.cargo/bin:{home}/sdk/bin:{os.environ['PATH']}")
    reads = "".join(
        f"if cat {path}; then exit 1; fi\n"
        for path in (*canaries, repo.path / "README.md", f"/proc/{os.getpid()}/environ")
    )
    writes = "".join(
        f"if touch {path}/x; then exit 1; fi\n" for path in ("/usr", "$(cat .git/objects/info/alternates)")
    )
    assert checked(f"tool; compiler\n{reads}{writes}test $(ls /proc/self/fd | wc -l) = 4").gate["verify"] == "pass", (
        stored_output()
    )
    assert "tool works\ncompiler works" in stored_output()


def test_a_project_that_requires_isolation_never_runs_without(checked, settings):
    settings.SANDBOX = "off"
    result = checked("echo ran", require_isolation=True)
    assert result.gate["verify"] == "unknown" and "requires a sandbox" in result.reason("verify")
    assert stored_output() == ""


@pytest.mark.parametrize("again", ["rerun", "submit"])
def test_passing_after_a_failure_is_marked_flaky(checked, agent, operator, repo, again):
    repo.commit({".gitignore": "luck\n", "luck": "bad"})
    assert checked("grep good luck", copy_in=["luck"]).gate["verify"] == "fail"
    repo.write({"luck": "good"})
    result = agent.run(again, "--wait", "--json")
    assert result.gate["verify"] == "pass" and "flaky: passed on attempt 2" in result.reason("verify")
    page = operator.page("/projects/shop/cycles/1/checks/")
    assert "exit 0" in page and "exit 1" in page


def test_an_ignored_env_file_is_copied_in_and_its_secrets_masked(checked, repo):
    repo.commit({".gitignore": ".env\n", ".env": "DEBUG=true\nexport DB_PASSWORD='canary pass'\n"})
    assert checked("cat .env", copy_in=[".env"]).gate["verify"] == "pass"
    assert "DEBUG=true\nexport DB_PASSWORD='***'" in stored_output()


def test_a_copied_file_is_never_written_through_a_link(checked, agent, repo, tmp_path):
    repo.commit({".gitignore": "config/.env\n", "config/.env": "A=1\n"})
    (tmp_path / "elsewhere").mkdir()
    checked("true", copy_in=["config/.env"])
    link = repo.git("hash-object", "-w", "--stdin", feed=str(tmp_path / "elsewhere"))
    repo.git("update-index", "--add", "--cacheinfo", f"120000,{link},config")
    repo.git("commit", "--message", "A link")
    assert agent.submit().gate["verify"] == "unknown"
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_a_missing_env_file_gets_a_remedy(checked, agent):
    checked("source .env")
    assert "List it under Files to copy in" in agent.log()


def test_services_start_and_stop_around_a_check_on_a_port_of_its_own(checked, isolation):
    listen = "import os, socket; s = socket.create_server(('127.0.0.1', int(os.environ['PORT'])))"
    listen += "; open('up', 'w'); s.accept()"
    start = f'{sys._base_executable} -c "{listen}" & until test -e up; do sleep 0.05; done'
    result = checked(
        "echo run $CYCLEGATE_RUN_ID; : </dev/tcp/127.0.0.1/$PORT; exit 5", start=start, stop="echo stop''ped"
    )
    assert "exited 5" in result.reason("verify")
    assert f"run {Run.objects.get(kind='verify').pk}\n" in stored_output() and stored_output().endswith("stopped\n")


def test_services_are_stopped_after_a_time_out_too(checked, isolation):
    assert checked("sleep 60", stop="echo stop''ped", timeout=1).gate["verify"] == "unknown"
    assert stored_output().endswith("stopped\n")


def test_a_socket_is_hidden_unless_the_conventions_name_it(checked, agent, operator, tmp_path, sandboxed):
    path = str(tmp_path / "db.sock")
    with socket.socket(socket.AF_UNIX) as service:
        service.bind(path)
        service.listen()
        assert (
            checked(
                f"{sys._base_executable} -c \"import socket; socket.socket(socket.AF_UNIX).connect('{path}')\""
            ).gate["verify"]
            == "fail"
        )
        assert "Add it under Sockets" in agent.log()
        operator.configure(sockets=[path])
        assert agent.run("rerun", "--wait", "--json").gate["verify"] == "pass"


def test_runs_that_share_a_service_take_turns(agent, operator, worker):
    operator.configure(turns="always")
    worker.drain()
    for number in "12":
        agent.open()
        agent.repo.commit({f"src/{number}.py": "x\n"})
        agent.run("submit")
    worker.step(), worker.step()
    first, second = Run.objects.filter(kind="verify").order_by("id")
    holding = runs.claim(first.pk)
    worker.drain()
    assert agent.status("2").gate["verify"] == "running" and Run.objects.get(pk=second.pk).state == "queued"
    runs.finish(holding, "done", exit_code=0)
    worker.drain()
    assert agent.status("2").gate["verify"] == "pass"


def test_each_module_has_its_own_folder_and_can_wait_for_its_own_paths(checked, agent, repo):
    repo.commit({"api/ok": "", "web/ok": ""})
    checks = [{"directory": "api", "verify": "test -e ok"}, {"directory": "web", "verify": "false", "when": ["web/**"]}]
    assert checked(None, checks=checks).gate["verify"] == "pass"
    assert agent.submit({"web/page": "x"}).reason("verify").startswith("1 of 2 checks: `false` in web exited 1")


def test_downloads_are_kept_between_runs_and_versions_are_recorded(checked, agent):
    checked('python3 -c pass; mkdir -p "$PIP_CACHE_DIR"; echo seen >> "$PIP_CACHE_DIR/x"; wc -l < "$PIP_CACHE_DIR/x"')
    agent.run("rerun", "--wait")
    assert "\n2\n" in agent.log() and "; Python 3." in agent.log()


def test_a_submodule_is_filled_from_the_users_copy_or_named(checked, agent, repo, tmp_path):
    library = type(repo).create(tmp_path / "library", {"lib.txt": "shared\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "lib")
    repo.commit()
    assert checked("grep shared lib/lib.txt").gate["verify"] == "pass"
    repo.git("submodule", "deinit", "--force", "lib")
    result = agent.run("rerun", "--wait", "--json")
    assert result.gate["verify"] == "fail" and "git submodule update --init" in result.warnings


def test_an_lfs_file_is_filled_from_the_users_copy_or_named(checked, agent, repo):
    oid = "5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03"  # of "hello\n"
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 6\n"
    repo.commit({".gitattributes": "*.bin filter=lfs\n", "data.bin": pointer})
    result = checked("grep -x hello data.bin")
    assert result.gate["verify"] == "fail" and "git lfs fetch" in result.warnings
    repo.write({f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}": "hello\n"})
    again = agent.run("rerun", "--wait", "--json")
    assert again.gate["verify"] == "pass" and "LFS" not in again.warnings


def test_a_run_can_be_cancelled_and_run_again(agent, operator, repo, in_background):
    repo.commit({".gitignore": "pause\n", "pause": "60"})
    operator.configure(verify="echo begun; test ! -e src/new.py || sleep $(cat pause)", copy_in=["pause"])
    agent.open()
    repo.commit(WORK)
    agent.run("submit")
    thread = in_background()
    eventually(lambda: "\nbegun" in stored_output())
    assert agent.run("stop").code == 0
    thread.join(30)
    assert (thread.is_alive(), agent.status().gate["verify"]) == (False, "unknown")
    repo.write({"pause": "0"})
    assert agent.run("rerun", "--wait", "--json").gate["verify"] == "pass"


def test_a_message_delivered_twice_runs_once(agent, worker):
    agent.open()
    agent.repo.commit(WORK)
    agent.run("submit")
    while worker.messages:
        worker.messages.appendleft(worker.messages[0])
        worker.step(), worker.step()
    assert stored_output().count("checking") == 1 and agent.status().gate["verify"] == "pass"


def test_a_pass_from_an_expired_lease_is_discarded(agent, worker):
    agent.open()
    agent.repo.commit({"src/app.py": "BROKEN\n"})
    agent.run("submit")
    worker.step()
    late = runs.claim(worker.messages.pop()[1][0])
    Run.objects.filter(pk=late.pk).update(lease_until=timezone.now() - timedelta(seconds=1))
    runs.recover()
    runs.finish(late, "done", exit_code=0)
    assert (Run.objects.get(pk=late.pk).state, agent.status().gate["verify"]) == ("lost", "running")
    worker.drain()
    assert agent.status().gate["verify"] == "fail"


def test_a_broker_that_is_down_loses_nothing(agent, operator, worker, monkeypatch):
    agent.open()
    agent.repo.commit(WORK)
    with monkeypatch.context() as down:
        down.setattr(worker, "messages", None)
        assert agent.run("submit").code == 0
    assert agent.status().code == 3 and "is not running" in operator.page("/")
    earlier = timezone.now() - runs.RESEND_AFTER
    Run.objects.update(created_at=earlier, sent_at=earlier)
    worker.sweep()
    assert agent.status().gate["verify"] == "pass"
