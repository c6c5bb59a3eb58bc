// Making, listing and dropping decisions.

import { actionButton, send } from "./act.js";
import { ask, submitOnControlEnter } from "./dialogs.js";
import { h } from "./dom.js";
import { draftOf } from "./drafts.js";
import { button, loaded, markdown, time } from "./parts.js";
import { section } from "./rows.js";
import { api, get } from "./server.js";
import { query } from "./state.js";
import { read } from "./views.js";

export const decisionsView = (board) => [
  h("h1", null, "Decisions"),
  loaded(read(board, "decisions"), ({ groups, decisions }) => [
    form(board, groups),
    decisions.length > 0 &&
      section(
        "In force",
        decisions.length,
        decisions.map((each) => item(board, each)),
      ),
  ]),
];

function form(board, groups) {
  const draft = draftOf(board, "A decision", {
    text: "",
    group: query("group") ?? "",
    from_now: false,
  });
  const { group, from_now } = draft.values;
  const onsubmit = (event) => {
    event.preventDefault();
    const { text, group, from_now } = draft.values;
    const scope = new URLSearchParams({ group, ...(from_now && { from_now }) });
    ask({
      title: "Make this decision?",
      about: text,
      verb: "Decide",
      more: () => get(`${api(board.name, "decisions", "reach")}?${scope}`),
      action: () =>
        send(api(board.name, "decisions", "add"), { text, group, from_now }, draft).then(
          draft.clear,
        ),
    });
  };
  const option = (name) =>
    h(
      "option",
      { value: name, selected: name === group },
      name ? `The group ${name}` : "All cards",
    );
  return h(
    "form.panel.decide",
    { key: "form", onsubmit, onkeydown: submitOnControlEnter },
    h(
      "label",
      null,
      "Say it once, and every card that is not delivered follows it",
      h("textarea", {
        rows: 2,
        required: true,
        placeholder: "Times are stored in UTC.",
        ...draft.bind(),
      }),
    ),
    h(
      "div.heading",
      null,
      h(
        "select",
        { "aria-label": "For", onchange: ({ target }) => draft.set({ group: target.value }) },
        [...new Set(["", ...groups, group])].map(option),
      ),
      h(
        "label.tick",
        null,
        h("input", {
          type: "checkbox",
          checked: from_now,
          onchange: ({ target }) => draft.set({ from_now: target.checked }),
        }),
        "Leave landed cards alone",
      ),
      h(
        "div.buttons",
        null,
        draft.mark(),
        draft.isDirty && button("Discard", draft.discard),
        h("button.primary", { key: "submit" }, "Decide"),
      ),
    ),
  );
}

function item(board, { id, text, rendered, question, scope, progress, time: when }) {
  const drop = { label: "Drop", question: `${text}\n\nFinished work stays as it is.` };
  return h(
    "li.row",
    { key: id },
    h("code.note", null, id),
    h("div.row-title", null, markdown(rendered)),
    h(
      "div.row-main",
      null,
      question && h("p.cause", null, `Asked: ${question}`),
      h("p.cause", null, `For ${scope} · ${progress}`),
    ),
    h(
      "div.row-side",
      null,
      actionButton(board, ["decisions", id, "drop"], drop, { title: `Drop ${id}?` }),
    ),
    h("span.note.row-time", null, time(when)),
  );
}
