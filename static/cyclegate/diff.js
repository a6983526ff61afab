// The diff page: fetching lines, folding files and marking them as viewed. The other diff scripts build on `Diff`.
"use strict";

const Diff = (() => {
  const BATCH = 10;
  const AT_ONCE = 2;
  const EAGER_GROUPS = 1000; // Beyond about 40,000 rows, a file waits until it comes near the screen.
  const reader = () => document.getElementById("reader");
  const files = () => [...document.querySelectorAll(".file")];
  const tell = (node, type) => node.dispatchEvent(new Event(type, { bubbles: true }));
  const loading = new Map();

  const on = (type, selector, handle) => window.on(type, `#reader :is(${selector})`, handle);

  // The page may get its diff later, when the first submission arrives.
  function whenReady(start) {
    addEventListener("DOMContentLoaded", () => reader() && start());
    addEventListener("replaced", (event) => event.target.contains(reader()) && start());
  }

  function onKeys(deeds) {
    addEventListener("key", (event) => {
      const elsewhere = document.activeElement.closest(".card, [type=radio]");
      if (reader() && !elsewhere && deeds[event.detail.key] && deeds[event.detail.key](event.detail) !== false) event.preventDefault();
    });
  }

  let quiet;
  function say(text) {
    Object.assign(document.getElementById("said"), { textContent: text, hidden: false });
    clearTimeout(quiet);
    quiet = setTimeout(() => (document.getElementById("said").hidden = true), 6000);
  }

  function elements(html) {
    return [...make("template", { innerHTML: html }).content.children];
  }

  async function ask(url, options) {
    const response = await fetch(url, options).catch(() => Promise.reject(new Error("The server does not answer.")));
    if (response.redirected) throw new Error("You are signed out. Reload the page.");
    if (response.ok) return response;
    if (response.status === 422) {
      const { error, code } = await response.json();
      throw Object.assign(new Error(error), { code });
    }
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    throw new Error(page.querySelector("h1 + p")?.textContent ?? `The server answered ${response.status}.`);
  }

  const fragment = async (url) => elements(await (await ask(url)).text());
  const linesUrl = (some) => reader().dataset.lines + some.map((file) => `&f=${file.dataset.f}`).join("") + (some[0].dataset.text ?? "");

  async function post(fields) {
    const options = { method: "POST", body: new URLSearchParams(fields), headers: { "X-CSRFToken": reader().dataset.csrf }, keepalive: fields.do === "viewed" };
    return (await ask(reader().dataset.notes, options)).json();
  }

  function fetchBodies(some) {
    const done = fragment(linesUrl(some)).then(
      (bodies) =>
        some.forEach((file, index) => {
          file.querySelector(".body").replaceWith(bodies[index]);
          tell(file, "lines");
        }),
      (error) =>
        some.forEach((file) => {
          const [failed] = elements('<div class="body"><p class="notice error"> <button class="link" type="button" data-retry>Try again</button></p></div>');
          failed.firstChild.prepend(error.message);
          file.querySelector(".body").replaceWith(failed);
        }),
    );
    for (const file of some) loading.set(file, done);
    return done;
  }

  const waits = (file) => !loading.has(file) && file.querySelector(".pending") !== null;
  const load = (file) => (waits(file) ? fetchBodies([file]) : loading.get(file));

  // A gap stands for rows that are not shown. The server answers with some of them, and smaller gaps for the rest.
  function open(gap, show) {
    const file = gap.closest(".file");
    const replace = async () => {
      try {
        const [body] = await fragment(`${linesUrl([file])}&rows=${gap.dataset.rows}&show=${show}`);
        if (gap.contains(document.activeElement)) file.focus({ preventScroll: true });
        gap.replaceWith(...(body.querySelector(".sheet") ?? body).children);
        tell(file, "lines");
        return true;
      } catch (error) {
        say(error.message);
        gap.opening = null;
        return false;
      }
    };
    return (gap.opening ??= replace());
  }

  async function loadAll() {
    // The page came with one screenful of its first file.
    const rest = document.querySelector(".gap.unread");
    if (rest) loading.set(rest.closest(".file"), open(rest, ""));
    const next = () => files().filter((file) => waits(file) && !file.matches(".folded"));
    const size = Math.min(BATCH, Math.ceil(next().length / AT_ONCE));
    const work = async () => {
      while (next().length && document.getElementsByClassName("group").length < EAGER_GROUPS) await fetchBodies(next().slice(0, size));
    };
    await Promise.all([...loading.values(), ...Array.from({ length: AT_ONCE }, work)]);
    const near = new IntersectionObserver((seen) => seen.forEach((each) => each.isIntersecting && load(each.target.closest(".file"))), { rootMargin: "1500px" });
    for (const file of next()) near.observe(file.querySelector(".body"));
    reader().dataset.loaded = "";
  }

  function fold(file, folded) {
    file.classList.toggle("folded", folded);
    file.querySelector(".fold").ariaExpanded = !folded;
    if (folded && file.getBoundingClientRect().top < 0) file.scrollIntoView();
    return folded ? null : load(file);
  }

  // The file with the focus if it is on the screen, or else the one at the top.
  function current() {
    const showing = (file) => file.getBoundingClientRect().bottom > 70 && file.getBoundingClientRect().top < innerHeight;
    const focused = document.activeElement.closest(".file");
    return focused && showing(focused) ? focused : files().find(showing);
  }

  function goTo(file) {
    file.focus({ preventScroll: true });
    file.scrollIntoView();
    if (!file.matches(".folded")) load(file);
    tell(file, "reached");
  }

  function step(by) {
    const here = current();
    if (by > 0 && reader().getBoundingClientRect().top > innerHeight / 2 && !document.activeElement.closest(".file")) return false;
    const file = files()[files().indexOf(here) + (here?.contains(document.activeElement) ? by : 0)];
    if (!file) return false;
    goTo(file);
  }

  // A recorded cycle has no row on the server to hang a mark on, so the browser keeps those.
  const localMark = (file) => `viewed:${location.pathname}:${file.id}:${file.dataset.seen}`;

  async function mark(box) {
    const file = box.closest(".file");
    fold(file, box.checked);
    try {
      if (reader().dataset.notes) await post({ do: "viewed", path: decodeURIComponent(file.dataset.path), version: file.dataset.seen, on: box.checked });
      else localStorage[box.checked ? "setItem" : "removeItem"](localMark(file), "");
    } catch (error) {
      box.checked = !box.checked;
      fold(file, box.checked);
      say(`The mark was not kept. ${error.message}`);
    }
    tell(file, "marked");
  }

  async function render(button) {
    const file = button.closest(".file");
    const shown = file.querySelector(".rendered");
    try {
      if (shown) shown.remove();
      else if (button.ariaPressed === "false") {
        button.ariaPressed = true;
        file.append(...(await fragment(`${reader().dataset.rendered}?f=${file.dataset.f}`)));
      }
      fold(file, false);
    } catch (error) {
      say(error.message);
    }
    button.ariaPressed = file.querySelector(".rendered") !== null;
  }

  function jump() {
    document.querySelector(".tabs").scrollIntoView();
    files()[0]?.focus({ preventScroll: true });
  }

  on("click", "#to-diff", jump);
  on("click", ".fold", (button) => fold(button.closest(".file"), button.ariaExpanded === "true"));
  on("click", ".gap button", (button) => open(button.parentElement, button.dataset.show));
  on("click", "[data-row-key=m]", render);
  on("change", "[data-row-key=v]", mark);
  on("click", "[data-retry], [data-as-text]", (button) => {
    if (button.matches("[data-as-text]")) button.closest(".file").dataset.text = "&text";
    fetchBodies([button.closest(".file")]);
  });
  on("click", "[data-stay]", (link) => {
    if (link.dataset.view) document.cookie = `cyclegate_diff=${link.dataset.view}; path=/; max-age=31536000; samesite=lax`;
    const id = current()?.id ?? "";
    link.hash = id && location.hash.startsWith(`#${id}`) ? location.hash : id;
  });

  const press = (key) => () => current()?.querySelector(`[data-row-key=${key}]`)?.click();
  onKeys({
    j: () => step(1),
    k: () => step(-1),
    o: press("o"),
    m: press("m"),
    v: ({ repeat }) => {
      const file = current();
      if (repeat || !file) return;
      const box = file.querySelector("[data-row-key=v]");
      box.click();
      const unread = files().slice(files().indexOf(file)).find((other) => !other.querySelector("[data-row-key=v]").checked);
      goTo(unread ?? file);
    },
  });

  function start() {
    for (const file of reader().dataset.notes ? [] : files().filter((each) => localStorage.getItem(localMark(each)) !== null)) {
      file.querySelector("[data-row-key=v]").checked = true;
      fold(file, true);
    }
    loadAll();
    // While the gate fills the screen, a button leads past it.
    const offer = ([seen]) => (document.getElementById("to-diff").hidden = seen.isIntersecting);
    new IntersectionObserver(offer, { rootMargin: "0px 0px -200px" }).observe(reader());
  }
  addEventListener("replaced", (event) => event.target.contains(reader()) && start());

  // At once, and not when every script has run, so that the first frame already shows the diff.
  if (reader()) start();
  const returning = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  if (reader() && "jump" in reader().dataset && !returning && ["", "#tabs"].includes(location.hash)) jump();

  return { reader, files, on, onKeys, whenReady, tell, say, elements, ask, post, load, open, fold, current, goTo };
})();
