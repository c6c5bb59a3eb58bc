// Attachments, and the images that an agent was shown. An `img` or a link cannot send the token,
// so the page fetches each file itself.

import { h } from "./dom.js";
import { empty } from "./parts.js";
import { RETRY_MS, api, request } from "./server.js";
import { address, redraw } from "./state.js";

// By address. A file's name is a hash of its content, so an entry never goes stale.
const files = new Map();

const isImage = (path) => path.includes(".");

/** The file's `content` or an `error`, once it has come. An image's content is a local address. */
function loaded(board, path) {
  const url = api(board.name, "outputs", path);
  if (!files.has(url)) {
    files.set(url, {});
    request(url)
      .then((response) => (isImage(path) ? response.blob().then(localUrl) : response.text()))
      .then(
        (content) => files.set(url, { content }),
        (error) => {
          files.set(url, { error: error.message });
          if (error.status !== 404) setTimeout(() => files.delete(url), RETRY_MS);
        },
      )
      .then(redraw);
  }
  return files.get(url);
}

const localUrl = (blob) => URL.createObjectURL(blob);

export const image = (board, path, alt) =>
  isImage(path) && h("img", { src: loaded(board, path).content, alt });

export const fileLink = (board, { name, path }) =>
  h(
    "a",
    { href: address(board, "files", path), target: "_blank" },
    image(board, path, name) || name,
  );

export function fileView(board, path) {
  const { content, error } = loaded(board, path);
  if (content === undefined) return empty(error ?? "Loading…");
  return image(board, path, "The image") || h("pre", null, content);
}
