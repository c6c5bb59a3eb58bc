// The keyboard. A key presses whatever names it in `aria-keyshortcuts`, and j and k move between
// the elements that have `data-row`.

import { inform } from "./dialogs.js";
import { h } from "./dom.js";

const all = (selector) => [...document.querySelectorAll(selector)];

function onKey(event) {
  if (event.key === "Escape" && closeMenus().length > 0) return;
  const isTyping = event.target.closest("input:not([type=checkbox]), textarea, select, dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (!target) return step({ j: 1, k: -1 }[event.key]);
  event.preventDefault();
  if (target.matches("input:not([type=checkbox]), textarea")) target.focus();
  else if (!event.repeat) target.click();
}

const hasFocus = (row) => (row.closest("li") ?? row).contains(document.activeElement);

// The rows after the one that last had the focus. An action may take that one off the screen.
let following = [];
addEventListener("focusin", () => {
  const rows = all("[data-row]");
  const here = rows.findIndex(hasFocus);
  if (here >= 0) following = rows.slice(here + 1);
});

function step(by) {
  if (!by) return;
  const rows = all("[data-row]").filter((row) => row.checkVisibility());
  const here = rows.findIndex(hasFocus);
  const next = here >= 0 ? rows[here + by] : (following.find((row) => row.isConnected) ?? rows[0]);
  next?.focus();
}

function closeMenus(except) {
  const open = all("details.menu[open]").filter((each) => each !== except);
  for (const each of open) each.open = false;
  return open;
}

export function showKeys() {
  const label = (each) => each.getAttribute("aria-label") ?? each.firstChild.textContent;
  const keys = new Map([["j k", "Next and previous row"]]);
  for (const each of all("[aria-keyshortcuts]")) keys.set(each.ariaKeyShortcuts, label(each));
  const row = ([key, text]) => [h("dt", null, h("kbd", null, key)), h("dd", null, text)];
  inform("Keys on this screen", h("dl.keys", null, [...keys].map(row)));
}

addEventListener("keydown", onKey);
// A held Enter would press each button that comes under the focus.
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target.matches("button, a"))
    event.preventDefault();
});
addEventListener("click", ({ target }) => closeMenus(target.closest("summary")?.parentElement));
