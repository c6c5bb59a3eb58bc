// The graph's screen. The chosen node and the unfolded groups are part of its address.

import { h, once } from "./dom.js";
import { Camera } from "./graph/camera.js";
import { panel } from "./graph/panel.js";
import { boxOf, idOf, litBy, scene } from "./graph/picture.js";
import { button, count, empty, link, loaded, withKey } from "./parts.js";
import { address, go, query } from "./state.js";
import { endingLine } from "./timeline.js";
import { read } from "./views.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_STEP = 1.4;
const LEGEND = {
  after: "comes after",
  early: "started early",
  overlap: "same files",
  pilot: "waits for a pilot",
  failures: "too many failures",
  met: "has landed",
};

// By board, so that Back returns to the same place.
const cameras = new Map();

export function graphView(board) {
  const unfolded = query("unfolded")?.split(",") ?? [];
  return loaded(read(board, "graph", { query: { unfolded } }), (graph) => [
    h("div.heading", null, h("h1", null, "Graph"), endingLine(board.ending)),
    graph.nodes.length > 0
      ? screen(board, graph, unfolded)
      : empty(
          "No card waits for another. To order the work, give a card the ones that it comes after.",
          link("Add a card", address(board, "add")),
        ),
  ]);
}

function screen(board, graph, unfolded) {
  if (!cameras.has(board.name)) cameras.set(board.name, new Camera());
  const camera = cameras.get(board.name);
  const nodeOf = (key) => graph.nodes.find((n) => n.key === key || n.members?.includes(key));
  const chosen = nodeOf(query("card"));
  const subject = (node) => `${unfolded} ${node?.key}`;
  const view = {
    board,
    graph,
    camera,
    chosen,
    nodeOf,
    unfolded,
    find: (text) => change({ find: text }),
    /** The camera stays where it is, unless it `isWanted` to go there. */
    choose(node, { isWanted = false } = {}) {
      camera.subject = isWanted ? null : subject(node);
      change({ card: node?.key, find: null });
    },
    unfold: ({ group, members }) => change({ unfolded: [...unfolded, group], card: members[0] }),
    fold: (name) => change({ unfolded: unfolded.filter((each) => each !== name) }),
  };
  queueMicrotask(() => {
    const svg = document.querySelector("svg.graph");
    if (!svg) return;
    camera.attach(svg, boxOf(graph, graph.nodes));
    camera.follow(chosen);
    if (camera.subject === subject(chosen)) return;
    camera.subject = subject(chosen);
    if (!chosen) return camera.showAll();
    camera.show(boxOf(graph, [...litBy(graph, chosen).keys].map(nodeOf)), boxOf(graph, [chosen]));
    svg.focus();
  });
  return h("div.graph-screen", null, canvas(view), panel(view));
}

function change(values) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(values)) {
    if (value?.length) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  go(url, { replace: true });
}

function canvas(view) {
  const { graph, camera, chosen } = view;
  const under = (event) => view.nodeOf(event.target.closest(".node")?.dataset.key);
  const control = (label, name, key, onclick) =>
    h("button", { type: "button", "aria-label": name, onclick, ...withKey(key) }, label);
  const props = {
    tabindex: 0,
    role: "listbox",
    "aria-label": "Cards. Arrows choose one, Enter opens it, and Shift with an arrow pans.",
    "aria-activedescendant": chosen && idOf(chosen),
    onclick(event) {
      // A finger cannot hover for a title, so from afar a tap also zooms in.
      const isWanted = event.pointerType === "touch" && camera.isFar;
      if (!camera.hasDragged) view.choose(under(event), { isWanted });
    },
    ondblclick: (event) => open(view, under(event)),
    onkeydown: (event) => onKey(event, view),
  };
  return h(
    "div.canvas",
    null,
    h(
      "svg.graph",
      props,
      once(chosen ?? graph, () => scene(graph, chosen)),
    ),
    h(
      "div.zoom",
      null,
      graph.largeGroups.map(
        (name) => view.unfolded.includes(name) && button(`Fold ${name}`, () => view.fold(name)),
      ),
      control("−", "Zoom out", "-", () => camera.zoom(1 / ZOOM_STEP)),
      control("+", "Zoom in", "+", () => camera.zoom(ZOOM_STEP)),
      control("Fit", "Fit the whole graph", "0", () => camera.showAll()),
    ),
    legend(graph),
  );
}

function legend(graph) {
  const styles = new Set(graph.edges.map((edge) => (edge.isOpen ? edge.cause : "met")));
  const sample = (style) =>
    h("svg", { width: 20, height: 8 }, h("g.edges", { class: style }, h("path", { d: "M0 4h20" })));
  return h(
    "div.legend.note",
    null,
    Object.entries(LEGEND).map(
      ([style, words]) => styles.has(style) && h("span", null, sample(style), words),
    ),
    graph.unlinked > 0 &&
      h("span.rest", null, `Not shown: ${count(graph.unlinked, "card")} with no link`),
  );
}

function open({ board, unfold }, node) {
  if (node?.card) go(address(board, "cards", node.card));
  else if (node?.group) unfold(node);
}

function onKey(event, view) {
  const { graph, camera, chosen } = view;
  const way = ARROWS[event.key];
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (way && event.shiftKey) camera.step(way);
  else if (way) {
    const next = chosen ? neighbour(view, way) : graph.nodes[0];
    view.choose(next);
    camera.reveal(boxOf(graph, [next]));
  } else if (event.key === "Enter") open(view, chosen);
  else return;
  event.preventDefault();
}

/** The nearest node in that direction. Left and right follow an edge if there is one. */
function neighbour({ graph, chosen }, [right, down]) {
  const ends = graph.edges.filter((edge) => [edge.from, edge.to].includes(chosen.key));
  const linked = new Set(right ? ends.flatMap((edge) => [edge.from, edge.to]) : []);
  const offset = ({ at }) => [at[0] - chosen.at[0], at[1] - chosen.at[1]];
  const ahead = graph.nodes.filter((each) => offset(each)[0] * right + offset(each)[1] * down > 0);
  const distance = (node) => Math.hypot(...offset(node));
  ahead.sort((a, b) => linked.has(b.key) - linked.has(a.key) || distance(a) - distance(b));
  return ahead[0] ?? chosen;
}
