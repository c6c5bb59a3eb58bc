// Small pieces that several views show.

import { h } from "./dom.js";
import { address } from "./state.js";

export const count = (number, noun) =>
  `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const short = (number) => number.toLocaleString(undefined, { notation: "compact" });
export const time = (iso) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "short", timeStyle: "short" });

export const badge = (card) => h("span.badge", { class: card.tone }, card.stage);

export function tile(board, card) {
  return h(
    "a.tile",
    {
      key: card.id,
      href: address(board, "cards", card.id, card.awaitsReview ? "diff" : "conversation"),
    },
    h(
      "span.meta",
      null,
      badge(card),
      h("code", null, card.id),
      card.verdict && h("span.note", null, card.verdict),
      card.flags > 0 && h("span.badge.needs", null, count(card.flags, "flag")),
    ),
    h("strong", null, card.title),
    card.note && h("span.note", null, card.note),
  );
}

export function spending({ tokens, computed, hits, cost }) {
  if (tokens === null) return "";
  const parts = [`${short(tokens)} tokens`, `${short(computed)} computed`];
  if (hits !== null) parts.push(`${Math.round(hits * 100)}% cache hits`);
  if (cost !== null) parts.push(`cost ${cost.toFixed(cost < 1 ? 3 : 2)}`);
  return parts.join(" · ");
}

export const empty = (text, ...next) =>
  h("div.empty", null, h("p", null, text), h("p.buttons", null, next));

/** `shortcut` is the key that presses it. */
export function button(label, onclick, { shortcut, primary, disabled } = {}) {
  const props = { key: label, type: "button", onclick, disabled, class: primary && "primary" };
  return h("button", { ...props, ...withKey(shortcut) }, label);
}

export function link(label, href, { shortcut, primary } = {}) {
  return h(
    "a.button",
    { key: label, href, class: primary && "primary", ...withKey(shortcut) },
    label,
  );
}

export function tabs(name, entries) {
  const tab = ([label, href, isCurrent, shortcut]) =>
    h("a", { href, "aria-current": isCurrent && "page", ...withKey(shortcut) }, label);
  return h("nav.tabs", { "aria-label": name }, entries.map(tab));
}

const withKey = (shortcut) =>
  shortcut && { "aria-keyshortcuts": shortcut, title: `Key: ${shortcut}` };
