// What a table or a job is: its SQL and columns, its refresh plan, and a sample of its rows.
import { h } from "./dom.js";
import { openInEditor } from "./editor_session.js";
import { count, duration } from "./format.js";
import { codeBlock } from "./highlight.js";
import { need, recordsOf, runAgain } from "./queries.js";
import { resultGrid } from "./result_grid.js";
import { sql } from "./sql_text.js";
import { button, card, empty, facts, listing, whenLoaded } from "./widgets.js";

/** @import { PipelineNode } from "./pipeline.js" */

const SAMPLE_ROWS = 100;

/** @type {Record<string, string | undefined>} */
const STEP_KINDS = {
  linear: "Works on the changed rows and their partners.",
  derived: "Stores nothing: readers run it over its input.",
  additive: "Merges the totals of the changed rows into their groups.",
  keyed: "Runs again on the keys that changed, and writes the difference.",
  top: "Holds the first rows, and takes in those that sort before them.",
  timed: "Computes the time that the watermark has newly passed.",
  bounded: "Is recomputed, from a few rows.",
  recomputed: "Is recomputed from all its input at each refresh.",
};

/** @param {SqlResult} result */
function columnList(result) {
  return listing("Columns", recordsOf(result), [
    ["Name", (column) => h("bdi.verbatim", null, column.column_name)],
    ["Type", (column) => h("span.verbatim", null, column.data_type), "quiet"],
    [
      "Notes",
      (column) =>
        [
          column.is_key === "true" && "primary key",
          column.nullable === "false" && "not null",
          column.extras,
          column.comment,
        ]
          .filter(Boolean)
          .join(", "),
      "quiet",
    ],
  ]);
}

/** @param {PipelineNode} node */
export function sqlPanel({ id, kind, path }) {
  const definition = need(
    `definition ${id}`,
    kind === "job" ? sql`SHOW CREATE JOB ${path}` : sql`SHOW CREATE TABLE ${path}`,
  );
  const text = definition.result?.rows[0]?.[0] ?? "";
  return h(
    "div.columns.uneven",
    null,
    card(
      "Definition",
      button("Open in the editor", () => openInEditor(text), { symbol: "code", off: !text }),
      whenLoaded(definition, () => codeBlock("Definition", text)),
    ),
    kind !== "job" &&
      card("Columns", null, whenLoaded(need(`columns ${id}`, sql`DESC ${path}`), columnList)),
  );
}

/** @param {Record<string, string | null>} step */
function stepView(step) {
  const last = [
    step.last_rule,
    step.last_rows_read !== null && `${count(Number(step.last_rows_read))} rows read`,
    step.last_ms !== null && duration(Number(step.last_ms) / 1000),
  ];
  return h(
    "li",
    null,
    h("span.step-number", null, step.step),
    h(
      "div",
      null,
      h(
        "h3",
        null,
        step.computes,
        h("span.badge", { class: step.kind === "recomputed" ? "late" : "plain" }, step.kind),
      ),
      h("p.quiet", null, STEP_KINDS[step.kind ?? ""]),
      facts([
        ["Reads", step.reads],
        ["Key", step.key && h("code", null, step.key)],
        ["Stored rows", step.stored_rows && count(Number(step.stored_rows))],
        ["Costs more when", step.reads_more_when],
        ["Last refresh", last.filter(Boolean).join(", ")],
      ]),
    ),
  );
}

/** @param {PipelineNode} node */
export function planPanel({ id, kind, path, refresh }) {
  const plan = need(
    `plan ${id}`,
    kind === "job" ? sql`EXPLAIN REFRESH JOB ${path}` : sql`EXPLAIN REFRESH ${path}`,
    refresh?.last?.at,
  );
  return card(
    ["Refresh plan", h("small", null, "the steps, in the order in which they run")],
    null,
    whenLoaded(plan, (result) => h("ol.steps", null, recordsOf(result).map(stepView))),
  );
}

/** It holds still until it is asked again, so that it can be read. @param {PipelineNode} node */
export function samplePanel({ id, path }) {
  const sample = need(`sample ${id}`, sql`SELECT * FROM ${path} LIMIT ${SAMPLE_ROWS}`);
  return card(
    ["Sample", h("small", null, `up to ${SAMPLE_ROWS} rows, in no order`)],
    button("Read again", () => runAgain(sample), {
      symbol: "refresh",
      off: Boolean(sample.running),
    }),
    whenLoaded(sample, (result) =>
      result.rows.length
        ? resultGrid("Sample", result)
        : empty("No rows", "The table is empty at the moment."),
    ),
  );
}
