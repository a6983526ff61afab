// A batch: each selected row carries its own answer, and one submit sends them all.
"use strict";

(() => {
  const MARKS = { A: "approve", L: "land", S: "revise", R: "reject" };
  const boxes = (form) => [...form.querySelectorAll("[name=selected]:enabled")];

  function tally(form) {
    const label = form.querySelector("[data-selected]");
    if (!label) return;
    const marks = boxes(form).filter((box) => box.checked).map((box) => form.elements[`outcome-${box.value}`].value);
    const refusing = marks.filter((mark) => mark === "revise" || mark === "reject").length;
    label.textContent = marks.length ? `${marks.length} selected: ${marks.length - refusing} yes, ${refusing} no` : "Select all";
    form.querySelector("[data-select-all]").checked = marks.length > 0 && marks.length === boxes(form).length;
  }

  function mark(card, outcome) {
    const select = card.querySelector(".mark");
    if (!select?.querySelector(`[value=${outcome}]`)) return false;
    select.value = outcome;
    card.querySelector("[name=selected]").checked = true;
    tally(select.form);
    return true;
  }

  on("change", ".cards", (form, { target }) => {
    if (target.matches("[data-select-all]")) boxes(form).forEach((box) => (box.checked = target.checked));
    if (target.matches("[name^=option-]")) mark(target.closest(".card"), "approve");
    tally(form);
  });

  addEventListener("key", (event) => {
    const [card, outcome] = [document.activeElement.closest(".card"), MARKS[event.detail.key]];
    if (!card?.querySelector(".mark") || !outcome || event.detail.repeat) return;
    event.preventDefault();
    const note = card.querySelector("details[open] [data-row-key=n]");
    if (!note) card.querySelector("details").open = true; // Nothing is marked unseen.
    else if (mark(card, outcome) && (outcome === "revise" || outcome === "reject")) note.focus();
  });

  addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.repeat || event.target.closest("dialog")) return;
    document.querySelector(".cards:has([name=selected]:checked) [data-send]")?.click();
  });

  // The browser may have put ticks back after a reload.
  addEventListener("pageshow", () => document.querySelectorAll(".cards").forEach(tally));
})();
