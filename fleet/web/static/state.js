// What the page knows, and where it is.

import { listen } from "./server.js";

export const state = {
  boards: new Map(),
  isLoaded: false,
  // Why the page is out of date, if it is.
  offline: null,
  // What the latest action said.
  message: null,
};

let render = () => {};
let isScheduled = false;

export function redraw() {
  if (isScheduled) return;
  isScheduled = true;
  requestAnimationFrame(() => {
    isScheduled = false;
    render();
  });
}

export function tell(text, isError = false) {
  state.message = text ? { text, isError } : null;
  redraw();
}

export const address = (board, ...parts) =>
  ["/b", ...[board.name, ...parts].map(encodeURIComponent)].join("/");

export function go(url, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  render();
  if (!replace) scrollTo(0, 0);
}

export function start(draw) {
  render = draw;
  listen("/api/live", apply, onLost);
  addEventListener("popstate", draw);
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/b/'], a[href='/']");
    if (!link || link.target || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.getAttribute("href"));
  });
  draw();
}

function apply(message, isFirst) {
  if (isFirst) state.boards.clear();
  for (const [name, news] of Object.entries(message)) {
    const board = state.boards.get(name) ?? { name, cards: new Map() };
    state.boards.set(name, Object.assign(board, news.state));
    for (const card of news.cards ?? []) board.cards.set(card.id, card);
    for (const id of news.removed ?? []) board.cards.delete(id);
  }
  Object.assign(state, { isLoaded: true, offline: null });
  redraw();
}

function onLost({ status, message }) {
  state.offline = status === 401 ? message : "The connection is lost. Reconnecting…";
  redraw();
}
