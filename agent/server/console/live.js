// Polls /v1/status, which waits for no refresh or query, and remembers the last few minutes.
import { getStatus, hasToken, useToken } from "./api.js";
import { redraw } from "./dom.js";
import { nodesOf } from "./pipeline.js";

const PERIOD_MS = 1000;
const NODES_FOR_EACH_PERIOD = 100;
const KEPT_MS = 180_000;
const RATE_WINDOW_MS = 5000;

/** @typedef {{ time: number, lag: number | null, ingested: number }} Sample */

export const live = {
  /** @type {"connecting" | "live" | "away" | "locked"} */
  connection: "connecting",
  /** The last that came, which is old while the agent is away. @type {AgentStatus | null} */
  status: null,
  /** @type {import("./pipeline.js").PipelineNode[]} */
  nodes: [],
  /** @type {Trouble | null} */
  trouble: null,
  /** Rises when the console has changed something, or may have missed a change. */
  epoch: 0,
};

/** @type {Map<number, Sample[]>} */
let samples = new Map();
let timer = 0;
let lastPoll = 0;

/** @param {number} id */
export const samplesOf = (id) => samples.get(id) ?? [];

export const mayWrite = () => live.status?.read_only === false;

/** Rows a second, or null until there are two samples. @param {number} id */
export function ingestRate(id) {
  const all = samplesOf(id);
  const last = all[all.length - 1];
  const first = all.findLast(({ time }) => last.time - time >= RATE_WINDOW_MS) ?? all[0];
  if (first === last || last.time <= first.time || last.ingested < first.ingested) return null;
  return ((last.ingested - first.ingested) * 1000) / (last.time - first.time);
}

/** @param {AgentStatus} status */
function accept(status) {
  if (live.connection !== "live") {
    live.epoch++;
    samples.clear();
  }
  Object.assign(live, { connection: "live", status, nodes: nodesOf(status), trouble: null });
  const now = Date.parse(status.time);
  samples = new Map(
    live.nodes.map(({ id, lag_seconds: lag, table }) => [
      id,
      [
        ...samplesOf(id).filter(({ time }) => time < now && now - time < KEPT_MS),
        { time: now, lag, ingested: table?.source?.ingested_rows ?? 0 },
      ],
    ]),
  );
}

/** @param {Trouble | null} trouble */
function lock(trouble) {
  useToken(null);
  Object.assign(live, { connection: "locked", status: null, nodes: [], trouble });
}

/** Asks now, and then goes on for as long as the page can be seen. */
export async function poll() {
  clearTimeout(timer);
  const own = ++lastPoll;
  const { status, body } = await getStatus();
  if (own !== lastPoll) return;
  if (!body.error) accept(body);
  else if (status === 401 || (status === 403 && hasToken())) lock(hasToken() ? body.error : null);
  else Object.assign(live, { connection: "away", trouble: body.error });
  redraw();
  if (live.connection === "locked" || document.hidden) return;
  timer = setTimeout(poll, PERIOD_MS * Math.max(1, live.nodes.length / NODES_FOR_EACH_PERIOD));
}

export function noteChange() {
  live.epoch++;
  return poll();
}
