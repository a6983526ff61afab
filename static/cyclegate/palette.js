// The command palette. What the open page can do is offered at once, and the server adds the rest as one types.
"use strict";

(() => {
  const [palette, input, list, status] = ["palette", "palette-words", "palette-options", "palette-status"].map((id) => document.getElementById(id));
  // Nothing is decided unseen, so a card's buttons are not among these.
  const OFFERED = { "Go to": ".side :is(a:not(.brand), button[data-command])", "On this page": "main :is(header.head .button:not(summary, .popover *, [data-key=c]), .tabs a:not([aria-current]))" };
  const options = () => [...list.querySelectorAll("[role=option]")];
  const selected = () => list.querySelector("[aria-selected=true]");
  const nameOf = (control) => [...control.childNodes].find((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()).data.trim();
  let [own, theirs, asking] = [[], [], null];

  function select(option) {
    selected()?.removeAttribute("aria-selected");
    if (!option) return input.removeAttribute("aria-activedescendant");
    option.ariaSelected = true;
    input.setAttribute("aria-activedescendant", option.id);
    option.scrollIntoView({ block: "nearest" });
  }

  function draw(kept) {
    list.replaceChildren(...(input.value ? [...own, ...theirs] : [...theirs, ...own]));
    options().forEach((option, place) => Object.assign(option, { id: `option-${place}`, tabIndex: -1 }));
    select(options().find((option) => option.textContent === kept?.textContent) ?? options()[0]);
  }

  function offer(control) {
    const key = control.dataset.key ? make("kbd", {}, control.dataset.key) : "";
    return make("div", { role: "option", control }, make("span", { className: "grow" }, nameOf(control)), key);
  }

  // One request at a time. It goes on until the answer is for the words that are there now.
  async function ask() {
    for (let words; words !== input.value; ) {
      words = input.value;
      const response = await fetch(`${palette.dataset.from}?q=${encodeURIComponent(words.toWellFormed())}`).catch(() => null);
      const html = response?.ok && !response.redirected ? await response.text() : null;
      const kept = selected() === options()[0] ? null : selected();
      theirs = [...make("template", { innerHTML: html ?? "" }).content.children];
      draw(kept);
      status.textContent = html === null ? "The server does not answer. Reload the page." : `${options().length} to choose from`;
    }
    asking = null;
  }

  function look() {
    const words = input.value.toLowerCase().split(/\s+/);
    own = Object.entries(OFFERED).flatMap(([name, selector]) => {
      const matching = [...document.querySelectorAll(selector)].filter((control) => words.every((word) => ` ${nameOf(control).toLowerCase()}`.includes(` ${word}`)));
      return matching.length ? make("div", { role: "group", ariaLabel: name }, ...matching.map(offer)) : [];
    });
    if (input.value) draw();
    else list.replaceChildren();
    asking ??= ask();
  }

  function open() {
    [input.value, theirs] = ["", []];
    select(null);
    palette.showModal();
    look();
  }

  input.addEventListener("input", look);
  input.addEventListener("keydown", async (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(by || event.key === "Enter")) return;
    event.preventDefault();
    if (by) return select(options().at((options().indexOf(selected()) + by) % options().length));
    if (!selected()?.control) await asking; // What is listed may still be for earlier words.
    if (palette.open) selected()?.click();
  });
  on("pointermove", "#palette [role=option]", (option, event) => event.pointerType === "mouse" && select(option));
  on("click", "#palette [role=option]", (option) => {
    palette.close();
    option.control?.click();
  });
  on("click", "#palette", (_, event) => event.target === palette && palette.close()); // the backdrop
  on("click", "#open-palette", open);
  addEventListener("keydown", (event) => {
    if (event.key?.toLowerCase() !== "k" || !(event.ctrlKey || event.metaKey) || event.shiftKey || event.altKey) return;
    event.preventDefault();
    if (palette.open) palette.close();
    else if (!document.querySelector("dialog[open]")) open();
  });
  if (/Mac|iP/.test(navigator.platform)) document.querySelector("#open-palette kbd").textContent = "⌘K";
})();
