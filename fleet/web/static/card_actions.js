// What a person can do to a card. The server says which actions are open, and what to call them.

import { ask, isRunning, perform } from "./dialogs.js";
import { h } from "./dom.js";
import { button, count, link, toReview } from "./parts.js";
import { api, get, post } from "./server.js";
import { address, go } from "./state.js";

const KEYS = {
  approve: "y",
  reject: "b",
  answer: "m",
  say: "m",
  ask: "i",
  pause: "p",
  resume: "p",
  retry: "R",
  cancel: "x",
  undo: "u",
  deliver: "D",
  remove: "d",
};
const PRIMARY = ["approve", "answer", "retry", "resume"];

export function cardButtons(board, page) {
  const { card } = page;
  const queue = card.awaitsReview ? toReview(board).filter((each) => each.id !== card.id) : [];
  const later = queue.find((each) => each.serial > board.cards.get(card.id).serial) ?? queue[0];
  const actionButton = ([action, label]) => {
    if (action === "edit")
      return link(label, address(board, "cards", card.id, "edit"), { shortcut: "e" });
    const text = action === "approve" && queue.length ? "Approve and next" : label;
    const options = {
      shortcut: KEYS[action],
      primary: PRIMARY.includes(action),
      disabled: isRunning(card.id),
    };
    return button(text, () => start(board, page, action, label), options);
  };
  return h(
    "div.buttons.actions",
    null,
    Object.entries(card.actions).map(actionButton),
    later && link("Skip", address(board, "cards", later.id, "diff"), { shortcut: "n" }),
  );
}

function start(board, { card, diff }, action, verb) {
  // A decision is about the work on the screen, which may be older than the card.
  const version = diff && document.querySelector("section.diff") ? diff.version : card.version;
  const send = async (text) => {
    const said = await post(api(board.name, "cards", card.id, action), { text, version });
    if (diff && (action === "reject" || action === "say")) diff.comments = [];
    if (action === "remove") go(address(board, "board"));
    else if (card.awaitsReview && (action === "approve" || action === "reject"))
      reviewNext(board, card);
    return said;
  };
  const unsent = diff?.comments.length ? count(diff.comments.length, "comment") : "";
  const question = questionFor(card, action, unsent);
  if (!question) return perform(card.id, send);
  const takesBack = card.status === "done" && ["reject", "undo", "remove"].includes(action);
  ask({
    title: `${verb}: ${card.id}`,
    verb,
    ...question,
    more: takesBack ? effects(board, card) : null,
    action: send,
  });
}

function questionFor(card, action, unsent) {
  const withComments = unsent && `This sends your ${unsent} too.`;
  switch (action) {
    case "approve":
      return unsent && { about: `This does not send your ${unsent}.` };
    case "reject":
      if (card.status === "draft") return { about: card.title };
      return card.need
        ? { about: card.reason, field: "Why, or what to do instead" }
        : { about: withComments, field: "What should change?" };
    case "answer":
      return { about: card.reason, field: "Your answer" };
    case "say":
      return {
        about: withComments || "The agent gets this with its next tool result.",
        field: "Your message",
      };
    case "ask":
      return {
        about: "The agent answers from its conversation so far. Its work does not change.",
        field: "Your question",
      };
    case "cancel":
      return { about: "Its agent stops. Its work is kept, and a retry queues it again." };
    case "remove":
      return { about: "It leaves the board. Only its commits stay, in git." };
    case "undo":
      return {
        about: card.delivered
          ? `It is delivered to ${card.base}, so this adds a card that reverts it.`
          : "It leaves the stack, and is cancelled with its work kept.",
      };
    case "deliver":
      return { about: `Move ${card.base} forward to this card, with those that it depends on.` };
  }
}

async function effects(board, card) {
  const affected = await get(api(board.name, "cards", card.id, "effects"));
  return (
    affected.map(({ id, effect }) => `${id} ${effect}.`).join("\n") || "No other card is affected."
  );
}

function reviewNext(board, decided) {
  const next = toReview(board).find((each) => each.id !== decided.id);
  go(next ? address(board, "cards", next.id, "diff") : "/");
}
