// A plot over a run's time, and what it shares with the lanes: the axis and the pointer's value.

import { h } from "./dom.js";
import { short } from "./parts.js";

// The width of a run in SVG's units.
export const UNITS = 1000;

const percent = (run, seconds) => `${(100 * seconds) / run.seconds}%`;

/** Time since the run's start, as `m:ss` or `h:mm:ss`. */
export function clock(seconds, digits = 0) {
  const [whole, tenths] = seconds.toFixed(digits).split(".");
  const two = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  const hours = Math.floor(whole / 3600);
  const start = hours ? `${hours}:${two(whole / 60)}` : Math.floor(whole / 60);
  return `${start}:${two(whole)}${tenths ? `.${tenths}` : ""}`;
}

export function axis(run) {
  const digits = run.ticks[1] < 1 ? 1 : 0;
  const tick = (at) => h("span", { style: { left: percent(run, at) } }, clock(at, digits));
  return h("div.axis", { "aria-hidden": "true" }, run.ticks.map(tick));
}

export const grid = (run, height) =>
  h("path.grid", {
    d: run.ticks.map((at) => `M${(at * UNITS) / run.seconds} 0v${height}`).join(""),
  });

/** The props of a track that shows `describe(seconds)` at the pointer. CSS draws the text. */
export function pointing(run, describe) {
  const onpointermove = ({ currentTarget: track, clientX }) => {
    const { left, width } = track.getBoundingClientRect();
    point(track, run, Math.max((clientX - left) / width, 0) * run.seconds, describe);
  };
  return { onpointermove, onpointerdown: onpointermove };
}

function point(track, run, seconds, describe) {
  track.dataset.value = describe(seconds) ?? "";
  track.style.setProperty("--at", percent(run, seconds));
}

export function plot(run, { title, unit, values, overall, top }) {
  const last = values.length - 1;
  const edge = (n) => (n > last ? run.seconds : n * run.step);
  const stepAt = (seconds) => Math.min(Math.floor(seconds / run.step), last);
  const text = (value) => (value === null ? "no reply" : value.toLocaleString() + unit);
  const digits = run.step < 1 ? 1 : 0;
  const atStep = (n) =>
    `${text(values[n])} · ${clock(edge(n), digits)} to ${clock(edge(n + 1), digits)}`;
  const describe = (seconds) => atStep(stepAt(seconds));
  const bar = (value, n) => {
    const [x, end] = [edge(n), edge(n + 1)].map((each) => (each * UNITS) / run.seconds);
    return value ? `M${x + 1} 100V${100 - (100 * value) / top}H${end - 1}V100z` : "";
  };
  // With the keyboard it is a slider over the steps.
  const moveTo = (track, step) => {
    const n = Math.min(Math.max(step, 0), last);
    Object.assign(track, { ariaValueNow: n, ariaValueText: atStep(n) });
    point(track, run, (edge(n) + edge(n + 1)) / 2, describe);
  };
  const onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1, Home: -last, End: last }[event.key];
    if (!by || event.altKey) return;
    event.preventDefault();
    moveTo(event.target, Number(event.target.ariaValueNow) + by);
  };
  const slider = {
    ...{
      role: "slider",
      tabindex: 0,
      "aria-label": title,
      "aria-valuemax": last,
      "aria-valuenow": 0,
    },
    onkeydown,
    onfocus: ({ target }) =>
      target.matches(":focus-visible") && moveTo(target, Number(target.ariaValueNow)),
  };
  const level = (share) =>
    h("span", { style: { bottom: `${share * 100}%` } }, short(top * share) + unit);
  return h(
    "figure.run-row",
    { key: title },
    h(
      "figcaption",
      null,
      h("strong", null, title),
      h("span.note", null, `${text(overall)} on average`),
    ),
    h(
      "div.track",
      { ...pointing(run, describe), ...slider },
      h(
        "svg",
        { viewBox: `0 0 ${UNITS} 100`, preserveAspectRatio: "none" },
        grid(run, 100),
        h("path.grid", { d: [0, 50, 100].map((y) => `M0 ${y}h${UNITS}`).join("") }),
        h("path.bars", { d: values.map(bar).join("") }),
      ),
    ),
    h("div.levels", { "aria-hidden": "true" }, [0, 0.5, 1].map(level)),
    axis(run),
  );
}
