// The first view: for each repository, what needs you, what failed, what landed and what it cost.

import { boardButtons, problem } from "./board_actions.js";
import { h, once } from "./dom.js";
import { count, empty, link, spending, tile, time } from "./parts.js";
import { address, state } from "./state.js";

const SHOWN = 6;

export function morningView() {
  return [...state.boards.values()].map(section);
}

function section(board) {
  const cards = [...board.cards.values()];
  const having = (test) => cards.filter(test);
  const groups = {
    "Needs you": having((card) => card.needsYou && card.status !== "failed").sort(
      (a, b) => (a.status === "draft") - (b.status === "draft"),
    ),
    Failed: having((card) => card.status === "failed"),
    Running: having((card) => card.column === "Running"),
    Landed: having(
      (card) => card.status === "done" && !card.needsYou && card.stage !== "delivered",
    ).reverse(),
  };
  const [first, ...others] = board.toReview;
  const queued = having((card) => card.status === "ready" || card.status === "waiting").length;
  const delivered = having((card) => card.stage === "delivered").length;
  return h(
    "section.repository",
    { key: board.name },
    h(
      "div.heading",
      null,
      h("h1", null, h("a", { href: address(board, "board") }, board.name)),
      h("span.badge", { class: board.running && "busy" }, board.running ? "running" : "no run"),
      boardButtons(board, {
        withKeys: state.boards.size === 1,
        before: [
          first &&
            link(
              `Review ${count(others.length + 1, "card")}`,
              address(board, "cards", first, "diff"),
              { primary: true, shortcut: "v" },
            ),
          link("Board", address(board, "board"), { shortcut: "o" }),
        ],
      }),
    ),
    h(
      "p.note",
      null,
      [`${queued} queued`, `${delivered} delivered`, spending(board.spent)]
        .filter(Boolean)
        .join(" · "),
    ),
    problem(board),
    cards.length === 0
      ? empty(
          "This board is empty. Add a card, or have an agent propose some.",
          link("Add a card", address(board, "add")),
          link("Plan", address(board, "plan")),
        )
      : h(
          "div.groups",
          null,
          Object.entries(groups).map(([name, found]) => group(board, name, found)),
        ),
    board.notices.length > 0 &&
      h(
        "details",
        null,
        h("summary", null, count(board.notices.length, "notice")),
        board.notices.map((each) => h("p.text.note", null, `${time(each.time)}  ${each.text}`)),
      ),
  );
}

function group(board, name, cards) {
  if (cards.length === 0 && name !== "Needs you") return null;
  return h(
    "section.column",
    { key: name },
    h("h2", null, name, h("span.note", null, cards.length)),
    cards.length === 0 && h("p.note", null, "Nothing waits for you."),
    cards.slice(0, SHOWN).map((card) => once(card, () => tile(board, card))),
    cards.length > SHOWN &&
      h("a", { href: address(board, "board") }, `${cards.length - SHOWN} more on the board`),
  );
}
