// A file's lines: side by side where there is room. Rows are drawn in blocks, which the browser
// lays out only near the screen, and which are built again only if they hold a note.

import { h } from "../dom.js";
import { redraw } from "../state.js";
import { marked } from "./code.js";
import { reveal } from "./moving.js";
import { editComment } from "./notes.js";

const BLOCK_ROWS = 100;
// The file's heading and the first line's number say the same.
const NEEDLESS = /^(new file mode 100644|deleted file|@@ -[01](,\d+)? )/;
const SHADES = { "+": "added", "-": "removed" };

const wide = matchMedia("(min-width: 1300px)");
const touch = matchMedia("(pointer: coarse)");
wide.onchange = redraw;

/** `colours` has the pieces of each line, once they have come. */
export function fileLines(page, file, colours, notes) {
  const isSplit = wide.matches && file.added > 0 && file.removed > 0;
  const canComment = Boolean(page.card.commentAction);
  const inputs = JSON.stringify([file.digest, file.moves, isSplit, Boolean(colours), canComment]);
  if (page.blocks.get(file.path)?.inputs !== inputs)
    page.blocks.set(file.path, { inputs, blocks: inBlocks(rowsOf(file, isSplit)) });
  const build = (rows, own) =>
    h(
      "div.block",
      { style: { "--rows": rows.length } },
      rows.map((each) => [
        row(page, each, { colours, canComment }),
        own.filter((note) => each.cells?.some((cell) => cell?.at === note.at)).map((n) => n.tree),
      ]),
    );
  const block = (each) => {
    const own = notes.filter((note) => each.places.has(note.at));
    return own.length > 0 ? build(each.rows, own) : (each.tree ??= build(each.rows, []));
  };
  const onclick = ({ target }) => {
    const isTap = touch.matches && getSelection().isCollapsed;
    const at = target.closest(isTap ? "[data-at]" : "button[data-at]")?.dataset.at;
    if (at && canComment) editComment(page, file, Number(at));
  };
  return h(
    "div.lines",
    { key: "lines", class: isSplit && "split", onclick, onkeydown: stepWithArrows },
    page.blocks.get(file.path).blocks.map(block),
  );
}

/** Tab stops at a file's first number, and the arrows reach the others. */
function stepWithArrows(event) {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by || !event.target.matches(".number")) return;
  event.preventDefault();
  const numbers = [...event.currentTarget.querySelectorAll("button.number")];
  numbers[numbers.indexOf(event.target) + by]?.focus();
}

function inBlocks(rows) {
  return Array.from({ length: Math.ceil(rows.length / BLOCK_ROWS) }, (_, n) => {
    const own = rows.slice(n * BLOCK_ROWS, (n + 1) * BLOCK_ROWS);
    return { rows: own, places: new Set(own.flatMap((r) => r.cells?.map((c) => c?.at) ?? [])) };
  });
}

/** A row has a `note` from git, the label of a `move`, or one or two `cells`. */
function rowsOf({ lines, moves }, isSplit) {
  const starts = new Map(moves.map((move) => [move.at, move]));
  const rows = [];
  // The removed lines that no added line faces yet, each with its row.
  let [unfaced, old, movedUntil] = [[], 0, 0];
  for (const [at, [kind, number, text]] of lines.entries()) {
    if (starts.has(at)) {
      rows.push({ move: starts.get(at) });
      movedUntil = at + starts.get(at).size;
    }
    const cell = { at, kind, number, text, isMoved: at < movedUntil };
    if (cell.isMoved || !SHADES[kind]) unfaced = [];
    if (kind === "note") {
      old = Number(/^@@ -(\d+)/.exec(text)?.[1] ?? old);
      if (!NEEDLESS.test(text)) rows.push({ note: text });
    } else if (kind === " ") {
      rows.push({ cells: isSplit ? [{ ...cell, number: old++, isCopy: true }, cell] : [cell] });
    } else if (kind === "-") {
      rows.push({ cells: isSplit ? [cell, null] : [cell] });
      if (!cell.isMoved) unfaced.push(rows.at(-1).cells);
      old++;
    } else {
      const faced = unfaced.shift();
      if (faced) [faced[0].other, cell.other] = [text, faced[0].text];
      if (faced && isSplit) faced[1] = cell;
      else rows.push({ cells: isSplit ? [null, cell] : [cell] });
    }
  }
  const first = rows.find((each) => each.cells)?.cells.findLast(Boolean);
  if (first) first.isFirst = true;
  return rows;
}

function row(page, { note, move, cells }, how) {
  if (note) return h("div.hunk", null, note);
  if (!move) return cells.map((each) => (each ? cell(each, how) : h("div.blank")));
  const onclick = () => reveal(page, move.other);
  return h("div.hunk.moved", null, h("button", { id: move.id, onclick }, move.label));
}

function cell(
  { at, kind, number, text, other, isMoved, isCopy, isFirst },
  { colours, canComment },
) {
  const props = { class: isMoved ? "moved" : SHADES[kind], "data-at": at };
  const control = {
    tabindex: isFirst ? 0 : -1,
    "aria-label": `Comment on line ${number}${kind === "-" ? ", removed" : ""}`,
  };
  return [
    canComment && !isCopy
      ? h("button.number", { ...props, ...control }, number)
      : h("span.number", props, number),
    h("code", { ...props, "data-sign": kind }, marked(colours?.[at] ?? [["", text]], text, other)),
  ];
}
