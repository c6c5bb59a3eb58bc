// Findings and comments, as they sit among a diff's lines.

import { actionButton, isSending, send } from "../act.js";
import { submitOnControlEnter } from "../dialogs.js";
import { h } from "../dom.js";
import { allDrafts, draftOf, isSame } from "../drafts.js";
import { button, count, markdown, prose, tag, time } from "../parts.js";
import { api } from "../server.js";
import { complain, redraw, redrawNow } from "../state.js";
import { marked } from "./code.js";

const placeOf = ({ path, line, removed, code }) => [path, line, removed, code];
const isSamePlace = (a, b) => isSame(placeOf(a), placeOf(b));
const commentUrl = ({ board, card }) => api(board.name, "cards", card.id, "comment");

/** Each note's `tree`, with the `path` of its file and the line that it is `at`. */
export function notesOf(page, { files, findings, comments }) {
  const editing = beingEdited(page);
  const saved = comments.map((each) => {
    const isEdited = editing.some((place) => isSamePlace(place, each.comment));
    return { ...each, tree: isEdited ? editor(page, each.comment) : comment(page, each) };
  });
  const unsaved = editing
    .filter((place) => !comments.some((each) => isSamePlace(place, each.comment)))
    .map((place) => ({
      path: files.some((file) => file.path === place.path) ? place.path : null,
      unsaved: place,
      tree: editor(page, { ...place, text: "" }),
    }));
  const shown = findings.filter((each) => each.isDoubt || !each.isAboutCriterion);
  return [...shown.map((each) => ({ ...each, tree: finding(page, each) })), ...saved, ...unsaved];
}

/** The comment whose box was opened last, and any with unsaved text. */
function beingEdited({ board, card, editing }) {
  const typed = allDrafts()
    .filter(({ path, changes }) => path === board.path && changes.card === card.id)
    .map(({ changes }) => changes.place)
    .filter((place) => place && !(editing && isSamePlace(place, editing)));
  return editing ? [...typed, editing] : typed;
}

/** The server places saved notes. An unsaved comment is at the line on which it was begun. */
export function located({ lines }, note) {
  const { line, removed, code } = note.unsaved ?? {};
  const isIt = ([kind, number, text]) =>
    number === line && text === code && (kind === "-") === removed;
  return { ...note, at: note.at ?? lines.findIndex(isIt) };
}

/** Opens the box for the comment on a line. */
export function editComment(page, { path, lines }, at) {
  const [kind, line, code] = lines[at];
  const beside = (n) => (lines[n]?.[1] ? lines[n][2].trim() : "");
  const saved = page.diff.data.comments.find((each) => each.path === path && each.at === at);
  const place = { path, line, removed: kind === "-", code };
  open(page, saved?.comment ?? { ...place, above: beside(at - 1), below: beside(at + 1) });
}

function open(page, place) {
  Object.assign(page, { editing: place, opener: document.activeElement });
  redrawNow();
}

function finding({ card }, { id, text, place, path, at, isDoubt, edits, repeat }) {
  const reason = isDoubt && edits.length > 0 && card.evidence?.reason;
  return h(
    "article.remark.finding",
    { key: id, id, class: isDoubt ? "needs" : "muted", tabindex: -1, "data-row": true },
    h("div.remark-head", null, tag(isDoubt ? "Doubt" : "Note"), prose(text)),
    at < 0 && place && place !== path && h("p.note", null, place),
    edits.map(beforeAndAfter),
    reason && h("p.text", null, h("span.note", null, "Its agent says: "), reason),
    repeat &&
      h("details", null, h("summary.note", null, "Repeat this run"), h("pre", null, repeat)),
  );
}

function beforeAndAfter({ place, old, new: now }) {
  const side = (label, tone, lines, others) =>
    h(
      "div",
      { class: tone },
      h("p.note", null, label, place && ` · ${place}`),
      lines.map((line, n) => h("code", null, marked([["", line]], line, others[n]))),
      lines.length === 0 && h("p.note", null, "Nothing"),
    );
  return h(
    "div.sides",
    null,
    side("Before", "removed", old, now),
    side("After", "added", now, old),
  );
}

/** A comment that is not on its line quotes it. */
const quote = ({ path, line, code }) => [
  h("p.note", null, `On ${path}:${line}, which is not among these lines`),
  h("pre", null, code),
];

function comment(page, { id, comment: saved, rendered, at }) {
  const remove = () =>
    confirm("Delete this comment?") &&
    send(commentUrl(page), { comment: { ...saved, text: "" }, was: saved.text }).catch(complain);
  return h(
    "article.remark.comment",
    { key: id, id, tabindex: -1, "data-row": true },
    h(
      "div.remark-head",
      null,
      tag("Not sent yet", "busy"),
      h("span.note", null, time(saved.time * 1000)),
      h(
        "div.buttons",
        null,
        button("Edit", () => open(page, saved)),
        button("Delete", remove),
        decideButton(page, saved),
      ),
    ),
    at < 0 && quote(saved),
    markdown(rendered),
  );
}

function decideButton({ board, card, row }, { text }) {
  const unsent = count(card.comments.length, "comment");
  const group = new URLSearchParams({ group: row.group ?? "" });
  const action = { label: "Make a decision", hasEffects: true };
  return actionButton(board, ["cards", card.id, "comment", "decide"], action, {
    order: { text, version: card.version },
    effects: `${api(board.name, "decisions", "reach")}?${group}`,
    about: [
      h("p.text.callout", null, text),
      card.commentAction && h("p", null, `This also sends your ${unsent} to the card's agent.`),
    ],
  });
}

function editor(page, saved) {
  const { board, card } = page;
  const title = `${saved.path}:${saved.line}${saved.removed ? ", removed" : ""}`;
  const draft = draftOf(board, `Comment on ${card.id}, ${title}`, { text: saved.text });
  const isLatest = page.editing && isSamePlace(page.editing, saved);
  const close = () => {
    if (isLatest) page.editing = null;
    page.opener?.focus({ preventScroll: true });
    redraw();
  };
  const oninput = ({ target: { value: text } }) =>
    text === saved.text ? clear() : draft.set({ text, card: card.id, place: saved });
  const clear = () => {
    page.editing = saved;
    draft.clear();
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    const [{ text }, was = saved.text] = [draft.values, draft.edit.began.text];
    try {
      await send(commentUrl(page), { comment: { ...saved, text }, was });
      if (draft.values.text === text) draft.clear();
      close();
    } catch (error) {
      complain(error);
    }
  };
  const cancel = () => draft.discard() && close();
  const onkeydown = (event) => (event.key === "Escape" ? cancel() : submitOnControlEnter(event));
  const box = { ...draft.bind(), oninput, rows: 3, autofocus: isLatest };
  return h(
    "form.remark.comment",
    { key: title, onsubmit, onkeydown: (event) => void onkeydown(event) },
    draft.hasConflict("text") &&
      saved.text &&
      h("p.text.callout", null, `Saved meanwhile on another screen, and kept:\n${saved.text}`),
    h("label", null, h("span.note", null, `Comment on ${title}`), h("textarea", box)),
    h(
      "div.buttons.end",
      null,
      draft.mark(),
      button("Cancel", cancel),
      h("button.primary", { "aria-disabled": isSending(commentUrl(page)) && "true" }, "Save"),
    ),
  );
}
