// The tree of all files in a diff, on whichever page they are. A folder's rows are made when it first opens.
"use strict";

(() => {
  const OPEN_UP_TO = 700; // With more files than this, folders start closed.
  const narrow = matchMedia("(max-width: 900px)");
  let all = [];
  let headings = [];
  let counts = {};
  const element = (tag, className, ...children) => make(tag, { className }, ...children);

  function lineCounts(entries) {
    const known = entries.map((entry) => counts[entry.id]).filter(Boolean);
    const [added, removed] = [0, 1].map((side) => known.reduce((sum, lines) => sum + lines[side], 0));
    return [added ? element("span", "plus", `+${added.toLocaleString("en")}`) : "", " ", removed ? element("span", "minus", `−${removed.toLocaleString("en")}`) : ""];
  }

  function address(entry) {
    if (document.getElementById(entry.id)) return `#${entry.id}`;
    const query = new URLSearchParams(location.search);
    query.delete("page");
    query.set("file", entry.id);
    return `?${query}#${entry.id}`;
  }

  function noteCount(entries) {
    const total = entries.reduce((sum, entry) => sum + entry.notes, 0);
    return total ? Object.assign(element("span", "count", total), { title: `${total} finding${total === 1 ? "" : "s"}` }) : "";
  }

  function leaf(entry) {
    const name = element("span", "name", entry.path.slice(entry.path.lastIndexOf("/") + 1));
    const letter = element("span", "status-letter", entry.viewed ? "✓" : entry.status);
    const link = element("a", entry.viewed ? "viewed" : "", letter, name, noteCount([entry]), element("span", "counts", ...lineCounts([entry])));
    link.dataset.file = entry.id;
    return Object.assign(link, { href: address(entry), title: entry.path + (entry.viewed ? ", viewed" : "") });
  }

  function branch(entries, depth, open) {
    const folders = Map.groupBy(entries, (entry) => (entry.parts.length > depth + 1 ? entry.parts[depth] : ""));
    const names = [...folders.keys()].filter(Boolean).sort();
    const rows = document.createDocumentFragment();
    for (const name of names) rows.append(folder(folders.get(name), depth, open));
    for (const entry of folders.get("") ?? []) rows.append(leaf(entry));
    return rows;
  }

  function folder(entries, depth, open) {
    let end = depth + 1; // A chain of folders with nothing else in them is one row.
    while (entries.every((entry) => entry.parts.length > end + 1 && entry.parts[end] === entries[0].parts[end])) end += 1;
    const name = entries[0].parts.slice(depth, end).join("/");
    const summary = element("summary", "", element("span", "name", name), open ? "" : noteCount(entries), element("span", "muted", entries.length));
    const details = Object.assign(element("details", "", Object.assign(summary, { title: name })), { open });
    const fill = () => details.append(element("div", "", branch(entries, end, open)));
    if (open) fill();
    else details.addEventListener("toggle", fill, { once: true });
    return details;
  }

  function draw() {
    const wanted = document.querySelector("#tree [name=q]").value.toLowerCase();
    const shown = all.filter((entry) => entry.path.toLowerCase().includes(wanted));
    const groups = [...Map.groupBy(shown, (entry) => entry.rank)].sort(([one], [other]) => one - other);
    const rows = groups.flatMap(([rank, entries]) => [
      groups.length > 1 ? element("h2", "", headings[rank]) : "",
      branch(entries, 0, entries.length <= OPEN_UP_TO),
    ]);
    document.querySelector(".branches").replaceChildren(...(rows.length ? rows : [element("p", "muted", "No file matches.")]));
    track();
  }

  function progress() {
    const viewed = all.filter((entry) => entry.viewed).length;
    document.getElementById("progress").textContent = viewed ? `· ${viewed} viewed` : "";
  }

  function track() {
    const [before, tree] = [document.querySelector("#tree [aria-current]"), document.querySelector(".branches")];
    const link = tree?.querySelector(`[data-file="${Diff.current()?.id}"]`);
    if (!link || link === before) return;
    before?.removeAttribute("aria-current");
    link.ariaCurrent = "true";
    const offset = link.getBoundingClientRect().top - tree.getBoundingClientRect().top;
    if (offset < 0 || offset > tree.clientHeight - 24) tree.scrollTop += offset - tree.clientHeight / 2;
  }

  function showTree(shown) {
    Diff.reader().classList.toggle("treeless", !shown);
    document.querySelector("[data-tree]").ariaExpanded = shown;
  }

  async function count() {
    counts = await (await Diff.ask(Diff.reader().dataset.counts)).json();
    for (const file of Diff.files()) file.querySelector("header .counts").replaceChildren(...lineCounts([file]));
    for (const link of document.querySelectorAll("#tree a")) link.lastChild.replaceChildren(...lineCounts([{ id: link.dataset.file }]));
    document.getElementById("sum").replaceChildren(...lineCounts(all));
  }

  Diff.on("input", "#tree [name=q]", draw);
  Diff.on("click", "#tree a", (link) => link.hash === location.hash && dispatchEvent(new Event("hashchange")));
  Diff.on("click", "[data-tree]", (button) => {
    showTree(button.ariaExpanded !== "true");
    if (!narrow.matches) localStorage.setItem("tree", button.ariaExpanded);
  });
  Diff.on("marked", ".file", (file) => {
    const entry = all.find((each) => each.id === file.id);
    Object.assign(entry, { viewed: file.querySelector("[data-row-key=v]").checked, notes: file.querySelectorAll(".note").length });
    document.querySelector(`[data-file="${file.id}"]`)?.replaceWith(leaf(entry));
    progress();
    track();
  });
  Diff.on("reached", ".file", track);
  addEventListener("scroll", track, { passive: true });
  addEventListener("key", (event) => event.detail.key === "/" && Diff.reader() && showTree(true));

  Diff.whenReady(() => {
    const listed = JSON.parse(document.getElementById("tree-files").textContent);
    headings = JSON.parse(document.getElementById("tree-groups").textContent);
    all = listed.map(([id, path, status, rank, viewed, notes]) => {
      viewed ||= document.getElementById(id)?.querySelector("[data-row-key=v]").checked;
      return { id, path, parts: path.split("/"), status, rank, viewed, notes };
    });
    progress();
    // After the next frame: the lines matter more.
    requestAnimationFrame(() =>
      setTimeout(() => {
        draw();
        count().catch((error) => Diff.say(`The lines could not be counted. ${error.message}`));
      }),
    );
  });
  const arrange = () => Diff.reader() && showTree(!narrow.matches && localStorage.getItem("tree") !== "false");
  narrow.addEventListener("change", arrange);
  addEventListener("replaced", (event) => event.target.id === "diff" && arrange());
  arrange();
})();
