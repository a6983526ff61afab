// Small helps for forms: copying, drafts that survive a reload, and the list of checks.
"use strict";

(() => {
  on("change", "[data-submit-on-change] select", (select) => select.form.submit());

  on("click", "[data-copy]", async (button) => {
    const text = button.previousElementSibling;
    if (button.dataset.dispatch) {
      const csrfmiddlewaretoken = document.querySelector("[name=csrfmiddlewaretoken]").value;
      const body = new URLSearchParams({ do: "dispatch", role: button.dataset.dispatch, csrfmiddlewaretoken });
      fetch(location.href, { method: "POST", body, keepalive: true, redirect: "manual" });
    }
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(text); // Browsers keep the clipboard from pages that are not on https or loopback.
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });

  on("click", "[data-fill]", (button) => {
    const field = button.closest("form").elements[button.dataset.fill];
    field.value = button.value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });

  const draftKey = (field) => `draft:${field.dataset.draft}`;
  on("input", "[data-draft]", (field) => sessionStorage.setItem(draftKey(field), field.value));
  // The server shows again whatever it did not take.
  on("submit", "form", (form) => form.querySelectorAll("[data-draft]").forEach((field) => sessionStorage.removeItem(draftKey(field))));
  htmx.onLoad((root) => {
    for (const field of root.querySelectorAll("[data-draft]")) {
      const kept = sessionStorage.getItem(draftKey(field));
      if (kept) field.value = kept;
      if (kept && field.closest("details")) field.closest("details").open = true;
    }
  });

  const blank = (check) => check.querySelectorAll("input, textarea, select").forEach((field) => (field.value = ""));
  on("click", "[data-add-check]", (button) => {
    const list = button.parentElement.previousElementSibling;
    const check = list.appendChild(list.lastElementChild.cloneNode(true));
    blank(check);
    check.querySelector("textarea, input").focus();
  });
  on("click", "[data-remove-check]", (button) => {
    const [check, form] = [button.closest(".check"), button.form];
    if (check.parentElement.children.length > 1) check.remove();
    else blank(check);
    form.dispatchEvent(new Event("input"));
  });

  // A button that is replaced while it is pressed gets no click, so a form's preview is asked for again instead.
  on("htmx:beforeSwap", "main", (main, { detail }) => {
    const form = detail.requestConfig.elt;
    if (!form.matches("form") || !main.querySelector(":is(button, summary, a):active")) return;
    detail.shouldSwap = false;
    form.dispatchEvent(new Event("input"));
  });

  // The preview is replaced as one types, and should keep the prompts open that were open.
  let open = [];
  addEventListener("htmx:beforeSwap", () => (open = [...document.querySelectorAll("#preview .prompt")].map((prompt) => prompt.open)));
  addEventListener("htmx:afterSwap", () => document.querySelectorAll("#preview .prompt").forEach((prompt, index) => (prompt.open = open[index])));
})();
