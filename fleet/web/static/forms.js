// Adding and editing a card, and having an agent plan. What is typed is kept until it is saved.

import { perform, submitOnControlEnter } from "./dialogs.js";
import { h } from "./dom.js";
import { button, link, tile } from "./parts.js";
import { api, get, post } from "./server.js";
import { address, go, redraw } from "./state.js";

const lines = (text) =>
  text
    .split("\n")
    .map((each) => each.trim())
    .filter(Boolean);
const optional = (text) => text.trim() || null;
// How each field's text becomes its value.
const PARSERS = {
  verify: lines,
  touches: lines,
  after: (text) => text.split(/[\s,]+/).filter(Boolean),
  priority: Number,
  best_of: Number,
  model: optional,
  agent: optional,
  base: optional,
};

/** The changed fields of a form. They outlive a reload, and the sleep of a phone. */
function draftOf(name) {
  const key = `draft ${name}`;
  const read = () => JSON.parse(sessionStorage.getItem(key) ?? "{}");
  const set = (changes) => {
    sessionStorage.setItem(key, JSON.stringify({ ...read(), ...changes }));
    redraw();
  };
  return { read, set, clear: () => sessionStorage.removeItem(key) };
}

/** Only changed fields are sent, so that edits made elsewhere in the meantime are kept. */
export function formView(board, card) {
  const draft = draftOf(`${board.name} ${card?.id ?? ""}`);
  const saved = card
    ? {
        ...card,
        base: card.ownBase,
        after: card.after.join(", "),
        verify: card.verify.join("\n"),
        touches: card.touches.join("\n"),
        draft: card.status === "draft",
      }
    : { attachments: [], priority: 0, best_of: 1 };
  const now = { ...saved, ...draft.read() };
  const back = card ? address(board, "cards", card.id) : address(board, "board");

  const field = (name, label, tag = "input", more = {}) =>
    h(
      "label",
      null,
      label,
      h(tag, {
        name,
        value: now[name] ?? "",
        oninput: (event) => draft.set({ [name]: event.target.value }),
        ...more,
      }),
    );
  const tick = (name, label, more) =>
    h(
      "label.tick",
      null,
      h("input", {
        type: "checkbox",
        checked: Boolean(now[name]),
        onchange: (event) => draft.set({ [name]: event.target.checked }),
        ...more,
      }),
      label,
    );
  const attach = (files) =>
    perform("attach", async () => {
      for (const file of files) {
        const added = await get(
          `${api(board.name, "attachments")}?${new URLSearchParams({ name: file.name })}`,
          { method: "POST", body: file },
        );
        draft.set({ attachments: [...(draft.read().attachments ?? saved.attachments), added] });
      }
    });
  const attachment = (each) =>
    h(
      "span",
      null,
      each.path.includes(".") && h("img", { src: api(board.name, "outputs", each.path), alt: "" }),
      button(`Remove ${each.name}`, () =>
        draft.set({ attachments: now.attachments.filter((other) => other !== each) }),
      ),
    );
  const discard = () => {
    draft.clear();
    go(back);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    perform("save", async () => {
      const { id, draft: isDraft, ...typed } = draft.read();
      const spec = Object.fromEntries(
        Object.entries(typed).map(([name, value]) => [
          name,
          PARSERS[name] ? PARSERS[name](value) : value,
        ]),
      );
      const savedId = await post(
        card ? api(board.name, "cards", card.id, "edit") : api(board.name, "add"),
        { spec, id: id || null, draft: Boolean(isDraft) },
      );
      draft.clear();
      go(address(board, "cards", savedId));
    });
  };
  // Text that is copied from a document often comes with a picture of itself.
  const onpaste = ({ clipboardData: pasted }) => {
    if (pasted.files.length > 0 && !pasted.getData("text/plain")) attach([...pasted.files]);
  };

  return h(
    "form.card",
    { key: "form", onsubmit, onpaste, onkeydown: submitOnControlEnter },
    h("h1", null, card ? `Edit ${card.id}` : "Add a card"),
    field("title", "Title", "input", { autofocus: true, placeholder: "What to do, in one line" }),
    field("body", "What the agent needs to know", "textarea", {
      rows: 6,
      placeholder: "You can paste an image here",
    }),
    h("div.attachments", null, now.attachments.map(attachment)),
    h(
      "label",
      null,
      "Attach images, PDFs or text files",
      h("input", {
        type: "file",
        multiple: true,
        onchange: (event) => attach([...event.target.files]).then(() => (event.target.value = "")),
      }),
    ),
    field("verify", "Checks that must pass, one on each line", "textarea", {
      rows: 2,
      spellcheck: "false",
      autocapitalize: "off",
    }),
    field("after", "After these cards", "input", {
      list: "cards",
      autocapitalize: "off",
      placeholder: "Their ids",
    }),
    h(
      "datalist",
      { id: "cards" },
      [...board.cards.values()]
        .slice(-200)
        .map((each) => h("option", { value: each.id }, each.title)),
    ),
    h(
      "details",
      null,
      h("summary", null, "More"),
      field("touches", "Paths that it changes, one glob on each line", "textarea", { rows: 2 }),
      field("id", "Id", "input", { placeholder: "Made from the title" }),
      field("base", "Base", "input", { placeholder: board.base }),
      field("priority", "Priority", "input", { type: "number" }),
      field("best_of", "Best of", "input", { type: "number", min: 1 }),
      field("model", "Model", "input", { placeholder: "default" }),
      field("agent", "Agent", "input", { placeholder: "build" }),
    ),
    tick("review", "Hold it for my review"),
    tick("draft", "Keep it as a draft", { disabled: saved.draft }),
    h("p.buttons", null, h("button.primary", null, "Save"), button("Discard", discard)),
  );
}

export function planView(board) {
  const { goal, working, question, summary, error, cards = [] } = board.plan;
  const proposed = cards.map((id) => board.cards.get(id)).filter(Boolean);
  if (question)
    return [
      h("h1", null, "The planner asks"),
      h("p.text", null, question),
      textForm(board, "answer-planner", "Your answer. With none, the planner decides.", "Answer"),
    ];
  if (working)
    return [
      h("h1", null, "Planning…"),
      h("p.text", null, goal),
      h("p.note", null, "An agent is reading the repository. You can leave this page meanwhile."),
    ];
  return [
    h("h1", null, "Plan"),
    h("div.problem", { role: "alert" }, error && h("pre", null, error)),
    h("p.text", null, summary),
    h(
      "div.column",
      null,
      proposed.map((card) => tile(board, card)),
      proposed.length > 0 && link("Go to the board", address(board, "board")),
    ),
    textForm(
      board,
      "plan",
      "What should be achieved? An agent reads the repository, and proposes draft cards.",
      "Plan",
      error && goal,
    ),
  ];
}

function textForm(board, action, label, verb, fallback) {
  const draft = draftOf(`${board.name} /${action}`);
  const text = () => draft.read().text ?? (fallback || "");
  const onsubmit = (event) => {
    event.preventDefault();
    perform(action, () => post(api(board.name, action), { text: text() }).then(draft.clear));
  };
  return h(
    "form",
    { key: action, onsubmit, onkeydown: submitOnControlEnter },
    h(
      "label",
      null,
      label,
      h("textarea", {
        rows: 4,
        autofocus: true,
        value: text(),
        oninput: (event) => draft.set({ text: event.target.value }),
      }),
    ),
    h("p.buttons", null, h("button.primary", null, verb)),
  );
}
