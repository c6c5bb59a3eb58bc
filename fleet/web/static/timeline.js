// The latest run: where its time went, a lane for each card, and plots on the same axis.

import { h, once } from "./dom.js";
import { duration, empty, inline, loaded, spending, tag, time } from "./parts.js";
import { UNITS, axis, clock, grid, plot, pointing } from "./plots.js";
import { address } from "./state.js";
import { read } from "./views.js";

const WHILE_RUNNING_MS = 3000;

export function timelineView(board) {
  // Working it out reads the whole run, so a run that is going is not fetched at each change.
  const version = board.running
    ? `at ${Math.floor(Date.now() / WHILE_RUNNING_MS)}`
    : board.revision;
  return loaded(read(board, "timeline", { version }), ({ run }) => [
    h("div.heading", null, h("h1", null, "Timeline"), endingLine(board.ending)),
    run
      ? [
          summary(run, board.running),
          once(run.series, () => plots(run)),
          once(run, () => lanes(board, run)),
        ]
      : empty("No card has been worked on yet. The timeline starts with the first one."),
  ]);
}

export function endingLine(ending, subject = "Latest run") {
  if (!ending) return null;
  return h(
    "div.run-ending.note",
    null,
    h("span", null, subject, ending.time && ", ", time(ending.time)),
    tag(ending.title, ending.tone),
    ending.detail && h("span.text", null, inline(ending.detail)),
  );
}

function summary(run, isGoing) {
  const figure = (label, seconds, note) =>
    h("div", null, h("dt.note", null, label), h("dd", null, duration(seconds), note));
  const share = (seconds) => h("span.count", null, `${Math.round((100 * seconds) / run.seconds)}%`);
  return h(
    "section.panel.where",
    { "aria-label": "Where the time went" },
    run.ending &&
      endingLine(run.ending, "The latest run worked on no card. This is an earlier one"),
    h(
      "dl",
      null,
      figure(isGoing && !run.ending ? "So far" : "The whole run", run.seconds),
      Object.entries(run.parts).map(([part, took]) => figure(swatch(part), took, share(took))),
    ),
    run.advice && h("p", null, inline(run.advice)),
    h(
      "p.note",
      null,
      "The parts are those of the critical path, which the run's end had to wait for. Started ",
      time(run.started),
      spending(run.spent) && ` · ${spending(run.spent)}`,
    ),
  );
}

const swatch = (part) => h("span.swatch", { "data-part": part }, part);

function lanes(board, run) {
  const parts = (lane) =>
    Object.entries(lane.parts)
      .map(([part, took]) => `${part} ${duration(took)}`)
      .join(", ");
  const onPath = Map.groupBy(run.path, ([, , , card]) => card);
  const lane = (each) =>
    h(
      "li.run-row",
      { key: each.card, class: onPath.has(each.card) && "critical" },
      h(
        "a.name",
        {
          href: address(board, "cards", each.card),
          title: `${each.title} (${each.stage})`,
          "data-row": true,
        },
        h("span.mark", { class: each.tone, role: "img", "aria-label": each.stage }, each.mark),
        each.title,
      ),
      track(
        run,
        each.spans,
        `${onPath.has(each.card) ? "On the critical path. " : ""}${parts(each)}`,
        onPath.get(each.card),
      ),
      h("span.took.note", { title: parts(each) }, duration(each.took)),
      h("span.split.note", null, parts(each)),
    );
  return h(
    "section.panel.lanes",
    null,
    h(
      "div.heading",
      null,
      h("h2", null, "Cards", h("span.count", null, run.lanes.length)),
      h("div.legend.note", null, [...Object.keys(run.parts), "critical path"].map(swatch)),
    ),
    h(
      "div.head",
      null,
      h("div.run-row", null, axis(run)),
      h(
        "div.run-row",
        null,
        h("strong.name", null, "Critical path"),
        track(run, run.path, parts(run)),
        h("span.took.note", null, duration(run.seconds)),
      ),
    ),
    h("ol", null, run.lanes.map(lane)),
  );
}

/** One path for each part, however many spans there are. */
function track(run, spans, label, critical = []) {
  const bar =
    (top, height) =>
    ([start, end]) => {
      const [x, width] = [start, end - start].map((each) => (each * UNITS) / run.seconds);
      return `M${x.toFixed(2)} ${top}h${width.toFixed(2)}v${height}h${-width.toFixed(2)}z`;
    };
  const byPart = Map.groupBy(spans, ([, , activity]) => run.activities[activity].part);
  const describe = (seconds) => {
    const [start, end, activity, card] = spans.find((each) => seconds < each[1]) ?? [Infinity];
    if (seconds < start) return null;
    const words = [card, run.activities[activity].words].filter(Boolean).join(": ");
    return `${words} · ${duration(end - start)} from ${clock(start)}`;
  };
  return h(
    "div.track",
    pointing(run, describe),
    h(
      "svg",
      { viewBox: `0 0 ${UNITS} 26`, preserveAspectRatio: "none", role: "img", "aria-label": label },
      grid(run, 26),
      [...byPart].map(([part, each]) =>
        h("path", {
          "data-part": part,
          d: each.map(part === "waiting" ? bar(10, 6) : bar(6, 14)).join(""),
        }),
      ),
      h("path", { "data-part": "critical path", d: critical.map(bar(22, 2)).join("") }),
    ),
  );
}

function plots(run) {
  return h(
    "section.panel.plots",
    null,
    h("h2", null, "Over time", h("span.count", null, `in steps of ${duration(run.step)}`)),
    run.series.map((series) => plot(run, series)),
  );
}
