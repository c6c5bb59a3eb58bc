// Which revision of each file a person has marked as viewed. The browser keeps that.

import { query, redraw } from "../state.js";
import { stored } from "../storage.js";

const KEPT_CARDS = 200;
const store = stored("viewed");

export function viewedMarks({ board, card, isOpen }) {
  const key = [board.path, card.id, query("since") !== null].join(" ");
  const marksIn = (all) => new Map(new Map(all).get(key));
  const marks = marksIn(store.get());
  return {
    has: (file) => marks.get(file.path) === file.revision,
    isOutdated: (file) => marks.has(file.path) && marks.get(file.path) !== file.revision,
    set(file, isViewed) {
      const all = store.get() ?? [];
      const now = marksIn(all);
      if (isViewed) now.set(file.path, file.revision);
      else now.delete(file.path);
      store.set([...all.filter(([other]) => other !== key), [key, [...now]]].slice(-KEPT_CARDS));
      isOpen.delete(file.path);
      redraw();
    },
  };
}
