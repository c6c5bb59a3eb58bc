// The buttons of a card's page.

import { cardButton } from "./act.js";
import { lastShown } from "./diff.js";
import { h } from "./dom.js";
import { link } from "./parts.js";
import { address, go } from "./state.js";

export function cardButtons(board, page) {
  const { card } = page;
  const later = card.awaitsReview && nextToReview(board, card);
  const actionButton = (action) => {
    const { name } = action;
    const isAboutDiff = name === "approve" && card.commentAction === "reject";
    const then = () => {
      if (name === "remove") go(address(board, "board"));
      else if (card.awaitsReview && (name === "approve" || name === "reject"))
        go(later ? address(board, "cards", later, "diff") : "/");
    };
    return cardButton(board, card, action, {
      version: isAboutDiff ? (lastShown.get(page.url) ?? null) : card.version,
      label: name === "approve" && later ? `${action.label} and next` : action.label,
      withKey: true,
      then,
    });
  };
  return h(
    "div.buttons.actions",
    null,
    Object.values(card.actions).map(actionButton),
    later && link("Skip", address(board, "cards", later, "diff"), { shortcut: "n" }),
  );
}

/** The card after this one in the review queue, or else the first. */
function nextToReview({ toReview }, card) {
  const next = toReview[(toReview.indexOf(card.id) + 1) % toReview.length];
  return next !== card.id && next;
}
