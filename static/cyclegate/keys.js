// A key presses the visible control that is marked with it. The ? dialog lists those that the open page has.
"use strict";

(() => {
  // A heading, what must be on the page, and the keys.
  const KEYS = [
    ["Everywhere", "body", { "Ctrl+K": "Search, and go anywhere", "/": "Filter this list, or search", "j k": "Next or previous row", "Esc": "Leave a field, or close", "?": "This list" }],
    ["Tabs", ".tabs [data-key]", { "1–9": "Go to that tab" }],
    ["Cycles", "#cycles", { "c": "New cycle" }],
    ["This cycle", "[data-key=e]", { "e": "Edit the brief" }],
    ["A request", ".card", {
      "o": "Open or fold it",
      "a": "Approve, accept or answer",
      "l": "Accept and land",
      "n": "Write a note",
      "i": "Write what to do instead",
      "s": "Send it back with the note",
      "1–9": "Choose an option",
      "z": "Snooze it for a day",
      "M": "Make it mine",
      "d": "Read its diff",
    }],
    ["A batch", ".batch", { "x": "Select the request", "*": "Select all", "A L S R": "Mark it: approve, land, send back, reject", "Ctrl+Enter": "Send the batch" }],
    ["Inbox", "#inbox", { "t": "Take the next message", "c": "Write a message" }],
    ["A message", "#message", { "1–4": "Do, Defer, Delegate or Delete", "Ctrl+Enter": "Close it, and take the next", "u": "Back to the list" }],
    ["The diff", "#reader", {
      "j k": "Next or previous file",
      "] [": "Next or previous change",
      "o": "Open or fold the file",
      "v": "Mark it as viewed, and go on",
      "x": "Show more lines",
      "m": "Rendered Markdown",
      "u": "Unified or split",
      "w": "Hide or show whitespace",
      "r": "Since my last review, or the whole change",
      "t": "Hide or show the tree",
      "p": "Download the patch",
      "> <": "Next or previous page of files",
    }],
    ["Lines and findings", "#reader", {
      "↓ ↑": "Move the selected line; with Shift, select a range",
      "← →": "Select on the old or the new side",
      "y": "Copy a link to the lines or the file",
      "c": "Comment on the selected lines",
      "Ctrl+Enter": "Keep the draft",
      "f": "Next finding",
      "S": "Go to where drafts are sent",
    }],
    ["Screens", "#viewer", { "v": "Judge them one by one", "P": "Pass all the rest", "V": "Send the verdicts" }],
    ["The viewer", "#viewer", {
      "p f u": "Pass, fail, undo",
      "1–4": "Side by side, swipe, onion skin, changes",
      "+ - 0": "Zoom in, out, to fit",
      "r": "Compare with the last round",
    }],
  ];
  const rows = () => [...document.querySelectorAll("[data-row]")];
  const currentRow = () => document.activeElement.closest("[data-row]");
  let prefix = "";

  function move(by) {
    const all = rows();
    all[Math.max(0, Math.min(all.indexOf(currentRow()) + by, all.length - 1))]?.focus();
  }

  function press(key) {
    const [row, marked] = [currentRow(), `key="${CSS.escape(key)}"`];
    let control = row?.querySelector(`[data-row-${marked}]`) ?? document.querySelector(`main [data-${marked}]`) ?? document.querySelector(`[data-${marked}]`);
    // Nothing is decided unseen: on a folded request, the key only opens it.
    const folded = row?.matches(".card") && row.querySelector(":scope > details:not([open])");
    if (folded && ("alnisdzM".includes(key) || folded.querySelector(".body").contains(control))) control = row.querySelector("summary");
    if (control?.matches("textarea, input[type=search]")) control.focus();
    else control?.click();
    return Boolean(control);
  }

  addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]")) return;
    if (event.key === "Escape") {
      for (const open of document.querySelectorAll(".menu[open], .waive[open]")) open.open = false;
      return event.target.matches("[type=search]") ? event.target.blur() : currentRow()?.focus();
    }
    const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = prefix + event.key;
    prefix = key === "g" ? "g " : "";
    // A page's own script takes a key by cancelling this event.
    const taken = !dispatchEvent(new CustomEvent("key", { detail: { key, shift: event.shiftKey, repeat: event.repeat }, cancelable: true }));
    if (taken) return event.preventDefault();
    if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
    else if (event.repeat || !press(key)) return; // A held key must not approve the whole queue.
    event.preventDefault();
  });

  // After a decision, focus passes to the row that took its place.
  addEventListener("submit", (event) => {
    if (event.submitter?.closest("[data-row]")) sessionStorage.setItem("row", rows().indexOf(event.submitter.closest("[data-row]")));
  });
  const place = sessionStorage.getItem("row");
  sessionStorage.removeItem("row");
  if (place !== null) (document.querySelectorAll(".card")[place] ?? document.querySelector(".card"))?.focus({ preventScroll: true });

  function group(heading, keys) {
    const entry = ([key, meaning]) => [make("dt", {}, ...key.split(" ").map((each) => make("kbd", {}, each))), make("dd", {}, meaning)];
    return make("section", {}, make("h3", {}, heading), make("dl", { className: "facts" }, ...Object.entries(keys).flatMap(entry)));
  }

  on("click", "#open-keys", () => {
    const here = KEYS.filter(([, selector]) => document.querySelector(selector)).map(([heading, , keys]) => group(heading, keys));
    const places = [...document.querySelectorAll(".side a[data-key]")].map((link) => [link.dataset.key, link.firstChild.data]);
    document.querySelector("#keys .groups").replaceChildren(...here, group("Go to", Object.fromEntries(places)));
    document.getElementById("keys").showModal();
  });
})();
