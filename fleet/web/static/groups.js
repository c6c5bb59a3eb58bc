// The list of groups, and one group with the actions on all its cards.

import { h } from "./dom.js";
import { button, empty, inline, link, loaded, menu } from "./parts.js";
import { manyButton, progress, row, section } from "./rows.js";
import { address, go, query } from "./state.js";
import { read } from "./views.js";

export const groupsView = (board, name) => (name ? groupView(board, name) : listView(board));

function listView(board) {
  const add = link("Add a group", `${address(board, "add")}?group`, { primary: true });
  const about =
    "A group is the same change in many files. Its pilot goes first, and you read that one. " +
    "The cards that make the same change can then be approved together.";
  return [
    h("div.heading", null, h("h1", null, "Groups"), h("div.buttons", null, add)),
    loaded(read(board, "groups"), (groups) =>
      groups.length === 0
        ? h("div.panel", null, empty(about))
        : h(
            "section.rows",
            null,
            h(
              "ul",
              null,
              groups.map((each) => row(board, each, {})),
            ),
          ),
    ),
  ];
}

function groupView(board, name) {
  const asked = { name, ...(query("all") !== null && { all: "" }) };
  return loaded(read(board, "group", { query: asked }), (group) => {
    const position = group.sections.map(({ total }) => total).join();
    const list = ({ name, total, rows }) =>
      total > 0 &&
      section(
        name,
        total,
        rows.map((each) => row(board, each, { position, withStage: true })),
        total > rows.length &&
          button("Show all", () => go("?all", { replace: true }), { quiet: true }),
      );
    const action = (each) =>
      manyButton(board, each, name, {
        then: each.name === "remove" ? () => go(address(board, "groups")) : null,
      });
    return [
      h(
        "div.heading",
        null,
        h("h1", null, group.title),
        h("code.note", null, group.id),
        h(
          "div.buttons",
          null,
          link("Decide", `${address(board, "decisions")}?${new URLSearchParams({ group: name })}`),
          menu("All cards", group.actions.map(action)),
          group.together.map((each) => manyButton(board, each, name, { primary: true })),
        ),
      ),
      progress(group),
      group.causes.map((each) => h("p.callout.needs", null, h("span", null, inline(each)))),
      group.sections.map(list),
    ];
  });
}
