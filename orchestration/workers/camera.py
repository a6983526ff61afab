"""Takes the pictures. It is a program of its own, run in a sandbox that shares no folder with the app's.

It imports nothing of Cyclegate. It reads a job as JSON, and writes `N.png` and `shots.json` into the job's `out`.
"""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from fnmatch import fnmatchcase
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import getproxies, proxy_bypass

Document = dict[str, Any]
STEP_SECONDS = 20
QUIET_SECONDS = 0.1  # with no request begun or ended
POLL_SECONDS = 2  # A script's request that is open for longer is taken for a long poll.
MOST_TRIES = 8
MOST_ERRORS = 20
PAGE_PIXELS = 1600  # the longer side of a document's page
FLAGS = (
    *("--disable-gpu", "--disable-lcd-text", "--font-render-hinting=none", "--disable-partial-raster"),
    *("--disable-skia-runtime-opts", "--disable-checker-imaging", "--disable-threaded-animation"),
    *("--disable-quic", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp"),
)
LOADED = """async () => {
  for (const lazy of document.querySelectorAll("[loading=lazy]")) lazy.loading = "eager";
  for (const video of document.querySelectorAll("video")) { video.pause(); video.currentTime = 0; }
  // Out of view, these are left undrawn, and a change to them would go unseen.
  for (const node of document.querySelectorAll("*")) {
    if (getComputedStyle(node).contentVisibility === "auto") node.style.contentVisibility = "visible";
  }
  document.documentElement.getBoundingClientRect();  // Fonts start to load when text is laid out.
  const images = [...document.images].map((image) => image.decode().catch(() => {}));
  await Promise.all([document.fonts.ready, ...images]);
  return true;
}"""
TALLEST_WINDOW = 10_000
# How much is out of view in a large pane that scrolls, where the page itself does not.
FOLDED = """() => {
  if (document.scrollingElement?.scrollHeight > innerHeight + 1) return 0;
  const panes = [...document.querySelectorAll("body, body *")].filter(
    (node) => node.clientHeight >= innerHeight / 3 && /auto|scroll/.test(getComputedStyle(node).overflowY));
  return Math.max(0, ...panes.map((pane) => pane.scrollHeight - pane.clientHeight));
}"""


class Problem(Exception):
    pass


class Visit:
    """One tab, with all that went wrong in it."""

    def __init__(self, context: Any, origin: str):
        self.page, self.origin, self.status = context.new_page(), origin, 0
        self.errors: dict[tuple[str, str], None] = {}
        self.open: dict[Any, float] = {}
        self.stirred = time.monotonic()
        self.form: tuple[str, str] | None = None  # the path and the selector of the last field that was filled
        self.page.on("request", self._began)
        self.page.on("response", self._answered)
        self.page.on("requestfinished", self._ended)
        self.page.on("requestfailed", self._failed)
        self.page.on("pageerror", lambda error: self.note("console error", str(error)))
        self.page.on("console", self._logged)

    def note(self, kind: str, text: str) -> None:
        if len(self.errors) < MOST_ERRORS:
            self.errors[kind, text.replace(self.origin, "")[:500]] = None

    def _logged(self, message: Any) -> None:
        if message.type == "error" and not message.text.startswith("Failed to load resource"):  # That is noted below.
            self.note("console error", message.text)

    def _began(self, request: Any) -> None:
        self.stirred = time.monotonic()
        polls = request.resource_type in ("fetch", "xhr", "eventsource", "media", "other")
        self.open[request] = self.stirred + (POLL_SECONDS if polls else STEP_SECONDS)

    def _ended(self, request: Any) -> None:
        self.stirred = time.monotonic()
        self.open.pop(request, None)

    def _answered(self, response: Any) -> None:
        if response.request.is_navigation_request() and response.frame == self.page.main_frame:
            self.status = response.status
            self.open = {response.request: self.open.get(response.request, 0)}  # The others were the last page's.
        if response.status >= 400 and not response.url.endswith("/favicon.ico"):
            self.note("error status", f"{response.status} from {response.url}")

    def _failed(self, request: Any) -> None:
        self._ended(request)
        if request.failure != "net::ERR_ABORTED":
            why = "its host is not allowed" if "PROXY" in request.failure else request.failure
            self.note("failed request", f"{request.url}: {why}")

    def carry_out(self, steps: list[Document]) -> None:
        page = self.page
        for step in steps:
            match step:
                case {"goto": path}:
                    page.goto(self.origin + path)
                case {"click": selector}:
                    page.locator(selector).first.click()
                case {"hover": selector}:
                    page.locator(selector).first.hover()
                case {"fill": selector}:
                    page.locator(selector).first.fill(step.get("text", ""))
                    self.form = urlsplit(page.url).path, selector
                case {"press": key}:
                    page.keyboard.press(key)
                case {"wait": seconds} if seconds.replace(".", "", 1).isdecimal():
                    page.wait_for_timeout(float(seconds) * 1000)
                case {"wait": selector}:
                    page.locator(selector).first.wait_for()

    def settle(self) -> None:
        """Playwright's own `networkidle` never comes on a page that polls."""
        deadline = time.monotonic() + STEP_SECONDS / 2
        while (now := time.monotonic()) < deadline and now < max([self.stirred + QUIET_SECONDS, *self.open.values()]):
            self.page.wait_for_timeout(20)
        self.page.wait_for_function(LOADED)

    def unfold(self) -> None:
        """Many apps fill the window and scroll inside it. A change below the fold shows only in a taller window."""
        size = self.page.viewport_size
        if (folded := self.page.evaluate(FOLDED)) and size["height"] < TALLEST_WINDOW:
            self.page.set_viewport_size(size | {"height": min(size["height"] + folded, TALLEST_WINDOW)})
            self.stirred = time.monotonic()
            self.settle()
            if self.page.evaluate(FOLDED) >= folded:  # It does not grow with the window.
                self.page.set_viewport_size(size)

    def picture(self, masks: list[str]) -> bytes:
        """Taken until two in a row are alike, which waits out whatever a script animates."""
        covered = [self.page.locator(selector) for selector in masks]
        last = b""
        for tries in range(MOST_TRIES):
            self.page.wait_for_timeout(50 * tries)
            taken = self.page.screenshot(
                full_page=True, animations="disabled", caret="hide", mask=covered, mask_color="#8a8f9c"
            )
            if taken == last:
                return last
            last = taken
        self.note("unsteady", "The page never stood still. Mask the part that moves.")
        return last


class Browser:
    def __init__(self, playwright: Any, job: Document):
        self.playwright, self.job, self.origin = playwright, job, f"http://127.0.0.1:{job['port']}"
        # All but the app goes to a proxy that refuses it: a port that is held, and never listened on. Unlike
        # Playwright's routes, that also stops redirects, sockets and workers.
        self.nowhere = socket.socket()
        self.nowhere.bind(("127.0.0.1", 0))
        fence = (
            f"--proxy-server=http://127.0.0.1:{self.nowhere.getsockname()[1]}",
            f"--proxy-bypass-list=<-loopback>;127.0.0.1:{job['port']};localhost:{job['port']}",
        )
        self.browser = playwright.chromium.launch(executable_path=job["browser"], args=[*FLAGS, *fence])
        self.signed_in = None
        self.sign_in_form: tuple[str, str] | None = None

    def allowed(self, url: str) -> bool:
        parts = urlsplit(url)
        usual = {"http": 80, "https": 443}.get(parts.scheme)
        names = [f"{parts.hostname}:{parts.port or usual}", *[str(parts.hostname)] * (parts.port in (None, usual))]
        return bool(usual) and any(fnmatchcase(name, host) for name in names for host in self.job["hosts"])

    def _relay(self, route: Any) -> None:
        """Fetches from an allowed host for the browser, through the machine's proxy if it has one."""
        from playwright.sync_api import Error

        url, asked = route.request.url, route.request
        parts = urlsplit(url)
        proxy = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
        outside = self.playwright.request.new_context(proxy=proxy and {"server": proxy})
        with suppress(Error), ExitStack() as stack:
            stack.callback(outside.dispose)  # It holds every answer in memory.
            for _ in range(5):
                answer = outside.fetch(asked, max_redirects=0)
                if answer.status not in (301, 302, 303, 307, 308):
                    route.fulfill(response=answer)
                    return
                if not self.allowed(asked := (url := urljoin(url, answer.headers.get("location", "")))):
                    break
        route.abort()

    def visit(self, **options: Any) -> Visit:
        context = self.browser.new_context(
            locale="en-US",
            timezone_id="UTC",
            reduced_motion="reduce",
            service_workers="block",
            accept_downloads=False,
            storage_state=self.signed_in,
            **options,
        )
        context.set_default_timeout(STEP_SECONDS * 1000)
        if self.job["hosts"]:
            context.route(self.allowed, self._relay)
        return Visit(context, self.origin)

    def sign_in(self) -> None:
        visit = self.visit()
        visit.carry_out(self.job["sign_in"])
        visit.settle()
        self.signed_in, self.sign_in_form = visit.page.context.storage_state(), visit.form
        visit.page.context.close()

    def _astray(self, visit: Visit, view: Document) -> str:
        """Another page in its place is often the same on both sides, and would pass as unchanged."""
        here = urlsplit(visit.page.url)
        if here.scheme == "chrome-error" and visit.status < 400:
            return "it went on to an address that could not be loaded"
        if visit.status >= 400 and visit.status != view["status"]:
            return f"it answered {visit.status}"
        if self.sign_in_form and not view["steps"]:
            path, field = self.sign_in_form
            sent_on = here.path == path and path.rstrip("/") != urlsplit(view["path"]).path.rstrip("/")
            if sent_on and visit.page.locator(field).first.is_visible():
                return "it led to the sign-in form, so signing in did not work"
        return ""

    def take(self, view: Document, file: Path) -> Document:
        from playwright.sync_api import Error

        visit, problem = self.visit(viewport=view["viewport"], color_scheme=view["scheme"]), ""
        try:
            visit.carry_out([{"goto": view["path"]}])
            if visit.status < 400 or visit.status == view["status"]:
                visit.carry_out(view["steps"])
            visit.settle()
            # What is fixed or sticky is drawn where the page was scrolled to. Scrolling back would end a hover.
            if not any("hover" in step for step in view["steps"][-1:]):
                visit.page.evaluate("scrollTo({ top: 0, left: 0, behavior: 'instant' })")
            problem = self._astray(visit, view)
            visit.unfold()
        except Error as error:
            problem = _said(error)
        try:
            file.write_bytes(visit.picture(view["masks"]))  # Even of a step that failed, since it shows why.
        except Error as error:
            problem = problem or _said(error)
        errors = list(visit.errors)
        visit.page.context.close()
        return {"name": view["name"], "problem": problem, "errors": errors}


def _said(error: Any) -> str:
    """Playwright's first line, and what it was waiting for."""
    lines = [line.strip(" -") for line in error.message.splitlines()]
    return " ".join([lines[0], *[line for line in lines if line.startswith("waiting for")][:1]])


def wait_for_app(job: Document) -> None:
    deadline, last = time.monotonic() + job["patience"], "nothing listens on $PORT"
    while time.monotonic() < deadline:
        connection = HTTPConnection("127.0.0.1", job["port"], timeout=STEP_SECONDS)
        with suppress(OSError, HTTPException):
            connection.request("GET", job["ready"] or "/")
            status = connection.getresponse().status
            if status < 400 or not job["ready"]:
                return
            last = f"{job['ready']} answers {status}"
        connection.close()
        time.sleep(0.1)
    raise Problem(f"the app was not ready within {job['patience']} s: {last}")


def pages(job: Document, out: Path, shots: list[Document]) -> None:
    from playwright.sync_api import Error, sync_playwright

    with sync_playwright() as playwright:
        browser = Browser(playwright, job)
        wait_for_app(job)
        try:
            if job["sign_in"]:
                browser.sign_in()
        except Error as error:
            raise Problem(f"signing in failed: {_said(error)}") from None
        for view in job["views"]:
            shots.append(browser.take(view, out / f"{len(shots)}.png"))
            print(f"{view['name']}: {shots[-1]['problem'] or 'taken'}", flush=True)
        browser.browser.close()


def documents(job: Document, out: Path, shots: list[Document]) -> None:
    import pypdfium2

    for name, path in job["documents"].items():
        file = Path(path)
        if file.suffix != ".pdf":
            convert = [job["office"], "--headless", "--convert-to", "pdf", "--outdir", file.parent, file]
            subprocess.run(convert, stdin=subprocess.DEVNULL)
        try:
            for number, page in enumerate(pypdfium2.PdfDocument(file.with_suffix(".pdf")), 1):
                if len(shots) > job["most"]:  # The worker refuses that many, and says so.
                    return
                picture = page.render(scale=PAGE_PIXELS / max(page.get_size())).to_pil()
                picture.save(out / f"{len(shots)}.png", compress_level=1)
                shots.append({"name": f"{name} · page {number}", "problem": "", "errors": []})
            print(f"{name}: taken", flush=True)
        except (pypdfium2.PdfiumError, FileNotFoundError):
            shots.append({"name": name, "problem": "the file is corrupt, locked or empty", "errors": []})


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    out, problem = Path(job["out"]), ""
    shots: list[Document] = []
    try:
        (documents if "documents" in job else pages)(job, out, shots)
    except Problem as error:
        problem = str(error)
    (out / "shots.json").write_text(json.dumps({"shots": shots, "problem": problem}))


if __name__ == "__main__":
    main()
