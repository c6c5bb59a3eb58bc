// What a person can do to a whole board. The server describes each action that is open.

import { isRunning, offer } from "./dialogs.js";
import { h } from "./dom.js";
import { button, link } from "./parts.js";
import { api, post } from "./server.js";
import { address } from "./state.js";

const FORCED_RUN = "run --allow-failing-base";

export function boardButtons(board, { withKeys, before }) {
  const { run, stop, [FORCED_RUN]: _, ...others } = board.actions;
  const main = run ?? stop; // a board that cannot be read has neither
  const closeMenu = (event) => event.currentTarget.parentElement.removeAttribute("open");
  return h(
    "div.buttons",
    { key: "buttons" },
    before,
    link("Add", address(board, "add"), { shortcut: withKeys && "a" }),
    main && actionButton(board, main, main.label, withKeys),
    others.deliver &&
      h(
        "details.menu",
        { key: "deliver" },
        h("summary.button", null, "Deliver"),
        h(
          "div",
          { onclick: closeMenu },
          Object.values(others).map((each) => actionButton(board, each, each.help, withKeys)),
        ),
      ),
  );
}

function actionButton(board, action, label, withKey) {
  const name = `${action.label} ${board.name}`;
  const start = () => offer(name, action, () => post(api(board.name, action.name)));
  return button(label, start, { shortcut: withKey && action.key, disabled: isRunning(name) });
}

/** Why the last run stopped early, if it did. */
export function problem(board) {
  if (!board.problem) return null;
  const force = board.hasFailingBase && board.actions[FORCED_RUN];
  return h(
    "div.problem",
    { key: "problem", role: "alert" },
    h("pre", null, board.problem),
    force && actionButton(board, force, force.help),
  );
}
