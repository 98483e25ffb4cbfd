// The agent's status as a graph, in which tables and jobs are both nodes, and how each is doing.
import { word } from "./format.js";

/** @typedef {"good" | "late" | "bad" | "paused" | "plain"} Tone */
/** @typedef {{ tone: Tone, label: string }} Health */
/**
 * @typedef {FlowStatus & {
 *   kind: "source" | "dynamic" | "job" | "sink" | "lookup" | "table",
 *   description: string,
 *   health: Health,
 *   table: TableStatus | null,
 *   job: JobStatus | null,
 *   upstream: PipelineNode[],
 *   downstream: PipelineNode[],
 * }} PipelineNode
 */

/** @param {FlowStatus} flow @param {TableStatus | null} table @returns {Health} */
function healthOf(flow, table) {
  const { state, lag_seconds: lag, target_lag_seconds: target } = flow;
  if (["FAILING", "FAILED", "RETRYING"].includes(state)) return { tone: "bad", label: word(state) };
  if (["SUSPENDED", "STOPPED"].includes(state)) return { tone: "paused", label: word(state) };
  if (flow.refresh?.waiting_for) return { tone: "late", label: "Waiting" };
  if (table?.source?.snapshot) return { tone: "late", label: "Snapshot" };
  if (state === "FINISHED") return { tone: "good", label: "Finished" };
  if (state === "IDLE" || state === "STARTING") return { tone: "plain", label: word(state) };
  if (lag !== null && target !== null)
    return lag > target ? { tone: "late", label: "Late" } : { tone: "good", label: "Fresh" };
  if (table?.source)
    return flow.data_timestamp
      ? { tone: "good", label: "Running" }
      : { tone: "late", label: "Catching up" };
  return { tone: "plain", label: flow.refresh ? "On demand" : "Current" };
}

/** @param {TableStatus} table @returns {PipelineNode["kind"]} */
function kindOf(table) {
  if (table.source) return "source";
  if (table.sink) return "sink";
  if (table.role === "lookup") return "lookup";
  return table.role === "dynamic table" ? "dynamic" : "table";
}

/** @param {FlowStatus} flow @param {TableStatus | null} table @param {JobStatus | null} job
 * @returns {PipelineNode} */
function nodeOf(flow, table, job) {
  const connector = (table?.source ?? table?.sink)?.connector;
  return {
    ...flow,
    // A job's target reads through its jobs.
    input_ids: table?.jobs.length ? table.jobs.map(({ id }) => id) : flow.input_ids,
    kind: table ? kindOf(table) : "job",
    description: [connector, table?.role ?? "job"].filter(Boolean).join(" "),
    health: healthOf(flow, table),
    table,
    job,
    upstream: [],
    downstream: [],
  };
}

/** @param {AgentStatus} status */
export function nodesOf(status) {
  const nodes = status.tables.flatMap((table) => [
    ...table.jobs.map((job) => nodeOf(job, null, job)),
    nodeOf(table, table, null),
  ]);
  const byId = new Map(nodes.map((node) => [node.id, node]));
  for (const node of nodes) {
    node.upstream = [...new Set(node.input_ids)].flatMap((id) => byId.get(id) ?? []);
    for (const input of node.upstream) input.downstream.push(node);
  }
  return nodes;
}

/** The nodes, with all that feeds them and all that they feed. @param {PipelineNode[]} nodes */
export function lineageOf(nodes) {
  /** @param {"upstream" | "downstream"} direction */
  const reach = (direction) => {
    const found = new Set(nodes);
    for (const node of found) for (const next of node[direction]) found.add(next);
    return found;
  };
  return new Set([...reach("upstream"), ...reach("downstream")]);
}

/** A target only repeats the error of its job. @param {PipelineNode} node */
export const failsByItself = (node) =>
  node.health.tone === "bad" && !(node.state === "FAILING" && node.table?.jobs.length);

/** @param {PipelineNode} node */
export const storesRows = (node) => ["source", "dynamic", "table"].includes(node.kind);

/** Its rows, or those that it has been sent. @param {PipelineNode} node */
export function rowsOf({ kind, job, table }) {
  if (!table) return job?.delivered_rows ?? null;
  if (kind === "sink") return table.jobs.reduce((sum, each) => sum + each.delivered_rows, 0);
  return kind === "lookup" ? null : table.rows;
}

/** @param {PipelineNode} node */
export const sendsRows = ({ kind }) => kind === "job" || kind === "sink";
