// The latest run's throughput and cache hits, from the token counts that the model server reports.

import { h } from "./dom.js";
import { empty, link, short, spending } from "./parts.js";
import { address } from "./state.js";

export function plotsView(board) {
  const { seconds, speed, hits } = board.plot;
  if (board.lastRun.tokens === null) {
    return empty(
      "No model has replied in this run yet. The plots start with the first reply.",
      link("Go to the board", address(board, "board")),
    );
  }
  return [
    h("p", null, `The latest run: ${spending(board.lastRun)}`),
    plot("Completion tokens a second", speed, Math.max(...speed, 1), "", seconds),
    plot("Prompt tokens from the cache", hits, 100, "%", seconds),
  ];
}

function plot(title, values, top, unit, seconds) {
  const bar = (value, x) =>
    value !== null &&
    h(
      "rect",
      { x: x + 0.1, width: 0.8, y: 100 - (100 * value) / top, height: (100 * value) / top },
      h("title", null, `${value}${unit}`),
    );
  const width = Math.max(values.length, 24);
  const total = width * seconds;
  return h(
    "figure",
    null,
    h("figcaption", null, h("h2", null, title)),
    h(
      "div.plot",
      null,
      h("div.axis.y", null, h("span", null, short(top) + unit), h("span", null, "0")),
      h(
        "svg",
        {
          viewBox: `0 0 ${width} 100`,
          preserveAspectRatio: "none",
          role: "img",
          "aria-label": `${title}: ${values.join(", ")}`,
        },
        values.map(bar),
      ),
      h(
        "div.axis.x",
        null,
        h("span", null, "first reply"),
        h("span", null, total < 120 ? `${total} s` : `${Math.round(total / 60)} min`),
      ),
    ),
  );
}
