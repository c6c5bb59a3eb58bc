// Requests to `fleet web`, and its streams.

const SILENCE_MS = 25_000; // the server sends a heartbeat every ten seconds
const RETRY_MS = 1000;

export const api = (board, ...parts) =>
  ["/api/b", ...[board, ...parts].map(encodeURIComponent)].join("/");

export async function get(url, options) {
  let response;
  try {
    response = await fetch(url, options);
  } catch {
    throw new Error("The server did not answer. Check that `fleet web` is running, and try again.");
  }
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const post = (url, body = {}) => get(url, { method: "POST", body: JSON.stringify(body) });

/**
 * Calls `onMessage(message, isFirst)` until the returned function is called. The first message of
 * each connection has the whole state. A hidden page lets go, since a browser allows a server only
 * six connections.
 */
export function listen(url, onMessage, onConnected = () => {}) {
  let source, timer;
  const stop = () => {
    source?.close();
    clearTimeout(timer);
  };
  const lost = () => {
    stop();
    onConnected(false);
    timer = setTimeout(connect, RETRY_MS);
  };
  function connect() {
    stop();
    if (document.hidden) return;
    let isFirst = true;
    source = new EventSource(url);
    source.onerror = lost;
    timer = setTimeout(lost, SILENCE_MS);
    source.onmessage = (event) => {
      clearTimeout(timer);
      timer = setTimeout(lost, SILENCE_MS);
      onMessage(JSON.parse(event.data), isFirst);
      if (isFirst) onConnected(true);
      isFirst = false;
    };
  }
  document.addEventListener("visibilitychange", connect);
  connect();
  return () => {
    stop();
    document.removeEventListener("visibilitychange", connect);
  };
}
