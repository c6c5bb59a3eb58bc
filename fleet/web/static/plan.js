// Having an agent propose cards.

import { actionButton, isSending, send } from "./act.js";
import { tile } from "./board.js";
import { submitOnControlEnter } from "./dialogs.js";
import { h } from "./dom.js";
import { draftOf } from "./drafts.js";
import { link, markdown, prose, time } from "./parts.js";
import { api } from "./server.js";
import { complain } from "./state.js";

export function planView(board) {
  const { goal, since, working, question, summary, error, cards = [] } = board.plan;
  if (working)
    return [
      h("h1", null, question ? "The planner asks" : "Planning…"),
      h(
        "div.panel",
        null,
        h("p.note", null, "Your goal, sent ", time(since)),
        h("p.text", null, goal),
      ),
      question
        ? [h("div.callout.needs", null, markdown(board.plan.asked)), answerForm(board)]
        : h("p.note", null, "An agent is reading the repository. You can leave this page."),
      h(
        "div.buttons",
        { key: "stop" },
        actionButton(board, ["plan", "stop"], { label: "Stop the planner" }),
      ),
    ];
  const proposed = cards.map((id) => board.cards.get(id)).filter(Boolean);
  return [
    h("h1", null, "Plan"),
    error && h("div.callout.bad", { role: "alert" }, prose(error)),
    markdown(summary),
    proposed.length > 0 && [
      h(
        "div.tiles",
        null,
        proposed.map((card) => tile(board, card)),
      ),
      h("div.buttons", null, link("Read and approve the drafts", "/", { primary: true })),
    ],
    textForm(
      board,
      ["plan"],
      draftOf(board, "A goal for the planner", { text: error ? goal : "" }),
      {
        label: "What should be achieved? An agent reads the repository, and proposes draft cards.",
        verb: "Plan",
      },
    ),
  ];
}

const answerForm = (board) =>
  textForm(board, ["plan", "answer"], draftOf(board, "An answer for the planner"), {
    label: "Your answer. With none, the planner decides.",
    verb: "Answer",
    version: board.plan.question,
  });

function textForm(board, path, draft, { label, verb, version }) {
  const url = api(board.name, ...path);
  const onsubmit = (event) => {
    event.preventDefault();
    if (!isSending(url)) send(url, { ...draft.values, version }, draft).then(draft.clear, complain);
  };
  return h(
    "form",
    { key: verb, onsubmit, onkeydown: submitOnControlEnter },
    h("label", null, label, h("textarea", { rows: 4, autofocus: true, ...draft.bind() })),
    h("div.buttons", null, h("button.primary", null, verb), draft.mark()),
  );
}
