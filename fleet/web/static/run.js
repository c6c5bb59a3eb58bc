// A repository's latest run: how it ended, what it took and cost, and where its time went.

import { boardButton } from "./act.js";
import { h } from "./dom.js";
import { duration, inline, prose, short, time } from "./parts.js";
import { address } from "./state.js";
import { read } from "./views.js";

const [WHILE_RUNNING_MS, AT_REST_MS] = [10_000, 60_000];

/** Working this out reads the whole run, so it is not fetched at each change. */
export function lastRun(board) {
  const tick = Math.floor(Date.now() / (board.running ? WHILE_RUNNING_MS : AT_REST_MS));
  return read(board, "last-run", { version: `${board.started} ${board.running} ${tick}` }).data;
}

/** `run` is undefined until it has come. `buttons` are for where the header has none. */
export function runPanel(board, run, buttons) {
  const { ending, label } = board;
  const figures = run?.figures;
  return h(
    "section.repository.panel",
    { key: board.name },
    h(
      "div.heading",
      null,
      h("h2", null, h("a", { href: address(board, "board"), title: board.path }, label)),
      ending
        ? h(
            "p.ending",
            { class: ending.tone },
            h("span.dot"),
            h("strong", null, ending.title),
            h(
              "span.note",
              null,
              ending.time ? time(ending.time) : ["started ", time(board.started)],
            ),
          )
        : h("p.note", null, "No run yet"),
      h("div.buttons", null, buttons),
    ),
    warning(board, { isBrief: true }),
    ending &&
      (figures || !run) &&
      h(
        "div.run-figures",
        null,
        figures && [
          !figures.isLatest &&
            h(
              "p.note.whole",
              null,
              "The last run that did work began ",
              time(figures.started),
              ".",
            ),
          numbers(figures, ending.tone !== "bad" && ending.detail),
          figures.parts && split(board, figures),
        ],
      ),
  );
}

/** Why the board or its run is not as it should be, if it is not. */
export function warning(board, { isBrief } = {}) {
  const { ending, trouble, problem, actions } = board;
  const hasStopped = ending?.tone === "bad";
  const stop =
    hasStopped && [!isBrief && `${ending.title}.`, ending.detail].filter(Boolean).join(" ");
  const text = problem || stop || trouble.join("\n");
  const force = actions["run --allow-failing-base"];
  if (!text) return null;
  return h(
    "div.callout",
    { key: "warning", class: problem || stop ? "bad" : "needs", role: "alert" },
    h("div.scrolls", { tabindex: 0 }, prose(text)),
    force && boardButton(board, force, { label: force.help }),
  );
}

function numbers({ seconds, spent }, counts) {
  const { tokens, hits, cost } = spent;
  const facts = [
    ["Took", duration(seconds)],
    cost !== null && ["Cost", cost.toFixed(cost < 1 ? 3 : 2)],
    tokens !== null && ["Tokens", short(tokens)],
    hits !== null && ["Cache hits", `${Math.round(hits * 100)}%`],
    counts && ["Cards", counts.replace(/\.$/, "").replace(/ cards? /, " ")],
  ];
  const fact = ([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value));
  return h("dl.numbers", null, facts.filter(Boolean).map(fact));
}

function split(board, { parts, advice }) {
  const entries = Object.entries(parts);
  const colour = (part) => ({ "--tone": `var(--${part})` });
  const share = ([part, seconds]) =>
    h("span", { style: { ...colour(part), "flex-grow": seconds * 1000 } });
  const key = ([part, seconds]) =>
    h("span", { style: colour(part) }, h("span.dot"), `${part} ${duration(seconds)}`);
  return h(
    "div.time-split",
    null,
    h("span.bar", { "aria-hidden": "true" }, entries.map(share)),
    h(
      "p.split-key",
      null,
      entries.map(key),
      h("a", { href: address(board, "timeline") }, "Timeline"),
    ),
    advice && h("p.note", null, inline(advice)),
  );
}
