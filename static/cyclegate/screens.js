// The viewer for one screen. Verdicts are drafts in this browser until they are sent, so the writer hears them all at once.

const $ = (id) => document.getElementById(id);
const viewer = $("viewer");
const screens = JSON.parse($("screen-data")?.textContent ?? "[]");
const ZOOMS = [0, 0.5, 1, 2, 4, 8]; // 0 fits the pane
const view = { screen: null, mode: localStorage.getItem("screens-mode") ?? "side", zoom: 0, againstLast: false, failing: false };
const stored = JSON.parse(localStorage.getItem($("screens").dataset.drafts) ?? "{}");
const drafts = Object.fromEntries(screens.map(({ key }) => [key, stored[key] ?? { passed: false, failed: false, line: "", category: "Visual", pins: [] }]));

// The protocol's line for a screen, if its draft amounts to a verdict. A pinned note fails it.
function verdictOf({ key, page }) {
  const { passed, failed, line, category, pins } = drafts[key];
  const issues = pins.filter((pin) => pin.problem.trim()).map((pin) => ({ ...pin, evidence: `at x ${pin.x}, y ${pin.y}` }));
  if (failed && line.trim()) issues.push({ category, problem: line, evidence: "seen in the picture" });
  if (issues.length) return { page, verdict: "fail", issues };
  return passed ? { page, verdict: "pass", evidence: line } : null;
}

const undecided = () => screens.filter((screen) => screen.pending && !verdictOf(screen));

function showDrafts() {
  if (!$("verdicts")) return;
  const verdicts = screens.map(verdictOf);
  screens.forEach((screen, place) => {
    const word = verdicts[place]?.verdict;
    Object.assign($(`tile-${screen.page}`).querySelector(".draft"), { hidden: !word, className: `tag draft ${word}`, textContent: `${word}, not sent` });
  });
  const given = verdicts.filter(Boolean).sort((one, other) => one.page - other.page);
  const left = undecided().length;
  $("verdicts").elements.lines.value = given.map((verdict) => JSON.stringify(verdict)).join("\n");
  $("progress").textContent = left ? `${left} of ${screens.length} to judge` : given.length ? "Ready to send" : "Nothing is waiting for a verdict";
  Object.assign($("send"), { hidden: !given.length, textContent: `Send ${given.length} verdict${given.length > 1 ? "s" : ""}` });
  // The card's tick would pass what is about to be failed.
  const failing = given.some(({ verdict }) => verdict === "fail");
  for (const tick of document.querySelectorAll("[data-passes-screens]")) Object.assign(tick, { disabled: failing, title: failing ? "Send your verdicts first" : "" });
}

function keep() {
  const begun = Object.entries(drafts).filter(([, draft]) => draft.passed || draft.line || draft.pins.length);
  localStorage.setItem($("screens").dataset.drafts, JSON.stringify(Object.fromEntries(begun)));
  showDrafts();
}

function panesFor(screen) {
  const last = screen.last && { ...screen.last.picture, caption: `Last round, ${screen.last.commit}`, notes: screen.last.verdict?.notes };
  const base = screen.base && { ...screen.base, caption: screen.picture ? "Before" : "Before; the change removes it" };
  const now = screen.picture && { ...screen.picture, caption: screen.uploadedBy ? "Uploaded" : "After", current: true };
  const old = view.againstLast ? (last ?? base) : (base ?? last);
  const mode = old && now ? view.mode : "side";
  const pair = (caption) => [{ caption, layers: [old, now], current: true }];
  if (mode === "side") return [mode, [base, last, now].filter(Boolean).map((picture) => ({ ...picture, layers: [picture] }))];
  if (mode !== "changes") return [mode, pair(`${old.caption} ↔ ${now.caption}`)];
  if (old === last) return [mode, pair("What is not black differs from the last round")];
  const size = { width: Math.max(base.width, now.width), height: Math.max(base.height, now.height) };
  return [mode, [{ caption: `${screen.changed.toLocaleString("en")} pixels differ`, layers: [{ ...size, url: screen.highlight ?? now.url }], current: true }]];
}

function drawPanes(around) {
  const { screen } = view;
  const [mode, panes] = panesFor(screen);
  const all = panes.flatMap((pane) => pane.layers);
  const [width, height] = ["width", "height"].map((side) => Math.max(...all.map((picture) => picture[side])));
  const zoom = ZOOMS[view.zoom];
  const figures = panes.map((pane) => {
    const canvas = make("div", { className: `canvas mode-${mode} ${zoom > 1 ? "magnified" : ""}` });
    Object.assign(canvas.style, { aspectRatio: `${width} / ${height}`, width: zoom ? `${width * zoom}px` : `min(100% - 2px, ${width}px)` });
    for (const picture of pane.layers) {
      const image = make("img", { src: picture.url, alt: `${screen.name}: ${picture.caption ?? pane.caption}`, draggable: false });
      image.style.width = `${(picture.width / width) * 100}%`;
      canvas.append(make("div", { className: "layer" }, image));
    }
    const { pins } = drafts[screen.key];
    (pane.current ? (pins.length ? pins : screen.verdict?.notes) : pane.notes)?.forEach(({ x, y }, place) => {
      if (x === null || y === null) return;
      const pin = canvas.appendChild(make("span", { className: "pin" }, `${place + 1}`));
      Object.assign(pin.style, { left: `${Math.min(x / width, 1) * 100}%`, top: `${Math.min(y / height, 1) * 100}%` });
    });
    if (pane.current && $("judging")) {
      canvas.classList.add("pinnable");
      canvas.onclick = (event) => {
        const box = canvas.getBoundingClientRect();
        const at = (distance) => Math.max(0, Math.round((distance * width) / box.width));
        pins.push({ category: $("category").value, problem: "", x: at(event.clientX - box.left), y: at(event.clientY - box.top) });
        drawDraft();
        drawPanes();
        $("notes").lastChild.querySelector("input").focus();
      };
    }
    return make("figure", {}, make("figcaption", {}, pane.caption), make("div", { className: "scroller", tabIndex: 0 }, canvas));
  });

  // The middle of what was in view stays in view, whatever the mode or the zoom.
  const was = $("panes").querySelector(".scroller");
  const middle = around ? [around[0] / width, around[1] / height] : was && [(was.scrollLeft + was.clientWidth / 2) / was.scrollWidth, (was.scrollTop + was.clientHeight / 2) / was.scrollHeight];
  $("panes").replaceChildren(...figures);
  $("blend").hidden = mode !== "swipe" && mode !== "onion";
  const scrollers = [...$("panes").querySelectorAll(".scroller")];
  for (const scroller of scrollers) {
    if (middle) scroller.scrollTo(middle[0] * scroller.scrollWidth - scroller.clientWidth / 2, middle[1] * scroller.scrollHeight - scroller.clientHeight / 2);
    scroller.onscroll = () => scrollers.forEach((other) => other !== scroller && other.scrollTo(scroller.scrollLeft, scroller.scrollTop));
  }
  for (const button of viewer.querySelectorAll("[data-mode]")) Object.assign(button, { ariaPressed: button.dataset.mode === mode, disabled: !screen.picture || !(screen.base ?? screen.last) });
  Object.assign($("against"), { hidden: !screen.base || !screen.last || mode === "side", ariaPressed: view.againstLast });
  $("zoom").textContent = zoom ? `${zoom * 100}%` : "Fit";
  if (!viewer.contains(document.activeElement)) viewer.focus();
}

function drawDraft(advice = "Click the picture to pin a note.") {
  if (!$("judging")) return;
  const draft = drafts[view.screen.key];
  $("judging").hidden = !view.screen.picture && !view.screen.base;
  $("notes").replaceChildren(...draft.pins.map((pin, place) => {
    const category = Object.assign($("category").cloneNode(true), { value: pin.category, oninput: () => (pin.category = category.value) });
    category.removeAttribute("id");
    const problem = make("input", { value: pin.problem, placeholder: "What is wrong here?", ariaLabel: `Note ${place + 1}`, oninput: () => (pin.problem = problem.value) });
    const remove = make("button", { className: "button small", onclick: () => (draft.pins.splice(place, 1), keep(), drawDraft(), drawPanes()) }, "Remove");
    return make("li", {}, make("div", { className: "remark" }, category, remove, problem));
  }));
  [$("evidence").value, $("category").value, $("advice").textContent] = [draft.line, draft.category, advice];
  const word = verdictOf(view.screen)?.verdict;
  for (const id of ["pass", "fail"]) $(id).ariaPressed = word === id;
  $("pass").disabled = Boolean(view.screen.fault);
}

function said(heading, verdict) {
  if (!verdict) return [];
  const notes = verdict.notes.length ? make("ol", {}, ...verdict.notes.map(({ text }) => make("li", {}, text))) : make("p", {}, verdict.evidence);
  return [make("h3", {}, `${heading}${verdict.passed ? "Passed" : "Failed"} by ${verdict.by}`), notes];
}

function show(screen) {
  if (!screen) return;
  Object.assign(view, { screen, failing: false });
  history.replaceState(null, "", `#screen-${screen.page}`);
  if (!viewer.open) viewer.showModal();
  $("viewer-name").textContent = screen.name;
  Object.assign($("viewer-state"), { className: `tag screen-${screen.state}`, textContent: screen.state });
  $("viewer-place").textContent = `${screens.indexOf(screen) + 1} of ${screens.length}`;
  Object.assign($("fault"), { hidden: !screen.fault, textContent: screen.fault });
  $("source").textContent = screen.uploadedBy ? `Uploaded by ${screen.uploadedBy}. Nothing proves that it shows this commit.` : screen.picture ? "Taken by the worker from the submitted commit." : "";
  $("own-criteria").textContent = screen.criteria;
  $("criteria").hidden = ![...$("criteria").querySelectorAll("p")].some((text) => text.textContent);
  $("said").replaceChildren(...said("", screen.verdict), ...said("Last round: ", screen.last?.verdict));
  const errors = screen.errors.map((error) => make("li", {}, `${error.kind}${error.new ? "" : " (also before)"}: ${error.text}`));
  $("errors").replaceChildren(...(errors.length ? [make("h3", {}, "The browser met"), make("ul", {}, ...errors)] : []));
  if ($("remove")) [$("remove").hidden, $("remove").elements.name.value] = [!screen.upload, screen.upload];
  drawDraft();
  drawPanes(screen.firstChange ?? [0, 0]);
  viewer.focus();
  const next = screens[screens.indexOf(screen) + 1];
  for (const picture of [next?.picture, next?.base]) if (picture) new Image().src = picture.url;
}

function decide(word) {
  const draft = drafts[view.screen.key];
  if (word === "pass" && draft.pins.some((pin) => pin.problem.trim())) return drawDraft("A pinned note fails the screen. Remove it to pass.");
  Object.assign(draft, { passed: word === "pass", failed: word === "fail" });
  keep();
  if (!verdictOf(view.screen)) {
    view.failing = true;
    drawDraft("Say what is wrong, and press Enter.");
    return $("evidence").focus();
  }
  const left = undecided();
  const next = left.find((screen) => screens.indexOf(screen) > screens.indexOf(view.screen)) ?? left[0];
  if (next) show(next);
  else leave();
}

// The dialog's own close event comes later, when a reload or the next key may have come first.
function leave() {
  viewer.close();
  history.replaceState(null, "", location.pathname);
  (undecided().length || $("send")?.hidden !== false ? $(`tile-${view.screen.page}`) : $("send")).focus();
}

function followAddress() {
  show(screens.find((screen) => location.hash === `#screen-${screen.page}`));
}

if (viewer) {
  viewer.addEventListener("click", ({ target }) => {
    const { mode, zoom, step } = target.closest("button")?.dataset ?? {};
    if (step) show(screens[screens.indexOf(view.screen) + Number(step)]);
    if (mode) localStorage.setItem("screens-mode", (view.mode = mode));
    if (zoom) view.zoom = Number(zoom) && Math.max(0, Math.min((view.zoom || 1) + Number(zoom), ZOOMS.length - 1));
    if (mode || zoom) drawPanes();
  });
  viewer.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("select, input:not([type=range])")) {
      if (event.key !== "Enter" && event.key !== "Escape") return;
      event.preventDefault();
      viewer.focus();
      if (event.key === "Enter" && view.failing) decide("fail");
      return;
    }
    const button = viewer.querySelector(`[data-viewer-key~="${CSS.escape(event.key)}"]`);
    if (!button?.checkVisibility() || (event.repeat && !button.dataset.step)) return; // A held key must not pass them all.
    event.preventDefault();
    button.click();
  });
  viewer.oncancel = $("close").onclick = leave;
  const blend = () => $("panes").style.setProperty("--blend", `${$("blend").value}%`);
  $("blend").oninput = blend;
  $("against").onclick = () => ((view.againstLast = !view.againstLast), drawPanes());
  if ($("judging")) {
    $("judging").oninput = () => (Object.assign(drafts[view.screen.key], { line: $("evidence").value, category: $("category").value }), keep());
    $("pass").onclick = () => decide("pass");
    $("fail").onclick = () => decide("fail");
    $("clear").onclick = () => (Object.assign(drafts[view.screen.key], { passed: false, failed: false, line: "", pins: [] }), keep(), show(view.screen));
    $("start")?.addEventListener("click", () => show(undecided()[0] ?? screens[0]));
  }
  addEventListener("hashchange", followAddress);
  blend();
  showDrafts();
  followAddress();
}
