// Draws the pipeline. It is one stop for Tab, and the arrow keys move within it.
import { focusSoon, h } from "./dom.js";
import { roughly } from "./format.js";
import { layOut } from "./graph_layout.js";
import { icon } from "./icons.js";
import { lineageOf, rowsOf, sendsRows } from "./pipeline.js";
import { linkToNode } from "./route.js";
import { badge, lagMeter, lagText } from "./widgets.js";

/** @import { Cell, Edge, Sizes } from "./graph_layout.js" */
/** @import { PipelineNode } from "./pipeline.js" */

const CARD = { width: 216, height: 88, gapX: 44, gapY: 18 };
const ROW = { width: 216, height: 28, gapX: 44, gapY: 7 };
/** What the page's margins and the graph's own take of the window. */
const MARGINS = 92;

let tabStop = 0;
/** The node whose lineage is lit. */
let pointed = 0;

/** @param {number} id */
const elementId = (id) => `node-${id}`;

/** @param {Edge} edge @param {Sizes} sizes */
function pathOf({ from, to, lanes }, { width, gapX }) {
  let path = `M${from.x + width} ${from.y}`;
  let last = from;
  for (const next of [...lanes, to]) {
    path += `C${last.x + width + gapX / 2} ${last.y} ${next.x - gapX / 2} ${next.y} ${next.x - 6} ${next.y}`;
    path += `H${next === to ? to.x - 1 : next.x + width}`;
    last = next;
  }
  return `${path}m-4 -3.5l4 3.5l-4 3.5`;
}

/** @param {Cell} cell @param {Cell[]} cells @param {string} key */
function cellTowards(cell, cells, key) {
  /** @param {Cell[]} among */
  const nearest = (among) =>
    among.toSorted(
      (one, other) =>
        Math.abs(one.x - cell.x) - Math.abs(other.x - cell.x) ||
        Math.abs(one.y - cell.y) - Math.abs(other.y - cell.y),
    )[0];
  /** @param {PipelineNode[] | undefined} linked @param {number} sign */
  const across = (linked, sign) =>
    nearest(cells.filter(({ node }) => node && linked?.includes(node))) ??
    nearest(cells.filter(({ x }) => (x - cell.x) * sign > 0));
  /** @param {number} sign */
  const along = (sign) => nearest(cells.filter(({ y }) => (y - cell.y) * sign > 0));
  /** @type {Record<string, (() => Cell | undefined) | undefined>} */
  const moves = {
    ArrowLeft: () => across(cell.node?.upstream, -1),
    ArrowRight: () => across(cell.node?.downstream, 1),
    ArrowUp: () => along(-1),
    ArrowDown: () => along(1),
    Home: () => cells[0],
    End: () => cells.at(-1),
  };
  return moves[key]?.();
}

/** @param {PipelineNode} node */
function cardContent(node) {
  const rows = rowsOf(node);
  const noun = sendsRows(node) ? "sent" : rows === 1 ? "row" : "rows";
  const waitsFor = node.refresh?.waiting_for;
  const cause = node.error?.message ?? (waitsFor && `waiting for ${waitsFor}`);
  return [
    h(
      "span.line",
      null,
      h("span.kind", null, icon(node.kind), h("span.cut", null, node.description)),
      badge(node.health),
    ),
    h("bdi.name.cut", null, node.name),
    lagMeter(node) || h("span.meter.none"),
    h(
      "span.line.figures",
      null,
      cause
        ? h("span.cause.cut", null, cause)
        : [
            h("span.cut", null, lagText(node)),
            rows !== null && h("span", null, `${roughly(rows)} ${noun}`),
          ],
    ),
  ];
}

/** @param {PipelineNode} node */
function rowContent(node) {
  const { tone, label } = node.health;
  const isWell = tone === "good" || tone === "plain";
  return [
    icon(isWell ? node.kind : tone),
    h("bdi.name.cut", null, node.name),
    h("span.figures", null, isWell ? lagText(node).replace(/^lag | of .*/, "") : label),
    lagMeter(node),
  ];
}

/** @param {PipelineNode[]} nodes @param {{ compact: boolean, marked?: PipelineNode[] }} how */
export function graph(nodes, { compact, marked = [] }) {
  const sizes = compact ? ROW : CARD;
  const { cells, edges, width, height } = layOut(
    nodes,
    sizes,
    document.documentElement.clientWidth - MARGINS,
  );
  const lit = lineageOf(nodes.filter(({ id }) => id === pointed));
  const stop = nodes.find(({ id }) => id === tabStop) ?? cells[0].node;

  /** @param {Edge} edge */
  function drawEdge(edge) {
    const { from, to } = edge;
    if (!from.node || !to.node) return null;
    const isLit = lit.has(from.node) && lit.has(to.node);
    const isBlocked = ["bad", "paused"].includes(from.node.health.tone);
    const style = [isLit && "lit", isBlocked && "blocked"].filter(Boolean).join(" ");
    return h("path", {
      key: `${from.node.id}-${to.node.id}`,
      class: style,
      d: pathOf(edge, sizes),
    });
  }

  /** @param {Cell} cell */
  function drawNode(cell) {
    const { node } = cell;
    if (!node) return null;
    const summary = [
      node.name,
      node.description,
      node.health.label,
      lagText(node),
      node.error?.message,
    ];
    const props = {
      key: node.id,
      id: elementId(node.id),
      href: linkToNode(node),
      class: `${node.health.tone}${marked.includes(node) ? " marked" : ""}`,
      tabindex: node === stop ? 0 : -1,
      // Without the lag, or a screen reader would repeat itself each second.
      "aria-label": summary.toSpliced(3, 1).filter(Boolean).join(", "),
      title: summary.filter(Boolean).join("\n"),
      style: {
        left: `${cell.x}px`,
        top: `${cell.y - sizes.height / 2}px`,
        width: `${sizes.width}px`,
        height: `${sizes.height}px`,
      },
      onfocus: () => (tabStop = pointed = node.id),
      onblur: () => (pointed = 0),
      onpointerenter: () => (pointed = node.id),
      onpointerleave: () => (pointed = 0),
      onkeydown(/** @type {KeyboardEvent} */ event) {
        const next = !event.altKey && !event.metaKey && cellTowards(cell, cells, event.key)?.node;
        if (!next) return;
        event.preventDefault();
        focusSoon(elementId(next.id));
      },
    };
    return h("a.node", props, compact ? rowContent(node) : cardContent(node));
  }

  return h(
    "div.graph",
    {
      class: compact && "compact",
      role: "group",
      "aria-label": "Graph; the arrow keys move in it",
    },
    h(
      "div.canvas",
      { style: { width: `${width}px`, height: `${height}px` } },
      h("svg.edges", { width, height, "aria-hidden": true }, edges.map(drawEdge)),
      cells.map(drawNode),
    ),
  );
}
