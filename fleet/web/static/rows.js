// Lists of cards and groups, as `rows.py` describes them.

import { actionButton, cardButton } from "./act.js";
import { h } from "./dom.js";
import { cardAddress, inline, markdown, tag, time } from "./parts.js";
import { api } from "./server.js";
import { address } from "./state.js";

export const section = (name, total, rows, ...buttons) =>
  h(
    "section.rows",
    { key: name, "data-name": name },
    h(
      "div.heading",
      null,
      h("h2", null, name, h("span.count", null, total)),
      h("div.buttons", null, buttons),
    ),
    h("ul", null, rows),
  );

/** The frame of a row. `place` names its repository, where the list has several. */
export function frame(
  { key, tone, mark, href, title, id, place, facts, when, buttons },
  ...details
) {
  return h(
    "li.row",
    { key },
    h("span.mark", { class: tone, "aria-hidden": "true" }, mark),
    h(
      "div.row-title",
      null,
      h("a", { href, "data-row": true }, title),
      h("code", null, [place, id].filter(Boolean).join(" · ")),
    ),
    h("div.row-main", null, details),
    h("div.row-side", null, facts, h("div.buttons", null, buttons)),
    h("span.note.row-time", null, time(when)),
  );
}

/** `position` changes when the row moves, so that a second tap does not reach its successor. */
export function row(board, shown, { place, position, withStage }) {
  const { id, title, tone, mark } = shown;
  const common = { key: `${board.name}/${id}`, id, title, tone, mark, place, when: shown.time };
  const causes = shown.causes.map((each) => h("p.cause", null, inline(each)));
  if (shown.group) {
    const href = address(board, "groups", shown.group);
    const buttons = shown.together.map((each) => manyButton(board, each, shown.group));
    return frame({ ...common, href, buttons }, progress(shown), causes);
  }
  const about = markdown(shown.question) || undefined;
  const buttons = shown.actions.map((each) =>
    cardButton(board, shown, each, { place: position, about, primary: false }),
  );
  const facts = [
    shown.isPilot && tag("pilot", "busy"),
    shown.verdict && h("span.note", null, shown.verdict),
    withStage && tag(shown.stage, tone),
  ];
  return frame(
    { ...common, href: cardAddress(board, shown), facts, buttons },
    about,
    shown.code.map((each) => h("pre", null, each)),
    causes.length ? causes : shown.summary && h("p.cause.summary", null, shown.summary),
  );
}

export const progress = ({ shares, progress: parts }) =>
  h(
    "div.progress",
    null,
    h(
      "span.bar",
      { "aria-hidden": "true" },
      shares
        .toReversed()
        .map(([stage, tone, n]) =>
          h("span", { class: tone, title: `${n} ${stage}`, style: { "flex-grow": n } }),
        ),
    ),
    parts.map(([text, tone]) => h("span", { class: tone }, text)),
  );

/** The button for an action on the cards that it lists. */
export function manyButton(board, action, group, options) {
  const effects = `${api(board.name, "group", action.name, "effects")}?${new URLSearchParams({ name: group })}`;
  return actionButton(board, ["many", action.name], action, {
    order: { cards: action.cards },
    draft: `${action.field} (${group})`,
    effects,
    ...options,
  });
}
