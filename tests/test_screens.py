"""The `screens` requirement, on uploads and documents. Nothing here needs a browser."""

import re
import shutil

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from orchestration.actions import pictures
from orchestration.formats.plain_pdf import plain_pdf
from orchestration.models import Event, Picture, Run, ScreenVerdict

from .support.screens import (
    SITE,
    as_token,
    failing,
    give,
    lines,
    opened,
    passing,
    picture,
    send,
    sheet,
    states,
    upload,
)
from .support.stories import WORK, role
from .test_decisions import every_address

UI = {"src/cart.css": ".total { color: red }\n"}


@pytest.fixture
def agent(connect, repo):
    return connect(repo, ui=["src/**/*.css"])


@pytest.fixture
def judge(agent, operator, repo):
    return role(operator, repo, "visual_judge")


def test_a_ui_change_is_sent_back_until_it_has_a_picture_and_then_takes_one_decision(agent, operator, repo):
    assert "screens" not in agent.work(WORK).gate
    result = agent.submit(UI)
    assert result.code == 1 and result.reason("screens") == "src/cart.css changed, and no screenshot shows this commit"
    assert not operator.queue()

    assert upload(agent, "cart", picture()).code == 0
    (request,) = operator.queue()
    assert "1 screen still to judge" in operator.answer([request])[0]["error"]
    assert "changed after" in operator.answer([request], detail={"screens": "other"})[0]["error"]
    operator.decide(detail={"screens": sheet(agent)["subject"]})

    done = agent.status()
    assert done.code == 0
    assert done.reason("screens") == "1 screen: 1 passed by operator; 1 uploaded, not captured"
    assert agent.run("self-check", "--json").json["points"][3]["status"] == "pass"
    (shown,) = agent.run("receipt", "--json").json["screens"]
    assert (shown["source"], shown["by"], shown["pixels"]) == ("uploaded", "operator", Picture.objects.get().pk)

    repo.commit_on("main", {"core/other.py": "y = 2\n"})
    repo.git("rebase", "--quiet", "main")
    assert agent.submit().code == 0
    assert agent.submit({"src/cart.css": ".total { color: blue }\n"}).gate["screens"] == "fail"


def test_blank_corrupt_and_reused_pictures_do_not_pass(agent, operator, monkeypatch):
    agent.work(UI)
    for content in (b'<svg xmlns="http://www.w3.org/2000/svg"/>', picture()[:300], b"", picture(kind="GIF")):
        assert "not a whole PNG, JPEG or WebP" in upload(agent, "cart", content).err
    with monkeypatch.context() as small:
        small.setenv("CYCLEGATE_LIMIT_PIXELS", "1000")
        assert "1,000 pixels, and this has 64,000" in upload(agent, "cart", picture()).err
        small.setenv("CYCLEGATE_LIMIT_SCREENSHOT", "10")
        assert "LIMIT_SCREENSHOT" in operator.send("POST", "/api/v1/cycles/1/screens?name=a", picture()).text

    assert upload(agent, "cart", picture("", "JPEG")).code == 1
    assert give(operator, passing(1))["items"][0]["state"] == "blank"
    assert agent.status().reason("screens") == "cart is blank"
    operator.waive("1", "screens")
    assert agent.status().gate["screens"] == "waived"

    upload(agent, "cart", picture())
    upload(agent, "checkout", picture(kind="WEBP", lossless=True))
    assert agent.status().reason("screens") == "checkout has the same pixels as cart"
    agent.run("screens", "--remove", "checkout")
    agent.run("screens", "--remove", "cart")
    upload(agent, "cart", picture())
    assert states(agent) == {"cart": "new"}

    agent.submit({"src/cart.css": "a { color: blue }\n"})
    upload(agent, "cart", picture(compress_level=0, dpi=(300, 300)))
    assert re.fullmatch(r"cart has the same pixels as cart at \w{7} in cycle 1", agent.status().reason("screens"))
    folder = f"screens/{(name := sheet(agent)['items'][0]['picture'])[:2]}"
    assert sorted(file for file in default_storage.listdir(folder)[1] if name in file) == [
        f"{name}.png",
        f"{name}.webp",
    ]
    served = operator.send("GET", f"/api/v1/pictures/{name}")
    assert (served["Content-Type"], served["X-Content-Type-Options"]) == ("image/png", "nosniff")
    assert opened(served.getvalue()).tobytes() == opened(picture()).tobytes()

    operator.post("/projects/shop/", {"do": "remove", "confirm": "shop"})
    Picture.objects.update(used_at=timezone.now() - pictures.UNUSED_FOR)
    pictures.tidy()
    assert not Picture.objects.exists() and not default_storage.exists(f"{folder}/{name}.png")


def test_a_failure_goes_to_the_writer_and_leaving_the_screen_out_does_not_end_it(agent, operator, repo):
    agent.open_brief("title: Cart\nscreens:\n  uploads: [cart]\n")
    assert "cart has no picture" in agent.submit(UI).reason("screens")
    upload(agent, "cart", picture())
    upload(agent, "menu", picture("Menu"))
    give(operator, failing(2, "It overlaps"), pass_rest=True)
    waited = agent.run("wait")
    assert waited.code == 1 and "- screen menu: Visual: It overlaps (Top)" in waited.out
    assert agent.submit().gate["screens"] == "fail"

    (file := repo.path.parent / "cart.png").write_bytes(picture("Cart 2"))
    again = agent.submit({"src/cart.css": "a {}\n"}, "--screenshot", file)
    assert again.reason("screens") == "menu has no picture: it failed before, and has not been uploaded again"


def test_an_agents_pass_does_not_let_the_writer_take_back_what_a_person_failed(agent, operator, judge):
    agent.work(UI)
    upload(agent, "cart", picture())
    upload(agent, "menu", picture("Menu"))
    give(operator, failing(2))
    send(judge, lines(passing(1), passing(2)))
    agent.run("screens", "--remove", "menu")
    assert states(agent) == {"cart": "passed", "menu": "missing"}


def test_a_passed_upload_may_be_shown_again_while_no_ui_file_changes(agent, operator):
    agent.work(UI)
    upload(agent, "cart", picture())
    give(operator, passing(1))
    default_storage.delete(lost := Picture.objects.get().file_name())
    assert agent.submit(WORK).gate["screens"] == "fail"
    upload(agent, "menu", picture())
    assert states(agent) == {"menu": "reused"} and default_storage.exists(lost)
    agent.run("screens", "--remove", "menu")
    upload(agent, "cart", picture())
    assert states(agent) == {"cart": "passed"}


@pytest.mark.any_storage
def test_a_document_that_is_built_is_taken_when_its_source_changes(connect, repo):
    repo.commit({"src/list.in": plain_pdf(["Rice 1.20"])})
    agent = connect(repo, conventions={"screens": {"setup": "cp src/list.in list.pdf", "documents": ["list.pdf"]}})
    agent.work({"src/list.in": plain_pdf(["Rice 1.30"])})
    assert states(agent) == {"list.pdf · page 1": "changed"}


def test_a_tick_counts_though_the_screens_are_being_taken_again(connect, operator, repo, worker):
    repo.commit({"src/list.pdf": plain_pdf(["Rice 1.20"])})
    agent = connect(repo, conventions={"screens": {"documents": ["src/*.pdf"]}})
    agent.work({"src/list.pdf": plain_pdf(["Rice 1.30"])})
    seen = sheet(agent)["subject"]
    repo.commit_on("main", {"core/other.py": "y = 2\n"})
    worker.send_task("sweep", [])
    while not Run.objects.filter(kind="capture", state="queued").exists():
        worker.step()
    operator.decide(detail={"screens": seen})
    worker.drain()
    assert agent.status().code == 0 and not operator.queue()


def test_an_agent_judges_with_whole_answers_only(agent, operator, judge, repo, tmp_path):
    agent.open_brief("title: Cart\nissue: See secret_function\nscreens:\n  criteria: Totals are readable\n")
    agent.submit(UI)
    upload(agent, "cart", picture())
    upload(agent, "menu", picture("Menu"))
    prompt = agent.run("prompt", "--role", "visual_judge").out
    assert "Totals are readable" in prompt and "secret_function" not in prompt
    assert agent.status().json["next_actor"] == "visual_judge" and not operator.queue()

    fetched = judge.run("screens", "1", "--save", tmp_path / "seen")
    assert fetched.code == 3 and "criteria: Totals are readable" in fetched.out
    assert opened((tmp_path / "seen/page-2.png").read_bytes()).tobytes() == opened(picture("Menu")).tobytes()
    spoilt = {
        lines(passing(1)): "partial: page 2",
        lines(passing(1), passing(2), passing(3)): "no page 3",
        lines(passing(1), passing(1), passing(2)): "already has",
        lines(passing(1), {"page": 2, "verdict": "fail"}): "needs its issues",
        lines(passing(1), passing(2)) + "All good!": "Line 3",
        lines(passing(1), passing(2))[:-3]: "Line 2",
    }
    for text, why in spoilt.items():
        assert why in send(judge, text).err
    whole = lines(passing(1), passing(2))
    assert "changed after" in send(judge, whole, subject="stale").err
    assert "needs the role visual_judge" in send(agent, whole).err
    both = role(operator, repo, "writer")
    both.token = operator.token("shop", "writer", "visual_judge")
    both.submit()
    assert "cannot judge it" in send(both, whole).err
    assert not ScreenVerdict.objects.exists()

    assert send(judge, f"\ufeff```json\n{lines(passing(1), failing(2))}\n```".replace("\n", "\r\n")).code == 1
    assert "menu was failed by bot (agent)" in agent.status().reason("screens")
    give(operator, passing(2))
    send(judge, lines(failing(2)))
    assert "2 passed by bot (agent), operator" in agent.status().reason("screens")
    operator.decide()
    assert agent.run("ledger", "status", "--json").json["open"] == []


def test_a_judges_token_sees_only_pictures_and_criteria_and_writes_only_verdicts(
    agent, operator, judge, connect, repo, tmp_path
):
    operator.configure(verify="echo canary-log; sh check.sh")
    agent.open("--issue", "canary-issue")
    agent.submit({"src/canary.css": "/* canary-source */\n"}, "--summary", "canary-claim")
    upload(agent, "cart", picture())
    (request,) = operator.queue()
    client, answered, events = as_token(judge.token), set(), Event.objects.count()
    bodies = ({}, {"title": "x"}, {"question": "x"}, {"commit": repo.tip()}, {"reason": "x"}, {"subject": "x"})
    for path in {*every_address(request), *every_address({"id": Run.objects.latest("id").pk})}:
        for method in ("get", "post", "patch", "put", "delete"):
            for body in bodies if method == "post" else [{}]:
                response = getattr(client, method)(f"{path}?name=cart", body, content_type="application/json")
                assert b"canary" not in response.getvalue() and str(repo.path).encode() not in response.getvalue(), path
                if response.status_code == 200 and path.startswith("/api/v1/") and "openapi" not in path:
                    answered.add(f"{method} {path.removeprefix('/api/v1/')}")
    assert answered == {"get cycles/1/screens", "get projects", "get me"}
    assert Event.objects.count() == events

    address = f"/api/v1/pictures/{sheet(judge)['items'][0]['picture']}"
    stranger = connect(repo.clone(tmp_path / "other"), slug="other")
    assert (client.get(address).status_code, as_token(stranger.token).get(address).status_code) == (200, 404)


def test_a_document_is_one_screen_a_page_and_only_what_changed_is_judged(connect, operator, repo):
    cover, prices = ["Pantry"], ["Prices", "Rice 1.20"]
    repo.commit({"src/list.pdf": plain_pdf(cover, prices, [], ["The end"])})
    agent = connect(repo, conventions={"screens": {"documents": ["src/*.pdf"]}})
    assert "screens" not in agent.work(WORK).gate
    agent.submit({"src/list.pdf": plain_pdf(cover, ["Prices", "Rice 1.30"], [])})
    assert list(states(agent).values()) == ["unchanged", "changed", "unchanged", "removed"]
    assert 0 < sheet(agent)["items"][1]["changed_pixels"] < 1000
    give(operator, pass_rest=True)

    agent.submit({"src/list.pdf": plain_pdf(["Pantry!"], ["Prices", "Rice 1.30"], [])})
    assert list(states(agent).values()) == ["changed", "passed", "unchanged", "passed"]
    with CaptureQueriesContext(connection) as few:
        operator.page("/projects/shop/cycles/1/screens/")
    agent.submit({"src/list.pdf": plain_pdf(*([f"Page {number}"] for number in range(8)))})
    with CaptureQueriesContext(connection) as many:
        operator.page("/projects/shop/cycles/1/screens/")
    assert len(many) <= len(few) + 1  # for the last round, which the first had none of

    assert "corrupt" in agent.submit({"src/list.pdf": "%PDF-1.4 and no more"}).reason("screens")


@pytest.mark.any_storage
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_slides_become_screens(agent):
    slide = (
        '<draw:page><draw:frame svg:x="2cm" svg:y="2cm" svg:width="20cm" svg:height="3cm">'
        "<draw:text-box><text:p>{}</text:p></draw:text-box></draw:frame></draw:page>"
    )
    spaces = {"office": "office", "draw": "drawing", "text": "text", "svg": "svg-compatible"}
    names = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in spaces.items())
    deck = (
        f'<?xml version="1.0"?><office:document {names} office:version="1.2" '
        'office:mimetype="application/vnd.oasis.opendocument.presentation"><office:body><office:presentation>'
        f"{slide.format('Results')}{slide.format('Plans')}</office:presentation></office:body></office:document>"
    )
    agent.open_brief("title: Deck\nscreens:\n  documents: src/deck.fodp\n")
    agent.submit({"src/deck.fodp": deck})
    assert states(agent) == {"src/deck.fodp · page 1": "new", "src/deck.fodp · page 2": "new"}, agent.log()


def test_an_unchanged_document_that_the_writer_chose_shows_nothing(agent, repo):
    repo.commit({"old.pdf": plain_pdf(["Old"])})
    agent.open_brief("title: Cart\nscreens:\n  documents: old.pdf\n")
    assert "no screenshot shows this commit" in agent.submit(UI).reason("screens")


def test_a_brief_may_add_pages_but_a_person_approves_a_new_command_or_a_mask(connect, operator, repo, settings):
    settings.BROWSER = "no-such-browser"
    repo.commit(SITE)
    agent = connect(repo, ui=["site/**"], conventions={"screens": {"folder": "site", "pages": ["/"]}})
    asking = {
        "pages: [/cart.html]\n  viewports: phone": "",
        "start: touch ran": "nobody has confirmed (`touch ran`)",
        "seed: touch ran": "nobody has confirmed",
        "folder: elsewhere": "nobody has confirmed",
        "masks: body": "changes how one of the project's screens is taken",
        "pages: [{name: /, path: /other}]": "changes how one of the project's screens is taken",
    }
    for own, why in asking.items():
        repo.git("switch", "--quiet", "main")
        agent.open_brief(f"title: Cart\nscreens:\n  {own}\n")
        result = agent.submit({"site/style.css": "a {}\n"})
        assert why in result.reason("plan") if why else "plan" not in result.gate
        assert result.gate["screens"] == ("waiting" if why else "unknown")
    assert Run.objects.filter(kind="capture").count() == 1
    assert "Install Chromium" in agent.status("1").reason("screens")
    operator.waive("1", "screens")
    upload(agent, "cart", picture(), "--cycle", "1")
    assert agent.status("1").gate["screens"] == "waiting"
    assert "masks: body" in operator.page(f"/requests/{operator.queue('plan', '5')[0]['id']}/")


def test_a_project_with_a_ui_is_offered_screens_once(connect, operator, repo):
    repo.commit(SITE)
    agent = connect(repo)
    assert "This project has a UI" in operator.page("/projects/shop/")
    assert operator.api("GET", "projects/shop/screens")["screens"]["folder"] == "site"
    operator.post("/projects/shop/screens/", {"do": "decline"})
    assert "This project has a UI" not in operator.page("/projects/shop/")
    assert "screens" not in agent.work({"site/style.css": "a {}\n"}, boundary="site/**").gate


def test_the_forms_keep_what_they_show(agent, operator):
    pages = ["/", {"name": "full cart", "path": "/cart", "steps": [{"fill": "#count", "text": "010"}], "status": 404}]
    before = operator.configure(screens={"start": "serve", "pages": pages, "masks": ["time"], "schemes": ["dark"]})
    shown = operator.browser.get("/projects/shop/screens/").context["form"].initial
    operator.post("/projects/shop/screens/", shown)
    assert operator.api("GET", "projects")["items"][0]["conventions"] == before["conventions"]
    refused = operator.post("/projects/shop/screens/", shown | {"steps": "masks: [time"})
    assert refused.status_code == 422 and "masks: [time" in refused.text

    operator.post("/cycles/new/", {"title": "Cart", "path": "lite", "screens": "pages: [/new]"})
    assert "Screens, page: /new" in agent.run("brief", "1").out
    assert "path: /new" in operator.page("/projects/shop/cycles/1/edit/")


def test_workstreams_bring_their_pictures_and_the_merge_is_judged_once(agent, operator, repo):
    agent.run("open", "Two parts", "--workstream", "look=src/*.css", "--workstream", "logic=src/*.py")
    agent.run("switch", "1.logic")
    assert "screens" not in agent.submit(WORK).gate
    agent.run("switch", "1.look")
    assert agent.submit(UI).gate["screens"] == "fail"
    upload(agent, "cart", picture())
    assert "to be judged with cycle 1" in agent.submit().reason("screens")
    assert [request["cycle"] for request in operator.queue()] == ["1"]

    give(operator, failing(1))
    assert "The total is cut off" in agent.status("1.look").json["repair"]
    agent.submit({"src/cart.css": "a {}\n"})
    upload(agent, "cart", picture("Mended"))
    agent.submit()
    operator.decide(detail={"screens": sheet(agent)["subject"]})
    assert agent.status("1").code == 0


def test_revoking_an_acceptance_takes_back_the_screens_that_its_tick_passed(agent, operator):
    agent.work({"src/new.py": "x = 1\n"})
    upload(agent, "cart", picture())
    request = operator.decide(detail={"screens": sheet(agent)["subject"]})
    assert agent.status().gate["screens"] == "pass"
    operator.api("POST", f"requests/{request['id']}/revoke")
    assert agent.status().gate["screens"] == "waiting" and sheet(agent)["pending"] == [1]
