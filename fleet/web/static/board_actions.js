// What a person can do to a whole board.

import { ask, isRunning, perform } from "./dialogs.js";
import { h } from "./dom.js";
import { button, count, link } from "./parts.js";
import { api, post } from "./server.js";
import { address } from "./state.js";

export function boardButtons(board, { withKeys, before }) {
  const key = (shortcut) => (withKeys ? { shortcut } : {});
  const confirming = (action, verb, about) => () =>
    ask({ title: verb, about, verb, action: () => post(api(board.name, action)) });
  const hasLanded = [...board.cards.values()].some(
    (card) => card.status === "done" && card.stage !== "delivered",
  );
  const closeMenu = (event) => event.currentTarget.parentElement.removeAttribute("open");
  return h(
    "div.buttons",
    { key: "buttons" },
    before,
    link("Add", address(board, "add"), key("a")),
    board.running
      ? button(
          "Stop",
          confirming(
            "stop",
            "Stop the run",
            "Running cards keep their work, and continue in the next run.",
          ),
          key("s"),
        )
      : button("Run", () => run(board), { ...key("r"), disabled: isRunning(`run ${board.name}`) }),
    hasLanded &&
      h(
        "details.menu",
        { key: "deliver" },
        h("summary.button", null, "Deliver"),
        h(
          "div",
          { onclick: closeMenu },
          button(
            `To ${board.base}`,
            confirming(
              "deliver",
              "Deliver",
              `Move ${board.base} forward to the ${count(board.toDeliver, "card")} that may go.`,
            ),
          ),
          button(
            "As one pull request",
            confirming("pr", "Push", "Push the cards that may go, and open one pull request."),
          ),
          button(
            "As a request for each card",
            confirming("pr-each", "Push", "Push each landed card, and open a pull request for it."),
          ),
          button("Sync with the forge", () =>
            perform(`sync ${board.name}`, () => post(api(board.name, "sync"))),
          ),
        ),
      ),
  );
}

const run = (board, order) =>
  perform(`run ${board.name}`, () => post(api(board.name, "run"), order));

/** Why the last run stopped early, if it did. */
export function problem(board) {
  if (!board.problem) return null;
  const mayForce = board.problem.includes("--allow-failing-base") && !board.running;
  return h(
    "div.problem",
    { key: "problem", role: "alert" },
    h("pre", null, board.problem),
    mayForce && button("Run on the failing base", () => run(board, { allow_failing_base: true })),
  );
}
