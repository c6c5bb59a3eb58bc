// The text beside the graph: why the chosen card waits, or what holds up the most work.

import { h } from "../dom.js";
import { badge, button, count, inline, link, prose, withKey } from "../parts.js";
import { address, query } from "../state.js";

const MOST_ROWS = 50;
const CAUSES = {
  early: "started early",
  overlap: "same files",
  pilot: "pilot",
  failures: "same group",
};

export function panel(view) {
  const search = query("find") ?? "";
  const content = search ? found(view) : view.chosen ? details(view) : overview(view);
  const props = {
    type: "search",
    placeholder: "Find a card",
    "aria-label": "Find a card",
    value: search,
    oninput: ({ target }) => view.find(target.value),
    onkeydown({ key }) {
      const [first] = key === "Enter" && search ? matches(view) : [];
      if (first) pick(view, first);
    },
  };
  return h(
    "section.why",
    { "aria-label": "Why cards wait" },
    h("input", { ...props, ...withKey("/") }),
    h("div", { key: search ? "" : `of ${view.chosen?.key}` }, content),
  );
}

const pick = (view, node) => view.choose(node, { isWanted: true });

function matches({ graph }) {
  const words = (node) => [node.key, node.title, node.members].join(" ").toLowerCase();
  return graph.nodes.filter((node) => words(node).includes(query("find").trim().toLowerCase()));
}

function found(view) {
  const rows = matches(view).map((node) => row(view, node));
  return rows.length ? list("Found", rows) : h("p.note", null, "No card in the graph matches.");
}

function overview(view) {
  const { graph } = view;
  const rows = (isStuck) =>
    graph.blockers
      .filter((each) => each.isStuck === isStuck)
      .map((each) => row(view, { ...each, card: null }, `holds up ${count(each.holdsUp, "card")}`));
  return [
    h(
      "p.note",
      null,
      graph.blockers.length ? "Choose a card to see why it waits." : "No card waits now.",
    ),
    list("Root blockers that need you", rows(true)),
    list("Root blockers that move on by themselves", rows(false)),
  ];
}

function details(view) {
  const { board, graph, chosen } = view;
  const [root, ...others] = chosen.roots.map((key) => graph.blockers.find((b) => b.key === key));
  const linked = (near, far) =>
    graph.edges
      .filter((edge) => edge[near] === chosen.key)
      .sort((a, b) => b.isOpen - a.isOpen)
      .map((edge) => row(view, view.nodeOf(edge[far]), CAUSES[edge.cause]));
  return [
    h(
      "div.subject",
      null,
      h("div.meta", null, badge(chosen), chosen.card && h("code", null, chosen.card)),
      h("h2", null, chosen.title),
      prose(chosen.why),
      chosen.detail && h("p.note", null, inline(chosen.detail)),
      h(
        "div.buttons",
        null,
        chosen.card && link("Open the card", address(board, "cards", chosen.card)),
        chosen.group && button("Unfold", () => view.unfold(chosen)),
        button("Clear", () => view.choose(null), { shortcut: "Escape", quiet: true }),
      ),
    ),
    root && rootBlocker(view, root),
    list(
      "Also held up by",
      others.map((each) => row(view, each)),
    ),
    list("Comes after", linked("to", "from")),
    list("Comes before", linked("from", "to")),
  ];
}

function rootBlocker(view, root) {
  return h(
    "div.callout",
    { class: root.tone },
    h("h3.note", null, "Root blocker"),
    h("p", null, h("strong", null, root.title), ` ${root.needs}.`),
    root.detail && h("p.note", null, inline(root.detail)),
    h(
      "div.buttons",
      null,
      root.card &&
        link(`Open ${root.card}`, address(view.board, "cards", root.card), {
          primary: root.isStuck,
        }),
      button("Show", () => pick(view, view.nodeOf(root.key)), { quiet: true }),
    ),
  );
}

function list(title, rows) {
  const more = rows.length - MOST_ROWS;
  return (
    rows.length > 0 &&
    h(
      "div",
      { key: title },
      h("h2.note", null, title, h("span.count", null, rows.length)),
      h("ul", null, rows.slice(0, MOST_ROWS)),
      more > 0 && h("p.note", null, `And ${more} more.`),
    )
  );
}

function row(view, { key, card, title, stage, mark, tone }, remark) {
  const props = { type: "button", "data-row": true, onclick: () => pick(view, view.nodeOf(key)) };
  return h(
    "li",
    { key },
    h(
      "button",
      { ...props, class: tone, title },
      h("span.mark", { "aria-hidden": "true" }, mark),
      h("span.name", null, title),
      h("span.note", null, [stage, card, remark].filter(Boolean).join(" · ")),
    ),
  );
}
