// @ts-check
// Sends requests to the server, with the token. The token is kept in local storage and not in a cookie, because a
// browser would also send a cookie to this host's other ports.

const TOKEN = "greenrail-token";

/** The server refused the request. After any other error, the same request may work once the server can be used again. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {string} [stamp] The state of the run that refused.
   */
  constructor(message, stamp) {
    super(message);
    this.stamp = stamp;
  }
}

/**
 * The token or the one-time code in the address. It is stored only once the server has accepted it, so that an old
 * bookmark cannot replace the token that other tabs use.
 */
const query = new URLSearchParams(location.search);
const given = query.get("token") ?? query.get("code");
if (given) history.replaceState(null, "", location.pathname + location.hash);

async function signIn() {
  if (!given) return;
  const response = await fetch("api/token", { method: "POST", headers: { Authorization: `Bearer ${given}` } });
  if (response.ok) localStorage.setItem(TOKEN, (await response.json()).token);
}

/**
 * All requests wait for one exchange, because a code works only once.
 * @type {Promise<void> | undefined}
 */
let signingIn;

async function token() {
  signingIn ??= signIn();
  await signingIn.catch((error) => {
    signingIn = undefined;
    throw error;
  });
  return localStorage.getItem(TOKEN);
}

/**
 * @param {string} path
 * @param {RequestInit} init
 */
export async function request(path, init = {}) {
  const send = async () => {
    const headers = { Authorization: `Bearer ${await token()}`, "Content-Type": "application/json" };
    return fetch(`api${path}`, { ...init, headers });
  };
  const response = await send().catch(() => {
    throw new Error("No answer came from the server. Is greenrail serve still running? It is safe to try again.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    throw new Error("Open the address that greenrail serve printed: it holds the token, which is new at each start.");
  }
  const text = await response.text();
  if (response.headers.get("Content-Type") !== "application/json") {
    throw new Refusal(text || "There is nothing at this address.");
  }
  const { error, stamp } = JSON.parse(text);
  throw new Refusal(error.message, stamp);
}

/** @param {string} path */
export async function get(path) {
  return (await request(path)).json();
}

/**
 * @param {string} path
 * @param {object} body
 */
export async function post(path, body) {
  return (await request(path, { method: "POST", body: JSON.stringify(body) })).json();
}

/**
 * Gives each server-sent event until the stream ends. `EventSource` cannot send the token in a header.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(data: string) => void} onEvent
 */
export async function listen(path, signal, onEvent) {
  const reader = (await request(path, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk?.value && !signal.aborted; chunk = await reader?.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    // Each event is a whole page, so only the newest matters.
    const newest = lines.findLast((line) => line.startsWith("data:"));
    if (newest) onEvent(JSON.parse(newest.slice("data:".length)));
  }
}
