// The first screen, over all repositories: how each run went, and then all that waits for you.

import { boardButton } from "./act.js";
import { emptyBoard } from "./board.js";
import { h } from "./dom.js";
import { button, count, empty, link, loaded, markdown, prose, time } from "./parts.js";
import { frame, manyButton, row, section } from "./rows.js";
import { lastRun, runPanel } from "./run.js";
import { address, redraw, state } from "./state.js";
import { read } from "./views.js";

const NOTES_AT_FIRST = 4;
// Its section says all that there is to say of a proven card.
const PROVEN = { mark: "✓", tone: "good", verdict: "", summary: "" };
// The sections that the person has asked to see whole.
const whole = new Set();

export function inboxView() {
  const boards = [...state.boards.values()];
  const query = [...whole].map((name) => ["all", name]);
  const inboxes = boards.map((board) => {
    const { data, error } = read(board, "inbox", { query });
    const place = boards.length > 1 && board.label;
    // The figures take longer, and must not hold up the list.
    return { board, place, data, error, run: (data || error) && lastRun(board) };
  });
  const isLoaded = inboxes.every(({ data, error }) => data || error);
  return [
    h("h1.unseen", null, "Inbox"),
    h(
      "div.runs",
      null,
      inboxes.map(({ board, run, place }) => runPanel(board, run, place && buttons(board))),
    ),
    isLoaded ? [lists(inboxes), h("aside.notes", { key: "notes" }, allNotes(inboxes))] : loaded({}),
  ];
}

function buttons(board) {
  const main = board.actions.run ?? board.actions.stop;
  return [link("Add", address(board, "add"), { quiet: true }), main && boardButton(board, main)];
}

function lists(all) {
  const inboxes = all.filter(({ data }) => data);
  const sections = inboxes[0]?.data.sections ?? [];
  const side = (isStuck) =>
    sections.filter((each) => each.isStuck === isStuck).map(({ name }) => merged(name, inboxes));
  const columns = [side(true), [...side(false), deliveries(inboxes)]]
    .filter((column) => column.some(Boolean))
    .map((column) => h("div", null, column));
  const problems = all
    .flatMap(({ data, error }) => [error, ...(data?.warnings ?? [])])
    .filter(Boolean);
  return [
    problems.map((text) => h("div.callout.bad", { role: "alert" }, prose(text))),
    h(
      "div.lists",
      { key: "lists" },
      columns.length ? columns : h("div.panel", null, nothing(all.map(({ board }) => board))),
    ),
  ];
}

function nothing(boards) {
  if (boards.length === 1 && boards[0].cards.size === 0) return emptyBoard(boards[0]);
  return empty("Nothing waits for you.");
}

/** One section, with the rows of every repository. */
function merged(name, inboxes) {
  const parts = inboxes.map((each) => ({
    ...each,
    ...each.data.sections.find((s) => s.name === name),
  }));
  const asking = name === "Questions" ? inboxes.filter(({ board }) => board.plan.question) : [];
  const total = parts.reduce((sum, part) => sum + part.total, asking.length);
  if (total === 0) return null;
  const shown = parts.flatMap(({ board, place, rows }) => rows.map((each) => [board, each, place]));
  const position = JSON.stringify(
    inboxes.map(({ data }) => data.sections.map((each) => each.total)),
  );
  const showAll = () => {
    whole.add(name);
    redraw();
  };
  const together = ({ board, place, together: action }) =>
    action &&
    manyButton(board, action, "", {
      label:
        place && parts.filter((each) => each.together).length > 1
          ? `${action.label} in ${place}`
          : action.label,
      primary: name === "Proven",
    });
  return section(
    name,
    total,
    [
      asking.map(plannerRow),
      shown.map(([board, each, place]) =>
        row(board, name === "Proven" ? { ...each, ...PROVEN } : each, { place, position }),
      ),
    ],
    total > shown.length + asking.length && button("Show all", showAll, { quiet: true }),
    name === firstToReview(inboxes) && reviewLink(inboxes),
    parts.map(together),
  );
}

const firstToReview = (inboxes) =>
  ["Doubts", "To read", "Proven"].find((name) =>
    inboxes.some(({ data }) => data.sections.some((each) => each.name === name && each.total)),
  );

function reviewLink(inboxes) {
  const { board } = inboxes.find((each) => each.board.toReview.length) ?? {};
  return (
    board && link("Review in turn", address(board, "cards", board.toReview[0]), { shortcut: "v" })
  );
}

function plannerRow({ board, place }) {
  const href = address(board, "plan");
  const props = { key: `${board.name} plan`, tone: "needs", mark: "?", href, place };
  const buttons = link("Answer", href);
  return frame(
    { ...props, title: "The planner asks", when: board.plan.since, buttons },
    markdown(board.plan.asked),
  );
}

function deliveries(inboxes) {
  const ready = inboxes.filter(({ board, data }) => data.going && board.actions.deliver);
  const item = ({ board, place, data: { going } }) =>
    frame({
      key: board.name,
      tone: "good",
      mark: "✓",
      href: address(board, "board"),
      title: going.title,
      id: going.ids,
      place,
      buttons: boardButton(board, board.actions.deliver),
    });
  return ready.length > 0 && section("To deliver", null, ready.map(item));
}

function allNotes(inboxes) {
  const from = (pick) => inboxes.flatMap((each) => pick(each).map((item) => ({ ...each, item })));
  const under = (...parts) =>
    h(
      "p.note",
      null,
      parts.filter(Boolean).flatMap((part, n) => (n ? [" · ", part] : part)),
    );
  const running = from(({ board }) =>
    [...board.cards.values()].filter((card) => card.column === "Running"),
  );
  const decisions = from(({ board }) => read(board, "decisions").data?.decisions ?? []);
  return [
    notes("At work", running, ({ board, item, place }) => [
      h("a", { href: address(board, "cards", item.id) }, item.title),
      under(place, item.note || item.stage),
    ]),
    notes(
      "Flaky tests",
      from(({ run }) => Object.entries(run?.flaky ?? {})),
      ({ item: [name, times], place }) => [
        h("code", null, name),
        under(place, `flaky ${count(times, "time")}`),
      ],
    ),
    notes("Decisions", decisions, ({ board, item, place }) => [
      h("a", { href: address(board, "decisions") }, item.text),
      under(place, item.scope, time(item.time)),
    ]) ||
      h(
        "section",
        null,
        h("h2", null, "Decisions"),
        h(
          "p.note",
          null,
          "None holds. ",
          h("a", { href: address(inboxes[0].board, "decisions") }, "Make one"),
          " to tell every card something once.",
        ),
      ),
    notes(
      "Notices",
      from(({ run }) => run?.notices ?? []),
      ({ item, place }) => [prose(item.text), under(place, time(item.time))],
    ),
  ];
}

function notes(name, items, build) {
  if (items.length === 0) return null;
  const list = (some) =>
    h(
      "ul",
      null,
      some.map((each) => h("li", null, build(each))),
    );
  const rest = items.slice(NOTES_AT_FIRST);
  return h(
    "section",
    { key: name },
    h("h2", null, name, h("span.count", null, items.length)),
    list(items.slice(0, NOTES_AT_FIRST)),
    rest.length > 0 &&
      h("details", null, h("summary.note", null, `${rest.length} more`), list(rest)),
  );
}
