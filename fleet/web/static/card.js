// One card: what it is, what can be done to it, and its conversation, diff and checks.

import { cardButtons } from "./card_actions.js";
import { diffView } from "./diff.js";
import { h, once } from "./dom.js";
import { fileLink } from "./outputs.js";
import { badge, empty, link, markdown, spending, tabs, time } from "./parts.js";
import { api, listen } from "./server.js";
import { address, redraw } from "./state.js";
import { whileShown } from "./views.js";

const TABS = { conversation: "Conversation", diff: "Diff", checks: "Checks", about: "About" };

function follow(board, id) {
  const url = api(board.name, "cards", id, "live");
  return whileShown(url, () => following(url));
}

function following(url) {
  const page = { url, entries: [] };
  page.stop = listen(url, ({ entries = [], ...news }, isFirst) => {
    const root = document.documentElement;
    const isAtEnd =
      !isFirst && root.scrollTop > 0 && root.scrollTop + innerHeight > root.scrollHeight - 40;
    Object.assign(page, news, { entries: [...(isFirst ? [] : page.entries), ...entries] });
    redraw();
    if (isAtEnd && document.querySelector(".conversation"))
      requestAnimationFrame(() => scrollTo(0, root.scrollHeight));
  });
  return page;
}

export function cardView(board, id, tab = "conversation") {
  const [page, row] = [follow(board, id), board.cards.get(id)];
  const { card } = page;
  if (!row)
    return empty(
      "There is no such card. It may have been removed or renamed.",
      link("Go to the board", address(board, "board")),
    );
  if (!card) return empty("Loading…");
  const views = { conversation, checks, about, diff: diffView };
  const facts = [row.verdict, spending(card.spent)];
  return [
    h(
      "p.meta",
      null,
      badge(row),
      h("code", null, id),
      request(card),
      h("span.note", null, facts.filter(Boolean).join(" · ")),
    ),
    h("h1", null, card.title),
    h("p.text.reason", { class: row.needsYou && "needs" }, card.reason),
    markdown(card.summary),
    h(
      "ul.flags",
      null,
      card.flags.filter((flag) => !card.reason?.includes(flag)).map((flag) => h("li", null, flag)),
    ),
    card.evidence && evidence(card.evidence),
    cardButtons(board, page),
    tabs(
      "The card",
      Object.entries(TABS).map(([name, label], n) => [
        label,
        address(board, "cards", id, name),
        name === tab,
        String(n + 1),
      ]),
    ),
    h(
      "section",
      { key: tab, class: tab },
      (Object.hasOwn(views, tab) ? views[tab] : conversation)(board, page),
    ),
  ];
}

function evidence({ findings }) {
  const item = ({ text, path, line, diff, repeat, doubt }) =>
    h(
      "li",
      { class: doubt && "flags" },
      path && h("code", null, line ? `${path}:${line} ` : `${path} `),
      text,
      diff && h("pre", null, diff),
      repeat && h("p.note", null, repeat),
    );
  return h("ul", null, findings.map(item));
}

function request({ pull_request: url, pull_request_state: now }) {
  if (!/^https?:\/\//.test(url)) return null;
  return h(
    "a",
    { href: url, rel: "noreferrer", target: "_blank" },
    now ? `Pull request (${now})` : "Pull request",
  );
}

function conversation(board, { card, entries, live }) {
  const row = board.cards.get(card.id);
  return [
    entries.map((each) => drawn(board, each)),
    entries.every((each) => each.kind === "event" || each.kind === "note") && empty(card.whyIdle),
    card.status === "running" &&
      h("div.live", { key: "live" }, h("p.note", null, `… ${row.note}`), h("pre", null, live)),
  ];
}

/** An entry's images come later. Any other entry never changes. */
const drawn = (board, each) =>
  each.images.length ? entry(board, each) : once(each, () => entry(board, each));

function entry(board, { kind, title, text, tone, mark, images, time: when }) {
  if (kind === "event" || kind === "note")
    return h("p.event", { class: tone }, h("span.note", null, time(when)), title);
  if (kind === "person") return h("p.text.person", null, text);
  // A title says more than "agent" only if it names a fork.
  if (kind === "reply" || kind === "plan")
    return h("p.text.reply", null, title.includes(" · ") ? `${title}: ${text}` : text);
  const failed = tone === "bad";
  const pictures = images.map((path) =>
    fileLink(board, { path, name: "An image that the agent was shown" }),
  );
  return h(
    "details",
    { class: failed && tone, open: failed },
    h("summary", null, `${mark} ${title}`),
    h("pre", null, text),
    pictures,
  );
}

function checks(board, { entries, card }) {
  const found = entries.filter((each) => each.kind === "check");
  if (found.length) return found.map((each) => drawn(board, each));
  const edit =
    card.actions.edit && link("Edit its checks", address(board, "cards", card.id, "edit"));
  return empty("No check has run for this card. Checks run when its agent finishes.", edit);
}

function about(board, { card }) {
  const shown = ({ field, text }) => {
    if (field.kind === "lines") return card[field.name].map((each) => h("pre", null, each));
    if (field.kind !== "cards") return text;
    return card[field.name].map((id) => [h("a", { href: address(board, "cards", id) }, id), " "]);
  };
  const settings = card.settings.filter(({ field }) => field.kind !== "files");
  const facts = {
    ...Object.fromEntries(settings.map((each) => [each.field.label, shown(each)])),
    Base: card.base,
    "Pull request": card.request,
    Commit: card.commit,
  };
  return [
    h("p.text", null, card.body),
    h(
      "div.attachments",
      null,
      card.attachments.map((each) => fileLink(board, each)),
    ),
    h(
      "dl",
      null,
      Object.entries(facts)
        .filter(([, value]) => String(value ?? ""))
        .map(([name, value]) => [h("dt", null, name), h("dd", null, value)]),
    ),
  ];
}
