// The files of the diff, under their folders, in the order in which they are read.

import { h } from "../dom.js";
import { fileId, reveal } from "./moving.js";

export const lineCounts = ({ added, removed }) =>
  h(
    "span.line-counts",
    null,
    added > 0 && h("span.added", null, `+${added.toLocaleString()}`),
    removed > 0 && h("span.removed", null, `−${removed.toLocaleString()}`),
  );

const folderOf = (file) => file?.path.slice(0, file.path.lastIndexOf("/") + 1) ?? "";

export function fileTree(page) {
  const { data, viewed } = page.diff;
  if (!data?.files.length) return null;
  const item = (file, n) => {
    const folder = folderOf(file);
    const isFirst = folder !== folderOf(data.files[n - 1]);
    const hasDoubt = data.findings.some((each) => each.path === file.path && each.isDoubt);
    return [
      isFirst && folder && h("li.folder", { key: `above ${file.path}` }, folder),
      h(
        "li",
        { key: file.path, class: folder && "in-folder" },
        h("input", {
          type: "checkbox",
          "aria-label": `Viewed ${file.path}`,
          checked: viewed.has(file),
          onchange: ({ target }) => viewed.set(file, target.checked),
        }),
        h(
          "button",
          { title: file.path, onclick: () => reveal(page, fileId(file)) },
          h("span.name", { class: file.folded && "note" }, file.path.slice(folder.length)),
          hasDoubt && h("span.dot.needs", { role: "img", "aria-label": "with a doubt" }),
          lineCounts(file),
        ),
      ),
    ];
  };
  const seen = `${data.files.filter(viewed.has).length} of ${data.files.length} viewed`;
  return h(
    "nav.tree",
    { key: "tree", "aria-label": "Files" },
    h("h2", null, "Files", h("span.note", null, seen)),
    h("ul", null, data.files.map(item)),
  );
}
