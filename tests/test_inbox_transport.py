"""Messages between real git repositories."""

import os

import pytest
from django.utils import timezone

from orchestration.models import Event, Letter, Mailbox, Message, Notice, Peer, Request, Sighting

from .support import inline
from .support.inbox import Hub, close, letter, packet, sweep, take, time_passes
from .support.repos import Repository
from .support.servers import git_host


@pytest.fixture
def alice(operator, agent, worker, tmp_path):
    hub = Hub.create(tmp_path / "cn-alice", {"README.md": "# Alice\n"})
    operator.api("POST", "mailboxes", {"name": "bob"})
    operator.api("POST", "inbox/peers?mailbox=bob", {"name": "alice", "repository": str(hub.path)})
    worker.drain()
    return hub


def sync(agent):
    result = agent.run("inbox", "sync")
    assert result.code == 0, result.out + result.err


def alerts():
    return Notice.objects.filter(kind=Notice.Kind.ALERT).count()


@pytest.mark.parametrize("form", ["packet", "branch", "dialogue"])
def test_two_repositories_exchange_a_message_and_a_reply(operator, connect, worker, tmp_path, form):
    hubs = {name: Hub.create(tmp_path / f"cn-{name}") for name in ("alice", "bob")}
    agents = {name: connect(hub, slug=name) for name, hub in hubs.items()}
    for name, other in (("alice", "bob"), ("bob", "alice")):
        operator.api("POST", f"mailboxes?project={name}", {"name": name, "repository": str(hubs[name].path)})
        peer = {"name": other, "repository": str(hubs[other].path), "form": form}
        operator.api("POST", f"inbox/peers?project={name}&mailbox={name}", peer)
    worker.drain()
    untouched, subject = hubs["bob"].git("for-each-ref"), 'Thử lại: "5" #12'

    assert agents["alice"].run("inbox", "send", "bob", subject, "Is five enough?\n\n---\nP.S.").code == 0
    agents["alice"].run("inbox", "send", "bob", "Another", "Thing")
    worker.drain()
    assert hubs["bob"].git("for-each-ref") == untouched
    where = {"packet": "refs/cn/msg/alice/", "branch": "refs/heads/bob/", "dialogue": "refs/heads/alice/alice/dialogue"}
    assert where[form] in hubs["alice"].git("for-each-ref")

    Peer.objects.update(due_at=timezone.now())  # Five minutes on, the schedule fetches.
    sweep(worker)
    got = {}
    for _ in range(2):
        message = take(agents["bob"])
        got[message["subject"]] = message
        close(agents["bob"], "do", "A plain question.", "--reply", f"Yes to {message['body'][:7]}")
    assert (got[subject]["from"], got[subject]["body"]) == ("alice", "Is five enough?\n\n---\nP.S.")
    assert got[subject]["flags"] == []
    worker.drain()

    Letter.objects.update(due_at=timezone.now())  # as if the worker had died before it could note the push
    sweep(worker)
    sync(agents["alice"])
    reply = Message.objects.get(mailbox__name="alice", reply_to=got[subject]["id"])
    assert (reply.subject, reply.body, reply.copies, reply.state) == (f"Re: {subject}", "Yes to Is five", 1, "waiting")
    for hub in hubs.values():
        assert hub.git("status", "--porcelain") == "" and hub.run("fsck", "--strict").returncode == 0


@pytest.mark.any_storage
def test_every_form_travels_between_private_repositories_by_url(operator, connect, worker, repo, tmp_path):
    own = Repository(tmp_path / "host/cn-alice.git")
    repo.clone(own.path, "--bare")
    alice, bob = connect(repo, slug="alice"), connect(repo, slug="bob")
    with git_host(own.path.parent, "canary-7f3a") as host:
        url = f"{host}/cn-alice.git"
        operator.api(
            "POST", "mailboxes?project=alice", {"name": "alice", "repository": url, "credential": "canary-7f3a"}
        )
        operator.api("POST", "mailboxes?project=bob", {"name": "bob"})
        for form in ("packet", "branch", "dialogue", "dialogue"):
            operator.api(
                "POST", "inbox/peers?mailbox=alice", {"name": "bob", "repository": str(repo.path), "form": form}
            )
            alice.run("inbox", "send", "bob", f"By {form}", str(Letter.objects.count()))
        worker.drain()
        private = url.replace("//", "//x:canary-7f3a@")
        described = operator.api("POST", "inbox/peers?mailbox=bob", {"name": "alice", "repository": private})
        sync(bob)
    assert sorted(Message.objects.values_list("body", flat=True)) == ["0", "1", "2", "3"]
    assert "canary" not in f"{described}{list(Event.objects.values())}{operator.page('/inbox/')}"


def test_fourteen_copies_are_one_item_and_one_warning(agent, worker, alice):
    alice.topics(**{f"copy{number}": letter(id=f"try-{number}") for number in range(9)})
    sync(agent)
    alice.put({ref: files for n in range(5) for ref, files in packet(f"{n}@alice", letter()).items()})
    sync(agent)
    sync(agent)
    (item,) = agent.run("inbox", "list", "--json").json["items"]
    assert (item["copies"], alerts()) == (14, 1)
    assert "looping" in agent.run("inbox", "status").out
    assert "copies: 14" in take(agent)["input"]
    close(agent, "delete", "Fourteen copies of one message.")

    alice.topics(late=letter())
    sync(agent)
    assert take(agent) is None and Message.objects.get().copies == 15 and alerts() == 1
    time_passes(days=1)
    sweep(worker)
    assert "looping" not in agent.run("inbox", "status").out
    alice.topics(tomorrow=letter())
    sync(agent)
    alice.topics(replayed=letter(id="try-3"))
    sync(agent)
    assert list(Message.objects.order_by("id").values_list("state", "copies")) == [("closed", 16), ("waiting", 1)]


def test_bad_messages_are_shown_and_stop_no_others(operator, agent, alice, monkeypatch):
    monkeypatch.setenv("CYCLEGATE_LIMIT_MESSAGE", "2000")
    alice.put(
        packet("good@alice", letter("Good"))
        | packet("hash@alice", letter("Altered"), payload_sha256="0" * 64)
        | packet("ref@alice", letter("Moved"), msg_id="other@alice")
        | packet("eve@alice", letter("Private"), recipient="eve")
        | {"refs/cn/msg/alice/empty": {"other.txt": "x"}}
    )
    alice.topics(forged=letter("Forged", sender="eve"), huge=letter("Huge", "x" * 3000), nul=letter("Nul", "a\0b"))
    alice.put(
        {"refs/heads/bob/code": {"src/a.py": "x"}, "refs/heads/eve/hers": {"threads/a.md": letter()}}, alice.tip()
    )
    sync(agent)
    alice.topics(twisted=letter("Other words", id="good@alice"))
    sync(agent)
    items = {item["subject"]: item for item in agent.run("inbox", "list", "--json").json["items"]}
    assert set(items) == {"Good", "Forged", "Nul"}
    assert items["Forged"]["flags"] == ["It says that it is from eve, but it was fetched from alice."]
    problems = " ".join(Sighting.objects.values_list("problem", flat=True))
    for words in (
        "the hash",
        "different senders or ids",
        "lacks the file",
        "limited to 2,000",
        "adds no",
        "says something else",
    ):
        assert words in problems


def test_a_peers_repository_runs_nothing_and_a_malformed_commit_stays_out(agent, alice, tmp_path):
    alice.topics(fine=letter("Fine"))
    feed = f"tree {alice.tree('bob/fine')}\nauthor nobody\ncommitter nobody\n\nBad\n"
    broken = alice.git("hash-object", "-t", "commit", "-w", "--literally", "--stdin", feed=feed)
    alice.git("update-ref", "refs/heads/bob/broken", broken)
    alice.topics(decoy=letter("Decoy"))
    alice.git("replace", alice.tip("bob/fine"), alice.tip("bob/decoy"))
    alice.git("branch", "-D", "bob/decoy")
    for key in ("core.fsmonitor", "uploadpack.packObjectsHook", "core.alternateRefsCommand"):
        alice.git("config", key, f"touch {tmp_path}/ran")
    result = agent.run("inbox", "sync")
    assert result.code == 1 and "refs/heads/bob/broken could not be copied" in result.out
    assert [message.subject for message in Message.objects.all()] == ["Fine"]
    assert not (tmp_path / "ran").exists()


def test_only_a_person_gives_paths_and_nothing_is_pushed_until_one_does(operator, agent, worker, alice, repo, tmp_path):
    as_agent = inline.Client(HTTP_HOST="127.0.0.1", HTTP_AUTHORIZATION=f"Bearer {agent.token}")
    for path in ("mailboxes", "inbox/peers"):
        body = {"name": "eve", "repository": str(repo.path)}
        assert as_agent.post(f"/api/v1/{path}", body, "application/json").status_code == 403
    for location in ("--upload-pack=x", "ext::sh -c x", "relative"):
        assert (
            operator.send(
                "POST", "/api/v1/inbox/peers?mailbox=bob", {"name": "eve", "repository": location}
            ).status_code
            == 400
        )

    before = repo.git("for-each-ref"), alice.git("for-each-ref")
    assert "no person has given this mailbox a repository" in agent.run("inbox", "send", "alice", "Hello").out
    sweep(worker)
    assert (repo.git("for-each-ref"), alice.git("for-each-ref")) == before
    own = Repository(tmp_path / "cn-bob.git")
    repo.git("init", "--bare", own.path)
    operator.api("POST", "mailboxes", {"name": "bob", "repository": str(own.path)})
    own.path.rename(tmp_path / "away")
    worker.drain()
    assert Letter.objects.get().problem and not Letter.objects.get().sent_at
    assert "bob cannot send to alice" in Notice.objects.get(over=False).text
    (tmp_path / "away").rename(own.path)
    sync(agent)
    assert own.git("for-each-ref", "--format=%(refname)") == Letter.objects.get(problem="").ref
    assert not Notice.objects.filter(over=False).exists()

    synced, events = Peer.objects.get().synced_at, Event.objects.count()
    alice.path.rename(tmp_path / "gone")
    for _ in range(2):
        Peer.objects.update(due_at=timezone.now())
        sweep(worker)
    assert Peer.objects.get().problem and Peer.objects.get().synced_at == synced
    assert Event.objects.count() == events + 1


def test_a_first_sync_records_old_history_and_hands_out_only_what_is_fresh(operator, agent, worker, tmp_path):
    def event(number, ts, to="acme/cn-bob", opening="---\n"):
        header = (
            f"schema: cnos.agent-message.v1\nid: msg-{number}\nts: {ts}\nclass: note\nfrom:\n  agent: acme/cn-alice\n"
        )
        text = (
            f"{opening}{header}to:\n  - agent: {to}\n    locus: acme/shop\nsubject: Step {number}: on #7\n---\n\nText\n"
        )
        return {f"events/msg-{number}.md": text}

    hub, now, branch = Hub.create(tmp_path / "shared"), timezone.now().isoformat(), "refs/heads/cn-alice/shop/dialogue"
    old = {path: text for n in range(60) for path, text in event(n, "2020-01-01T00:00:00Z", opening="").items()}
    hub.put(
        {
            branch: old | event(60, now) | event(61, now, to="acme/cn-eve"),
            "refs/heads/cn-bob/shop/dialogue": event(9, now),
        }
    )
    operator.api("POST", "mailboxes", {"name": "acme/cn-bob"})
    peers = (
        f"- name: alice\n  hub: none\n  clone: {hub.path}\n- name: base\n  clone: /x\n  kind: template\n- name: far\n"
    )
    assert operator.api("POST", "inbox/peers/import?mailbox=bob", {"peers": peers}) == {
        "added": ["alice"],
        "problems": [],
    }
    worker.drain()
    sweep(worker)
    assert Message.objects.filter(state="recorded").count() == 61
    assert (Request.objects.count(), Notice.objects.count()) == (0, 0)
    hub.put({branch: event(62, "2020-02-02T00:00:00Z")}, hub.tip(branch))
    sync(agent)
    assert [item["subject"] for item in agent.run("inbox", "list", "--json").json["items"]] == [
        "Step 62: on #7",
        "Step 60: on #7",
    ]


@pytest.mark.any_storage
def test_the_real_dialogue_of_cnos_is_read(operator, connect, worker, tmp_path):
    if "TEST_CNOS" not in os.environ:
        pytest.skip("needs a clone of usurobor/cnos (TEST_CNOS)")
    cnos, names = Repository(os.environ["TEST_CNOS"]), ("cn-pi", "cn-sigma")
    hub = Hub.create(tmp_path / "cnos")
    hub.git("fetch", "--quiet", cnos.path, *(f"refs/remotes/origin/{n}/cnos/*:refs/heads/{n}/cnos/*" for n in names))
    for name, peer in (names, names[::-1]):
        connect(hub, slug=name)
        operator.api("POST", f"mailboxes?project={name}", {"name": f"usurobor/{name}"})
        operator.api("POST", f"inbox/peers?mailbox={name}", {"name": f"usurobor/{peer}", "repository": str(hub.path)})
    worker.drain()
    sweep(worker)
    assert [box.messages.count() for box in Mailbox.objects.filter(for_people=False)] == [70, 70]
    for message in Message.objects.all():
        assert message.sender == message.via and message.key.startswith("msg-") and message.state == "recorded"
        assert message.kind and message.thread and message.recipients and message.body and message.sent_at.year == 2026
    assert Message.objects.filter(for_us=True).count() == 128
    assert Message.objects.filter(subject__endswith="C2: NO cell does git, CDS included").exists()  # not valid YAML
    assert (Request.objects.count(), Notice.objects.count()) == (0, 0)
