// Requests to `fleet web`, and its streams.

import { stored } from "./storage.js";

const SILENCE_MS = 25_000; // the server sends a heartbeat every ten seconds
export const RETRY_MS = 1000;
const NO_ANSWER = "The server did not answer. Check that fleet web is running, and try again.";

// The token is kept in storage, which belongs to one origin. A cookie would go to every port.
const tokens = stored("token");
// A link's token replaces the stored one only once the server has accepted it.
let linked = new URLSearchParams(location.search).get("token");

export const tryToken = (token) => (linked = token);

function settle(token, isAccepted) {
  if (token !== linked) return;
  if (isAccepted) tokens.set(token);
  linked = null;
  const url = new URL(location);
  url.searchParams.delete("token");
  history.replaceState(history.state, "", url);
}

export const api = (board, ...parts) =>
  ["/api/b", ...[board, ...parts].map(encodeURIComponent)].join("/");

/** Returns the response, or throws an error with its text and its `status`. */
export async function request(url, options) {
  // Read each time, since another tab may have opened the link of a restarted server.
  const token = linked ?? tokens.get() ?? "";
  const headers = { ...options?.headers, Authorization: `Bearer ${encodeURIComponent(token)}` };
  let response;
  try {
    response = await fetch(url, { ...options, headers });
  } catch {
    throw new Error(NO_ANSWER);
  }
  settle(token, response.status !== 401);
  if (response.ok) return response;
  throw Object.assign(new Error(await response.text()), { status: response.status });
}

export const get = async (url, options) => (await request(url, options)).json();

/**
 * Calls `onMessage(message, isFirst)` until the returned function is called. The first message of
 * each connection has the whole state. A hidden page lets go, since a browser allows a server only
 * six connections. `onLost` gets the error that ended a connection.
 */
export function listen(url, onMessage, onLost = () => {}) {
  let connection, timer;
  const stop = () => {
    connection?.abort();
    clearTimeout(timer);
  };
  const after = (delay, then) => {
    clearTimeout(timer);
    timer = setTimeout(then, delay);
  };
  const lost = (error = new Error(NO_ANSWER)) => {
    stop();
    onLost(error);
    after(RETRY_MS, connect);
  };
  async function connect() {
    stop();
    if (document.hidden) return;
    const { signal } = (connection = new AbortController());
    let [isFirst, failure] = [true, undefined];
    after(SILENCE_MS, lost);
    try {
      for await (const message of messages(await request(url, { signal }))) {
        if (signal.aborted) return;
        after(SILENCE_MS, lost);
        onMessage(message, isFirst);
        isFirst = false;
      }
    } catch (error) {
      failure = error;
    }
    if (!signal.aborted) lost(failure);
  }
  document.addEventListener("visibilitychange", connect);
  connect();
  return () => {
    stop();
    document.removeEventListener("visibilitychange", connect);
  };
}

/** Reads server-sent events of one line each. An `EventSource` cannot send the token. */
async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part; !(part = await reader.read()).done;) {
    const lines = part.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}
