// Findings on a diff. An open editor is kept in the browser at each keystroke, and on the server after each pause.
"use strict";

(() => {
  const PAUSE = 600;
  const SIDES = { L: "old", R: "new" };
  const button = make("button", { id: "comment", type: "button", textContent: "+", ariaLabel: "Comment" });
  const editors = new Map(); // For each form: where it is, its draft's id once it has one, and the saves in flight.
  const prefix = () => `finding:${Diff.reader().dataset.notes}:`;
  const allowed = (side) => Diff.reader().dataset.sides?.includes(SIDES[side]);
  const noteOf = (pk) => document.querySelector(`.note[data-pk="${pk}"]`);
  const blobOf = (file, side) => decodeURIComponent(file.dataset.f).split(":")[side === "L" ? 0 : 1];

  function spanOf(note) {
    const [, side, first, last] = note.dataset.at.match(/([LR])(\d+)-(\d+)/);
    return { file: note.closest(".file"), side, first: Number(first), last: Number(last) };
  }

  function underline(file) {
    for (const node of file.querySelectorAll(".noted")) node.classList.remove("noted");
    for (const note of file.querySelectorAll(".sheet .note[data-at]")) Lines.cells(spanOf(note)).forEach((node) => node.classList.add("noted"));
  }

  // A note waits under its file's heading until its lines are on the page.
  async function place(note) {
    const { file, side, first, last } = spanOf(note);
    const end = await Lines.reveal(file, side, first, last);
    if (!end || !note.parentElement?.matches(".notes")) return;
    let before = Lines.rowOf(end);
    while (before.nextElementSibling?.matches(".note")) before = before.nextElementSibling;
    const focused = note.contains(document.activeElement) && document.activeElement; // Moving a node takes the focus from whoever is typing in it.
    before.after(note);
    if (focused) focused.focus();
    underline(file);
  }

  async function placeAll(file) {
    if (file.querySelector(".sheet")) for (const note of file.querySelectorAll(".notes > [data-at]")) await place(note);
  }

  async function post(fields) {
    const answer = await Diff.post(fields);
    const bar = document.getElementById("drafts");
    bar.hidden = !answer.drafts;
    bar.querySelector("strong").textContent = `${answer.drafts} draft${answer.drafts === 1 ? "" : "s"}`;
    return answer;
  }

  function show(html, instead) {
    const [file, [note]] = [instead.closest(".file"), Diff.elements(html)];
    const focused = instead.contains(document.activeElement) || document.activeElement === document.body;
    if (note && instead.dataset.at) note.dataset.at = instead.dataset.at;
    instead.replaceWith(...(note ? [note] : []));
    if (focused) (note ?? file)?.focus({ preventScroll: true });
    if (!file) return;
    underline(file);
    Diff.tell(file, "marked");
  }

  function editor(state) {
    const form = document.getElementById("editor").content.firstElementChild.cloneNode(true);
    const { text = "", severity = "P2", uncertain } = state.typed ?? {};
    [form.elements.text.value, form.elements.severity.value, form.elements.uncertain.checked] = [text, severity, Boolean(uncertain)];
    const [, side, first, last] = state.at?.match(/([LR])(\d+)-(\d+)/) ?? [];
    form.querySelector("[data-place]").textContent = side ? `Finding on ${SIDES[side]} ${first === last ? `line ${first}` : `lines ${first}–${last}`}` : "Finding";
    if (state.at) form.dataset.at = state.at;
    editors.set(form, { state: { key: prefix() + Math.random(), ...state }, saving: Promise.resolve() });
    return form;
  }

  function remember(form) {
    const { state } = editors.get(form);
    state.typed = Object.fromEntries(new FormData(form));
    localStorage.setItem(state.key, JSON.stringify(state));
  }

  // One request at a time, so that the first makes the draft and the rest edit it.
  function inTurn(form, job) {
    const open = editors.get(form);
    if (!open) return;
    clearTimeout(open.timer);
    const hint = form.querySelector("[role=status]");
    open.saving = open.saving
      .then(() => editors.has(form) && job(open.state, hint))
      .catch((error) => {
        if (error.code === "not_found") delete open.state.pk; // It was sent from elsewhere. What is typed becomes a new draft.
        hint.textContent = `${error.message} Your text is kept in this browser.`;
      });
  }

  function close(form, html) {
    localStorage.removeItem(editors.get(form).state.key);
    editors.delete(form);
    show(html, form);
  }

  function save(form, closing) {
    inTurn(form, async (state, hint) => {
      const typed = Object.fromEntries(new FormData(form));
      if (!typed.text.trim() && closing) return discard(form);
      if (!typed.text.trim() && !state.pk) return;
      const answer = await post({ do: "save", pk: state.pk ?? "", ...state.place, ...typed });
      Object.assign(state, { pk: answer.pk, saved: typed.text });
      remember(form);
      hint.textContent = "Saved as a draft.";
      if (closing && typed.text === state.typed.text) close(form, answer.html);
    });
  }

  function discard(form) {
    inTurn(form, async (state) => {
      if (state.pk) await post({ do: "discard", pk: state.pk });
      close(form, "");
    });
  }

  function locate({ file, side, first, last }) {
    const path = decodeURIComponent(side === "L" ? file.dataset.oldPath : file.dataset.path);
    return { file: file.id, at: `${side}${first}-${last}`, place: { path, side: SIDES[side], line: first, end_line: last, blob: blobOf(file, side) } };
  }

  function begin() {
    if (!Diff.reader().dataset.notes) return Diff.say("A recorded cycle takes no findings. Adopt it first.");
    if ("reads" in Diff.reader().dataset) return Diff.say("To write a finding, you need the role reviewer or operator.");
    if (!Lines.active()) Lines.moveChange(1);
    if (!Lines.active()) return;
    const { file, side, first, last } = Lines.selection();
    if (!allowed(side)) return Diff.say("Findings go on the present change of an open cycle, and this side is not part of one.");
    const form = editor(locate({ file, side, first, last }));
    file.querySelector(".notes").append(form);
    form.elements.text.focus({ preventScroll: true });
    place(form);
  }

  function edit(note, kept = {}) {
    const { pk, at, text, severity, uncertain } = note.dataset;
    const form = editor({ typed: { text, severity, uncertain }, saved: text, ...kept, ...(at && locate(spanOf(note))), pk, at });
    note.replaceWith(form);
    return form;
  }

  function restore(state) {
    const file = document.getElementById(state.file);
    // The page may have been left before the answer to the first save arrived.
    const begun = (note) => note.dataset.at === state.at && state.typed.text.startsWith(note.dataset.text);
    const note = state.pk ? noteOf(state.pk) : [...(file?.querySelectorAll("[data-state=draft]") ?? [])].find(begun);
    if (note?.dataset.state === "draft") return save(edit(note, state));
    if (state.pk && state.saved === state.typed.text) return localStorage.removeItem(state.key);
    if (!file || !state.place) return;
    const same = blobOf(file, state.at?.[0]) === state.place.blob;
    const form = editor({ ...state, pk: undefined, at: same ? state.at : undefined });
    file.querySelector(".notes").append(form);
    Diff.fold(file, false);
    save(form);
  }

  function offer(node) {
    if (allowed(node.dataset.line[0])) node.parentElement.append(button);
  }

  function nextFinding() {
    const notes = [...document.querySelectorAll("#reader .note[data-pk]")];
    const note = notes.find((each) => document.activeElement.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING) ?? notes[0];
    if (note?.closest(".folded")) Diff.fold(note.closest(".file"), false);
    note?.focus();
  }

  Diff.on("picked", "[data-line]", offer);
  Diff.on("mouseover", ".same, .add, .del", (row, event) => event.buttons || row.contains(button) || offer(Lines.numberIn(row, "R")));
  Diff.on("click", "#comment", () => {
    if (!button.parentElement.querySelector(".picked")) Lines.pick(Lines.numberIn(button.parentElement, "R"));
    begin();
  });
  Diff.on("lines", ".file", placeAll);
  Diff.on("input", ".editor", (form) => {
    remember(form);
    clearTimeout(editors.get(form).timer);
    editors.get(form).timer = setTimeout(() => save(form), PAUSE);
  });
  Diff.on("keydown", ".editor", (form, event) => {
    if (event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey))) save(form, true);
  });
  Diff.on("submit", ".note form, .editor", async (form, event) => {
    event.preventDefault();
    if (editors.has(form)) return save(form, true);
    try {
      show((await post(Object.fromEntries(new FormData(form, event.submitter)))).html, form.closest(".note"));
    } catch (error) {
      Diff.say(error.message);
    }
  });
  Diff.on("click", "[data-edit]", (control) => edit(control.closest(".note")).elements.text.focus());
  Diff.on("click", "[data-discard]", (control) => {
    const note = control.closest(".note");
    discard(editors.has(note) ? note : edit(note));
  });
  Diff.onKeys({ c: begin, f: nextFinding });

  Diff.whenReady(() => {
    if (!Diff.reader().dataset.notes) return;
    for (const key of Object.keys(localStorage).filter((each) => each.startsWith(prefix()))) restore(JSON.parse(localStorage.getItem(key)));
    Diff.files().forEach(placeAll);
  });
})();
