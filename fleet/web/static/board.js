// The board: a column of cards for each stage of work. A group is one tile in each of its columns.

import { h, once } from "./dom.js";
import { badge, button, cardAddress, count, empty, inline, link, tag } from "./parts.js";
import { warning } from "./run.js";
import { address, go, query, redraw } from "./state.js";

const PAGE = 30;
const pages = {};

export function boardView(board) {
  if (board.cards.size === 0) return [h("h1.unseen", null, "Board"), emptyBoard(board)];
  const search = query("q") ?? "";
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const cards = [...board.cards.values()].filter((card) => matches(card, words));
  const oninput = (event) =>
    go(`?${new URLSearchParams({ q: event.target.value })}`, { replace: true });
  const inColumn = (name) => cards.filter((card) => card.column === name);
  return [
    h(
      "div.heading",
      { key: "heading" },
      h("h1", null, "Board"),
      h("span.note", null, count(cards.length, "card")),
      h("input", {
        type: "search",
        value: search,
        oninput,
        "aria-label": "Search",
        "aria-keyshortcuts": "/",
        placeholder: "Search by word or stage",
      }),
    ),
    warning(board),
    cards.length === 0
      ? empty("No card matches.", link("Clear the search", address(board, "board")))
      : h(
          "div.columns",
          { key: "columns" },
          board.columns.map((name) => column(board, name, inColumn(name), words.length === 0)),
        ),
  ];
}

export const emptyBoard = (board) =>
  empty(
    "This board is empty. A card is something for an agent to do, with a check that proves it.",
    link("Add a card", address(board, "add"), { primary: true }),
    link("Have an agent plan", address(board, "plan")),
  );

function matches(card, words) {
  if (card.status === "cancelled" && !words.includes("cancelled")) return false;
  const text = words.length
    ? `${card.id} ${card.stage} ${card.title} ${card.note} ${card.group ?? ""}`.toLowerCase()
    : "";
  return words.every((word) => text.includes(word));
}

function column(board, name, cards, foldsGroups) {
  const limit = PAGE * (pages[name] ?? 1);
  if (name === "Ready") cards.sort((a, b) => b.priority - a.priority);
  if (name === "Needs you") cards.sort((a, b) => a.awaitsReview - b.awaitsReview);
  if (name === "Done") cards.reverse();
  const rows = [...Map.groupBy(cards, (card) => (foldsGroups && card.group) || card).values()];
  const row = (members) =>
    members.length > 1 ? groupTile(board, members) : once(members[0], (card) => tile(board, card));
  const more = () => {
    pages[name] = 2 * (pages[name] ?? 1);
    redraw();
  };
  return h(
    "section.column",
    { key: name, "data-name": name, class: cards.length === 0 && "is-empty" },
    h("h2", null, name, h("span.count", null, cards.length)),
    rows.slice(0, limit).map(row),
    rows.length > limit && button("Show more", more, { quiet: true }),
  );
}

export const tile = (board, card) =>
  h(
    "a.tile",
    { key: card.id, href: cardAddress(board, card), "data-row": true },
    h("span.meta", null, h("code", null, card.id), badge(card)),
    h("strong", null, card.title),
    card.note && h("span.note", null, card.status === "blocked" ? card.note : inline(card.note)),
    (card.verdict || card.flags > 0) &&
      h(
        "span.meta",
        null,
        h("span.note", null, card.verdict),
        card.flags > 0 && tag(count(card.flags, "flag"), "needs"),
      ),
  );

function groupTile(board, members) {
  const [{ group, title }] = members;
  const stages = [...Map.groupBy(members, (card) => card.stage).values()];
  return h(
    "a.tile.stacked",
    { key: `${group}/`, href: address(board, "groups", group), "data-row": true },
    h("span.meta", null, h("code", null, `${group}/`), tag("group")),
    h("strong", null, `${title}, and ${members.length - 1} more`),
    h(
      "span.stages",
      null,
      stages.map((each) => tag(`${each.length} ${each[0].stage}`, each[0].tone)),
    ),
  );
}
