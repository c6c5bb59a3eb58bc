// What a card's agent was told and did, and the output of its checks.

import { h, once } from "../dom.js";
import { fileLink } from "../outputs.js";
import { empty, link, markdown, time } from "../parts.js";
import { address } from "../state.js";

export function conversation({ board, card, row, entries, live }) {
  return [
    entries.map((each) => timed(board, each)),
    entries.every((each) => each.kind === "event" || each.kind === "note") && empty(card.whyIdle),
    card.status === "running" &&
      h("div.live", { key: "live" }, h("p.note", null, `… ${row.note}`), h("pre", null, live)),
  ];
}

export function checks({ board, card, entries }) {
  const found = entries.filter((each) => each.kind === "check");
  if (found.length > 0) return found.map((each) => timed(board, each));
  const edit =
    card.actions.edit && link("Edit its checks", address(board, "cards", card.id, "edit"));
  return empty("No check has run for this card. Checks run when its agent finishes.", edit);
}

/** An entry's images come later. Any other entry never changes, but for its age. */
function timed(board, each) {
  const build = () => entry(board, each);
  const content = each.images.length > 0 ? build() : once(each, build);
  return h("div.entry", null, content, h("span.note", null, time(each.time)));
}

function entry(board, { kind, title, text, tone, mark, images }) {
  if (kind === "event" || kind === "note") return h("p.event", { class: tone }, title);
  if (kind === "person" || kind === "reply" || kind === "plan")
    return h(
      "div.speech",
      { class: kind },
      h("p.note", null, title),
      kind === "plan" ? h("p.text", null, text) : markdown(text),
    );
  const failed = tone === "bad";
  return h(
    "details",
    { class: failed && tone, open: failed },
    h("summary", null, `${mark} ${title}`),
    h("pre", null, text),
    images.map((path) => fileLink(board, { path, name: "An image that the agent was shown" })),
  );
}
