// Asking before an action. A dialog whose action fails stays, and closing one keeps its text.

import { draw, h } from "./dom.js";
import { button, prose } from "./parts.js";

/**
 * `field` labels a box for the text of `draft`. `choices` labels tick boxes, by their names.
 * `action` gets the values of both. `more` gets the names that are ticked, and may fetch further
 * explanation, for which the button waits. If the server refuses that, it would refuse the action.
 */
export function ask({ title, about, verb, field, draft, choices = {}, more, action }) {
  const now = { ticked: {} };

  async function explain() {
    const asked = (now.asked = more?.(Object.keys(now.ticked).filter((name) => now.ticked[name])));
    show({ more: asked ? "Looking at what this affects…" : "", isBusy: Boolean(asked), error: "" });
    try {
      const text = await asked;
      if (asked === now.asked) show({ more: text, isBusy: false });
    } catch ({ message, status }) {
      show({ more: "", error: message, isBusy: false, isRefused: status < 500 });
    }
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (now.isBusy || now.isRefused) return;
    show({ isBusy: true, error: "" });
    try {
      await action({ ...(field && draft.values), ...now.ticked });
      if (field) draft.clear();
      dialog.close();
    } catch (error) {
      show({ isBusy: false, error: error.message });
    }
  }

  const tick = ([name, label]) => {
    const onchange = ({ target }) => {
      now.ticked[name] = target.checked;
      explain();
    };
    return h("label.tick", { key: name }, h("input", { type: "checkbox", onchange }), label);
  };

  function show(changes) {
    Object.assign(now, changes);
    const submit = { "aria-disabled": String(now.isBusy), autofocus: !field };
    draw(
      dialog,
      h(
        "form",
        { onsubmit, onkeydown: submitOnControlEnter, oninput: () => show() },
        h("h2", null, title),
        h(
          "div",
          { key: "about", class: "dialog-about" },
          !now.isRefused && (typeof about === "string" ? h("p.text", null, about) : about),
        ),
        field &&
          h(
            "label",
            { key: "field" },
            field,
            h("textarea", { rows: 4, autofocus: true, ...draft.bind() }),
          ),
        Object.entries(choices).map(tick),
        h("p.text.effects", { key: "more", role: "status" }, now.more),
        h("div.error", { key: "error", role: "alert" }, now.error && prose(now.error)),
        h(
          "div.buttons.end",
          { key: "buttons" },
          field && draft.mark(),
          field && draft.isDirty && button("Discard", () => draft.discard() && dialog.close()),
          button("Close", () => dialog.close()),
          !now.isRefused && h("button.primary", { key: "submit", ...submit }, verb),
        ),
      ),
    );
  }

  const dialog = open(title, explain);
}

/** A dialog that only shows something. */
export function inform(title, ...content) {
  const close = h("div.buttons.end", null, h("button", { autofocus: true }, "Close"));
  const onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
  };
  const dialog = open(title, () =>
    draw(dialog, h("form", { onsubmit }, h("h2", null, title), content, close)),
  );
}

function open(title, show) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.setAttribute("aria-label", title);
  dialog.onclose = () => dialog.remove();
  queueMicrotask(() => {
    show();
    dialog.showModal();
  });
  return dialog;
}

addEventListener("leave", () => document.querySelector("dialog")?.close());

export function submitOnControlEnter(event) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat)
    event.currentTarget.requestSubmit();
}
