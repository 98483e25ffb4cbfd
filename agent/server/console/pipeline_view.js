// The front page: totals, what is failing, and the pipeline as a graph or a list.
import { suspendOrResume } from "./actions.js";
import { deadLetterTotal } from "./dead_letters_view.js";
import { h } from "./dom.js";
import { openInEditor } from "./editor_session.js";
import { bytes, count, counted, duration, roughly, UNKNOWN, word } from "./format.js";
import { graph } from "./graph.js";
import { codeBlock } from "./highlight.js";
import { ingestRate, live, mayWrite } from "./live.js";
import { failsByItself, lineageOf, rowsOf } from "./pipeline.js";
import { linkTo } from "./route.js";
import { sql } from "./sql_text.js";
import {
  badge,
  button,
  callout,
  card,
  empty,
  heading,
  lagMeter,
  listing,
  nodeLink,
  segments,
  tile,
} from "./widgets.js";

/** @import { PipelineNode } from "./pipeline.js" */

export const FILTER_ID = "filter";
const MOST_CARDS = 24;
const MOST_CAUSES = 3;
const TONES_BY_URGENCY = ["bad", "late", "paused", "good", "plain"];
const FIRST_PIPELINE = `CREATE TABLE clicks (page INT, clicked_at TIMESTAMP(3)) WITH (
  'connector' = 'datagen', 'rows-per-second' = '20', 'retention' = '1 h',
  'fields.page.min' = '1', 'fields.page.max' = '8');

CREATE DYNAMIC TABLE clicks_by_page TARGET_LAG = '5 seconds' AS
SELECT page, count(*) AS clicks FROM clicks GROUP BY page;`;

let filter = "";
/** @type {"All" | "Problems"} */
let scope = "All";
/** Null leaves it to the pipeline's size. @type {"Cards" | "Compact" | "List" | null} */
let chosenLook = null;

/** @param {PipelineNode} node */
const hasProblem = ({ health }) => ["bad", "late", "paused"].includes(health.tone);

/** @param {(number | null | undefined)[]} values */
function sumOfKnown(values) {
  const known = values.filter((value) => typeof value === "number");
  return known.length ? known.reduce((sum, value) => sum + value) : null;
}

/** @param {AgentStatus} status */
function totals({ storage }) {
  const { nodes } = live;
  const timed = nodes.filter((node) => node.target_lag_seconds !== null);
  const fresh = timed.filter(
    (node) => (node.lag_seconds ?? Infinity) <= (node.target_lag_seconds ?? 0),
  ).length;
  const failing = nodes.filter(failsByItself).length;
  const paused = nodes.filter(({ health }) => health.tone === "paused").length;
  const sources = nodes.filter(({ kind }) => kind === "source");
  const rate = sumOfKnown(sources.map(({ id }) => ingestRate(id)));
  const behind = sumOfKnown(sources.map(({ table }) => table?.source?.lag_messages));
  const letters = deadLetterTotal();
  return h(
    "dl.tiles",
    null,
    tile(
      "Within target",
      timed.length ? `${fresh} of ${timed.length}` : UNKNOWN,
      !timed.length
        ? "nothing has a target lag"
        : fresh < timed.length
          ? `${timed.length - fresh} behind`
          : "all fresh",
      !timed.length ? undefined : fresh < timed.length ? "late" : "good",
    ),
    tile(
      "Failing",
      failing,
      paused ? `and ${paused} suspended` : `of ${nodes.length} tables and jobs`,
      failing ? "bad" : undefined,
    ),
    tile(
      "Ingest",
      rate === null ? UNKNOWN : [roughly(rate), h("small", null, "rows/s")],
      behind === null ? counted(sources.length, "source") : `${count(behind)} waiting`,
    ),
    tile(
      "Dead letters",
      count(letters),
      letters ? h("a", { href: linkTo("dead-letters") }, "See why") : "none to replay",
    ),
    tile(
      "Storage",
      bytes(storage.bytes),
      `${bytes(storage.disk_free_bytes)} free`,
      storage.disk_low ? "bad" : undefined,
    ),
  );
}

function causes() {
  const failing = live.nodes.filter(failsByItself);
  const more = failing.length - MOST_CAUSES;
  return h(
    "div.stack",
    { role: "alert", "aria-label": "Failures" },
    failing
      .slice(0, MOST_CAUSES)
      .map((node) =>
        h(
          "div",
          { key: node.id },
          callout(
            "bad",
            [nodeLink(node), ` ${node.state === "FAILED" ? "has failed" : "is failing"}`],
            h("p.verbatim", null, node.error?.message),
            node.error?.hint && h("p", null, node.error.hint),
          ),
        ),
      ),
    more > 0 &&
      h(
        "div",
        null,
        button(`Show ${more} more`, () => ([scope, chosenLook] = ["Problems", "List"])),
      ),
  );
}

/** @param {PipelineNode[]} nodes */
function list(nodes) {
  const urgency = (/** @type {PipelineNode} */ { health }) => TONES_BY_URGENCY.indexOf(health.tone);
  return listing(
    "Tables and jobs",
    nodes.toSorted(
      (one, other) =>
        urgency(one) - urgency(other) ||
        one.name.localeCompare(other.name, "en", { numeric: true }),
    ),
    [
      ["Name", (node) => [nodeLink(node), node.error && h("div.cause", null, node.error.message)]],
      ["Kind", ({ description }) => description, "quiet"],
      ["State", ({ health }) => badge(health)],
      ["Lag", (node) => duration(node.lag_seconds), "number steady"],
      ["", lagMeter, "gauge"],
      ["Target", (node) => duration(node.target_lag_seconds), "number"],
      ["Rows", (node) => count(rowsOf(node)), "number"],
      [
        "Last refresh",
        ({ refresh }) => duration(refresh?.last?.duration_seconds ?? null),
        "number",
      ],
    ],
    ({ id }) => id,
  );
}

function flow() {
  const wanted = filter.trim().toLowerCase();
  const isNarrowed = wanted !== "" || scope === "Problems";
  const matches = live.nodes.filter(
    (node) => node.name.toLowerCase().includes(wanted) && (scope === "All" || hasProblem(node)),
  );
  const lineage = lineageOf(matches);
  const shown = live.nodes.filter((node) => lineage.has(node));
  const look = chosenLook ?? (shown.length > MOST_CARDS ? "Compact" : "Cards");
  const search = h("input", {
    id: FILTER_ID,
    type: "search",
    "aria-label": "Filter by name",
    "aria-keyshortcuts": "/",
    placeholder: "Filter by name",
    value: filter,
    oninput: (/** @type {{ target: HTMLInputElement }} */ { target }) => (filter = target.value),
  });
  return card(
    ["Flow", isNarrowed && h("small", null, `${matches.length} of ${live.nodes.length} match`)],
    [
      search,
      segments("Show", ["All", "Problems"], scope, (choice) => (scope = choice)),
      segments("Look", ["Cards", "Compact", "List"], look, (choice) => (chosenLook = choice)),
    ],
    matches.length === 0
      ? empty(
          wanted ? "No name matches" : "No problems",
          wanted ? "Try a shorter filter." : "Nothing is failing, late or suspended.",
        )
      : look === "List"
        ? [list(matches)]
        : graph(shown, { compact: look === "Compact", marked: isNarrowed ? matches : [] }),
  );
}

/** @param {AgentStatus["tasks"]} tasks */
function taskList(tasks) {
  return card(
    "Tasks",
    null,
    listing(
      "Tasks",
      tasks,
      [
        ["Name", ({ name }) => h("bdi", null, name)],
        ["Schedule", ({ schedule }) => schedule],
        [
          "State",
          ({ state }) =>
            badge({ tone: state === "ACTIVE" ? "plain" : "paused", label: word(state) }),
        ],
        [
          "",
          ({ name, path, state }) =>
            suspendOrResume(sql`ALTER TASK ${path}`, name, state !== "ACTIVE"),
          "number",
        ],
      ],
      ({ id }) => id,
    ),
  );
}

function noTables() {
  return h(
    "div.card",
    null,
    empty(
      "No tables yet",
      [
        "Deploy a script with ",
        h("code", null, "freshet apply pipeline.sql"),
        mayWrite() ? ", or try this one:" : ".",
      ],
      mayWrite() && codeBlock("A first pipeline", FIRST_PIPELINE),
      mayWrite() &&
        button("Open in the editor", () => openInEditor(FIRST_PIPELINE), {
          primary: true,
          symbol: "code",
        }),
    ),
  );
}

/** @param {AgentStatus} status */
export function pipelineView(status) {
  return [
    h("header.page-head", null, heading("Pipeline")),
    live.nodes.length === 0 ? noTables() : [totals(status), causes(), flow()],
    status.tasks.length > 0 && taskList(status.tasks),
  ];
}
