// A card's diff: side by side where there is room, with comments on its lines.

import { send } from "./act.js";
import { ask } from "./dialogs.js";
import { h } from "./dom.js";
import { draftOf } from "./drafts.js";
import { button, count, empty, link } from "./parts.js";
import { api, get } from "./server.js";
import { address, complain, redraw } from "./state.js";

const wide = matchMedia("(min-width: 1000px)");
wide.onchange = redraw;

// For each card, the version of the diff that was last drawn.
export const lastShown = new Map();

const isSinceReview = () => new URLSearchParams(location.search).has("since");

export function diffView(board, page) {
  const { card, diff } = page;
  load(board, page);
  if (page.diffError) return empty(page.diffError);
  if (!diff) return empty("Loading…");
  lastShown.set(page.url, diff.version);
  const here = address(board, "cards", card.id, "diff");
  const scope = isSinceReview()
    ? link("Show all changes", here, { shortcut: "s" })
    : card.wasReviewed && link("Changes since your review", `${here}?since`, { shortcut: "s" });
  if (diff.files.length === 0) {
    return empty(
      isSinceReview()
        ? "Nothing has changed since your review."
        : "The card has changed no file yet.",
      scope,
    );
  }
  const unsent =
    diff.comments.length > 0 &&
    card.commentAction &&
    `${count(diff.comments.length, "comment")}, sent with “${card.actions[card.commentAction].label}”.`;
  // Thousands of rows are built again only when something about them has changed.
  const inputs = [diff.files, diff.comments, wide.matches, card.commentAction];
  if (!page.drawn?.inputs.every((each, n) => each === inputs[n])) {
    page.drawn = {
      inputs,
      tree: h(
        "div",
        { key: "files" },
        diff.files.map((each) => file(board, page, each)),
      ),
    };
  }
  return [
    h(
      "p.buttons",
      null,
      h(
        "span.note",
        null,
        `${count(diff.files.length, "file")}. `,
        unsent || (card.commentAction && "Press a line's number to comment on it."),
      ),
      scope,
    ),
    page.drawn.tree,
  ];
}

const fetchDiff = (board, card, query) =>
  get(
    `${api(board.name, "cards", card.id, "diff")}?${new URLSearchParams({ ...query, ...(isSinceReview() && { since: "" }) })}`,
  );

async function load(board, page) {
  const wanted = [page.card.version, page.entries.length, isSinceReview()].join();
  if (page.diffFor === wanted || page.isLoading) return;
  Object.assign(page, { diffFor: wanted, isLoading: true });
  try {
    Object.assign(page, { diff: await fetchDiff(board, page.card), diffError: null });
  } catch (error) {
    page.diffError = error.message;
  }
  page.isLoading = false;
  redraw();
}

function file(board, page, { path, added, removed, lines, cut }) {
  const show = async () => {
    try {
      const found = (await fetchDiff(board, page.card, { file: path })).files.find(
        (each) => each.path === path,
      );
      page.diff.files = page.diff.files.map((each) => (each.path === path && found) || each);
      redraw();
    } catch (error) {
      complain(error);
    }
  };
  const isSplit = wide.matches && added > 0 && removed > 0;
  return h(
    "details.file",
    { key: path, open: true },
    h(
      "summary",
      null,
      h("code", null, path),
      h("span.added", null, `+${added}`),
      h("span.removed", null, `−${removed}`),
    ),
    lines
      ? h(
          "div.lines",
          { class: isSplit && "split" },
          rows(lines, isSplit).map((each) => row(board, page, path, each)),
        )
      : h("p.buttons", null, button("Show this long file", show)),
    cut > 0 && h("p.note", null, `${count(cut, "more line")}. \`fleet diff\` shows them.`),
  );
}

/** Side by side, removed lines face the added ones that follow them. */
function rows(lines, isSplit) {
  if (!isSplit) return lines.map((line) => [line]);
  const found = [];
  let [facing, old] = [0, 0];
  for (const line of lines) {
    if (line.kind === "note") {
      old = Number(/^@@ -(\d+)/.exec(textOf(line))?.[1] ?? old);
      facing = found.push([line]);
    } else if (line.kind === " ") {
      facing = found.push([{ ...line, shown: old++ }, line]);
    } else if (line.kind === "-") {
      found.push([line, null]);
      old++;
    } else if (facing < found.length) {
      found[facing++][1] = line;
    } else {
      facing = found.push([null, line]);
    }
  }
  return found;
}

const textOf = (line) => line.pieces.map(([, text]) => text).join("");

function row(board, page, path, lines) {
  if (lines[0]?.kind === "note") return h("div.hunk", null, textOf(lines[0]));
  const placeOf = (line) => ({
    path,
    line: line.number,
    removed: line.kind === "-",
    code: textOf(line),
  });
  const cell = (line) => {
    if (!line) return h("div.blank");
    const shade = { "+": "added", "-": "removed" }[line.kind];
    const onclick = () => comment(board, page, placeOf(line));
    return [
      h(
        "button.number",
        {
          class: shade,
          onclick,
          disabled: !page.card.commentAction,
          "aria-label": `Comment on line ${line.number}${line.kind === "-" ? ", removed" : ""}`,
        },
        line.shown ?? line.number,
      ),
      h(
        "code",
        { class: shade, "data-sign": line.kind },
        line.pieces.map(([kind, text]) => (kind ? h("span", { class: kind }, text) : text)),
      ),
    ];
  };
  const comments = page.diff.comments.filter((each) =>
    lines.some((line) => line && isAt(each, placeOf(line))),
  );
  return [
    lines.map(cell),
    comments.map((each) =>
      h("button.comment", { onclick: () => comment(board, page, each) }, each.text),
    ),
  ];
}

const isAt = (comment, place) =>
  ["path", "line", "removed", "code"].every((key) => comment[key] === place[key]);

function comment(board, page, place) {
  const value = page.diff.comments.find((each) => isAt(each, place))?.text;
  const action = async (text) => {
    const written = { ...place, text };
    await send(api(board.name, "cards", page.card.id, "comment"), { comment: written });
    const others = page.diff.comments.filter((each) => !isAt(each, place));
    page.diff.comments = text.trim() ? [...others, written] : others;
  };
  ask({
    title: `${place.path}:${place.line}`,
    about: place.code.trim(),
    field: "Your comment. An empty one is removed.",
    verb: "Save",
    draft: draftOf(board, `Comment on ${page.card.id}, ${place.path}:${place.line}`, {
      text: value ?? "",
    }),
    action: ({ text }) => action(text),
  });
}
