// The frame of every view, and which view each address shows.

import { boardView } from "./board.js";
import { boardButtons } from "./board_actions.js";
import { cardView, leaveCard } from "./card.js";
import { draw, h } from "./dom.js";
import { formView, planView } from "./forms.js";
import { graphView } from "./graph.js";
import { morningView } from "./morning.js";
import { fileView } from "./outputs.js";
import { button, empty, link, tabs } from "./parts.js";
import { plotsView } from "./plots.js";
import { address, start, state, tell } from "./state.js";

const VIEWS = {
  board: boardView,
  graph: graphView,
  plots: plotsView,
  plan: planView,
  add: formView,
};

function render() {
  const [, , name, view = "board", id, tab] = location.pathname.split("/").map(decoded);
  const board = state.boards.get(name);
  const waiting = [...state.boards.values()]
    .flatMap((each) => [...each.cards.values()])
    .filter((card) => card.needsYou);
  document.title = `${waiting.length ? `(${waiting.length}) ` : ""}${[id, name, "fleet"].filter(Boolean).join(" · ")}`;
  if (view !== "cards") leaveCard();
  draw(
    document.getElementById("page"),
    header(board, view),
    state.offline && h("p.banner", { key: "offline", role: "status" }, state.offline),
    h(
      "main",
      { key: `${name}/${view}/${id}`, class: name ? `view-${view}` : "view-morning" },
      content(name, board, view, id, tab),
    ),
    state.message && message(state.message),
  );
}

function content(name, board, view, id, tab) {
  if (!state.isLoaded) return !state.offline && empty("Connecting…");
  if (!name) return morningView();
  if (board && view === "cards" && id) return cardView(board, id, tab);
  if (board && view === "files" && id) return fileView(board, id);
  if (board && Object.hasOwn(VIEWS, view)) return VIEWS[view](board);
  return empty("There is nothing at this address.", link("Go to the start", "/"));
}

function header(board, view) {
  const tab = (label, name, shortcut) => [label, address(board, name), view === name, shortcut];
  return h(
    "header",
    { key: "header" },
    h("a.home", { href: "/" }, "fleet"),
    board && h("span.repository", { title: board.path }, board.name),
    board &&
      tabs("Views", [
        tab("Board", "board", "o"),
        tab("Graph", "graph", "g"),
        tab("Plots", "plots"),
        tab("Plan", "plan", "A"),
      ]),
    board && view !== "cards" && view !== "add" && boardButtons(board, { withKeys: true }),
  );
}

function message({ text, isError }) {
  const props = { key: "message", role: isError ? "alert" : "status", class: isError && "bad" };
  return h(
    "div.message",
    props,
    h("p.text", null, text),
    button("Close", () => tell(null), { shortcut: "Escape" }),
  );
}

function decoded(part) {
  try {
    return decodeURIComponent(part) || undefined;
  } catch {
    return part;
  }
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input, textarea, dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (!target) return;
  event.preventDefault();
  if (target instanceof HTMLInputElement) target.focus();
  else target.click();
});

start(render);
