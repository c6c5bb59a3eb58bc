// Adding or editing a card, and adding a group of cards from a template.

import { isSending, send } from "./act.js";
import { submitOnControlEnter } from "./dialogs.js";
import { h } from "./dom.js";
import { draftOf } from "./drafts.js";
import { image } from "./outputs.js";
import { button, count, link, loaded, prose, tabs } from "./parts.js";
import { api, get } from "./server.js";
import { address, go, query, redraw } from "./state.js";
import { read, whileShown } from "./views.js";

// For each kind of field that has one box: its element, and that element's attributes.
const BOXES = {
  line: ["input", {}],
  text: ["textarea", { rows: 6, placeholder: "Markdown. You can paste an image here." }],
  name: ["input", { autocapitalize: "off" }],
  number: ["input", { inputmode: "numeric" }],
  cards: ["input", { list: "cards", autocapitalize: "off", placeholder: "Their ids" }],
};
const TEMPLATE = ["each", "pilot"];
const PLACES = { add: "Add a card", group: "Add a group" };

// By the form's address: the uploads under way. They go on if the person leaves the form.
const uploads = new Map();

export function formView(board, id) {
  const kind = id ? "edit" : query("group") === null ? "add" : "group";
  return loaded(read(board, id ? ["cards", id, "form"] : "form"), ({ fields, values }) => {
    const title = PLACES[kind] ?? `Edit ${id}`;
    const key = `${board.name} ${title}`;
    if (!uploads.has(key)) uploads.set(key, new Set());
    const form = {
      board,
      id,
      kind,
      title,
      fields,
      saved: values,
      url: id ? api(board.name, "cards", id, "edit") : api(board.name, "add"),
      draft: draftOf(board, title, values),
      uploads: uploads.get(key),
      status: whileShown(key, () => ({ errors: [] })),
    };
    return drawn(form);
  });
}

function drawn(form) {
  const { board, id, kind, title, draft, status } = form;
  const back = id ? address(board, "cards", id) : address(board, "board");
  const own = form.fields.filter((each) => !TEMPLATE.includes(each.name));
  const fields = (test) => own.filter(test).map((each) => field(form, each));
  const isChanged = (each) => each.is_rare && each.name in draft.edit.fields;
  status.isOpen ||= own.some(isChanged);
  // Text that is copied from a document often comes with a picture of itself.
  const onpaste = ({ clipboardData: pasted }) =>
    void (!pasted.getData("text/plain") && attach(form, pasted.files));
  const onsubmit = (event) => {
    event.preventDefault();
    save(form);
  };
  const isBusy = status.isSaving || isSending(form.url);
  return [
    h("h1", null, title),
    !id &&
      tabs("What to add", [
        ["One card", address(board, "add"), kind === "add"],
        ["A card for each file or item", `${address(board, "add")}?group`, kind === "group"],
      ]),
    h(
      "form.card-form",
      { key: kind, onsubmit, onpaste, onkeydown: submitOnControlEnter },
      kind === "group" && template(form),
      fields((each) => !each.is_rare && each.kind !== "flag"),
      h(
        "details.more",
        { key: "more", open: status.isOpen },
        h("summary", null, "More"),
        h(
          "div",
          null,
          fields((each) => each.is_rare),
        ),
      ),
      fields((each) => !each.is_rare && each.kind === "flag"),
      h(
        "div.form-end",
        { key: "end" },
        h("div.error", { role: "alert" }, status.errors.map(prose)),
        h(
          "div.buttons",
          null,
          h("button.primary", { "aria-disabled": isBusy && "true" }, "Save"),
          draft.isDirty
            ? button("Discard", () => draft.discard() && go(back))
            : link("Close", back),
          form.uploads.size > 0 &&
            h("span.note", null, `Uploading ${count(form.uploads.size, "file")}…`),
          draft.mark(),
        ),
      ),
      h(
        "datalist",
        { key: "cards", id: "cards" },
        [...board.cards.values()]
          .slice(-200)
          .map((each) => h("option", { value: each.id }, each.title)),
      ),
    ),
  ];
}

function template(form) {
  const help =
    "A glob such as src/*.py, or one item on each line. In the fields below, {item} stands for it.";
  return h(
    "div.template",
    { key: "template" },
    labelled(
      "Each",
      help,
      h("textarea.code", { rows: 2, required: true, autofocus: true, ...form.draft.bind("each") }),
    ),
    field(
      form,
      form.fields.find((each) => each.name === "pilot"),
    ),
  );
}

const labelled = (label, help, box) =>
  h("label", null, h("span", null, label, " ", h("span.note", null, help)), box);

function field(form, each) {
  const build = { flag: tick, files: picker, lines: list }[each.kind] ?? box;
  const props = { key: each.name, class: `is-${each.kind}` };
  return h("div.field", props, build(form, each), conflict(form, each));
}

function box({ board, draft, kind: place }, { name, kind, label, help }) {
  const [tag, more] = BOXES[kind];
  const placeholder = name === "base" && board.base;
  const autofocus = name === "title" && place !== "group";
  return labelled(label, help, h(tag, { placeholder, autofocus, ...more, ...draft.bind(name) }));
}

function tick({ draft }, { name, help }) {
  const onchange = ({ target }) => draft.set({ [name]: target.checked });
  const props = { name, type: "checkbox", checked: draft.values[name], onchange };
  return h("label.tick", null, h("input", props), help);
}

/** A box for each item, since an item may have several lines, and an empty one for the next. */
function list({ draft }, { name, label, help }) {
  const items = draft.values[name];
  const item = (value, n) => {
    const oninput = ({ target }) => {
      const typed = Object.assign([...draft.values[name]], { [n]: target.value });
      draft.set({ [name]: typed.slice(0, typed.findLastIndex(Boolean) + 1) });
    };
    const props = { name, value, oninput, rows: value.split("\n").length, spellcheck: "false" };
    return h("textarea.code", {
      ...props,
      autocapitalize: "off",
      "aria-label": `${label} ${n + 1}`,
    });
  };
  return h(
    "fieldset",
    null,
    h(
      "legend",
      null,
      label,
      " ",
      h("span.note", null, help.replace("on each line", "in each box")),
    ),
    [...items, ""].map(item),
  );
}

function picker(form, { name, label, help }) {
  const { board, draft } = form;
  const onchange = ({ target }) => {
    attach(form, target.files);
    target.value = "";
  };
  const attachment = (each, n) =>
    h(
      "span.attachment",
      null,
      image(board, each.path, ""),
      button(`Remove ${each.name}`, () =>
        draft.set({ [name]: draft.values[name].toSpliced(n, 1) }),
      ),
    );
  return [
    labelled(label, help, h("input", { name, type: "file", multiple: true, onchange })),
    h("div.attachments", null, draft.values[name].map(attachment)),
  ];
}

function conflict({ draft, saved }, { name }) {
  if (!draft.hasConflict(name)) return null;
  const theirs = [saved[name]].flat().map((each) => each.name ?? String(each));
  return h(
    "div.callout.needs",
    null,
    h("p", null, "This was changed elsewhere while you were editing. It is now:"),
    h("pre", null, theirs.join("\n") || "(empty)"),
    h(
      "div.buttons",
      null,
      button("Keep mine", () => draft.keepMine(name)),
      button("Take theirs", () => draft.set({ [name]: saved[name] })),
    ),
  );
}

function attach({ board, draft, uploads, status }, files) {
  for (const file of files) {
    const url = `${api(board.name, "attachments")}?${new URLSearchParams({ name: file.name })}`;
    const upload = get(url, { method: "POST", body: file })
      .then((added) => !draft.set({ attachments: [...draft.values.attachments, added] }))
      .catch((error) => void status.errors.push(`${file.name} was not attached. ${error.message}`))
      .finally(() => {
        uploads.delete(upload);
        redraw();
      });
    uploads.add(upload);
  }
  redraw();
}

/** Waits for the uploads, and saves nothing if one of them fails. */
async function save({ board, kind, url, draft, uploads, status }) {
  if (status.isSaving) return;
  Object.assign(status, { isSaving: true, errors: [] });
  redraw();
  try {
    while (uploads.size > 0) if (!(await Promise.all(uploads)).every(Boolean)) return;
    const { fields, began } = draft.edit;
    const { cards } = await send(url, { fields: tidied(fields), began }, draft);
    draft.clear();
    go(kind === "group" ? address(board, "groups") : address(board, "cards", cards[0]));
  } catch (error) {
    status.errors.push(error.message);
  } finally {
    status.isSaving = false;
    redraw();
  }
}

function tidied(fields) {
  const lines = fields.each?.trim().split(/\s*\n\s*/);
  const all = Object.entries({ ...fields, ...(lines?.length > 1 && { each: lines }) });
  const isFilled = (item) => typeof item !== "string" || item.trim();
  return Object.fromEntries(
    all.map(([name, value]) => [name, Array.isArray(value) ? value.filter(isFilled) : value]),
  );
}
