// The first screen: what needs you, in all repositories.

import { emptyBoard, tile } from "./board.js";
import { h } from "./dom.js";
import { link, prose } from "./parts.js";
import { address, state } from "./state.js";

export const inboxView = () => [h("h1", null, "Inbox"), [...state.boards.values()].map(section)];

function section(board) {
  const cards = [...board.cards.values()].filter((card) => card.needsYou);
  const [first] = board.toReview;
  return h(
    "section.repository.tiles",
    { key: board.name },
    h("h2", null, board.label),
    prose(board.problem),
    first && link("Review", address(board, "cards", first, "diff"), { shortcut: "v" }),
    board.cards.size === 0 ? emptyBoard(board) : cards.map((card) => tile(board, card)),
  );
}
