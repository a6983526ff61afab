// Triage by key: a digit chooses the verb and goes on to the rationale, and Ctrl+Enter closes.
"use strict";

(() => {
  const form = document.querySelector("#triage, #letter");
  if (!form) return;

  addEventListener("key", (event) => {
    const verb = form.querySelector(`[name=verb][data-key="${CSS.escape(event.detail.key)}"]`);
    if (!verb) return;
    event.preventDefault();
    verb.checked = true;
    form.elements.rationale.focus();
  });

  let sent = false;
  form.addEventListener("submit", () => (sent = true));
  addEventListener("pageshow", () => (sent = false));
  form.addEventListener("keydown", (event) => {
    if (event.key === "Escape") event.target.blur();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      if (!sent) form.requestSubmit();
    }
  });
  form.querySelector("[aria-invalid=true]")?.focus();
})();
