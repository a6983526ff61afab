"""The worker's own pictures: real Chromium on small real apps, in the sandbox."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from orchestration.formats.pixels import MARK

from .support import needs
from .support.screens import SITE, STYLE, failing, give, opened, page, passing, sheet, states

pytestmark = pytest.mark.any_storage
APP = """\
import os
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/away"):
            self.send_response(302)
            self.send_header("Location", os.environ["CLOSED"])
            self.end_headers()
        elif self.path == "/account.html" and self.headers.get("Cookie") != "word=" + os.environ["WORD"]:
            self.send_error(403)
        else:
            super().do_GET()


os.chdir("site")
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.fixture
def shop(connect, repo):
    needs.chromium()

    def shop(files, screens, secrets=None, **conventions):
        repo.commit(SITE | files)
        agent = connect(repo, ui=["site/**"], conventions={"screens": screens, **conventions}, secrets=secrets or {})
        agent.open(boundary="site/**")
        return agent

    return shop


@pytest.fixture
def listener():
    """Makes servers on this machine that note what they are asked for."""
    started = []

    def listener(address="127.0.0.1"):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.asked.append(self.path)
                self.send_response(200)
                self.end_headers()

        server = ThreadingHTTPServer((address, 0), Handler)
        server.asked, server.host = [], f"{address}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        started.append(server)
        return server

    yield listener
    for server in started:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize("isolation", ["full"], indirect=True)
def test_a_regression_is_captured_highlighted_failed_fixed_and_passed(isolation, shop, operator):
    agent = shop({}, {"folder": "site", "pages": ["/", "/cart.html"], "viewports": ["400x300"]})
    result = agent.submit({"site/style.css": STYLE + ".total { width: 30px; height: 8px; overflow: hidden; }\n"})
    assert result.reason("screens") == "1 of 2 screens to judge: /cart.html", agent.log()
    home, cart = sheet(agent)["items"]
    assert (home["state"], cart["state"], cart["source"]) == ("unchanged", "changed", "captured")
    marked = opened(operator.send("GET", f"/api/v1/pictures/{cart['highlight']}").getvalue())
    assert MARK in {colour for _, colour in marked.crop((0, 60, 400, 160)).getcolors(100_000)}
    assert MARK not in {colour for _, colour in marked.crop((0, 0, 400, 50)).getcolors(100_000)}

    give(operator, failing(2))
    assert "The total is cut off" in agent.run("wait").out and not operator.queue()
    agent.submit({"site/style.css": STYLE + ".total { font-weight: bold; }\n"})
    assert states(agent) == {"/": "unchanged", "/cart.html": "changed"}
    assert "The total is cut off" in operator.page("/projects/shop/cycles/1/screens/")  # beside the new round
    give(operator, passing(2))
    operator.decide()
    assert agent.status().reason("screens") == "2 screens: 1 passed by operator, 1 unchanged"


@pytest.mark.parametrize("isolation", ["none"], indirect=True)
def test_twenty_captures_of_an_unchanged_page_agree_and_one_changed_character_is_found(isolation, shop):
    restless = page(
        "Search",
        '<div class="spinner"></div><input autofocus value="rice"><time></time><p>Loading</p>'
        "<style>time { display: inline-block; width: 200px }</style><script>"
        "document.querySelector('time').textContent = Math.random();"
        "fetch('/cart.html').then(() => { document.querySelector('p').textContent = 'Found 3' })</script>",
    )
    # Ten names for it, on both sides.
    pages = [{"name": f"search {number}", "path": "/search.html"} for number in range(10)] + ["/cart.html"]
    screens = {"folder": "site", "pages": pages, "masks": ["time"], "viewports": ["400x300"]}
    far_down = "<style>.total { margin-top: 3000px; content-visibility: auto }</style>"
    agent = shop({"site/search.html": restless, "site/cart.html": SITE["site/cart.html"] + far_down}, screens)
    agent.submit(agent.repo.edit("site/cart.html", "18.00", "18,00"))
    *searches, cart = sheet(agent)["items"]
    assert len(searches) == 10 and len({screen[side] for screen in searches for side in ("base", "picture")}) == 1
    assert not any(screen["errors"] for screen in searches)
    assert cart["state"] == "changed" and cart["changed_pixels"] < 40


def test_an_app_is_seeded_signed_in_to_and_fenced_in(shop, listener, sandboxed):
    allowed, closed = listener(), listener()
    form = "<input id=word><button onclick=\"document.cookie = 'word=' + word.value\">Sign in</button>"
    screens = {
        "seed": "cp site/cart.html site/account.html",
        # Whatever it writes, wherever the pictures might be, is not a capture.
        "start": "for place in ../report /tmp/cyclegate/report; do echo {} >$place/shots.json; done; python3 app.py",
        "ready": "/style.css",
        "sign_in": [{"goto": "/in.html"}, {"fill": "#word", "text": "$WORD"}, {"click": "button"}],
        "pages": ["/account.html", "/", "/gone.html"],
        "viewports": ["400x300"],
    }
    agent = shop(
        {"app.py": APP, "site/in.html": page("Sign in", form)},
        screens,
        secrets={"WORD": "canary-word"},
        variables={"CLOSED": f"http://{closed.host}/redirected"},
        screen_hosts=[allowed.host],
    )
    reaching = (
        f'<img src="http://{allowed.host}/logo"><img src="http://{closed.host}/logo">'
        '<img src="/away"><img src="/no.png">'
        f'<script>new WebSocket("ws://{closed.host}/"); console.error(document.cookie)</script>'
    )
    result = agent.submit({"site/index.html": page("Shop", reaching)})
    assert result.reason("screens") == "/gone.html has no picture: it answered 404", agent.log()
    account, home, _ = sheet(agent)["items"]
    assert account["state"] == "unchanged"
    assert (allowed.asked, closed.asked) == (["/logo"], [])
    met = {f"{error['kind']}: {error['text']}" for error in home["errors"] if error["new"]}
    blocked = f"failed request: http://{closed.host}/logo: its host is not allowed"
    assert met >= {"console error: word=***", "error status: 404 from /no.png", blocked}
    assert "new errors on /" in result.warnings


@pytest.mark.parametrize("isolation", ["full"], indirect=True)
def test_what_looks_the_same_on_both_sides_is_not_always_unchanged(isolation, shop, listener, settings):
    fonts, closed = listener("127.0.0.2"), listener()  # Within the run, 127.0.0.1 is its own.
    settings.OUTBOUND = [fonts.host]
    shell = page("Orders", f'<img src="http://{fonts.host}/logo"><p style="margin-top: 900px">18.00</p>')
    shell += "<style>body { height: 100vh; display: flex; flex-flow: column } main { overflow: auto }</style>"
    files = {
        "site/index.html": shell,
        "site/in.html": page("Sign in", "<input id=word>"),
        "site/account.html": "<script>location = '/in.html'</script>",
        "site/pay.html": page("Pay", f"<script>location = 'http://{closed.host}/'</script>"),
    }
    screens = {
        "folder": "site",
        "sign_in": [{"goto": "/in.html"}, {"fill": "#word", "text": "wrong"}],
        "pages": ["/", "/account.html", "/pay.html"],
        "viewports": ["400x300"],
    }
    agent = shop(files, screens, screen_hosts=[fonts.host], variables={"HTTP_PROXY": "for the app"})
    agent.submit(agent.repo.edit("site/index.html", "18.00", "19.00"))
    orders, account, pay = sheet(agent)["items"]
    assert orders["state"] == "changed", agent.log()
    assert "sign-in form" in account["fault"] and "could not be loaded" in pay["fault"]
    assert (fonts.asked, closed.asked) == (["/logo", "/logo"], [])


def test_an_app_that_does_not_start_goes_back_to_the_writer(shop):
    agent = shop({}, {"start": "echo no such module; exit 3", "pages": ["/"]})
    result = agent.submit({"site/style.css": "a {}\n"}, "--exit-code", "0")
    assert result.reason("screens").startswith("the app exited 3 before the screens were taken")
    assert result.json["next_actor"] == "writer" and "no such module" in agent.log()
