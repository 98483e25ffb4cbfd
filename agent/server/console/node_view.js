// The page of one table or job.
import { nodeActions } from "./actions.js";
import { deadLetterPanel, deadLetterTotal } from "./dead_letters_view.js";
import { planPanel, samplePanel, sqlPanel } from "./definition_panels.js";
import { h } from "./dom.js";
import { openInEditor } from "./editor_session.js";
import { count } from "./format.js";
import { historyPanel } from "./history_panel.js";
import { live } from "./live.js";
import { overviewPanel } from "./overview_panel.js";
import { storesRows } from "./pipeline.js";
import { linkTo, linkToNode } from "./route.js";
import { sourceWarnings } from "./sources_view.js";
import { sql } from "./sql_text.js";
import { badge, button, callout, empty, heading, nodeLink, tabs, troubleBox } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { PipelineNode } from "./pipeline.js" */

/** @param {PipelineNode} node */
const refreshes = ({ kind, refresh }) => refresh !== null && (kind === "dynamic" || kind === "job");

/** @type {{ name: string, title: string, fits: (node: PipelineNode) => boolean, draw: (node: PipelineNode) => Child }[]} */
const PANELS = [
  { name: "overview", title: "Overview", fits: () => true, draw: overviewPanel },
  { name: "refreshes", title: "Refreshes", fits: refreshes, draw: historyPanel },
  { name: "sql", title: "SQL", fits: () => true, draw: sqlPanel },
  { name: "plan", title: "Plan", fits: refreshes, draw: planPanel },
  { name: "sample", title: "Sample", fits: storesRows, draw: samplePanel },
  {
    name: "dead-letters",
    title: "Dead letters",
    fits: ({ kind }) => kind === "source",
    draw: deadLetterPanel,
  },
];

/** @param {PipelineNode} node */
function warnings({ error, refresh, table, kind }) {
  const waitsFor = refresh?.waiting_for;
  const blocker = live.nodes.find(({ name }) => name === waitsFor);
  return [
    error &&
      troubleBox(
        error,
        kind === "dynamic" &&
          h("p", null, "It keeps its last good rows, and tries again by itself."),
      ),
    waitsFor &&
      callout(
        "late",
        ["Waiting for ", blocker ? nodeLink(blocker) : waitsFor],
        h("p", null, "It goes on once that is mended or resumed."),
      ),
    table?.source && sourceWarnings(table.source),
  ];
}

/** @param {"table" | "job"} what @param {string[]} route */
export function nodeView(what, [schema, name, tab]) {
  const node = live.nodes.find(
    ({ kind, path }) =>
      (kind === "job") === (what === "job") && path[0] === schema && path[1] === name,
  );
  if (!node) {
    const back = h("a", { href: linkTo() }, "Back to the pipeline");
    return [
      h("header.page-head", null, heading(h("bdi", null, name ?? "Not found"))),
      h(
        "div.card",
        null,
        empty(`There is no such ${what}`, "It may have been renamed or dropped.", back),
      ),
    ];
  }
  const panels = PANELS.filter(({ fits }) => fits(node));
  const panel = panels.find((each) => each.name === tab) ?? panels[0];
  const letters = node.kind === "source" && deadLetterTotal(node);
  return [
    h(
      "header.page-head",
      null,
      heading(h("bdi", null, node.name)),
      badge(node.health),
      h("span.quiet", null, node.description),
      h(
        "div.tools",
        null,
        storesRows(node) &&
          button("Query", () => openInEditor(sql`SELECT * FROM ${node.path} LIMIT 100`), {
            symbol: "code",
          }),
        nodeActions(node),
      ),
    ),
    warnings(node),
    tabs(
      "About it",
      panels.map((each) => ({
        title: [
          each.title,
          each.draw === deadLetterPanel &&
            Boolean(letters) &&
            h("span.count", null, count(letters || 0)),
        ],
        href: linkToNode(node, each.name),
        isCurrent: each === panel,
      })),
    ),
    h("div.stack", { key: panel.name }, panel.draw(node)),
  ];
}
