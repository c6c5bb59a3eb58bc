// One line of code, with its colours, and with a mark on what differs from the line that it faces.

import { h } from "../dom.js";

const WORD = /\w+|\s+|[^]/gu;

const coloured = ([kind, text]) => (kind ? h("span", { class: kind }, text) : text);

/** `pieces` are the parts of `text`, each with its kind. */
export function marked(pieces, text, other) {
  const [start, end] = other === undefined ? [0, 0] : difference(text, other);
  if (start === end) return pieces.map(coloured);
  const part = (from, to) => sliced(pieces, from, to).map(coloured);
  return [part(0, start), h("mark", null, part(start, end)), part(end, text.length)];
}

/** From the first to the last word that differs. Empty if the two lines have little in common. */
function difference(text, other) {
  const [words, others] = [text.match(WORD) ?? [], other.match(WORD) ?? []];
  let [start, end] = [0, text.length];
  while (words.length > 0 && words[0] === others.shift()) start += words.shift().length;
  const rest = other.slice(start).match(WORD) ?? [];
  while (words.length > 0 && words.at(-1) === rest.pop()) end -= words.pop().length;
  return end - start < 0.7 * text.trim().length ? [start, end] : [0, 0];
}

function sliced(pieces, from, to) {
  let at = 0;
  return pieces.map(([kind, text]) => {
    const part = text.slice(Math.max(from - at, 0), Math.max(to - at, 0));
    at += text.length;
    return [part && kind, part];
  });
}
