// The messages that a source could not decode, and replaying them.
import { actionButton } from "./actions.js";
import { h } from "./dom.js";
import { bytes, count, counted, instant } from "./format.js";
import { live, mayWrite } from "./live.js";
import { every, need, recordsOf } from "./queries.js";
import { linkTo } from "./route.js";
import { sql } from "./sql_text.js";
import { card, empty, heading, listing, nodeLink, pager, tabs, whenLoaded } from "./widgets.js";

/** @import { PipelineNode } from "./pipeline.js" */

const PAGE_ROWS = 20;
const LONGEST_PAYLOAD = 1000;
/** Status counts the letters that come, but not those that expire or that someone else replays. */
const RECOUNT_SECONDS = 30;

let page = { table: 0, first: 0 };

function countQuery() {
  const sources = live.nodes.flatMap(({ table }) => table?.source ?? []);
  if (sources.length === 0) return null;
  const arrived = sources.reduce((sum, source) => sum + source.dead_letters, 0);
  return need(
    "dead letter counts",
    "SELECT table_name, count(*) FROM freshet.dead_letters GROUP BY table_name",
    `${arrived} ${every(RECOUNT_SECONDS)}`,
  );
}

/** Null until it is known. @param {PipelineNode} [node] all, without one */
export function deadLetterTotal(node) {
  const query = countQuery();
  if (!query) return 0;
  const rows = query.result?.rows.filter(([name]) => !node || name === node.name);
  return rows?.reduce((sum, [, letters]) => sum + Number(letters), 0) ?? null;
}

/** @param {PipelineNode} node @param {string | null} [position] all, without one */
function replayButton({ name, path }, position) {
  const all = sql`REPLAY DEAD LETTERS FOR ${path}`;
  return actionButton({
    label: position ? "Replay" : "Replay all",
    name: position ? `Replay ${position}` : undefined,
    statement: position ? all + sql` WHERE "position" = ${position}` : all,
    done: `Replayed into ${name}`,
    symbol: "refresh",
  });
}

/** @param {PipelineNode} node @param {SqlResult} result */
function letterList(node, result) {
  /** @param {Record<string, string | null>} letter */
  const content = ({ reason, key, payload, size }) => [
    h("div.cause", null, reason),
    payload === null
      ? h("span.null", null, "no payload")
      : h("pre.payload", null, payload.slice(0, LONGEST_PAYLOAD)),
    (payload?.length ?? 0) > LONGEST_PAYLOAD &&
      h("div.quiet", null, `The start of ${bytes(Number(size))}`),
    key !== null && h("div.quiet", null, "Key: ", h("code", null, key)),
  ];
  return listing(
    `Dead letters of ${node.name}`,
    recordsOf(result),
    [
      [
        "Position, and when (UTC)",
        ({ position, received }) => [
          h("div.verbatim", null, position),
          h("div.quiet", null, instant(Number(received))),
        ],
        "place",
      ],
      ["Reason and message", content, "prose"],
      ["", ({ position }) => position && replayButton(node, position), "number"],
    ],
    ({ position, received }) => `${position} ${received}`,
  );
}

/** @param {PipelineNode} node */
export function deadLetterPanel(node) {
  const total = deadLetterTotal(node);
  if (total === 0)
    return h(
      "div.card",
      null,
      empty("No dead letters", "Every message that is kept has become a row."),
    );
  if (page.table !== node.id || page.first >= (total ?? Infinity))
    page = { table: node.id, first: 0 };
  const letters = need(
    `dead letters ${node.id}`,
    sql`SELECT "position", epoch_ms(received_at) AS received, reason, octet_length(payload) AS size,
      left(coalesce(try(decode("key")), CAST("key" AS VARCHAR)), ${LONGEST_PAYLOAD}) AS "key",
      left(coalesce(try(decode(payload)), CAST(payload AS VARCHAR)), ${LONGEST_PAYLOAD + 1}) AS payload
      FROM (FROM freshet.dead_letters WHERE table_name = ${node.name}
        ORDER BY received_at DESC, "offset" DESC, "position" LIMIT ${PAGE_ROWS} OFFSET ${page.first})
      ORDER BY received_at DESC, "offset" DESC, "position"`,
    total,
  );
  return card(
    [
      total === null ? "Dead letters" : counted(total, "dead letter"),
      h("small", null, "of"),
      nodeLink(node),
    ],
    replayButton(node),
    mayWrite() &&
      h(
        "p.footnote",
        null,
        "Mend the table's definition first. A replay decodes them again with it, and moves those that now pass into the table.",
      ),
    whenLoaded(letters, (result) => letterList(node, result)),
    pager(page.first, PAGE_ROWS, total ?? 0, (first) => (page.first = first)),
  );
}

/** @param {string[]} path of the chosen table, if there is one */
export function deadLettersView([schema, name]) {
  const query = countQuery();
  const show = () => {
    const tables = live.nodes.filter((node) => node.kind === "source" && deadLetterTotal(node));
    const chosen = tables.find(({ path }) => path[0] === schema && path[1] === name) ?? tables[0];
    if (!chosen)
      return h(
        "div.card",
        null,
        empty(
          "No dead letters",
          "A message that a source cannot decode is kept here with the reason, and can be replayed.",
        ),
      );
    const links = tables.map((node) => ({
      title: [h("bdi", null, node.name), h("span.count", null, count(deadLetterTotal(node)))],
      href: linkTo("dead-letters", ...node.path),
      isCurrent: node === chosen,
    }));
    return [tables.length > 1 && tabs("Tables with dead letters", links), deadLetterPanel(chosen)];
  };
  return [
    h("header.page-head", null, heading("Dead letters")),
    query ? whenLoaded(query, show) : show(),
  ];
}
