// The board: a column of cards for each stage of work.

import { problem } from "./board_actions.js";
import { h, once } from "./dom.js";
import { button, empty, link, tile } from "./parts.js";
import { address, go, redraw } from "./state.js";

const PAGE = 40;
const pages = {};

export function boardView(board) {
  if (board.cards.size === 0) {
    return empty(
      "The board is empty. A card is something for an agent to do, with a check that proves it.",
      link("Add a card", address(board, "add"), { primary: true }),
      link("Have an agent plan", address(board, "plan")),
    );
  }
  const search = new URLSearchParams(location.search).get("q") ?? "";
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const cards = [...board.cards.values()].filter((card) => matches(card, words));
  const oninput = (event) =>
    go(`?${new URLSearchParams({ q: event.target.value })}`, { replace: true });
  return [
    h("input", {
      key: "search",
      type: "search",
      value: search,
      oninput,
      "aria-label": "Search",
      "aria-keyshortcuts": "/",
      placeholder: "Search by any words or a stage, such as cancelled",
    }),
    problem(board),
    cards.length === 0
      ? empty("No card matches.", link("Clear the search", address(board, "board")))
      : h(
          "div.columns",
          { key: "columns" },
          board.columns.map((name) =>
            column(
              board,
              name,
              cards.filter((card) => card.column === name),
            ),
          ),
        ),
  ];
}

function matches(card, words) {
  if (card.status === "cancelled" && !words.includes("cancelled")) return false;
  const text = words.length
    ? `${card.id} ${card.stage} ${card.title} ${card.note}`.toLowerCase()
    : "";
  return words.every((word) => text.includes(word));
}

function column(board, name, cards) {
  const limit = PAGE * (pages[name] ?? 1);
  if (name === "Ready") cards.sort((a, b) => b.priority - a.priority);
  if (name === "Done") cards.reverse();
  const more = () => {
    pages[name] = 2 * (pages[name] ?? 1);
    redraw();
  };
  return h(
    "section.column",
    { key: name, "data-name": name, class: cards.length === 0 && "is-empty" },
    h("h2", null, name, h("span.note", null, cards.length)),
    cards.slice(0, limit).map((card) => once(card, () => tile(board, card))),
    cards.length > limit && button("Show more", more),
  );
}
