// The bar at the bottom of a card's page, with all that can be done to the card.

import { cardButton } from "./act.js";
import { fileId, nextAddress, reveal, stillToReview, tabAddress } from "./card/moving.js";
import { h } from "./dom.js";
import { button, count, link, menu } from "./parts.js";
import { address, go } from "./state.js";

// These are refused unless the work is still the diff that is on the screen.
const ABOUT_THE_DIFF = ["approve", "reject", "deliver"];
const IN_THE_MENU = ["ask", "pause", "edit", "cancel", "remove", "undo"];

export function actionBar(page) {
  const { card } = page;
  const actions = Object.values(card.actions).sort((a, b) => a.primary - b.primary);
  const buttons = (isInMenu) =>
    actions
      .filter(({ name }) => IN_THE_MENU.includes(name) === isInMenu)
      .map((action) => actionFor(page, action));
  const rare = buttons(true);
  return h(
    "div.action-bar",
    { key: "actions", role: "group", "aria-label": "Actions" },
    updateNotice(page) || h("p.note", null, progress(page)),
    h(
      "div.buttons",
      { key: "buttons" },
      rare.length > 0 && menu("More", rare),
      card.awaitsReview && link("Skip", nextAddress(page, card.id), { shortcut: "n" }),
      buttons(false),
    ),
  );
}

function actionFor(page, action) {
  const { board, card } = page;
  const { name, label, key } = action;
  const isAboutDiff = card.hasWorkToReview && ABOUT_THE_DIFF.includes(name);
  if (isAboutDiff && name === "approve" && page.tab !== "diff")
    return link("Read the changes", tabAddress(page, "diff"), { shortcut: key, primary: true });
  const movesOn = card.awaitsReview && (name === "approve" || name === "reject");
  const then = () => {
    if (page.isLeft) return;
    if (name === "remove") go(address(board, "board"));
    else if (movesOn) go(nextAddress(page));
  };
  const hasNext = name === "approve" && movesOn && stillToReview(page).length > 0;
  return cardButton(board, card, action, {
    version: isAboutDiff && page.tab === "diff" ? shownVersion(page) : card.version,
    label: hasNext ? `${label} and next` : label,
    withKey: true,
    then,
  });
}

/** Null while the diff is loading, is of an earlier state, or has changed under the reader. */
function shownVersion({ card, diff: { data, updated } }) {
  return data?.version.startsWith(card.version) && updated.length === 0 ? data.version : null;
}

function updateNotice(page) {
  const { updated } = page.diff;
  const show = () => {
    page.firstShown = null;
    reveal(page, fileId({ path: updated[0] }));
  };
  return (
    updated?.length > 0 &&
    h(
      "div.buttons.updated",
      { role: "status" },
      h("span", { title: updated.join("\n") }, `Changed while you were reading: ${named(updated)}`),
      button("Show", show),
    )
  );
}

const named = (paths) => (paths.length > 3 ? count(paths.length, "file") : paths.join(", "));

function progress(page) {
  const { card } = page;
  const sender = card.actions[card.commentAction]?.label;
  const [unsent, left] = [card.comments.length, card.awaitsReview && stillToReview(page).length];
  return [
    unsent > 0 && `${count(unsent, "comment")} not sent yet${sender ? `: use “${sender}”` : ""}`,
    left > 0 && `${count(left, "more card")} to review`,
  ]
    .filter(Boolean)
    .join(" · ");
}
