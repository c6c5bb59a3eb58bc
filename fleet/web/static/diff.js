// A card's changes, file by file.

import { isSending } from "./act.js";
import { fileLines } from "./card/lines.js";
import { arrive, fileId, tabAddress } from "./card/moving.js";
import { located, notesOf } from "./card/notes.js";
import { lineCounts } from "./card/tree.js";
import { viewedMarks } from "./card/viewed.js";
import { h } from "./dom.js";
import { count, empty, link, loaded, tag, withKey } from "./parts.js";
import { api } from "./server.js";
import { query, redraw } from "./state.js";
import { read } from "./views.js";

// A person's edits in the card's worktree do not wake the board. So the diff is read again when
// they come back to the window, and after an approval, which may have been refused for that.
let returns = 0;
addEventListener("focus", () => {
  returns++;
  redraw();
});

const isSinceReview = () => query("since") !== null;

function readPart({ board, card }, part, version, more) {
  const asked = { ...more, ...(isSinceReview() && { since: "" }) };
  return read(board, ["cards", card.id, part], { query: asked, version });
}

/** The view of the diff, with the `viewed` marks, and the files that were `updated` meanwhile. */
export function readDiff(page) {
  const isApproving = isSending(api(page.board.name, "cards", page.card.id, "approve"));
  const view = readPart(page, "diff", [page.news, returns, isApproving].join());
  return { ...view, viewed: viewedMarks(page), updated: updatedPaths(page, view.data) };
}

/** The files that differ from the finished work that this page showed first. */
function updatedPaths(page, diff) {
  if (!diff || !page.card.hasWorkToReview) return [];
  const now = new Map(diff.files.map((file) => [file.path, file.revision]));
  const first = ((page.firstShown ??= {})[isSinceReview()] ??= now);
  const paths = new Set([...now.keys(), ...first.keys()]);
  return [...paths].filter((path) => now.get(path) !== first.get(path));
}

export const diffView = (page) => loaded(page.diff, (diff) => changes(page, diff));

function changes(page, diff) {
  const scope = isSinceReview()
    ? link("Show all changes", tabAddress(page, "diff"), { shortcut: "s" })
    : page.card.wasReviewed &&
      link("Changes since your review", tabAddress(page, "diff", ["since", ""]), { shortcut: "s" });
  arrive(page, diff);
  const notes = notesOf(page, diff);
  const nothing = isSinceReview()
    ? "Nothing has changed since your review."
    : "No file has changed.";
  const colours = readPart(page, "colours", diff.version).data;
  const unread = diff.files.find((file) => !page.diff.viewed.has(file));
  return [
    h("div.buttons.scope", { key: "scope" }, scope),
    notes.filter((note) => note.path === null).map((note) => note.tree),
    diff.files.length === 0 && empty(nothing),
    diff.files.map((file) => {
      const own = notes.filter((note) => note.path === file.path);
      return fileView(page, file, { colours, notes: own, isNext: file === unread });
    }),
  ];
}

function fileView(page, file, { colours, notes, isNext }) {
  const { viewed, updated } = page.diff;
  const isOpen = page.isOpen.get(file.path) ?? !(viewed.has(file) || !file.lines);
  const toggle = () => {
    page.isOpen.set(file.path, !isOpen);
    redraw();
  };
  const mark = ({ target }) => {
    const section = target.closest(".file");
    if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
    viewed.set(file, target.checked);
  };
  const box = { type: "checkbox", checked: viewed.has(file), onchange: mark };
  const fold = { onclick: toggle, "aria-expanded": String(isOpen), "data-row": true };
  return h(
    "div.file",
    { key: file.path, id: fileId(file) },
    h(
      "div.file-head",
      null,
      h("button.fold", fold, h("code", null, file.path)),
      lineCounts(file),
      file.change && tag(file.change, "muted"),
      !file.lines && tag(file.folded || "long", "muted"),
      !isOpen && notes.length > 0 && tag(count(notes.length, "note"), "busy"),
      (updated.includes(file.path) || viewed.isOutdated(file)) && tag("changed again", "needs"),
      h(
        "label.tick",
        null,
        h("input", { ...box, "aria-label": "Viewed", ...(isNext && withKey("v")) }),
        "Viewed",
      ),
    ),
    isOpen && (file.lines ? body(page, file, colours, notes) : fetched(page, file, notes)),
  );
}

/** A folded or long file comes when it is opened. */
function fetched(page, { path }, notes) {
  const part = (name) => readPart(page, name, page.diff.data.version, { file: path });
  return loaded(part("diff"), ({ files }) => {
    const file = files.find((each) => each.path === path);
    return file && body(page, file, part("colours").data, notes);
  });
}

function body(page, file, colours, own) {
  const notes = own.map((note) => located(file, note));
  const cut = file.length - file.lines.length;
  const isOnALine = ({ at }) => at >= 0 && at < file.lines.length;
  return [
    notes.filter((note) => !isOnALine(note)).map((note) => note.tree),
    fileLines(page, file, colours?.[file.digest], notes),
    cut > 0 && h("p.hunk", null, `${count(cut, "more line")}, too many for this page.`),
  ];
}
