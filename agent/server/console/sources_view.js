// How far behind each source is, partition by partition.
import { nodeActions } from "./actions.js";
import { h } from "./dom.js";
import { bytes, count, duration, roughly, UNKNOWN } from "./format.js";
import { ingestRate, live } from "./live.js";
import {
  badge,
  callout,
  card,
  empty,
  heading,
  listing,
  meter,
  nodeLink,
  tile,
  troubleBox,
} from "./widgets.js";

/** @import { PipelineNode } from "./pipeline.js" */

/** @param {SourceStatus} source */
export function sourceWarnings({ snapshot, unseen_columns: unseen, nulled_values: nulled }) {
  const progress = snapshot?.expected_rows
    ? `${count(snapshot.rows)} of about ${count(snapshot.expected_rows)} rows. `
    : "";
  return [
    snapshot &&
      callout(
        "late",
        "Taking its snapshot",
        h("p", null, progress, "Nothing downstream refreshes until it is whole."),
      ),
    unseen.length > 0 &&
      callout(
        "late",
        `No message has had ${unseen.join(", ")}`,
        h("p", null, "Check the names against the messages' keys."),
      ),
    Boolean(nulled) &&
      callout("late", `Values that their column's type cannot hold became NULL: ${count(nulled)}`),
  ];
}

/** @param {PipelineNode} node @param {SourceStatus} source */
export function partitionList({ name, health }, { partitions }) {
  if (partitions.length === 0) return h("p.footnote", null, "It has reported no position yet.");
  const most = partitions.reduce((largest, each) => Math.max(largest, each.lag_messages ?? 0), 1);
  return h(
    "div.bounded",
    null,
    listing(`Partitions of ${name}`, partitions, [
      ["Partition", (each) => h("bdi", null, each.name || UNKNOWN)],
      ["Position", (each) => count(each.position), "number steady"],
      ["Waiting", (each) => count(each.lag_messages), "number steady"],
      [
        "",
        (each) =>
          meter((each.lag_messages ?? 0) / most, health.tone === "good" ? "plain" : health.tone),
        "gauge wide",
      ],
    ]),
  );
}

/** @param {PipelineNode} node @param {SourceStatus} source */
export function sourceTiles({ id }, { lag_messages: waiting, retained_log_bytes: retained }) {
  const rate = ingestRate(id);
  return [
    tile("Waiting", count(waiting), "at its origin"),
    tile(
      "Ingest",
      rate === null ? UNKNOWN : [roughly(rate), h("small", null, "rows/s")],
      "over the last seconds",
    ),
    retained !== null && tile("Log held", bytes(retained), "by the database"),
  ];
}

/** @param {PipelineNode} node */
function sourceCard(node) {
  const source = node.table?.source;
  return (
    source &&
    h(
      "div",
      { key: node.id },
      card(
        [nodeLink(node), badge(node.health), h("small", null, source.connector)],
        nodeActions(node),
        h("div.stack.padded", null, node.error && troubleBox(node.error), sourceWarnings(source)),
        h(
          "dl.tiles.flush",
          null,
          tile("Lag", duration(node.lag_seconds), "since it last had everything"),
          sourceTiles(node, source),
          tile("Rows", count(node.table?.rows), "stored"),
        ),
        partitionList(node, source),
      ),
    )
  );
}

export function sourcesView() {
  const sources = live.nodes.filter(({ kind }) => kind === "source");
  const advice = [
    "A table with a ",
    h("code", null, "'connector'"),
    " is filled from Kafka, files or a database, and shows here.",
  ];
  return [
    h("header.page-head", null, heading("Sources")),
    sources.length === 0 && h("div.card", null, empty("No sources", advice)),
    sources.map(sourceCard),
  ];
}
