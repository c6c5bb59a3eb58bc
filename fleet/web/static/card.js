// One card: the request and the evidence, beside its changes, its conversation or its checks.
// The parts are in `card/`. Each gets the `page`, which lasts while the card is on the screen.

import { boardButton } from "./act.js";
import { brief } from "./card/brief.js";
import { checks, conversation } from "./card/conversation.js";
import { tabAddress } from "./card/moving.js";
import { fileTree } from "./card/tree.js";
import { actionBar } from "./card_actions.js";
import { diffView, readDiff } from "./diff.js";
import { h } from "./dom.js";
import { badge, empty, link, loaded, markdown, prose, spending, tabs, time } from "./parts.js";
import { api, listen } from "./server.js";
import { address, redraw } from "./state.js";
import { whileShown } from "./views.js";

const TABS = {
  diff: { label: "Changes", view: diffView },
  conversation: { label: "Conversation", view: conversation },
  checks: { label: "Checks", view: checks },
};

function following(url) {
  // `news` counts the messages after which the diff may differ.
  const page = { entries: [], news: 0, isOpen: new Map(), blocks: new Map() };
  const stop = listen(url, ({ entries = [], ...news }, isFirst) => {
    const root = document.documentElement;
    const isAtEnd =
      !isFirst && root.scrollTop > 0 && root.scrollTop + innerHeight > root.scrollHeight - 40;
    Object.assign(page, news, { entries: [...(isFirst ? [] : page.entries), ...entries] });
    if (news.card || entries.length > 0) page.news++;
    redraw();
    if (isAtEnd && page.tab === "conversation" && (entries.length > 0 || news.live))
      requestAnimationFrame(() => scrollTo(0, root.scrollHeight));
  });
  page.stop = () => {
    page.isLeft = true;
    stop();
  };
  return page;
}

export function cardView(board, id, tab) {
  const url = api(board.name, "cards", id, "live");
  const [page, row] = [whileShown(url, () => following(url)), board.cards.get(id)];
  const { card } = page;
  if (!row)
    return empty(
      "There is no such card. It may have been removed or renamed.",
      link("Go to the board", address(board, "board")),
    );
  if (!card) return loaded({});
  page.firstTab ??= card.hasWorkToReview || card.commit ? "diff" : "conversation";
  Object.assign(page, { board, row, tab: Object.hasOwn(TABS, tab) ? tab : page.firstTab });
  page.diff = page.tab === "diff" ? readDiff(page) : {};
  const entry = ([name, { label }], n) => [
    label,
    tabAddress(page, name),
    name === page.tab,
    String(n + 1),
  ];
  return [
    heading(page),
    h(
      "aside.card-side",
      { key: "side", "aria-label": "The request and the evidence" },
      brief(page),
      fileTree(page),
    ),
    h(
      "div.card-main",
      { key: "main" },
      tabs("The card", Object.entries(TABS).map(entry)),
      h("section", { key: page.tab, class: page.tab }, TABS[page.tab].view(page)),
    ),
    actionBar(page),
  ];
}

function heading(page) {
  const { board, card, row } = page;
  const facts = [
    row.group && h("a", { href: address(board, "groups", row.group) }, `Group ${row.group}`),
    pullRequest(card),
    card.added && ["Added ", time(card.added)],
    card.changed !== card.added && ["Changed ", time(card.changed)],
    spending(card.spent),
  ];
  return h(
    "div.card-head",
    { key: "head" },
    h("h1", null, card.title),
    h(
      "p.meta",
      null,
      badge(row),
      h("code", null, card.id),
      facts.filter(Boolean).map((each) => h("span.note", null, each)),
    ),
    standing(page),
  );
}

// One that starts with a command, in backquotes, stays as it is.
const sentence = (text) =>
  text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));

/** Why the card is where it is. */
function standing({ board, card, row }) {
  const needsRun = board.actions.run && ["ready", "merging"].includes(card.status);
  const { reason } = card;
  return (
    (reason || needsRun) &&
    h(
      "div.callout.standing",
      { class: row.tone },
      h(
        "div",
        { tabindex: reason.length > 400 ? 0 : null },
        markdown(card.question) || prose(sentence(reason) || "It starts with the next run."),
      ),
      needsRun && boardButton(board, board.actions.run, { label: "Run now" }),
    )
  );
}

function pullRequest({ pull_request: url, pull_request_state: now }) {
  return (
    /^https?:\/\//.test(url) &&
    h(
      "a",
      { href: url, rel: "noreferrer", target: "_blank" },
      now ? `Pull request (${now})` : "Pull request",
    )
  );
}
