// The latest refreshes of a dynamic table or a job, as charts and as a list.
import { drawChart } from "./chart.js";
import { h } from "./dom.js";
import { count, duration, instant, roughly, timeOfDay, word } from "./format.js";
import { every, need, recordsOf } from "./queries.js";
import { sql } from "./sql_text.js";
import { badge, card, empty, listing, whenLoaded } from "./widgets.js";

/** @import { Health, PipelineNode } from "./pipeline.js" */
/** @typedef {Record<string, string | null>} Refresh */

const MOST_SHOWN = 100;
/** Idle and failed refreshes change nothing in the status. */
const REREAD_SECONDS = 10;

/** @param {Refresh} refresh @returns {Health} */
function outcomeOf({ state, mode }) {
  if (state === "FAILED") return { tone: "bad", label: "Failed" };
  if (state === "RUNNING") return { tone: "plain", label: "Running" };
  return { tone: mode === "NO_DATA" ? "plain" : "good", label: word(mode ?? "") };
}

/** The span of a run of idle refreshes is not time spent. @param {Refresh} refresh */
const didWork = ({ state, mode }) =>
  state === "FAILED" || (state === "SUCCEED" && mode !== "NO_DATA");

/** @param {Refresh} refresh */
const secondsOf = ({ micros }) => Number(micros) / 1e6;

/** @param {Refresh[]} refreshes newest first */
function charts(refreshes) {
  const worked = refreshes.filter(didWork).reverse();
  if (worked.length === 0) return null;
  /** @param {Refresh} refresh */
  const slotOf = ({ started }) => ({
    label: `${instant(Number(started))} UTC`,
    tick: timeOfDay(Number(started)),
    x: 0,
  });
  const time = drawChart({
    label: "Time of each refresh",
    shape: "Bars",
    series: ["took"],
    formatY: duration,
    legend: [
      ["series0", "Incremental"],
      ["series1", "Full"],
      ["bad", "Failed"],
    ],
    slots: worked.map((refresh) => ({
      ...slotOf(refresh),
      values: [{ y: secondsOf(refresh), text: duration(secondsOf(refresh)) }],
      style: refresh.state === "FAILED" ? "bad" : refresh.mode === "FULL" ? "series1" : "series0",
      notes: [refresh.error ?? refresh.reason ?? outcomeOf(refresh).label],
    })),
  });
  const rows = drawChart({
    label: "Rows of each refresh",
    shape: "Lines",
    series: ["Read", "Inserted", "Deleted"],
    formatY: roughly,
    slots: worked.map((refresh) => ({
      ...slotOf(refresh),
      values: [refresh.rows_read, refresh.rows_inserted, refresh.rows_deleted]
        .map(Number)
        .map((y) => ({ y, text: count(y) })),
    })),
  });
  return h(
    "div.columns",
    null,
    card("Time of each refresh", null, time),
    card("Rows of each refresh", null, h("div.coinciding", null, rows)),
  );
}

/** @param {Refresh[]} refreshes */
function list(refreshes) {
  /** @param {string} column @returns {(refresh: Refresh) => string} */
  const rows = (column) => (refresh) => (didWork(refresh) ? count(Number(refresh[column])) : "");
  /** @param {Refresh} refresh */
  const detail = ({ error, reason, refreshes: times, trigger }) =>
    error
      ? h("span.cause", null, error)
      : (reason ??
        (Number(times) > 1 ? `${count(Number(times))} times` : trigger === "MANUAL" && "by hand"));
  return listing("Refreshes", refreshes, [
    ["Started (UTC)", ({ started }) => instant(Number(started)), "moment"],
    ["Outcome", (refresh) => badge(outcomeOf(refresh))],
    ["Took", (refresh) => didWork(refresh) && duration(secondsOf(refresh)), "number"],
    ["Read", rows("rows_read"), "number"],
    ["Inserted", rows("rows_inserted"), "number"],
    ["Deleted", rows("rows_deleted"), "number"],
    ["Detail", detail, "prose quiet"],
  ]);
}

/** @param {PipelineNode} node */
export function historyPanel({ id, path: [schema, name], refresh, state }) {
  // A job may have the name of a table, so the id decides.
  const history = need(
    `history ${id}`,
    sql`SELECT epoch_ms(start_time) AS started, epoch_us(end_time) - epoch_us(start_time) AS micros, state,
      refresh_mode AS mode, refresh_mode_reason AS reason, refresh_trigger AS "trigger",
      error_message AS error, rows_read, rows_inserted, rows_deleted, refreshes
      FROM freshet.refresh_history
      WHERE schema_name = ${schema} AND name = ${name} AND ends_with(job_id, ${`-${id}`})
      ORDER BY start_time DESC LIMIT ${MOST_SHOWN}`,
    `${refresh?.last?.at} ${state} ${every(REREAD_SECONDS)}`,
  );
  return whenLoaded(history, (result) => {
    const refreshes = recordsOf(result);
    if (refreshes.length === 0)
      return h("div.card", null, empty("No refreshes", "None has run in the last seven days."));
    return [
      charts(refreshes),
      card("Latest refreshes", null, h("div.bounded", null, list(refreshes))),
    ];
  });
}
