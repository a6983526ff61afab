// Live but still. When the server has news, the page is fetched again and each [data-live] region is brought up to date,
// unless that would move a row under the pointer, drop a draft or change what a button approves. Then we offer instead.
"use strict";

(() => {
  const news = document.getElementById("news");
  const shown = new Map();
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const subjects = (region) => [...region.querySelectorAll("[data-subject]")].map((node) => node.dataset.subject);

  if (document.body.dataset.url) history.replaceState(null, "", document.body.dataset.url);
  // It has brought the tab into view. Left in the address, it would scroll past the answer to the next form.
  if (location.hash === "#tabs") addEventListener("load", () => location.hash === "#tabs" && history.replaceState(null, "", location.pathname + location.search));

  // On a phone the tabs scroll sideways, and the open one may start out of sight.
  const tab = matchMedia("(max-width: 760px)").matches && document.querySelector(".tabs [aria-current]");
  if (tab) tab.parentElement.scrollLeft = tab.offsetLeft - innerWidth / 2;

  function version(region) {
    return region.dataset.version ?? region.innerHTML.replace(/name="csrfmiddlewaretoken" value="\w+"|>[^<]*<\/time>/g, "");
  }

  // A page that is being left looks no further: a reload would cancel the way out. After a download, it goes on.
  let leftAt = -Infinity;
  addEventListener("beforeunload", () => (leftAt = performance.now()));
  const stays = () => performance.now() - leftAt < 5000 && pause(500).then(stays);

  function inUse(region) {
    const edited = (field) => (field.matches("[type=checkbox], [type=radio]") ? field.checked !== field.defaultChecked : field.value !== field.defaultValue);
    const typed = [...region.querySelectorAll("textarea, input:not([type=hidden])")].some(edited);
    const pointer = region.dataset.live === "list" ? "li:hover" : ":is(button, summary):hover";
    return typed || region.querySelector(`${pointer}, :active, :focus-visible, details[open] form`) !== null;
  }

  // Gives what to offer, if the region cannot simply be replaced.
  function update(region, fresh) {
    if (version(fresh) === shown.get(region.id)) return "";
    if (region.dataset.live === "page") return location.reload();
    if (region.dataset.live === "reading") return "The change is new";
    const [before, after] = [subjects(region), subjects(fresh)];
    if (region.dataset.live === "cards" && before.length) {
      for (const card of region.querySelectorAll("[data-subject]")) card.classList.toggle("overtaken", !after.includes(card.dataset.subject));
      const added = after.filter((subject) => !before.includes(subject)).length;
      return added ? `${added} new` : before.length > after.length ? "This has changed" : "";
    }
    if (inUse(region) || document.querySelector("#palette[open]")) return "Updates";
    shown.set(region.id, version(fresh));
    region.replaceWith(fresh);
    htmx.process(fresh);
    prepare(fresh);
    fresh.dispatchEvent(new Event("replaced", { bubbles: true }));
    return "";
  }

  async function refresh() {
    await stays();
    const reading = document.querySelector("[data-live=reading]") && { "Cyclegate-Reading": "1" };
    const response = await fetch(location.href, { headers: { "Cyclegate-Live": "1", ...reading } });
    if (!response.ok) return;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    await stays();
    document.title = page.title;
    const offers = [...document.querySelectorAll("[data-live]")].map((region) => {
      const fresh = page.getElementById(region.id);
      return fresh ? update(region, fresh) : region.dataset.live === "page" && location.reload();
    });
    const offer = offers.filter(Boolean).sort()[0];
    news.hidden = !offer;
    news.textContent = offer ? `${offer}: show` : "";
  }

  async function watch() {
    let after = Number(document.body.dataset.event);
    for (;;) {
      // A browser has six connections to a host, so tabs in the background ask now and then, and hold none.
      if (document.hidden) await Promise.race([pause(20000), new Promise((wake) => addEventListener("visibilitychange", wake, { once: true }))]);
      try {
        // What changes without an event is marked data-poll.
        const polled = !news.hidden || document.querySelector("[data-poll]");
        const wait = document.hidden ? 0 : polled || document.querySelector("[data-down]") ? 2 : 20;
        const answer = await (await fetch(`/live/?after=${after}&cycle=${document.body.dataset.cycle}&wait=${wait}`)).json();
        const healthChanged = answer.up === Boolean(document.querySelector("[data-down]"));
        const started = performance.now();
        if (answer.event > after || healthChanged || polled) await refresh();
        dispatchEvent(new Event("looked"));
        after = answer.event;
        // Every open page looks again at every event, so each leaves a busy server more room.
        await pause(Math.min(Math.max(250, 4 * (performance.now() - started)), 10000));
      } catch {
        await pause(2000);
      }
    }
  }

  async function stream(log) {
    let answer = { after: log.dataset.after, more: true };
    while (answer.more && log.isConnected) {
      await pause(400);
      try {
        answer = await (await fetch(`${log.dataset.more}?after=${answer.after}`)).json();
      } catch {
        continue;
      }
      const following = log.scrollTop + log.clientHeight >= log.scrollHeight - 8;
      log.insertAdjacentHTML("beforeend", `<span>${answer.html}</span>`);
      while (log.textContent.length > 2e6 && log.childNodes.length > 1) log.firstChild.remove();
      if (following) log.scrollTop = log.scrollHeight;
    }
  }

  function prepare(region) {
    for (const log of region.querySelectorAll(".log")) {
      log.scrollTop = log.scrollHeight;
      if (log.dataset.more) stream(log);
    }
  }

  for (const region of document.querySelectorAll("[data-live]")) shown.set(region.id, version(region));
  news.addEventListener("click", () => location.reload());
  prepare(document);
  if (document.body.dataset.event) watch(); // An error's page has nothing to look at again.
})();
