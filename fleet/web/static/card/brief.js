// What was asked for, what the evidence says, and what the agent was told since.

import { h } from "../dom.js";
import { fileLink } from "../outputs.js";
import { inline, markdown, tag, time } from "../parts.js";
import { address, state } from "../state.js";
import { reveal } from "./moving.js";

// The request shows these settings itself, or the heading does.
const SHOWN_APART = ["attachments", "accept", "verify", "group"];

const narrow = matchMedia("(max-width: 900px)");

const present = (content) => content.flat(Infinity).some(Boolean);

const section = (title, ...content) =>
  present(content) && h("section", null, h("h2", null, title), content);

/** On a phone these come before the changes, so they start closed. */
const lesser = (title, ...content) =>
  present(content) &&
  h(
    "details",
    { key: title, open: !narrow.matches },
    h("summary", null, h("h2", null, title)),
    h("div", null, content),
  );

export function brief(page) {
  const { board, card } = page;
  return h(
    "div.brief",
    { key: "brief", tabindex: 0, role: "group", "aria-label": "About the card" },
    section(
      "Request",
      markdown(card.body),
      card.attachments.length > 0 &&
        h(
          "div.attachments",
          null,
          card.attachments.map((each) => fileLink(board, each)),
        ),
    ),
    section("Criteria", list("criteria", card.criteria.map(criterion))),
    section(["Evidence", card.grade && tag(card.grade.name, card.grade.tone)], evidence(page)),
    section(
      "Your comments",
      list(
        "jumps",
        card.comments.map((each) => commentJump(page, each)),
      ),
    ),
    section("You asked", list("heard", card.answers.map(answer))),
    section("Its agent's summary", markdown(card.summary)),
    lesser(
      "Decisions",
      list(
        "heard",
        card.decisions.map((each) => decision(board, each)),
      ),
    ),
    lesser(
      "Checks",
      card.verify.map((each) => h("pre", null, each)),
    ),
    lesser("Details", details(page)),
  );
}

const list = (name, items) => items.length > 0 && h("ul", { class: name }, items);

const criterion = ({ text, standing, tone }) =>
  h("li", null, h("span.text", null, inline(text)), standing && tag(standing, tone));

function jump(page, id, tone, text, place) {
  const label = [h("span.text", null, text), place && h("span.note", null, place)];
  const onclick = () => reveal(page, id);
  return h("li", { key: id, class: tone }, h("button", { onclick }, label));
}

function evidence(page) {
  const { grade, findings, flags } = page.card;
  const finding = ({ id, isDoubt, text, place }) =>
    jump(page, id, isDoubt ? "needs" : "muted", inline(text), place);
  return [
    grade && h("p.note", null, grade.meaning),
    list("jumps", findings.filter((each) => each.isDoubt || !each.isAboutCriterion).map(finding)),
    flags.map((flag) => h("p.text.callout.needs", null, flag)),
  ];
}

const plain = (node) =>
  typeof node === "string" ? node : node.slice(2).map(plain).join("") || " ";

const commentJump = (page, { id, comment, rendered }) =>
  jump(page, id, "busy", rendered.map(plain).join(" "), comment.path);

const decision = (board, { id, text, time: when, isHeard }) =>
  h(
    "li",
    { key: id },
    markdown(text),
    h(
      "p.note",
      null,
      h("a", { href: address(board, "decisions") }, id),
      isHeard ? " · heard · " : " · not yet heard · ",
      time(when),
    ),
  );

const answer = ({ question, text, time: when }) =>
  h(
    "li",
    { key: when },
    h("p.text.note", null, question, " · ", time(when * 1000)),
    markdown(text),
  );

const cardLink = (board, id, label = id) => h("a", { href: address(board, "cards", id) }, label);

/** DIR:ID is a link if this server has that repository too. */
function elsewhere(name) {
  const [, path, id] = /^(.*):(.*)$/s.exec(name);
  const board = [...state.boards.values()].find((each) => each.path === path);
  return board ? cardLink(board, id, `${board.label}:${id}`) : name;
}

function details({ board, card }) {
  const parents = [
    ...card.after.map((id) => cardLink(board, id)),
    ...card.afterElsewhere.map(elsewhere),
  ];
  const shown = ({ field, text }) =>
    field.name === "after" ? parents.map((each) => [each, " "]) : text;
  const facts = [
    ...card.settings
      .filter(({ field }) => !SHOWN_APART.includes(field.name))
      .map((each) => [each.field.label, shown(each)]),
    ["Base", card.base],
    ["Pull request", card.request],
    ["Commit", card.commit && h("code", null, card.commit.slice(0, 12))],
  ];
  const row = ([name, value]) => value && [h("dt", null, name), h("dd.text", null, value)];
  return h("dl", null, facts.map(row));
}
