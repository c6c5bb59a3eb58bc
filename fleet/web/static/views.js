// How a screen gets what it shows. It asks each time it is drawn, and keeps nothing itself.

import { RETRY_MS, api, get } from "./server.js";
import { redraw } from "./state.js";

const KEPT = 12;
const MIN_PAUSE_MS = 100;

const shown = new Map();
const asked = new Set();
// The latest views by address, so that Back shows a screen at once.
const latest = new Map();

/** What `start` returned when `key` came onto the screen. Its `stop` is called when it leaves. */
export function whileShown(key, start) {
  asked.add(key);
  if (!shown.has(key)) shown.set(key, start());
  return shown.get(key);
}

/** Ends what the drawing that has just finished did not ask for. */
export function sweep() {
  for (const [key, thing] of shown) {
    if (asked.has(key)) continue;
    thing.stop?.();
    shown.delete(key);
  }
  asked.clear();
}

/**
 * A view from the server: its `data` once that has come, or an `error`. It is fetched again when
 * `version` changes, which by default is whenever the board does, and after a failure.
 * `isFresh` says that `data` was fetched for this `version`.
 */
export function read(board, path, { query, version = board.revision } = {}) {
  const url = api(board.name, ...[path].flat()) + (query ? `?${new URLSearchParams(query)}` : "");
  const view = whileShown(url, () => ({ data: latest.get(url)?.data }));
  if (view.version !== version && !view.isBusy) load(url, view, version);
  return { data: view.data, error: view.error, isFresh: view.version === version };
}

async function load(url, view, version) {
  const began = performance.now();
  let pause = RETRY_MS;
  view.isBusy = true;
  try {
    Object.assign(view, { data: remember(url, await get(url)), error: null, version });
    pause = MIN_PAUSE_MS + 2 * (performance.now() - began); // a slow view must not hog the server
  } catch (error) {
    view.error = error.message;
    if (error.status < 500) Object.assign(view, { data: undefined, version });
  }
  redraw();
  setTimeout(
    () => {
      view.isBusy = false;
      redraw();
    },
    Math.min(pause, 3 * RETRY_MS),
  );
}

/** Data that has not changed stays the same object, so that `once` skips drawing it. */
function remember(url, data) {
  const [before, text] = [latest.get(url), JSON.stringify(data)];
  latest.delete(url);
  latest.set(url, before?.text === text ? before : { text, data });
  if (latest.size > KEPT) latest.delete(latest.keys().next().value);
  return latest.get(url).data;
}
