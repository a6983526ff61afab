"""Comparing two screenshots against pixelmatch from npm, and how soon a large contact sheet can be used."""

import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from orchestration.formats import pixels
from orchestration.formats.plain_pdf import plain_pdf
from tests.support.browser import browsing, sign_in
from tests.support.repos import START, Repository

from .results import compared, report
from .serving import serving

ROUNDS = 25
SCREENS = 200
# It times itself, so neither Node's start nor reading the files counts. These options are its fastest: no picture of
# the differences, and no search for anti-aliasing.
PEER = """
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import pixelmatch from "pixelmatch";
import { PNG } from "pngjs";

for await (const line of createInterface({ input: process.stdin })) {
  const files = JSON.parse(line).map((name) => readFileSync(name));
  const started = performance.now();
  const [one, other] = files.map((file) => PNG.sync.read(file));
  const changed = pixelmatch(one.data, other.data, null, one.width, one.height, { threshold: 0, includeAA: true });
  console.log(JSON.stringify([performance.now() - started, changed]));
}
"""
# Usable: the thumbnails in view are drawn, and the script that opens a screen has run.
STOPWATCH = """
const inView = (tile) => tile.getBoundingClientRect().top < innerHeight;
const look = () => {
  const shown = [...document.querySelectorAll("#screens li")].filter(inView).flatMap((tile) => [
    ...tile.querySelectorAll("img"),
  ]);
  const drawn = shown.length && shown.every((image) => image.naturalWidth);
  if (drawn && document.getElementById("panes")?.style.length) window.usable = performance.now();
  else requestAnimationFrame(look);
};
if (location.pathname.endsWith("/screens/")) requestAnimationFrame(look);
"""


def _orders(total: str, padding: int) -> str:
    rows = "".join(
        f"<tr><td>Order {1000 + n}<td>{'Rice, lentils, oil and salt'[: 8 + n % 19]}<td>{n * 37 % 90}.50"
        f"<td><meter value={n * 7 % 10} max=10></meter>"
        for n in range(40)
    )
    return (
        f"<style>body {{ margin: 0; font: 15px sans-serif }} td {{ padding: {padding}px; border-top: 1px solid #ddd }}"
        "h1 { margin: 0; padding: 40px; color: #fff; background: linear-gradient(100deg, #345, #68a) }</style>"
        f"<h1>Orders, {total} in all</h1><table width=100%>{rows}</table>"
    )


def against_pixelmatch(folder: Path) -> Iterator[dict]:
    pages = {
        "base": _orders("1,830", 6),
        "identical": _orders("1,830", 6),
        "one character": _orders("1,880", 6),
        "whole layout": _orders("1,830", 9),
    }
    with browsing(None) as page:
        page.set_viewport_size({"width": 1920, "height": 1080})
        for name, html in pages.items():
            page.set_content(html)
            page.screenshot(path=folder / f"{name}.png")
    (folder / "peer.mjs").write_text(PEER)
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, "pixelmatch", "pngjs"], check=True)
    version = json.loads((folder / "node_modules/pixelmatch/package.json").read_text())["version"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", "peer.mjs"], cwd=folder, text=True, **pipes) as peer:
        for case in list(pages)[1:]:
            names, times = ["base.png", f"{case}.png"], []
            files = [(folder / name).read_bytes() for name in names]
            for _ in range(ROUNDS + 5):  # The first five warm up Node's compiler.
                print(json.dumps(names), file=peer.stdin, flush=True)
                theirs, changed = json.loads(peer.stdout.readline())
                started = time.perf_counter()
                found = pixels.difference(*pixels.decode_pair(*files))
                times.append(((time.perf_counter() - started) * 1000, theirs))
                assert found.pixels == changed and bool(changed) == (case != "identical"), (found.pixels, changed)
            yield compared("screenshot", case, f"pixelmatch {version}", *zip(*times[5:], strict=True), 2)


def sheet(folder: Path) -> None:
    """Every screen has changed, so each has two thumbnails and needs a verdict. The browser's cache is empty."""

    def document(price: str) -> dict[str, str]:
        return {"src/list.pdf": plain_pdf(*([f"Shelf {number}", f"Rice {price}"] for number in range(SCREENS)))}

    repo = Repository.create(folder / "sheet", START | document("1.20"))
    conventions = {"screens": {"documents": ["src/list.pdf"]}}
    with serving(folder / "server", repo, conventions=conventions) as (server, _, _, token):
        server.cli("open", "New prices", "--switch", token=token, directory=repo.path)
        repo.commit(document("1.30"))
        result = server.cli("submit", "--wait", token=token, directory=repo.path)
        assert f"{SCREENS} of {SCREENS} screens to judge" in result.out, result.out
        times = []
        with browsing(server.url) as page:
            sign_in(page)
            page.add_init_script(STOPWATCH)
            for _ in range(5):
                page.goto("about:blank")
                page.context.new_cdp_session(page).send("Network.clearBrowserCache")
                page.goto("/projects/shop/cycles/1/screens/#tabs", wait_until="commit")
                times.append(page.wait_for_function("() => window.usable", polling=500).json_value())
    report("sheet", f"{SCREENS} screens, usable in Chromium", statistics.median(times), 1_000)
