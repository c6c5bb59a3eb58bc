// What all screens share: the boards as the server streams them, and the latest message.

import { listen } from "./server.js";
import { stored } from "./storage.js";

export const state = {
  boards: new Map(),
  isLoaded: false,
  // Whether the server has refused the token.
  isLocked: false,
  isOffline: false,
  // What the latest action did: its `text`, what comes `next`, and whether it `offersRun`.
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

/** For a box that takes the focus. Keys typed before the next frame would act as shortcuts. */
export const redrawNow = () => render();

// Results with a title, such as an agent's answer. Each stays until it is closed.
export const reports = stored("reports", "sessionStorage");

export function tell(message) {
  if (message?.title) reports.set([...(reports.get() ?? []), { ...message, time: Date.now() }]);
  state.message = message?.text && !message.title ? message : null;
  redraw();
}

export const complain = (error) => tell({ text: error.message, isError: true });

export const address = (board, ...parts) =>
  ["/b", ...[board.name, ...parts].map(encodeURIComponent)].join("/");

export const query = (name) => new URLSearchParams(location.search).get(name);

export function go(url, { replace = false } = {}) {
  if (replace) {
    history.replaceState(history.state, "", url);
    return render();
  }
  const place = { top: scrollY, link: document.activeElement?.getAttribute("href") };
  history.replaceState(place, "");
  history.pushState(null, "", url);
  dispatchEvent(new Event("leave"));
  render();
  scrollTo(0, 0);
}

/** Back and Forward return to the place and the link at which a screen was left. */
function onReturn({ state: place }) {
  dispatchEvent(new Event("leave"));
  render();
  scrollTo(0, place?.top ?? 0);
  if (place?.link)
    document
      .querySelector(`main a[href="${CSS.escape(place.link)}"]`)
      ?.focus({ preventScroll: true });
}

export function start(draw) {
  render = draw;
  history.scrollRestoration = "manual";
  listen("/api/live", apply, onLost);
  addEventListener("popstate", onReturn);
  addEventListener("storage", redraw);
  setInterval(redraw, 30_000); // for times such as "5 min ago"
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/b/'], a[href='/']");
    if (!link || link.target || event.defaultPrevented) return;
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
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
  Object.assign(state, { isLoaded: true, isLocked: false, isOffline: false });
  redraw();
}

function onLost({ status }) {
  Object.assign(state, { isLocked: status === 401, isOffline: status !== 401 });
  redraw();
}
