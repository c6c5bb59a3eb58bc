// Moving within a card's page, and on to the next card. The address has the skipped cards.

import { address, go, redraw } from "../state.js";

const search = (pairs) => (pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : "");
const skipped = () => new URLSearchParams(location.search).getAll("skipped");
const asPairs = (ids) => ids.map((id) => ["skipped", id]);

export const tabAddress = ({ board, card }, tab, ...pairs) =>
  address(board, "cards", card.id, tab) + search([...pairs, ...asPairs(skipped())]);

/** The other cards of the review queue that have not been skipped. */
export const stillToReview = ({ board, card }) =>
  board.toReview.filter((id) => id !== card.id && !skipped().includes(id));

/** The address of the next card to review, or else of the inbox. */
export function nextAddress(page, ...skipping) {
  const [next] = stillToReview(page);
  const passed = [...new Set([...skipped(), ...skipping])];
  return next ? address(page.board, "cards", next, "diff") + search(asPairs(passed)) : "/";
}

/** Brings a file, a finding, a comment or moved code onto the screen, by its element's id. */
export function reveal(page, id) {
  page.wanted = id;
  if (page.tab === "diff") redraw();
  else go(tabAddress(page, "diff"));
}

/** Call it while drawing the diff. It opens the file that has what `reveal` asked for. */
export function arrive(page, { files, findings, comments }) {
  const id = page.wanted;
  const places = [...findings, ...comments, ...files.flatMap((file) => file.moves)];
  const file = files.find((each) => fileId(each) === id) ?? places.find((each) => each.id === id);
  if (!id) return;
  if (file?.path) page.isOpen.set(file.path, true);
  page.wanted = null;
  queueMicrotask(() => {
    const element = document.getElementById(id);
    element?.scrollIntoView({ block: id.startsWith("file") ? "start" : "center" });
    (element?.querySelector("[data-row]") ?? element)?.focus({ preventScroll: true });
  });
}

export const fileId = ({ path }) => `file-${path.replaceAll(" ", "%20")}`;
