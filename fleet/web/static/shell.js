// What surrounds every screen: the header, the latest message, and the request for a token.

import { boardButton } from "./act.js";
import { h } from "./dom.js";
import { allDrafts } from "./drafts.js";
import { showKeys } from "./keys.js";
import { button, link, markdown, menu, prose, tabs, time, withKey } from "./parts.js";
import { tryToken } from "./server.js";
import { address, redraw, reports, state, tell } from "./state.js";

export const waiting = () => [...state.boards.values()].reduce((n, each) => n + each.waiting, 0);

/** `screens` has the label, the name and the key of each tab. */
export function header(shown, current, screens) {
  const boards = [...state.boards.values()];
  const board = shown ?? (boards.length === 1 && boards[0]);
  const tab = ([label, name, key]) => [label, address(board, name), name === current, key];
  const inbox = ["Inbox", waiting() > 0 && h("span.count", null, waiting())];
  // A card's page needs the keys for itself, and its own actions stand out there.
  const hasKeys = current !== "cards";
  return h(
    "header.top",
    { key: "header" },
    h("a.home", { href: "/" }, h("img", { src: "/static/icon.svg", alt: "" }), "fleet"),
    board && repositories(board, boards, screens.some(([, name]) => name === current) && current),
    state.isLoaded &&
      tabs("Screens", [
        [inbox, "/", !shown, "I"],
        ...(board ? screens.map(tab) : boards.map((each) => [each.label, address(each, "board")])),
      ]),
    h(
      "div.buttons",
      { key: "buttons" },
      unsaved(),
      shown && runState(shown),
      h(
        "button.quiet.help",
        { key: "keys", onclick: showKeys, "aria-label": "Keys", ...withKey("?") },
        "?",
      ),
      board && boardButtons(board, hasKeys),
    ),
  );
}

function repositories(board, boards, screen) {
  if (boards.length === 1) return h("span.place", { title: board.path }, board.label);
  const item = (each) => link(each.label, address(each, screen || "board"));
  return h("div.place", null, menu(board.label, boards.map(item), { key: "boards", quiet: true }));
}

/** On a board's screens. The inbox says more. */
function runState({ ending, trouble }) {
  if (!ending) return null;
  const title = [ending.detail, ...trouble].join(" ").trim();
  const props = { key: "run", href: "/", class: trouble.length ? "needs" : ending.tone, title };
  return h("a.run-state", props, h("span.dot"), h("span", null, ending.title));
}

function boardButtons(board, withKey) {
  const { run, stop, deliver, pr, "pr --each": each, sync } = board.actions;
  const item = (action) => action && boardButton(board, action, { label: action.help, withKey });
  const main = run ?? stop; // a board that cannot be read has neither
  return [
    link("Add", address(board, "add"), { shortcut: withKey && "a" }),
    main && menu("Deliver", [deliver, pr, each, sync].map(item)),
    main && boardButton(board, main, { withKey }),
  ];
}

function unsaved() {
  const paths = new Set([...state.boards.values()].map((board) => board.path));
  const drafts = allDrafts().filter((draft) => paths.has(draft.path));
  const item = ({ name, href, time: when, discard }) =>
    h(
      "div.buttons",
      { key: name + href },
      h("a.button", { href }, name, h("span.note", null, time(when))),
      button("Discard", discard),
    );
  const label = h("span.unsaved", null, drafts.length, h("span", null, " unsaved"));
  return drafts.length > 0 && menu(label, drafts.map(item), { key: "unsaved", quiet: true });
}

/** The region is always there, or a screen reader would not announce what enters it. */
export function messages() {
  const kept = reports.get() ?? [];
  const closeReport = () => {
    reports.set(kept.slice(0, -1));
    redraw();
  };
  return h(
    "div.messages",
    { key: "messages", role: "status" },
    state.isOffline && h("p.message.needs.offline", null, "The connection is lost. Reconnecting…"),
    kept.length > 0 && message(kept.at(-1), closeReport, !state.message),
    state.message && message(state.message, () => tell(null), true),
  );
}

function message({ title, text, rendered, next, isError, offersRun, ...result }, close, hasKey) {
  const board = state.boards.get(result.board);
  const run = offersRun && board?.actions.run;
  return h(
    "div.message",
    {
      key: title ?? "",
      class: title ? "report" : isError ? "bad" : "good",
      role: isError && "alert",
    },
    h(
      "div",
      { tabindex: title ? 0 : null },
      title && h("h2", null, title, " ", h("span.note", null, time(result.time))),
      markdown(rendered) || prose(text),
      h("div.note", null, prose(next)),
    ),
    run && boardButton(board, run, { label: "Run now", primary: true }),
    button("Close", close, { shortcut: hasKey && "Escape", quiet: true }),
  );
}

export function tokenForm() {
  const onsubmit = (event) => {
    event.preventDefault();
    tryToken(event.target.elements.link.value.trim().split("token=").at(-1));
    event.target.reset();
  };
  return h(
    "form.panel.locked",
    { key: "locked", onsubmit },
    h("h1", null, "This page needs its token"),
    prose("Open the address that `fleet web` printed when it started, or paste it here."),
    h("label", null, "Address or token", h("input", { name: "link", autocomplete: "off" })),
    h("div.buttons", null, h("button.primary", null, "Open")),
  );
}
