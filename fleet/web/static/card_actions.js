// What a person can do to a card. The server describes each action that is open.

import { isRunning, offer } from "./dialogs.js";
import { lastShown } from "./diff.js";
import { h } from "./dom.js";
import { button, link } from "./parts.js";
import { api, get, post } from "./server.js";
import { address, go, redraw } from "./state.js";

export function cardButtons(board, page) {
  const { card } = page;
  const later = card.awaitsReview && nextToReview(board, card);
  const actionButton = (action) => {
    const { name, label, key: shortcut, primary } = action;
    if (name === "edit") return link(label, address(board, "cards", card.id, "edit"), { shortcut });
    const text = name === "approve" && later ? `${label} and next` : label;
    const options = { shortcut, primary, disabled: isRunning(card.id) };
    return button(text, () => start(board, page, action), options);
  };
  return h(
    "div.buttons.actions",
    null,
    Object.values(card.actions).map(actionButton),
    later && link("Skip", address(board, "cards", later, "diff"), { shortcut: "n" }),
  );
}

function start(board, page, action) {
  const [{ card, diff }, { name }] = [page, action];
  const url = api(board.name, "cards", card.id, name);
  // A decision is about the diff that the person saw, which may be older than the card.
  const approvesWork = name === "approve" && card.commentAction === "reject";
  const isAboutDiff = approvesWork || (diff && document.querySelector("section.diff"));
  const version = (isAboutDiff && lastShown.get(page.url)) || card.version;
  const send = async (text) => {
    const said = await post(url, { text, version }).catch((error) => {
      page.diffFor = null; // it may have changed with no event, as by a person's edit
      redraw();
      throw error;
    });
    if (diff && name === card.commentAction) diff.comments = [];
    if (name === "remove") go(address(board, "board"));
    else if (card.awaitsReview && (name === "approve" || name === "reject")) {
      const next = board.toReview.find((id) => id !== card.id);
      go(next ? address(board, "cards", next, "diff") : "/");
    }
    return said;
  };
  const more = action.hasEffects ? get(`${url}/effects`) : null;
  offer(card.id, action, send, { title: `${action.label}: ${card.id}`, more });
}

/** The card after this one in the review queue, or else the first. */
function nextToReview({ toReview }, card) {
  const next = toReview[(toReview.indexOf(card.id) + 1) % toReview.length];
  return next !== card.id && next;
}
