// The dependency graph as a picture. Each card stands to the right of all that it waits for.

import { h } from "./dom.js";
import { count, empty, link } from "./parts.js";
import { address } from "./state.js";

const [WIDTH, HEIGHT, STEP_X, STEP_Y, MARGIN] = [200, 46, 250, 58, 8];
const TITLE_CHARS = 23;

export function graphView(board) {
  const shown = [...board.cards.values()].filter((card) => card.status !== "cancelled");
  const parents = new Set(shown.flatMap((card) => card.after));
  const linked = new Map(
    [...board.cards].filter(
      ([id, card]) => parents.has(id) || (card.after.length && card.status !== "cancelled"),
    ),
  );
  if (linked.size === 0) {
    return empty(
      "No card waits for another. To order the work, give a card the ones that it comes after.",
      link("Add a card", address(board, "add")),
    );
  }
  const places = layOut(linked);
  const size = (axis, extent) =>
    Math.max(...[...places.values()].map((place) => place[axis])) + extent + MARGIN;
  const edges = [...linked.values()].flatMap((card) =>
    card.after
      .filter((id) => linked.has(id))
      .map((id) => edge(places.get(id), places.get(card.id))),
  );
  const alone = shown.filter((card) => !linked.has(card.id)).length;
  return [
    h(
      "div.scroller",
      null,
      h(
        "svg.graph",
        {
          width: size("x", WIDTH),
          height: size("y", HEIGHT),
          "aria-label": "The dependency graph",
        },
        h("path.edges", { d: edges.join(" ") }),
        [...linked.values()].map((card) => node(board, card, places.get(card.id))),
      ),
    ),
    alone > 0 && h("p.note", null, `Not shown: ${count(alone, "card")} with no link to another.`),
  ];
}

/** Within a level, cards follow the order of their parents, so that few lines cross. */
function layOut(cards) {
  const depth = depths(cards);
  const levels = Map.groupBy(cards.values(), (card) => depth.get(card.id));
  const places = new Map();
  for (let level = 0; levels.has(level); level++) {
    const wish = (card) =>
      Math.min(
        ...card.after.map((id) => places.get(id)?.y ?? Infinity),
        card.after.length ? Infinity : MARGIN,
      );
    let y = MARGIN - STEP_Y;
    for (const card of levels.get(level).sort((a, b) => wish(a) - wish(b))) {
      y = Math.max(y + STEP_Y, wish(card));
      places.set(card.id, { x: MARGIN + level * STEP_X, y });
    }
  }
  return places;
}

/** For each card, the length of the longest chain of parents above it. */
function depths(cards) {
  const found = new Map();
  for (const start of cards.values()) {
    const pending = [start];
    while (pending.length) {
      const card = pending.at(-1);
      const parents = card.after.filter((id) => cards.has(id));
      const unknown = parents.filter((id) => !found.has(id));
      if (unknown.length) pending.push(...unknown.map((id) => cards.get(id)));
      else found.set(pending.pop().id, Math.max(-1, ...parents.map((id) => found.get(id))) + 1);
    }
  }
  return found;
}

/** One that skips a level runs between two rows, so that it passes behind no card. */
function edge(from, to) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
  const [gap, lane] = [STEP_X - WIDTH, y1 + (y2 < y1 ? -STEP_Y : STEP_Y) / 2];
  const curve = (x, start, end) =>
    `C${x + gap / 2} ${start} ${x + gap / 2} ${end} ${x + gap} ${end}`;
  const way =
    x2 - x1 === gap
      ? curve(x1, y1, y2)
      : `${curve(x1, y1, lane)} H${x2 - gap} ${curve(x2 - gap, lane, y2)}`;
  return `M${x1} ${y1} ${way} m-6 -4 l6 4 l-6 4`;
}

function node(board, card, { x, y }) {
  const cut = (text) =>
    [...text].length > TITLE_CHARS ? `${[...text].slice(0, TITLE_CHARS - 1).join("")}…` : text;
  return h(
    "a.node",
    {
      key: card.id,
      href: address(board, "cards", card.id),
      class: card.tone,
      transform: `translate(${x} ${y})`,
    },
    h("title", null, `${card.id}: ${card.title}`),
    h("rect", { width: WIDTH, height: HEIGHT, rx: 7 }),
    h("text", { x: 10, y: 19 }, cut(card.title)),
    h("text.stage", { x: 10, y: 36 }, cut(`${card.stage} · ${card.id}`)),
  );
}
