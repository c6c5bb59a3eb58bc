// What surrounds every screen: the header, the latest message, and the request for a token.

import { boardButton } from "./act.js";
import { h } from "./dom.js";
import { allDrafts } from "./drafts.js";
import { showKeys } from "./keys.js";
import { button, link, menu, prose, tabs, time, withKey } from "./parts.js";
import { tryToken } from "./server.js";
import { address, state, tell } from "./state.js";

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

export function boardButtons(board, withKey) {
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
  const label = h("span.unsaved", null, `${drafts.length} unsaved`);
  return drafts.length > 0 && menu(label, drafts.map(item), { key: "unsaved", quiet: true });
}

/** The region is always there, or a screen reader would not announce what enters it. */
export function message() {
  const { title, text, next, isError, offersRun, board: name } = state.message ?? {};
  const board = state.boards.get(name);
  return h(
    "div.messages",
    { key: "messages", role: "status" },
    state.isOffline && h("p.message.needs.offline", null, "The connection is lost. Reconnecting…"),
    text &&
      h(
        "div.message",
        { key: "message", class: isError ? "bad" : "good", role: isError && "alert" },
        h(
          "div",
          { tabindex: title && 0 },
          title && h("h2", null, title),
          prose(text),
          h("div.note", null, prose(next)),
        ),
        offersRun &&
          board?.actions.run &&
          boardButton(board, board.actions.run, { label: "Run now", primary: true }),
        button("Close", () => tell(null), { shortcut: "Escape", quiet: true }),
      ),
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
