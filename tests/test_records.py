"""Recorded history on real git: `scan`, the server's index, its pages, corrections and adoption."""

import pytest

from orchestration.models import Cycle, Event, Notice, RecordedCycle, RecordIndex, Request, Run

from .support.inline import Agent, cli
from .support.records import filed, record_history, scaffold, work_on_branch
from .support.repos import Repository
from .support.servers import git_host

PAGES = "/projects/shop/records"


@pytest.fixture
def ranges(repo):
    return record_history(repo)


def scan(repo, *options):
    result = cli("scan", "--json", *options, directory=repo.path)
    assert result.code == 0, result.err
    assert result.json["records"] == []
    return {cycle["id"]: cycle for cycle in result.json["cycles"]}


def follow(worker, task="follow_records"):
    worker.send_task(task, [])
    worker.drain()


def listed(operator, query=""):
    return [item["id"] for item in operator.api("GET", f"recorded-cycles?{query}")["items"]]


@pytest.mark.parametrize("options", [None, (), ("--bare",)], ids=["own", "clone", "bare"])
def test_scan_gives_each_cycle_with_its_range(repo, ranges, tmp_path, options):
    cycles = scan(repo if options is None else repo.clone(tmp_path / "copy", *options))
    assert cycles["7"] == {
        "id": "7",
        "location": ".cdd/releases/1.0.0/7",
        "title": "Retry uploads",
        "contract": {
            "Language": "Python",
            "CLI integration target": "N/A",
            "Package scoping": "`src/`",
            "Runtime dependencies": "None",
        },
        "verdict": "approved",
        "review_rounds": 2,
        "base": ranges["7"][0],
        "head": ranges["7"][1],
    }
    assert {key: (cycle["base"], cycle["head"]) for key, cycle in cycles.items()} == ranges
    assert (cycles["8"]["title"], cycles["8"]["contract"], cycles["8"]["verdict"]) == ("Trim the log", None, "none")


def test_scan_takes_only_cycles_and_from_a_branch_only_its_own(repo):
    repo.commit(
        filed("3-b", {"notes.txt": "x"}, "releases/docs/2026-01-02")
        | filed("alpha", {"4.md": "x"}, "releases/0.9.0")
        | filed("cleanup", {"round-1/beta-review.md": "x"})
        | scaffold("retry", "Named")
        | scaffold(5, "On main")
        | {"schemas/.cdd/unreleased/6/gamma-scaffold.md": "x"}
    )
    work_on_branch(repo, 5, scaffold(5, "On its branch"))
    work_on_branch(repo, 10, scaffold(10, "Its own") | scaffold(11, "Another's"))
    work_on_branch(repo, 12, {"src/no_records.py": ""})
    repo.write(scaffold(13, "Not committed"))
    titles = {key: cycle["title"] for key, cycle in scan(repo).items()}
    assert titles == {"retry": "Named", "3-b": "Cycle 3-b", "5": "On main", "10": "Its own"}


def test_a_merge_of_the_target_into_a_branch_is_not_a_cycles_merge(repo):
    work_on_branch(repo, 2, {"src/other.py": ""})
    base, head = repo.tip(), repo.commit(scaffold(1, "First"))
    repo.git("switch", "cycle/2")
    repo.git("merge", "--message", "Merge main into cycle/2: pick up #1", "main")
    repo.git("branch", "--force", "main")
    assert (scan(repo)["1"]["base"], scan(repo)["1"]["head"]) == (base, head)


def test_a_branch_on_an_old_copy_of_the_history_gives_no_range(repo, monkeypatch):
    monkeypatch.setattr("orchestration.git.ranges.FAR_AHEAD", 2)
    work_on_branch(repo, 1, {"src/old.py": ""})
    repo.commit_on("cycle/1", scaffold(1, "First"))
    base, head = repo.tip(), repo.commit(scaffold(1, "First"))
    assert (scan(repo)["1"]["base"], scan(repo)["1"]["head"]) == (base, head)


def test_scan_reads_a_shallow_or_partial_clone_as_far_as_it_goes(repo, ranges, tmp_path):
    shallow = scan(repo.clone(tmp_path / "shallow", "--depth=1"))
    assert [(cycle["verdict"], cycle["base"]) for cycle in shallow.values()] == [("approved", None), ("none", None)]
    repo.git("config", "uploadpack.allowFilter", "true")
    result = cli("scan", directory=repo.clone(tmp_path / "partial", "--filter=blob:none").path)
    assert (result.code, "3 recorded cycles" in result.out) == (0, True), result.err
    assert "9/gamma-scaffold.md. The repository lacks" in result.err


def test_scan_says_what_is_wrong_with_its_input(repo, tmp_path):
    assert "No cycle is recorded" in cli("scan", directory=repo.path).out
    Repository(tmp_path).git("init", "--quiet", "empty")
    for arguments, said in (
        (["nowhere"], "no folder"),
        (["."], "not in a git repository"),
        (["empty"], "no commit"),
        (["shop", "--target", "trunk"], "no commit or branch"),
    ):
        result = cli("scan", *arguments, directory=tmp_path)
        assert (result.code, said in result.err) == (2, True), result.err


def test_it_shows_progress_and_asks_nobody_anything(repo, ranges, operator, worker):
    operator.post("/projects/new/", {"repository": str(repo.path)})
    worker.step()
    assert "<progress" in operator.page("/projects/shop/conventions/")
    assert operator.api("GET", "record-index")["reading"]
    worker.drain()
    assert "3 recorded cycles" in operator.page("/projects/shop/record-index/")
    assert listed(operator) == ["9", "8", "7"]
    assert not any(model.objects.exists() for model in (Cycle, Run, Request, Notice))


def test_reading_twice_changes_nothing(repo, ranges, agent, operator, worker):
    def everything():
        return [list(model.objects.values()) for model in (RecordedCycle, RecordIndex, Event)]

    before = everything()
    follow(worker)
    operator.post("/records/", {})
    assert operator.api("GET", "record-index")["reading"]
    worker.drain()
    assert everything() == before


def test_it_follows_the_target_and_the_cycle_branches(repo, ranges, agent, operator, worker):
    repo.commit_on("cycle/9", filed(9, {"beta-review.md": "Verdict: iterate"}))
    work_on_branch(repo, 10, scaffold(10, "Abandoned"))
    follow(worker)
    assert listed(operator, "state=open") == ["10", "9"]
    assert listed(operator, "verdict=changes_requested") == ["9"]
    repo.git("merge", "--no-ff", "--message", "Merge #9", "cycle/9")
    repo.git("branch", "--delete", "--force", "cycle/9", "cycle/10")
    follow(worker)
    assert (listed(operator, "state=open"), listed(operator, "state=merged")) == ([], ["9", "8"])
    assert operator.api("GET", "recorded-cycles/9")["rule"] == "merge"


def test_it_notices_the_first_record_of_a_project_that_had_none(repo, agent, operator, worker):
    follow(worker, "follow_remotes")
    assert "/records/" not in operator.page("/")
    work_on_branch(repo, 1, scaffold(1, "First"))
    follow(worker, "follow_remotes")
    assert listed(operator) == ["1"]
    assert "/records/" in operator.page("/")


def test_it_reads_and_follows_a_url(repo, ranges, connect, operator, worker, tmp_path):
    remote = repo.clone(tmp_path / "hosted" / "shop.git", "--bare")
    with git_host(remote.path.parent, "secret") as url:
        connect(url.replace("//", "//ada:secret@") + "/shop.git")
        assert listed(operator) == ["9", "8", "7"]
        work_on_branch(repo, 10, scaffold(10, "Pushed later"))
        repo.git("push", "--quiet", remote.path, "cycle/10")
        follow(worker, "follow_remotes")
        assert "Pushed later" in operator.page(f"{PAGES}/10/")
        corrected = operator.api("PUT", "recorded-cycles/8/range", {"base": ranges["7"][0][:8], "head": "main"})
        assert (corrected["base"], corrected["head"]) == (ranges["7"][0], repo.tip("main"))


@pytest.mark.parametrize("options", [(), ("--depth=1", "--no-single-branch"), ("--filter=blob:none",)])
def test_it_reads_a_clone_whose_cycle_branches_are_only_at_origin(repo, ranges, connect, operator, tmp_path, options):
    repo.git("config", "uploadpack.allowFilter", "true")
    connect(repo.clone(tmp_path / "copy", *options))
    assert (listed(operator), operator.api("GET", "record-index")["problem"]) == (["9", "8", "7"], "")
    for page in ("7/", "7/diff/", "9/", "9/files/", "9/diff/"):
        assert "recorded, not proven" in operator.page(f"{PAGES}/{page}")


def test_it_keeps_what_it_read_while_the_repository_is_away(repo, ranges, agent, operator, worker):
    away = repo.path.rename(repo.path.with_name("away"))
    follow(worker)
    assert "may be incomplete or out of date" in operator.page("/records/")
    assert "Retry uploads" in operator.page(f"{PAGES}/7/")
    away.rename(repo.path)
    follow(worker)
    assert operator.api("GET", "record-index")["problem"] == ""


def test_a_branch_that_fails_fsck_does_not_stop_the_others(repo, ranges, connect, operator):
    text = f"tree {repo.tree()}\nparent {repo.tip()}\nauthor nobody\ncommitter nobody\n\nBroken\n"
    broken = repo.git("hash-object", "-t", "commit", "-w", "--literally", "--stdin", feed=text)
    repo.git("update-ref", "refs/heads/cycle/5", broken)
    connect(repo)
    assert listed(operator) == ["9", "8", "7"]
    assert "cycle/5 could not be copied" in operator.api("GET", "record-index")["problem"]


def test_the_pages_and_the_api_show_what_was_recorded(repo, ranges, connect, operator):
    repo.commit(filed(7, {"gamma-clarification.md": "# Re-pin\n**Axis:** Language\n"}, "releases/1.0.0"))
    connect(repo)
    for page, words in {
        "7/": ["recorded, not proven", "the upload team", "Re-pin"],
        "7/review/": ["changes requested", "P0 · D", "The delay never grows", "recorded as fixed"],
        "7/files/beta-review.md": ["<strong>Verdict:</strong>"],
        "7/files/beta-review.md?raw": ["**Verdict:**"],
        "7/diff/": ["From the merge", "src/retry.py"],
        "8/diff/": ["Approximate", "src/log.py"],
        "9/diff/": ["From its branch", "src/resume.py"],
    }.items():
        html = operator.page(f"{PAGES}/{page}")
        assert [word for word in words if word not in html] == []
    cycle = operator.api("GET", "recorded-cycles/7")
    assert [(finding["label"], finding["priority"]) for finding in cycle["findings"]] == [("F1", "P0")]
    assert cycle["clarifications"][0]["fields"] == {"Axis": "Language"}
    assert {"path": "src/retry.py", "status": "A"} in operator.api("GET", "recorded-cycles/7/diff")["files"]
    assert (listed(operator, "q=DELAY+grows"), listed(operator, "having=contract")) == (["7"], ["9", "7"])
    assert "No recorded cycle matches" in operator.page("/records/?q=nothing")
    for missing in ("6/", "7/nothing/", "7/files/nothing.md", "7/files/nothing.md?download"):
        assert operator.browser.get(f"{PAGES}/{missing}").status_code == 404


def test_bad_records_are_shown_raw_and_stay_text(repo, connect, operator, monkeypatch):
    monkeypatch.setenv("CYCLEGATE_LIMIT_DOCUMENT", "5000")
    markup = '<b hx-post="/x">\u202e'
    files = {
        "beta-review.md": b"caf\xe9 <b>",
        "self-coherence.md": "x" * 5001,
        "CLAIM-REQUEST.yml": f"'{markup}': \"\\0 \\ud800\"",
        f"a #?%{markup.replace('/', '')}/b.md": markup,
        "shot.png": b"\x89PNG\0",
    }
    repo.commit(scaffold("1 ?#", markup) | filed("1 ?#", files))
    connect(repo)
    url = operator.api("GET", "recorded-cycles?having=unreadable")["items"][0]["url"]
    review = operator.page(f"{url}files/beta-review.md")
    assert "Line 1 is not UTF-8" in review and "caf\\xe9 &lt;b&gt;" in review
    assert "CYCLEGATE_LIMIT_DOCUMENT" in operator.page(f"{url}files/self-coherence.md")
    assert operator.browser.get(f"{url}files/shot.png?download").content == files["shot.png"]
    links = {piece.partition('"')[0] for piece in review.split(f'href="{url}')[1:]}
    assert len(links) > len(files)
    for html in (operator.page("/records/"), *(operator.page(url + link) for link in links if "?" not in link)):
        assert "<b " not in html and "\u202e" not in html
    assert operator.api("GET", "recorded-cycles/1%20%3F%23/file?name=beta-review.md")["text"] == "caf\\xe9 <b>"
    assert len(operator.api("GET", "recorded-cycles/1%20%3F%23")["files"]) == len(files) + 1


def test_a_corrected_range_outlives_a_rebuilt_index(repo, ranges, agent, operator, worker):
    page = f"{PAGES}/8/diff/"
    refused = operator.post(page, {"do": "correct", "base": "nothing", "head": "main"})
    assert (refused.status_code, 'value="nothing"' in refused.text) == (422, True)
    operator.post(page, {"do": "correct", "base": ranges["7"][0][:9], "head": "main"})
    RecordedCycle.objects.all().delete()
    operator.api("POST", "record-index")
    worker.drain()
    assert "Corrected by operator" in operator.page(page) and "src/retry.py" in operator.page(page)
    base, head = ranges["8"]
    assert operator.api("DELETE", "recorded-cycles/8/range") == {"base": base, "head": head, "rule": "records"}


def test_a_token_sees_its_own_project_and_corrects_nothing(repo, ranges, agent, connect, operator, tmp_path):
    stranger = connect(Repository.create(tmp_path / "other"), slug="other")

    def status(token, method, path, body=None):
        return operator.send(method, f"/api/v1/{path}", body, Authorization=f"Bearer {token}").status_code

    tokens = (agent.token, stranger.token, operator.token("shop", "visual_judge"))
    assert [status(token, "GET", "recorded-cycles/7") for token in tokens] == [200, 404, 403]
    assert status(agent.token, "PUT", "recorded-cycles/7/range", {"base": "main~1", "head": "main"}) == 403
    assert Agent(repo, operator.token("shop", "writer")).run("adopt", "9").code == 1


def test_an_adopted_cycle_must_pass_the_gate(repo, ranges, agent, operator):
    adopted = agent.run("adopt", "9", "--boundary", "src/**", "--json")
    assert [adopted.json[key] for key in ("id", "branch", "title")] == ["9", "cycle/9", "Resume downloads"]
    assert operator.api("GET", "cycles/9/brief")["contract"]["Package scoping"] == "`src/`"
    assert "See it under the gate" in operator.page(f"{PAGES}/9/")
    operator.decide("plan")
    repo.git("switch", "cycle/9")
    assert agent.submit().gate["boundary"] == "pass"
    assert agent.submit({"core/auth.py": "allowed = True\n"}).gate["boundary"] == "fail"


def test_only_an_open_cycle_is_adopted_and_only_once(repo, ranges, agent, operator):
    assert operator.post(f"{PAGES}/9/", {"do": "adopt"}).url == "/projects/shop/cycles/9/"
    for key, code, said in (("9", 1, "already a cycle 9"), ("7", 1, "already on main"), ("6", 2, "is recorded")):
        result = agent.run("adopt", key)
        assert (result.code, said in result.err) == (code, True), result.err


def test_a_new_cycle_never_takes_a_recorded_id(repo, connect):
    repo.commit(scaffold(1, "First") | scaffold(2, "Second"))
    assert connect(repo).open() == "3"
