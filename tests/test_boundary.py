"""What counts as the change, and whether it stayed inside: through a worker, and offline."""

import os
import subprocess

import pytest

from orchestration.models import Project

from .support.inline import cli
from .support.repos import Repository


def offline(repo, *options, boundary="src/**", base="main"):
    return cli("check", "boundary", "--boundary", boundary, "--git-base", base, "--json", *options, directory=repo.path)


def located(result, kind="errors"):
    return [finding["location"] for finding in result.json[kind]]


@pytest.fixture
def outside(agent, repo):
    """Submits HEAD, and gives the files that are out of bounds. The offline check must agree with the worker."""

    def outside(boundary="src/**"):
        paths = agent.submit().requirement("boundary")["paths"]
        assert located(offline(repo, "--head", "HEAD", boundary=boundary)) == paths
        return paths

    return outside


def test_a_file_moved_into_the_boundary_is_named_where_it_was(agent, repo, outside):
    agent.open()
    repo.git("mv", "core/auth.py", "src/auth.py")
    repo.commit()
    assert outside() == ["core/auth.py"]


def test_a_mode_change_counts(agent, operator, repo, outside):
    agent.open()
    (repo.path / "core/auth.py").chmod(0o755)
    repo.commit()
    assert outside() == ["core/auth.py"]
    assert "100644 → 100755" in operator.page("/projects/shop/cycles/1/diff/")


@pytest.mark.parametrize(
    ("target", "allowed"),
    [
        ("../core/auth.py", False),
        ("/etc/passwd", False),
        ("../..", False),
        ("here/../core/auth.py", False),
        ("app.py", True),
    ],
)
def test_a_link_must_stay_inside(agent, operator, repo, outside, target, allowed):
    agent.open()
    (repo.path / "src/here").symlink_to(".")
    (repo.path / "src/link").symlink_to(target)
    repo.commit()
    assert outside() == ([] if allowed else ["src/link"])
    assert f"link to {target}" in operator.page("/projects/shop/cycles/1/diff/")


def test_a_submodule_cannot_hide(agent, repo, outside):
    repo.commit({".gitmodules": '[submodule "lib"]\n\tpath = lib\n\turl = ./lib\n\tignore = all\n'})
    agent.open()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    repo.git("commit", "--message", "Add a pointer")
    assert outside() == ["lib"]
    assert "submodule pointer changed" in agent.status().warnings


def test_odd_names_get_the_right_verdict(agent, repo, outside):
    agent.open()
    names = ["é.py", "a\nsrc", os.fsdecode(b"\xff.py"), "[a].py", "src\\x.py"]
    repo.commit(dict.fromkeys([*names, *(f"src/{name}" for name in names)], "x = 1\n"))
    assert sorted(outside()) == sorted(["é.py", "a\nsrc", "\\xff.py", "[a].py", "src\\\\x.py"])
    assert "a⟨U+000A⟩src" in agent.run("status").out


def test_patterns_are_anchored_and_case_matters(agent, repo, outside):
    agent.open(boundary="src/*.py")
    repo.commit(dict.fromkeys(["SRC/a.py", "x/src/a.py", "src/d/a.py", "src/a.py"], "x = 1\n"))
    assert outside("src/*.py") == ["SRC/a.py", "src/d/a.py", "x/src/a.py"]
    assert "collide on macOS and Windows: SRC/a.py, src/a.py" in agent.status().warnings


def test_forbidden_wins(agent, repo):
    result = agent.work({"src/keys.py": "x\n", "src/ok.py": "x\n"}, "--forbid", "src/keys.py")
    assert result.reason("boundary") == "src/keys.py is forbidden by the brief"
    assert located(offline(repo, "--forbid", "src/keys.py")) == ["src/keys.py"]


@pytest.mark.parametrize("typed", ["src", "src/", "./src/**", "src\\**", " src/** , "])
def test_a_folder_can_be_typed_as_people_type_it(agent, typed):
    assert agent.work({"src/deep/new.py": "x\n"}, boundary=typed).reason("boundary") == "all inside src/**"


@pytest.mark.parametrize("merged_in", [False, True])
def test_the_targets_own_progress_is_not_the_agents(agent, repo, outside, merged_in):
    agent.open()
    repo.commit({"src/new.py": "x = 1\n"})
    repo.commit_on("main", {"core/other.py": "y = 2\n"})
    if merged_in:
        repo.git("merge", "main")
    assert outside() == []
    behind = "" if merged_in else ", 1 commit behind the target"
    assert agent.status().reason("change") == f"1 file, merges cleanly{behind}"


def test_the_merged_tree_is_what_is_verified(connect, operator, worker, repo):
    repo.commit({"core/lib.sh": "greet() { echo hello; }\n", "src/use.sh": ":\n"})
    agent = connect(repo, verify=". core/lib.sh; . src/use.sh; true")
    operator.configure(protected=[])
    assert agent.work({"src/use.sh": "greet\n"}).gate["verify"] == "pass"
    operator.decide()
    repo.commit_on("main", {"core/lib.sh": "welcome() { echo hello; }\n"})
    assert agent.run("gate", "HEAD").code == 3
    worker.drain()
    assert (agent.run("gate", "HEAD").code, agent.status().gate["verify"]) == (1, "fail")


def test_a_conflict_goes_back_to_the_writer_and_cannot_be_waived(agent, operator, repo):
    agent.open()
    repo.commit({"src/app.py": "ours\n"})
    repo.commit_on("main", {"src/app.py": "theirs\n"})
    result = agent.submit()
    assert (result.code, result.reason("change")) == (1, "conflicts with the target in src/app.py")
    assert result.json["next_actor"] == "writer"
    assert operator.api("GET", "cycles/1/waivers") == {}


def test_a_merge_that_drops_the_targets_fix_is_a_violation(agent, repo, outside):
    agent.open()
    repo.commit({"src/new.py": "x = 1\n"})
    repo.commit_on("main", {"core/auth.py": "fixed\n"})
    repo.git("merge", "--strategy=ours", "main")
    assert outside() == ["core/auth.py"]


def test_a_file_added_and_removed_is_a_warning(agent, repo):
    agent.open()
    repo.commit({".env": "KEY=canary\n"})
    result = agent.submit({".env": None, "src/new.py": "x = 1\n"})
    assert result.gate["boundary"] == "pass"
    assert "Touched in the history but not in the result: .env" in result.warnings


def test_nothing_in_the_agents_git_configuration_runs(connect, operator, worker, repo, tmp_path):
    agent = connect(repo)
    agent.open()
    repo.commit({"src/new.py": "x = 1\n", "src/.gitattributes": "* diff=trap\n"})
    repo.git("switch", "main")
    trap = tmp_path / "trap"
    trap.write_text(f"#!/bin/sh\ntouch {tmp_path}/marker\ncat\n")
    trap.chmod(0o755)
    for hook in ("post-checkout", "reference-transaction", "post-index-change", "post-merge", "pre-receive"):
        (repo.path / ".git/hooks" / hook).symlink_to(trap)
    (repo.path / ".git/info/attributes").write_text("README.md filter=trap\n")
    for key in ("core.fsmonitor", "filter.trap.clean", "filter.trap.smudge", "diff.trap.textconv", "diff.external"):
        repo.git("config", key, trap)
    operator.api("POST", "cycles/1/submissions")
    worker.drain()
    operator.page("/projects/shop/cycles/1/diff/")
    operator.decide(land=True)
    worker.drain()
    assert repo.read("src/new.py") == "x = 1\n"
    assert not (tmp_path / "marker").exists()


def test_a_replaced_commit_is_judged_as_it_really_is(agent, repo, outside):
    agent.open()
    good = repo.commit({"src/new.py": "x = 1\n"})
    repo.git("reset", "--hard", "main")
    bad = repo.commit({"core/auth.py": "open\n"})
    repo.git("replace", bad, good)
    assert outside() == ["core/auth.py"]


def test_a_tree_that_climbs_out_is_refused(agent, repo):
    agent.open()
    inner = repo.git("mktree", feed=f"100644 blob {repo.tip('HEAD:README.md')}\tx\n")
    commit = repo.git("commit-tree", repo.git("mktree", feed=f"040000 tree {inner}\t..\n"), "-p", "HEAD", "-m", "Climb")
    refused = agent.run("submit", "--commit", commit)
    assert refused.code == 2 and "hasDotdot" in refused.err


def test_a_ref_that_is_an_option_is_refused(agent, operator, repo, tmp_path):
    agent.open()
    option = f"--output={tmp_path}/written"
    assert agent.run("submit", f"--commit={option}").code == 2
    assert agent.run("open", "Two", f"--branch={option}").code == 2
    assert agent.run("open", "Two", f"--base={option}").code == 2
    assert cli("check", "boundary", "--boundary=**", f"--git-base={option}", directory=repo.path).code == 2
    assert operator.send("POST", "/api/v1/cycles/1/submissions", {"commit": option}).status_code == 400
    for repository in (option, "ext::sh -c touch% x", "ssh://-oProxyCommand=x/y", "fd::3"):
        assert operator.send("POST", "/api/v1/projects", {"repository": repository}).status_code == 400
    assert not (tmp_path / "written").exists()


def test_a_tag_does_not_shadow_the_branch(agent, operator, worker, repo):
    agent.open()
    repo.git("tag", "cycle/1", repo.commit({"src/new.py": "x = 1\n"}))
    repo.git("tag", "main", bad := repo.commit({"core/auth.py": "open\n"}))
    assert agent.submit(None, "--commit", "cycle/1").json["head"] == bad
    operator.api("POST", "cycles/1/submissions", {"commit": "cycle/1"})
    worker.drain()
    assert agent.status("1").requirement("boundary")["paths"] == ["core/auth.py"]
    assert located(offline(repo)) == ["core/auth.py"]


def test_a_shallow_clone_is_judged_and_can_be_deepened(connect, operator, repo, tmp_path):
    old = repo.commit({"core/one.py": "1\n"})
    repo.commit({"core/two.py": "2\n"})
    shallow = repo.clone(tmp_path / "shallow", "--depth=1")
    agent = connect(shallow)
    assert agent.work({"src/new.py": "x = 1\n"}).code == 3
    operator.decide()
    assert agent.run("land").code == 0

    shallow.git("fetch", "--unshallow")
    agent.open()
    shallow.git("reset", "--hard", old)
    assert (
        agent.submit({"src/older.py": "x = 1\n"}).reason("change")
        == "1 file, merges cleanly, 2 commits behind the target"
    )


def test_a_partial_clone_is_judged(connect, operator, repo, tmp_path):
    repo.commit({"core/auth.py": "second version\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    agent = connect(repo.clone(tmp_path / "partial", "--filter=blob:none"))
    assert agent.work({"src/new.py": "x = 1\n"}).code == 3
    Project.objects.get().store.tidy(always=True)
    operator.decide()
    assert agent.run("land").code == 0


def test_a_missing_blob_is_unknown_until_it_is_there(agent, repo):
    agent.open()
    repo.commit({"src/new.py": "x = 1\n"} | {f"src/{n}.txt": "" for n in range(100)})  # Git then writes in parallel.
    blob = repo.tip("HEAD:src/new.py")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    result = agent.submit()
    assert (result.code, result.gate["verify"]) == (1, "unknown")
    assert "git fetch --refetch" in result.reason("verify")
    repo.git("hash-object", "-w", "src/new.py")
    assert agent.run("rerun", "--wait", "--json").gate["verify"] == "pass"


def test_a_judged_commit_outlives_its_branch(agent, operator, repo):
    agent.work({"src/new.py": "x = 1\n"})
    repo.git("switch", "main")
    repo.git("branch", "-D", "cycle/1")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--prune=now")
    Project.objects.get().store.tidy(always=True)
    operator.decide()
    assert agent.run("land", "1").code == 0
    assert repo.read("src/new.py") == "x = 1\n"


def test_a_repository_that_has_gone_is_unknown(agent, operator, repo, tmp_path):
    agent.work({"src/new.py": "x = 1\n"})
    operator.decide()
    agent.repo = Repository(repo.path.rename(tmp_path / "moved"))
    assert (agent.status("1").code, agent.status("1").gate["change"]) == (1, "unknown")
    assert agent.run("gate", "HEAD").code == 2


def test_a_sha256_repository_works(connect, operator, tmp_path):
    subprocess.run(
        ["git", "init", "--quiet", "--object-format=sha256", "--initial-branch=main", tmp_path / "new"], check=True
    )
    repo = Repository(tmp_path / "new")
    repo.commit({"src/a.py": "1\n"})
    agent = connect(repo, verify="git status --short")
    assert agent.work({"src/b.py": "2\n"}).code == 3
    operator.decide()
    assert agent.run("land").code == 0


def test_offline_it_sees_uncommitted_and_untracked_files_and_changes_nothing(repo):
    repo.commit({".gitignore": "*.log\n"})
    repo.write(
        {"core/auth.py": "edited\n", "notes/new.txt": "untracked\n", "src/ok.py": "x\n", "debug.log": "ignored\n"}
    )
    repo.git("update-index", "--assume-unchanged", "README.md")
    repo.write({"README.md": "hidden edit\n"})
    before = {file: file.read_bytes() for file in (repo.path / ".git").rglob("*") if file.is_file()}
    result = cli(
        "-C",
        repo.path / "src",
        "check",
        "boundary",
        "--boundary",
        "src/**,docs/**",
        "--git-base",
        "main",
        "--json",
        directory="/",
    )
    assert (result.code, result.json["ok"], result.json["tool"]) == (1, False, "boundary-check")
    assert located(result) == ["README.md", "core/auth.py", "notes/new.txt"]
    assert located(result, "warnings") == ["docs/**"]
    assert result.err.startswith("[GATE_VIOLATION]")
    assert {file: file.read_bytes() for file in (repo.path / ".git").rglob("*") if file.is_file()} == before
    assert offline(repo, "--head", "HEAD").code == 0


def test_offline_it_takes_lists_and_a_file_of_patterns(tmp_path):
    (tmp_path / "boundary").write_bytes("\ufeff# ours\r\n\r\n src/** \r\n*.md\r\n".encode())
    (tmp_path / "changed").write_bytes(b"src\\a.js\r\n\r\nsrc/a.js\r\n")

    def check(*options):
        return cli("check", "boundary", "--boundary", "boundary", *options, directory=tmp_path)

    assert check("--files", "src/a/b.js,README.md").out == "PASS: 2 check(s) ok\n"
    assert check("--files", "docs/x.md").out.startswith("ERROR docs/x.md: this file is outside src/**, *.md. Fix: ")
    assert (check("--diff-file", "changed").code, check("--diff-file", "changed", "--strict").code) == (0, 1)
    assert check("--files", "").out == "PASS: 0 check(s) ok\n"


@pytest.mark.parametrize(
    ("boundary", "base", "said"), [(" , ", "main", "no pattern"), ("**", "nowhere", "no commit or branch 'nowhere'")]
)
def test_offline_it_says_when_it_cannot_judge(repo, boundary, base, said):
    result = offline(repo, boundary=boundary, base=base)
    assert (result.code, result.json["ok"], located(result)) == (2, False, ["-"])
    assert result.err.startswith("[RUNTIME_ERROR]") and said in result.err
