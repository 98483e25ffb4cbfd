// Calls to the agent. Paths are relative, so that a proxy may serve the console under any prefix.
import { forTab } from "./storage.js";

const STATUS_TIMEOUT_MS = 10_000;

/** What the console's own SQL means must not depend on the agent's --dialect. */
const OWN_SESSION = { dialect: "default", time_zone: "UTC" };

/** @type {Trouble} */
const NO_ANSWER = {
  code: "away",
  message: "the agent does not answer",
  hint: "Check that it is running, and its log.",
};

let token = forTab.get("token");

export const hasToken = () => token !== null;

/** @param {string | null} secret */
export function useToken(secret) {
  token = secret;
  forTab.set("token", secret);
}

/** A header is bytes, one to a character. @param {string} text */
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

/**
 * Never throws: whatever goes wrong is the body's `error`.
 * @param {string} path
 * @param {RequestInit} how
 * @returns {Promise<{ status: number, body: any }>}
 */
async function call(path, how) {
  /** @type {Record<string, string>} */
  const headers = how.body ? { "Content-Type": "application/json" } : {};
  if (token !== null) headers.Authorization = `Bearer ${asBytes(token)}`;
  try {
    const response = await fetch(path, { ...how, headers });
    const body = await response.json();
    if (response.ok || body.error?.message) return { status: response.status, body };
  } catch {
    // A proxy's error page comes to the same as no connection.
  }
  return { status: 0, body: { error: NO_ANSWER } };
}

/** @returns {Promise<{ status: number, body: AgentStatus & { error?: Trouble } }>} */
export function getStatus() {
  return call("v1/status", { signal: AbortSignal.timeout(STATUS_TIMEOUT_MS) });
}

/**
 * Aborting `signal` hangs up, which cancels the statement.
 * @param {string} text
 * @param {{ session?: SqlSession, maxRows?: number, signal?: AbortSignal, keepalive?: boolean }} [how]
 * @returns {Promise<ScriptReply>}
 */
export async function runScript(text, { session = OWN_SESSION, maxRows, ...how } = {}) {
  const request = JSON.stringify({ script: { text }, session, max_rows: maxRows });
  const { body } = await call("v1/script", { ...how, method: "POST", body: request });
  return { results: [], ...body };
}
