// Selecting lines of a diff by mouse and by key, and links to them. A selection is a file, a side (L or R) and two numbers.
"use strict";

const Lines = (() => {
  let picked = null;
  let dragging = false;
  const cell = (file, side, number) => file.querySelector(`[data-line="${side}${number}"]`);
  const read = (node) => ({ file: node.closest(".file"), side: node.dataset.line[0], number: Number(node.dataset.line.slice(1)) });
  const selection = () => picked && { file: picked.file, side: picked.side, first: Math.min(picked.from, picked.to), last: Math.max(picked.from, picked.to) };
  const cursor = () => picked && cell(picked.file, picked.side, picked.to);

  function cells({ file, side, first, last }) {
    return [...file.querySelectorAll(`[data-line^=${side}]`)].filter((node) => read(node).number >= first && read(node).number <= last);
  }

  function link() {
    const [chosen, url] = [selection(), new URL(location)];
    const file = chosen?.file ?? Diff.current();
    url.hash = file.id + (chosen ? `-${chosen.side}${chosen.first}${chosen.last > chosen.first ? `-${chosen.last}` : ""}` : "");
    url.searchParams.delete("page");
    url.searchParams.set("file", file.id); // The server finds the page that holds it.
    return url;
  }

  function paint() {
    for (const node of document.querySelectorAll(".picked")) node.classList.remove("picked");
    for (const node of picked ? cells(selection()) : []) node.classList.add("picked");
  }

  let unlinked = false;
  function pick(node, extend) {
    const { file, side, number } = read(node);
    const extending = extend && picked?.file === file && picked.side === side;
    picked = { file, side, from: extending ? picked.from : number, to: number };
    paint();
    file.focus({ preventScroll: true });
    Diff.tell(node, "picked");
    unlinked = true;
  }

  // When the key or the button comes up, since browsers refuse to change the address as fast as a held key repeats.
  function finish() {
    if (unlinked && picked) history.replaceState(null, "", link());
    dragging = unlinked = false;
  }

  // Fetches the lines if they lie in a gap, and gives the last one's number cell.
  async function reveal(file, side, first, last) {
    await Diff.load(file);
    for (const number of [first, last]) {
      const holds = (gap) => {
        const [start, stop] = gap.dataset[side.toLowerCase()].split("-").map(Number);
        return start <= number && number < stop;
      };
      // Someone else may be opening the same gap for other lines, so look again afterwards.
      for (let gap; (gap = [...file.querySelectorAll(".gap")].find(holds)); ) {
        if (!(await Diff.open(gap, `${side}${number}-${last}`))) return null;
      }
    }
    return cell(file, side, last);
  }

  async function follow() {
    const [, id, side, first, last = first] = location.hash.match(/^#(f[0-9a-f]+)(?:-([LR])(\d{1,9})(?:-(\d{1,9}))?)?$/) ?? [];
    const file = id && document.getElementById(id);
    if (!file) return id && Diff.say("The linked file is not on this page of the diff.");
    Diff.goTo(file);
    await Diff.fold(file, false);
    if (!side) return Diff.goTo(file);
    const [from, to] = [Number(first), Number(last)].sort((one, other) => one - other);
    const end = await reveal(file, side, from, to);
    if (!end || !cell(file, side, from)) return Diff.say("This version of the file has no such line.");
    pick(cell(file, side, from));
    pick(end, true);
    unlinked = false;
    cell(file, side, from).scrollIntoView({ block: "center" });
  }

  function moveTo(node, extend, block = "nearest") {
    if (!node) return;
    pick(node, extend);
    node.scrollIntoView({ block });
  }

  const rowOf = (node) => node.closest(".group > div");
  const numberIn = (row, side) => row.querySelector(`[data-line^=${side}]`) ?? row.querySelector("[data-line]");
  const active = () => picked?.file.contains(document.activeElement) && !picked.file.matches(".folded");

  function moveLine(by, extend) {
    if (!active()) return false;
    const rows = [...picked.file.querySelectorAll(".group > div:not(.note)")].filter((row) => !extend || row.querySelector(`[data-line^=${picked.side}]`));
    const row = rows[rows.indexOf(rowOf(cursor())) + by];
    moveTo(row && numberIn(row, picked.side), extend);
  }

  function moveSide(side) {
    if (!active()) return false;
    moveTo(numberIn(rowOf(cursor()), side));
  }

  function moveChange(by) {
    const changed = (row) => row?.matches(".add, .del") || row?.querySelector(":scope > :is(.add, .del)");
    const rows = [...document.querySelectorAll(".file:not(.folded, :has(.rendered)) .group > div:not(.note)")];
    const starts = rows.filter((row, index) => changed(row) && (!changed(rows[index - 1]) || row.closest(".file") !== rows[index - 1].closest(".file")));
    const from = active() ? rowOf(cursor()) : (Diff.current() ?? Diff.reader()).firstElementChild;
    const lies = (where) => (row) => from.compareDocumentPosition(row) & where;
    const row = by > 0 ? starts.find(lies(Node.DOCUMENT_POSITION_FOLLOWING)) : starts.findLast(lies(Node.DOCUMENT_POSITION_PRECEDING));
    moveTo(row && numberIn(row, "R"), false, "center");
  }

  // The gaps above and below the selected line open by one step; without a selection, all the file's gaps do.
  function expand() {
    const gaps = [...(Diff.current()?.querySelectorAll(".gap") ?? [])];
    if (!active()) return gaps.slice(0, 20).forEach((gap) => gap.firstChild.click());
    const below = (gap) => cursor().compareDocumentPosition(gap) & Node.DOCUMENT_POSITION_FOLLOWING;
    const above = gaps.findLast((gap) => !below(gap));
    (above?.querySelector("button:nth-last-of-type(2)") ?? above?.firstChild)?.click();
    gaps.find(below)?.firstChild.click();
  }

  async function copy() {
    if (!active()) clear();
    if (!picked && !Diff.current()) return;
    history.replaceState(null, "", link());
    try {
      await navigator.clipboard.writeText(location.href);
      Diff.say("The link is copied.");
    } catch {
      Diff.say("The link is in the address bar."); // Browsers keep the clipboard from pages that are not on https or loopback.
    }
  }

  function clear() {
    picked = null;
    paint();
  }

  Diff.on("mousedown", "[data-line]", (node, event) => {
    if (event.button) return;
    event.preventDefault();
    dragging = true;
    pick(node, event.shiftKey);
  });
  Diff.on("mouseover", ".same, .add, .del", (row) => {
    const node = dragging && row.closest(".file") === picked.file && row.querySelector(`[data-line^=${picked.side}]`);
    if (node) pick(node, true);
  });
  addEventListener("mouseup", finish);
  addEventListener("keyup", finish);
  addEventListener("keydown", (event) => event.key === "Escape" && event.target.matches(".file") && clear());
  addEventListener("lines", () => picked && paint());
  addEventListener("hashchange", follow);
  Diff.whenReady(follow);
  Diff.onKeys({
    "]": () => moveChange(1),
    "[": () => moveChange(-1),
    ArrowDown: ({ shift }) => moveLine(1, shift),
    ArrowUp: ({ shift }) => moveLine(-1, shift),
    ArrowLeft: () => moveSide("L"),
    ArrowRight: () => moveSide("R"),
    x: expand,
    y: copy,
  });

  return { selection, active, pick, cell, cells, rowOf, numberIn, reveal, moveChange };
})();
