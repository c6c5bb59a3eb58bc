// Asking before an action, and running it. A dialog whose action fails stays, with what was typed.

import { draw, h } from "./dom.js";
import { redraw, tell } from "./state.js";

const running = new Set();

export const isRunning = (name) => running.has(name);

/** Runs an action that needs no question, once at a time. Returns whether it succeeded. */
export async function perform(name, action) {
  if (running.has(name)) return false;
  running.add(name);
  tell(null);
  try {
    tell(await action());
    return true;
  } catch (error) {
    tell(error.message, true);
    return false;
  } finally {
    running.delete(name);
    redraw();
  }
}

/** Runs an action that the server has described, after its question if it has one. */
export function offer(name, { label, question, field }, action, options) {
  if (question || field)
    ask({ title: label, verb: label, about: question, field, action, ...options });
  else perform(name, action);
}

/**
 * `field` labels a box for text, which `action` is given. `more` is a promise of further
 * explanation, and the button waits for it.
 */
export function ask({ title, about, verb, field, value = "", more, action }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const now = {
    more: more && "Looking for the cards that this affects…",
    isBusy: Boolean(more),
    error: "",
  };

  async function onsubmit(event) {
    event.preventDefault();
    if (now.isBusy) return;
    show({ isBusy: true, error: "" });
    try {
      tell(await action(dialog.querySelector("textarea")?.value));
      dialog.close();
    } catch (error) {
      show({ isBusy: false, error: error.message });
    }
  }

  function show(changes) {
    Object.assign(now, changes);
    draw(
      dialog,
      h(
        "form",
        { onsubmit, onkeydown: submitOnControlEnter },
        h("h2", null, title),
        h("p.text", null, about),
        h("p.text.effects", null, now.more),
        field && h("label", null, field, h("textarea", { rows: 4, value, autofocus: true })),
        h("p.error", { role: "alert" }, now.error),
        h(
          "p.buttons",
          null,
          h("button.primary", { "aria-disabled": String(now.isBusy), autofocus: !field }, verb),
          h("button", { type: "button", onclick: () => dialog.close() }, "Back"),
        ),
      ),
    );
  }

  dialog.setAttribute("aria-label", title);
  dialog.onclose = () => dialog.remove();
  dialog.oncancel = (event) => {
    const isTyped = field && dialog.querySelector("textarea").value !== value;
    if (isTyped && !confirm("Throw away what you typed?")) event.preventDefault();
  };
  more
    ?.catch((error) => `The effect on other cards is unknown. ${error.message}`)
    .then((text) => show({ more: text, isBusy: false }));
  show();
  dialog.showModal();
}

export function submitOnControlEnter(event) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
    event.currentTarget.requestSubmit();
}
