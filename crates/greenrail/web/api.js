// @ts-check
// Sends requests to the server, with the token. The token is kept in local storage and not in a cookie, because a
// browser would also send a cookie to this host's other ports.

const TOKEN = "greenrail-token";

const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem(TOKEN, given);
  history.replaceState(null, "", location.pathname + location.hash);
}

/** The server answered with an error. Other errors mean that there was no answer at all. */
export class Refusal extends Error {}

/**
 * @param {string} path
 * @param {RequestInit} init
 */
async function request(path, init) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN)}`, "Content-Type": "application/json" };
  const response = await fetch(`api${path}`, { ...init, headers }).catch(() => {
    throw new Error("The server cannot be reached. Is greenrail serve still running?");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    throw new Refusal("Open the address that greenrail serve printed: it holds the token, which is new at each start.");
  }
  const text = await response.text();
  const isJson = response.headers.get("Content-Type") === "application/json";
  throw new Refusal(isJson ? JSON.parse(text).error.message : text || "There is nothing at this address.");
}

/** @param {string} path */
export async function get(path) {
  return (await request(path, {})).json();
}

/**
 * @param {string} path
 * @param {object} body
 */
export async function post(path, body) {
  await request(path, { method: "POST", body: JSON.stringify(body) });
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
