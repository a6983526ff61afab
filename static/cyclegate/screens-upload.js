// Screenshots that are chosen, dropped or pasted anywhere on the Screens tab.

const form = document.getElementById("upload");

async function upload(files, pasted) {
  const typed = form.elements.name.value.trim();
  const refusals = [];
  form.classList.add("over");
  for (const [place, file] of [...files].entries()) {
    const own = pasted ? `pasted at ${new Date().toTimeString().slice(0, 8)}` : file.name.replace(/\.\w+$/, "");
    const name = (typed || own) + (files.length > 1 && (typed || pasted) ? ` ${place + 1}` : "");
    const headers = { "X-CSRFToken": form.elements.csrfmiddlewaretoken.value, "Content-Type": "application/octet-stream" };
    try {
      const response = await fetch(`${form.dataset.to}&name=${encodeURIComponent(name)}`, { method: "POST", headers, body: file });
      if (!response.ok) refusals.push(`${file.name}: ${(await response.json()).error.message}`);
    } catch {
      refusals.push(`${file.name}: It did not reach the server. Check its size, and try again.`);
    }
  }
  form.classList.remove("over");
  if (!refusals.length) return location.reload();
  Object.assign(form.querySelector("[role=alert]"), { hidden: false, textContent: refusals.join("\n") });
}

if (form) {
  form.onsubmit = (event) => event.preventDefault();
  form.querySelector("[type=file]").onchange = ({ target }) => upload(target.files);
  addEventListener("paste", ({ clipboardData }) => clipboardData.files.length && upload(clipboardData.files, true));
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("over", name === "dragover");
      if (name === "drop") upload(event.dataTransfer.files);
    });
  }
}
