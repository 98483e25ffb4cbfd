// A table or a job at a glance: its figures, its lag as it moves, and its neighbours.
import { drawChart } from "./chart.js";
import { h } from "./dom.js";
import { count, duration, instant, timeOfDay, UNKNOWN, word } from "./format.js";
import { graph } from "./graph.js";
import { live, samplesOf } from "./live.js";
import { rowsOf, sendsRows } from "./pipeline.js";
import { partitionList, sourceTiles } from "./sources_view.js";
import { card, facts, tile } from "./widgets.js";

/** @import { PipelineNode } from "./pipeline.js" */

const MOST_CARDS = 8;

/** @param {PipelineNode} node */
function figures(node) {
  const { lag_seconds: lag, target_lag_seconds: target, refresh, table, job } = node;
  const last = refresh?.last;
  const rows = rowsOf(node);
  return h(
    "dl.tiles",
    null,
    lag !== null &&
      tile(
        "Lag",
        duration(lag),
        target === null ? "it has no target" : `target ${duration(target)}`,
        target === null ? undefined : lag > target ? "late" : "good",
      ),
    rows !== null && tile("Rows", count(rows), sendsRows(node) ? "changes delivered" : "stored"),
    table?.source && sourceTiles(node, table.source),
    refresh && [
      tile(
        "Last refresh",
        last ? duration(last.duration_seconds) : UNKNOWN,
        last
          ? `${last.mode.toLowerCase()}, ${duration(last.age_seconds)} ago`
          : "none since the agent started",
      ),
      tile(
        "To read",
        count(refresh.pending_rows),
        refresh.running ? "refreshing now" : "changes in its inputs",
      ),
    ],
    job && tile("To deliver", count(job.pending_rows), "changes that its target lacks"),
  );
}

/** @param {PipelineNode} node */
function lagChart({ id, target_lag_seconds: target }) {
  const slots = samplesOf(id).flatMap(({ time, lag }) =>
    lag === null
      ? []
      : { label: `${timeOfDay(time)} UTC`, x: time, values: [{ y: lag, text: duration(lag) }] },
  );
  if (slots.length === 0) return null;
  const rule = target === null ? undefined : { y: target, label: `target ${duration(target)}` };
  return card(
    ["Lag", h("small", null, "while this page has been open")],
    null,
    drawChart({
      label: "Lag",
      shape: "Lines",
      series: ["lag"],
      slots,
      rule,
      formatX: timeOfDay,
      formatY: duration,
    }),
  );
}

/** @param {PipelineNode} node */
function details({
  kind,
  path,
  description,
  data_timestamp: timestamp,
  lag_seconds: lag,
  refresh,
  table,
  job,
}) {
  return facts([
    ["Kind", description],
    ["Schema", h("bdi", null, path[0])],
    [
      "Reflects",
      timestamp ? `${instant(timestamp)} UTC` : lag !== null && "Its sources have yet to catch up",
    ],
    ["Watermark", table?.watermark && instant(table.watermark)],
    ["Refresh mode", refresh && word(refresh.mode)],
    ["Recomputes", refresh?.mode_reason],
    ["Pool", refresh?.pool],
    ["Data version", kind === "dynamic" && count(refresh?.data_version)],
    ["Not taken back", job?.unapplied_rows && `${count(job.unapplied_rows)} rows`],
  ]);
}

/** @param {PipelineNode} node */
export function overviewPanel(node) {
  const near = live.nodes.filter(
    (each) => each === node || node.upstream.includes(each) || node.downstream.includes(each),
  );
  const source = node.table?.source;
  return [
    figures(node),
    h("div.columns.uneven", null, lagChart(node), card("Details", null, details(node))),
    source && card("Partitions", null, partitionList(node, source)),
    near.length > 1 &&
      card(
        "Inputs and readers",
        null,
        graph(near, { compact: near.length > MOST_CARDS, marked: [node] }),
      ),
  ];
}
