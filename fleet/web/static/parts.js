// Small pieces that several screens show. `parts.css` styles them.

import { h } from "./dom.js";
import { address } from "./state.js";

export const count = (number, noun) =>
  `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const short = (number) => number.toLocaleString(undefined, { notation: "compact" });

export function duration(seconds) {
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (whole < 120) return `${whole} s`;
  return minutes < 120 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** How long ago, with the exact time as a tooltip. `when` is anything that `Date` takes. */
export function time(when) {
  if (!when) return null;
  const date = new Date(when);
  const minutes = Math.floor((Date.now() - date) / 60_000);
  const recent = minutes < 60 ? `${minutes} min ago` : `${Math.floor(minutes / 60)} h ago`;
  const text = minutes < 1 ? "just now" : minutes < 48 * 60 ? recent : DAY.format(date);
  return h("time", { datetime: date.toISOString(), title: EXACT.format(date) }, text);
}

/** `tone` is one of the server's: plain, muted, busy, good, needs or bad. */
export const tag = (text, tone) => h("span.badge", { class: tone }, text);
export const badge = (card) => tag(card.stage, card.tone);

export const cardAddress = (board, card) => address(board, "cards", card.id);

/** Draws what `rendered` in `markdown.py` returns. */
export function markdown(tree) {
  const node = (each) =>
    typeof each === "string" ? each : h(each[0], each[1], each.slice(2).map(node));
  return tree?.length > 0 && h("div.markdown", null, tree.map(node));
}

/** One of fleet's own messages, in which backquotes mark code. */
export const inline = (text) =>
  text.split(/`([^`\n]+)`/).map((part, n) => (n % 2 ? h("code", null, part) : part));
export const prose = (text) => text && h("p.text", null, inline(text));

export function spending({ tokens, computed, hits, cost }) {
  if (tokens === null) return "";
  const parts = [`${short(tokens)} tokens`, `${short(computed)} computed`];
  if (hits !== null) parts.push(`${Math.round(hits * 100)}% cache hits`);
  if (cost !== null) parts.push(`cost ${cost.toFixed(cost < 1 ? 3 : 2)}`);
  return parts.join(" · ");
}

export const empty = (text, ...next) =>
  h("div.empty", null, prose(text), h("div.buttons", null, next));

/** Draws the data of a view that was `read`, or says why there is none. */
export function loaded({ data, error }, build) {
  if (data !== undefined) return build(data);
  return error ? h("div", { role: "alert" }, empty(error)) : h("div.loading", null, "Loading…");
}

/** `shortcut` is the key that presses it. A disabled button keeps the focus, and does nothing. */
export function button(label, onclick, { shortcut, primary, quiet, disabled } = {}) {
  const props = {
    key: label,
    type: "button",
    onclick: disabled ? null : onclick,
    "aria-disabled": disabled && "true",
    class: primary ? "primary" : quiet && "quiet",
  };
  return h("button", { ...props, ...withKey(shortcut) }, label);
}

export function link(label, href, { shortcut, primary, quiet } = {}) {
  const props = { key: label, href, class: primary ? "primary" : quiet && "quiet" };
  return h("a.button", { ...props, ...withKey(shortcut) }, label);
}

/** A button that opens a list of further buttons or links. Their keys work while it is closed. */
export const menu = (label, items, { key = label, quiet, name } = {}) =>
  h(
    "details.menu",
    { key },
    h("summary.button", { class: quiet && "quiet", "aria-label": name }, label),
    h("div", null, items),
  );

export function tabs(name, entries) {
  const tab = ([label, href, isCurrent, shortcut]) =>
    h("a", { href, "aria-current": isCurrent && "page", ...withKey(shortcut) }, label);
  return h("nav.tabs", { "aria-label": name }, entries.map(tab));
}

export const withKey = (shortcut) =>
  shortcut && { "aria-keyshortcuts": shortcut, title: `Key: ${shortcut}` };
