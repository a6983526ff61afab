// One table feeds both the handler and the ? dialog. A key presses the visible control that is marked with it.
"use strict";

(() => {
  const KEYS = {
    "j": "Next row",
    "k": "Previous row",
    "o": "Open or fold the request",
    "x": "Select it",
    "a": "Approve, accept or answer",
    "l": "Accept and land",
    "n": "Write a note",
    "i": "Write what to do instead",
    "s": "Send it back with the note",
    "z": "Snooze it for a day",
    "M": "Make it mine",
    "A L S R": "Mark it for the batch: approve, land, send back, reject",
    "*": "Select all",
    "Ctrl+Enter": "Send the batch",
    "d": "Read its diff",
    "c": "New cycle (in Cycles)",
    "e": "Edit the brief (in a cycle)",
    "1": "1 to 9: an option of the request, or a tab of the cycle",
    "/": "Search",
    "g q": "Go to the queue",
    "g d": "Go to the desk",
    "g c": "Go to the cycles",
    "g i": "Go to the inbox",
    "g r": "Go to the records",
    "g s": "Go to the settings",
    "?": "This list",
  };
  if (document.querySelector("#inbox, #message")) {
    for (const key of Object.keys(KEYS)) if (!/^(j|k|\/|\?|g .)$/.test(key)) delete KEYS[key];
    Object.assign(KEYS, {
      "t": "Take the next message",
      "1 to 4": "Do, Defer, Delegate or Delete; in the list, a tab",
      "Ctrl+Enter": "Close the message, and take the next",
      "u": "Back to the list",
      "c": "Write a message",
    });
  }
  if (document.getElementById("diff") ?? document.getElementById("reader")) {
    Object.assign(KEYS, {
      "j": "Next file or request",
      "k": "Previous file or request",
      "o": "Open or fold it",
      "x": "Select the request; in a file, show more lines",
      "c": "Comment on the selected lines",
      "/": "Filter the files",
      "v": "Mark the file as viewed, and go on",
      "]": "Next change",
      "[": "Previous change",
      "↓ ↑": "Move the selected line; with Shift, select a range",
      "← →": "Select on the old or the new side",
      "Ctrl+Enter": "Keep the draft",
      "f": "Next finding",
      "S": "Go to where drafts are sent",
      "y": "Copy a link to the lines or the file",
      "m": "Rendered Markdown",
      "u": "Unified or split",
      "w": "Hide or show whitespace",
      "r": "Since my last review, or the whole change",
      "t": "Hide or show the tree",
      "p": "Download the patch",
      ">": "Next page of files",
      "<": "Previous page of files",
    });
  }
  if (document.getElementById("screens")) {
    Object.assign(KEYS, {
      "j": "Next screen",
      "k": "Previous screen",
      "v": "Judge the screens one by one",
      "p f u": "In the viewer: pass, fail, undo",
      "1 to 4": "In the viewer: side by side, swipe, onion skin, changes",
      "+ - 0": "In the viewer: zoom in, out, to fit",
      "r": "In the viewer: compare with the last round",
      "P": "Pass all the rest",
      "V": "Send the verdicts",
    });
  }
  const rows = () => [...document.querySelectorAll("[data-row]")];
  const currentRow = () => document.activeElement.closest("[data-row]");
  let prefix = "";

  function move(by) {
    const all = rows();
    all[Math.max(0, Math.min(all.indexOf(currentRow()) + by, all.length - 1))]?.focus();
  }

  function press(key) {
    const row = currentRow();
    let control = row?.querySelector(`[data-row-key="${CSS.escape(key)}"]`) ?? document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    // Nothing is decided unseen: on a folded request, the key only opens it.
    if (row && !row.matches(".file") && "alnisdzM".includes(key) && !row.querySelector("details[open]")) control = row.querySelector("summary");
    else if (row?.matches(".card") && control?.closest(".card > details:not([open]) .body")) control = row.querySelector("summary");
    if (control?.matches("textarea, input[type=search]")) control.focus();
    else control?.click();
    return Boolean(control);
  }

  addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      for (const open of document.querySelectorAll(".menu[open], .waive[open]")) open.open = false;
      return currentRow()?.focus();
    }
    const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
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

  const list = document.querySelector("#keys dl");
  for (const [key, meaning] of Object.entries(KEYS)) {
    list.appendChild(document.createElement("dt")).appendChild(document.createElement("kbd")).textContent = key;
    list.appendChild(document.createElement("dd")).textContent = meaning;
  }
})();
