// The queries behind the views. A view names what it needs each time that it is drawn; a query runs
// only if its answer may have changed, and is cancelled once no view needs it.
import { runScript } from "./api.js";
import { redraw } from "./dom.js";
import { live } from "./live.js";

const LEAST_PAUSE_MS = 2000;
/** A query rests this many times as long as it ran, so that a slow one takes little of the agent. */
const REST_FOR_EACH_RUN = 20;
const PASSING_TROUBLES = ["away", "busy", "unavailable", "cancelled"];

/**
 * @typedef {object} Query
 * @property {SqlResult | null} result the last, which stays while the next is on its way
 * @property {Trouble | null} error
 * @property {AbortController | null} running
 * @property {string} asked
 * @property {unknown} version
 * @property {number} restsUntil
 * @property {boolean} isNeeded
 */

/** @type {Map<string, Query>} */
const queries = new Map();

/** @param {Query} query @param {string} text */
async function run(query, text) {
  query.running?.abort();
  const { signal } = (query.running = new AbortController());
  const start = performance.now();
  const reply = await runScript(text, { signal });
  if (signal.aborted) return;
  const now = performance.now();
  query.running = null;
  query.result = reply.results[0] ?? null;
  query.error = reply.error ?? null;
  query.restsUntil = now + Math.max(LEAST_PAUSE_MS, REST_FOR_EACH_RUN * (now - start));
  redraw();
}

/**
 * Runs at once if `text` or a definition has changed, and after a rest if `version` has.
 * @param {string} name
 * @param {string} text
 * @param {unknown} [version]
 */
export function need(name, text, version) {
  const query = queries.get(name) ?? {
    result: null,
    error: null,
    running: null,
    asked: "",
    version,
    restsUntil: 0,
    isNeeded: true,
  };
  queries.set(name, query);
  query.isNeeded = true;
  if (live.connection !== "live" || live.status?.state !== "running") return query;
  const asked = `${live.epoch} ${live.status.generation} ${text}`;
  const isOld = query.version !== version || PASSING_TROUBLES.includes(query.error?.code ?? "");
  const hasRested = !query.running && performance.now() >= query.restsUntil;
  if (asked !== query.asked || (isOld && hasRested)) {
    Object.assign(query, { asked, version });
    run(query, text);
  }
  return query;
}

/** @param {Query} query */
export function runAgain(query) {
  query.asked = "";
}

/** For the end of each draw. */
export function dropUnneeded() {
  for (const [name, query] of queries) {
    if (!query.isNeeded) {
      query.running?.abort();
      queries.delete(name);
    }
    query.isNeeded = false;
  }
}

/** Each row as an object, by the names of the columns. @param {SqlResult} result */
export function recordsOf({ columns, rows }) {
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, at) => [name, row[at]])));
}

/** A version that changes by itself. @param {number} seconds */
export const every = (seconds) => Math.floor(performance.now() / 1000 / seconds);
