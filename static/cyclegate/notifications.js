// Browser notifications. Any open tab asks for news, and they share one cursor so that each thing is shown once.
"use strict";

(() => {
  const CURSOR = "notifications:after"; // It is there only while they are turned on.
  const supported = "Notification" in window && isSecureContext;
  const wanted = () => supported && Notification.permission === "granted" && localStorage.getItem(CURSOR) !== null;

  async function ask(after) {
    const answer = await (await fetch(`/live/news/?after=${after}`)).json();
    localStorage.setItem(CURSOR, answer.after);
    return answer.show;
  }

  async function look() {
    const show = wanted() && (await ask(localStorage.getItem(CURSOR)));
    if (!show || document.hasFocus()) return; // Whoever is looking at the page sees it there.
    const shown = new Notification(show.title, { body: show.body, tag: "cyclegate", renotify: true });
    shown.addEventListener("click", () => {
      shown.close();
      open(show.path, "_blank"); // A tab of its own, since this one may hold a draft.
    });
  }

  // A failed look is made up for by the next.
  addEventListener("looked", () => wanted() && navigator.locks.request(CURSOR, look).catch(() => {}));

  const button = document.getElementById("browser-switch");
  if (!button) return;

  function describe() {
    const blocked = !supported
      ? "This browser offers notifications only on https or localhost, if at all."
      : Notification.permission === "denied" && "This browser blocks notifications from this site. Allow them in its site settings.";
    document.getElementById("browser-state").textContent =
      blocked || `Notifications are ${wanted() ? "on" : "off"}. They appear while Cyclegate is open in a tab that you are not looking at.`;
    button.hidden = Boolean(blocked);
    button.textContent = wanted() ? "Turn off" : "Turn on";
  }

  button.addEventListener("click", async () => {
    if (wanted()) localStorage.removeItem(CURSOR);
    else if ((await Notification.requestPermission()) === "granted") await ask("");
    describe();
  });
  describe();

  const zone = document.querySelector("[data-guess-zone] select");
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (zone && [...zone.options].some((option) => option.value === own)) zone.value = own;
})();
