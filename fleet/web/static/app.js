// Which screen each address shows: `/` is the inbox, and the others are `/b/BOARD/SCREEN/…`.

import { boardView } from "./board.js";
import { cardView } from "./card.js";
import { decisionsView } from "./decisions.js";
import { draw, h } from "./dom.js";
import { formView } from "./forms.js";
import { graphView } from "./graph.js";
import { groupsView } from "./groups.js";
import { inboxView } from "./inbox.js";
import { fileView } from "./outputs.js";
import { empty, link, loaded } from "./parts.js";
import { planView } from "./plan.js";
import { header, messages, tokenForm, waiting } from "./shell.js";
import { go, start, state } from "./state.js";
import { stored } from "./storage.js";
import { timelineView } from "./timeline.js";
import { sweep } from "./views.js";

// Each `view` gets the board, and the rest of the address. One with a `label` has a tab.
const SCREENS = {
  board: { view: boardView, label: "Board", key: "o" },
  graph: { view: graphView, label: "Graph", key: "g" },
  timeline: { view: timelineView, label: "Timeline" },
  groups: { view: groupsView, label: "Groups" },
  decisions: { view: decisionsView, label: "Decisions", key: "w" },
  plan: { view: planView, label: "Plan", key: "A" },
  add: { view: formView },
  edit: { view: formView },
  cards: { view: cardView },
  files: { view: fileView },
};
const TABS = Object.entries(SCREENS)
  .filter(([, { label }]) => label)
  .map(([name, { label, key }]) => [label, name, key]);

// The address that was opened with no token. The link that has the token leads back to it.
const wanted = stored("wanted");
let isArriving = location.pathname === "/" && location.search.includes("token=");

function render() {
  if (state.isLocked && location.pathname !== "/") wanted.set(location.pathname + location.search);
  if (state.isLoaded && !state.isLocked && returnToWanted()) return;
  const [, , name, first = "board", ...rest] = location.pathname.split("/").map(decoded);
  const screen = !name ? "inbox" : first === "cards" && rest[1] === "edit" ? "edit" : first;
  const board = state.boards.get(name);
  const place = [rest[0], board?.label, "fleet"].filter(Boolean).join(" · ");
  document.title = waiting() ? `(${waiting()}) ${place}` : place;
  draw(
    document.getElementById("page"),
    header(board, screen, TABS),
    h(
      "main",
      { key: `${name}/${screen}/${rest[0]}`, class: `view-${screen}` },
      content(board, screen, rest),
    ),
    messages(),
  );
  sweep();
}

function content(board, screen, rest) {
  if (state.isLocked) return tokenForm();
  if (!state.isLoaded) return loaded({});
  if (screen === "inbox") return inboxView();
  if (board && Object.hasOwn(SCREENS, screen)) return SCREENS[screen].view(board, ...rest);
  return empty("There is nothing at this address.", link("Go to the inbox", "/"));
}

function returnToWanted() {
  const url = isArriving && wanted.get();
  isArriving = false;
  if (wanted.get()) wanted.set(null);
  if (url) go(url, { replace: true });
  return url;
}

function decoded(part) {
  try {
    return decodeURIComponent(part) || undefined;
  } catch {
    return part;
  }
}

start(render);
