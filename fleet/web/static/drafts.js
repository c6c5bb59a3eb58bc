// The owner of all typed text. It keeps the text through reloads until it is sent or discarded.

import { h } from "./dom.js";
import { time } from "./parts.js";
import { redraw } from "./state.js";
import { isOnlyInMemory, stored, storedKeys } from "./storage.js";

const PREFIX = "draft ";

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/**
 * What a person has typed over the `saved` values. `name` is unique on the board, and stands for
 * the draft in the list of unsaved text, which links to the address at which it was typed.
 */
export function draftOf(board, name, saved = { text: "" }) {
  const store = stored(`${PREFIX}${board.path} ${name}`);
  const kept = () => store.get() ?? { changes: {}, began: {} };
  const keep = ({ changes, began, key = kept().key ?? newKey() }) => {
    const href = location.pathname + location.search;
    const draft = { changes, began, key, name, href, path: board.path, time: Date.now() };
    store.set(Object.keys(changes).length ? draft : null);
    redraw();
  };
  return {
    get values() {
      return { ...saved, ...kept().changes };
    },
    /** The changed fields, and what they held when the person began to change them. */
    get edit() {
      return { fields: kept().changes, began: kept().began };
    },
    /** Names the draft to the server, in every tab, for as long as the draft lasts. */
    get key() {
      return kept().key;
    },
    /** After this, the server takes the text for a new request. */
    renewKey: () => keep({ ...kept(), key: newKey() }),
    get isDirty() {
      return store.get() !== null;
    },
    set(typed) {
      const { changes, began } = kept();
      for (const [field, value] of Object.entries(typed)) {
        if (!(field in changes)) began[field] = saved[field];
        changes[field] = value;
        if (isSame(value, saved[field])) delete changes[field];
      }
      keep({ changes, began });
    },
    /** Whether someone else has changed the field since the person began to. */
    hasConflict(field) {
      const { changes, began } = kept();
      return field in changes && !isSame(began[field], saved[field]);
    },
    keepMine: (field) => keep({ ...kept(), began: { ...kept().began, [field]: saved[field] } }),
    /** Call it once the text has been sent. */
    clear: () => keep({ changes: {}, key: null }),
    discard: () => discard(store),
    /** The properties that bind a box to a field. */
    bind(field = "text") {
      const oninput = ({ target }) => this.set({ [field]: target.value });
      return { name: field, value: this.values[field], oninput };
    },
    mark: () => store.get() && h("span.unsaved", null, "Unsaved, typed ", time(store.get().time)),
  };
}

/** Asks first. Returns whether the text is gone. */
function discard(store) {
  if (store.get() && !confirm("Discard what you typed?")) return false;
  store.set(null);
  redraw();
  return true;
}

export const allDrafts = () =>
  storedKeys(PREFIX)
    .map((key) => stored(key))
    .filter((store) => store.get()?.name)
    .map((store) => ({ ...store.get(), discard: () => discard(store) }));

addEventListener("beforeunload", (event) => {
  if (storedKeys(PREFIX).some((key) => isOnlyInMemory(key) && stored(key).get()))
    event.preventDefault();
});
