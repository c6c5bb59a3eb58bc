// The graph's nodes and edges as SVG, and what lies before and after a node.

import { h } from "../dom.js";

const PADDING = 10;
const [TITLE_FONT, META_FONT] = ["500 13px", "11px"];

/** The edges that lead to the node, or with `["from", "to"]` away from it, however far. */
function chain(graph, key, [near, far] = ["to", "from"]) {
  const edges = Map.groupBy(graph.edges, (edge) => edge[near]);
  const keys = new Set([key]);
  for (const each of keys) for (const edge of edges.get(each) ?? []) keys.add(edge[far]);
  return [...keys].flatMap((each) => edges.get(each) ?? []);
}

/** The chosen node with its ancestors and descendants, and the edges between them. */
export function litBy(graph, chosen) {
  const edges = new Set([...chain(graph, chosen.key), ...chain(graph, chosen.key, ["from", "to"])]);
  const keys = new Set([chosen.key, ...[...edges].flatMap((edge) => [edge.from, edge.to])]);
  return { edges, keys };
}

/** The `[x, y, width, height]` around some nodes. */
export function boxOf(graph, nodes) {
  const [xs, ys] = [0, 1].map((axis) => nodes.map((node) => node.at[axis]));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return [x, y, Math.max(...xs) - x + graph.nodeSize[0], Math.max(...ys) - y + graph.nodeSize[1]];
}

export const idOf = (node) => `node-${encodeURIComponent(node.key)}`;

export function scene(graph, chosen) {
  const lit = chosen && litBy(graph, chosen);
  const places = new Map(graph.nodes.map((node) => [node.key, node.at]));
  const root = graph.blockers.find((blocker) => blocker.key === chosen?.roots[0])?.node;
  const styles = Map.groupBy(graph.edges, (edge) =>
    [edge.cause, !edge.isOpen && "met", lit?.edges.has(edge) && "lit"].filter(Boolean).join(" "),
  );
  const lines = [...styles].map(([style, edges]) => {
    const d = edges.map((edge) => line(graph, edge, places)).join("");
    const heads = edges.map((edge) => head(graph, places.get(edge.to))).join("");
    return h("g.edges", { class: style }, h("path", { d }), h("path.heads", { d: heads }));
  });
  const drawn = (each) =>
    node(graph, each, {
      isChosen: each === chosen,
      isLit: lit?.keys.has(each.key),
      isRoot: each.key === root,
    });
  return h(
    "g.scene",
    { class: chosen && "has-choice" },
    h("g", null, lines),
    graph.nodes.map(drawn),
  );
}

function line({ nodeSize: [width, height] }, edge, places) {
  const stops = [places.get(edge.from), ...edge.through, places.get(edge.to)];
  const pieces = stops.slice(1).map(([x, y], n) => {
    const [startX, startY, endY] = [stops[n][0] + width, stops[n][1] + height / 2, y + height / 2];
    const bend = Math.max((x - startX) / 2, 32);
    return `${n ? "L" : "M"}${startX} ${startY}C${startX + bend} ${startY} ${x - bend} ${endY} ${x} ${endY}`;
  });
  return pieces.join("");
}

const head = ({ nodeSize }, [x, y]) => `M${x} ${y + nodeSize[1] / 2}l-7 -4v8z`;

function node({ nodeSize: [width, height] }, each, { isChosen, isLit, isRoot }) {
  const room = width - 2 * PADDING;
  const meta = `${each.mark} ${[each.stage, each.card].filter(Boolean).join(" · ")}`;
  return h(
    "g.node",
    {
      key: each.key,
      id: idOf(each),
      role: "option",
      "aria-selected": String(isChosen),
      "data-key": each.key,
      class: [each.tone, isLit && "lit", isRoot && "root", !each.card && !each.group && "outside"]
        .filter(Boolean)
        .join(" "),
      transform: `translate(${each.at})`,
    },
    h("title", null, `${each.title}. ${each.why}`),
    each.group && h("rect.box", { x: 4, y: 4, width, height, rx: 6 }),
    h("rect.box", { width, height, rx: 6 }),
    h("text.name", { x: PADDING, y: 20 }, fitted(each.title, TITLE_FONT, room)),
    h("text.stage", { x: PADDING, y: 37 }, fitted(meta, META_FONT, room)),
    each.shares && shares(each.shares, width - PADDING - 96, 96),
    isRoot && [
      h("rect.tag", { x: width - 92, y: -9, width: 84, height: 16, rx: 8 }),
      h("text.tag", { x: width - 50, y: 2.5 }, "root blocker"),
    ],
  );
}

function shares(parts, x, width) {
  return parts.map(([tone, share]) => {
    x += share * width;
    const props = { x: x - share * width, y: 31, width: share * width, height: 5 };
    return h("rect.share", { ...props, class: tone });
  });
}

const ruler = new OffscreenCanvas(0, 0).getContext("2d");
const segmenter = new Intl.Segmenter();
const cut = new Map();

/** SVG has no ellipsis. The text is cut between whole characters, so that an emoji stays whole. */
function fitted(text, font, room) {
  const key = `${font} ${text}`;
  if (cut.has(key)) return cut.get(key);
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  const fits = (each) => ruler.measureText(each).width <= room;
  let shown = "";
  if (fits(text)) shown = text;
  else {
    for (const { segment } of segmenter.segment(text)) {
      if (!fits(`${shown}${segment}…`)) break;
      shown += segment;
    }
    shown = `${shown.trimEnd()}…`;
  }
  return cut.set(key, shown).get(key);
}
