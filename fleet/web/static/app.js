// Which screen each address shows: `/` is the inbox, and the others are `/b/BOARD/SCREEN/…`.

import { draw, h } from "./dom.js";
import { inboxView } from "./inbox.js";
import { empty, link, loaded } from "./parts.js";
import { header, messages, tokenForm, waiting } from "./shell.js";
import { go, redraw, start, state } from "./state.js";
import { stored } from "./storage.js";
import { sweep } from "./views.js";

// Each screen's file, and the function in it that gets the board and the rest of the address.
// One with a `label` has a tab.
const SCREENS = {
  board: { file: "board", view: "boardView", label: "Board", key: "o" },
  graph: { file: "graph", view: "graphView", label: "Graph", key: "g" },
  timeline: { file: "timeline", view: "timelineView", label: "Timeline" },
  groups: { file: "groups", view: "groupsView", label: "Groups" },
  decisions: { file: "decisions", view: "decisionsView", label: "Decisions", key: "w" },
  plan: { file: "plan", view: "planView", label: "Plan", key: "A" },
  add: { file: "forms", view: "formView" },
  edit: { file: "forms", view: "formView" },
  cards: { file: "card", view: "cardView" },
  files: { file: "outputs", view: "fileView" },
};
const PRELOAD_AFTER_MS = 1500;
const TABS = Object.entries(SCREENS)
  .filter(([, { label }]) => label)
  .map(([name, { label, key }]) => [label, name, key]);

// The address that was opened with no token. The link that has the token leads back to it.
const wanted = stored("wanted");
let isArriving = location.pathname === "/" && location.search.includes("token=");

let revealedTab;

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
  revealTab();
}

/** On a phone, the tabs scroll sideways. */
function revealTab() {
  const tab = document.querySelector(".top [aria-current]");
  if (!tab || tab === revealedTab) return;
  revealedTab = tab;
  tab.parentElement.scrollLeft = tab.offsetLeft + tab.offsetWidth / 2 - innerWidth / 2;
}

function content(board, screen, rest) {
  if (state.isLocked) return tokenForm();
  if (!state.isLoaded) return loaded({});
  if (screen === "inbox") return inboxView();
  if (board && Object.hasOwn(SCREENS, screen))
    return loaded(load(SCREENS[screen]), (view) => view(board, ...rest));
  return empty("There is nothing at this address.", link("Go to the inbox", "/"));
}

/** A screen's code is fetched when it is first needed, so that the first view waits for less. */
function load(screen) {
  screen.loading ??= import(`./${screen.file}.js`)
    .then((module) => (screen.data = module[screen.view]))
    .catch(() => (screen.error = "This screen could not be loaded. Reload the page."))
    .finally(redraw);
  return screen;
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
setTimeout(() => state.isOffline || Object.values(SCREENS).forEach(load), PRELOAD_AFTER_MS);
