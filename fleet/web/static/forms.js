// Adding and editing a card, and having an agent plan. What is typed is kept until it is saved.

import { perform, submitOnControlEnter } from "./dialogs.js";
import { h } from "./dom.js";
import { image } from "./outputs.js";
import { button, link, tile } from "./parts.js";
import { api, get, post } from "./server.js";
import { address, go, redraw } from "./state.js";

// For each kind of field that is typed into: its element, and that element's attributes.
const BOXES = {
  line: ["input", { autofocus: true }],
  text: ["textarea", { rows: 6, placeholder: "You can paste an image here" }],
  lines: ["textarea", { rows: 2, spellcheck: "false", autocapitalize: "off" }],
  name: ["input", { autocapitalize: "off" }],
  number: ["input", { type: "number" }],
  cards: ["input", { list: "cards", autocapitalize: "off", placeholder: "Their ids" }],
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
  const saved = card?.form ?? board.emptyForm;
  const now = { ...saved, ...draft.read() };
  const back = card ? address(board, "cards", card.id) : address(board, "board");

  const box = ({ name, kind, label, help }) => {
    const [tag, more] = BOXES[kind];
    const hasRoom = tag === "textarea" || kind === "cards";
    const placeholder = name === "base" ? board.base : !hasRoom && help;
    const oninput = (event) => draft.set({ [name]: event.target.value });
    const props = { name, value: now[name], placeholder, oninput, ...more };
    return h("label", null, hasRoom ? help : label, h(tag, props));
  };
  const tick = ({ name, help }) => {
    const onchange = (event) => draft.set({ [name]: event.target.checked });
    const props = { name, type: "checkbox", checked: now[name], onchange };
    return h("label.tick", null, h("input", props), help);
  };
  const picker = ({ name, help }) => {
    const onchange = ({ target }) => attach([...target.files]).then(() => (target.value = ""));
    return [
      h("div.attachments", null, now[name].map(attachment)),
      h("label", null, help, h("input", { name, type: "file", multiple: true, onchange })),
    ];
  };
  const fields = (test) =>
    board.fields
      .filter(test)
      .map((each) => (({ flag: tick, files: picker })[each.kind] ?? box)(each));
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
      image(board, each.path, ""),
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
      const url = card ? api(board.name, "cards", card.id, "edit") : api(board.name, "add");
      const savedId = await post(url, { fields: draft.read() });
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
    fields((each) => !each.is_rare && each.kind !== "flag"),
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
      fields((each) => each.is_rare),
    ),
    fields((each) => !each.is_rare && each.kind === "flag"),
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
