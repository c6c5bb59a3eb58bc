// How the page acts: on what was shown, once, and with a word on what happened.

import { ask } from "./dialogs.js";
import { h } from "./dom.js";
import { draftOf } from "./drafts.js";
import { button, link } from "./parts.js";
import { api, get } from "./server.js";
import { address, complain, redraw, tell } from "./state.js";
import { whileShown } from "./views.js";

// Longer than a double tap, and shorter than anyone needs to read.
const SETTLE_MS = 600;
const REFUSED = 409;

const running = new Set();

/**
 * Posts an action, and shows its result. The text of a `draft` is not acted on twice, if it is sent
 * again after a lost reply. Any other action is bound to a version, or does no harm when repeated.
 */
export async function send(url, order, draft) {
  const headers = draft?.key && { "Idempotency-Key": draft.key };
  if (running.has(url)) throw new Error("Your last request is still under way. Try again.");
  running.add(url);
  redraw();
  try {
    const result = await get(url, { method: "POST", headers, body: JSON.stringify(order) });
    if (result.text) tell({ ...result, board: decodeURIComponent(url.split("/")[3]) });
    return result;
  } catch (error) {
    if (error.status === REFUSED) draft?.renewKey();
    throw error;
  } finally {
    running.delete(url);
    redraw();
  }
}

export const isSending = (url) => running.has(url);

/** Whether `version` has been on the screen long enough to have been seen. Ask while drawing. */
export function hasBeenShown(version) {
  const start = () => {
    const sight = { isSettled: false, stop: () => clearTimeout(timer) };
    const timer = setTimeout(() => {
      sight.isSettled = true;
      redraw();
    }, SETTLE_MS);
    return sight;
  };
  return Boolean(version) && whileShown(`shown ${version}`, start).isSettled;
}

/**
 * The button for an action that the server has `described`. It asks the action's question if it
 * has one, sends `order` with any text, and then calls `then` with the result.
 * With `shown`, it is live only once that value has been on the screen. Null means not yet.
 */
export function actionButton(board, path, action, options = {}) {
  const { order, shown, then, about, title = action.label, effects } = options;
  const url = api(board.name, ...[path].flat());
  const draft = action.field ? draftOf(board, options.draft ?? title) : null;
  const perform = async (values) => {
    const result = await send(url, { ...order, ...values }, draft);
    then?.(result);
  };
  const start = () => {
    const { label: verb, question, field, choices, commands = [] } = action;
    if (!(question || field || about || commands.length)) return perform().catch(complain);
    const more = (ticked) =>
      (action.hasEffects || ticked.length > 0) && get(withQuery(effects, ticked));
    const said = [about ?? h("p.text", null, question), commandList(commands)];
    ask({ title, verb, about: said, field, draft, more, choices, action: perform });
  };
  const isLive = shown === undefined || hasBeenShown(shown && `${url} ${shown}`);
  return button(options.label ?? action.label, start, {
    shortcut: options.withKey && action.key,
    primary: options.primary ?? action.primary,
    disabled: !isLive || isSending(url),
  });
}

const withQuery = (url, names) => url + names.map((name, n) => (n ? "&" : "?") + name).join("");

const commandList = (commands) =>
  commands.length > 0 &&
  h(
    "div.commands",
    null,
    h("p", null, "Approving lets fleet run these commands:"),
    commands.map((each) => h("pre", null, each)),
  );

/**
 * The button for one of `card.actions`. `version` names what is on the screen: that of the diff
 * if the action is about one, and null while that is loading. `place` tells rows of a list apart.
 */
export function cardButton(
  board,
  card,
  action,
  { version = card.version, place, ...options } = {},
) {
  const path = ["cards", card.id, action.name];
  if (action.name === "edit")
    return link(action.label, address(board, ...path), { shortcut: options.withKey && action.key });
  return actionButton(board, path, action, {
    title: `${action.label}: ${card.id}`,
    order: { version },
    shown: version && `${version} ${place}`,
    effects: api(board.name, ...path, "effects"),
    ...options,
  });
}

export const boardButton = (board, action, options) =>
  actionButton(board, action.name, action, {
    title: action.help,
    order: { version: action.version },
    ...options,
  });
