// Places nodes in columns, so that data flows from left to right. It depends only on who reads whom,
// so nothing moves while lags change.

/** @import { PipelineNode } from "./pipeline.js" */
/** @typedef {{ width: number, height: number, gapX: number, gapY: number }} Sizes */
/** @typedef {{ x: number, y: number }} Point */
/**
 * A node, or with none a lane in which a node's edges cross a column. `y` is its middle.
 * @typedef {Point & { node: PipelineNode | null, column: number, before: Cell[], after: Cell[] }} Cell
 */
/** @typedef {{ from: Cell, to: Cell, lanes: Cell[] }} Edge */

const LANE_HEIGHT = 4;
const SWEEPS = 2;

/** @param {PipelineNode[]} nodes */
function connectedGroups(nodes) {
  const left = new Set(nodes);
  const groups = [];
  for (const start of left) {
    const group = new Set([start]);
    for (const node of group) {
      left.delete(node);
      for (const next of [...node.upstream, ...node.downstream])
        if (left.has(next)) group.add(next);
    }
    groups.push(nodes.filter((node) => group.has(node)));
  }
  return [
    ...groups.filter(({ length }) => length > 1),
    ...groups.filter(({ length }) => length === 1),
  ];
}

/** Each node goes one column past the furthest of its inputs. @param {PipelineNode[]} group */
function cellsOf(group) {
  const members = new Set(group);
  /** @type {Map<PipelineNode, Cell>} */
  const cells = new Map();
  /** @param {PipelineNode} node @returns {Cell} */
  const cellOf = (node) => {
    const known = cells.get(node);
    if (known) return known;
    const cell = { node, column: 0, x: 0, y: 0, before: [], after: [] };
    cells.set(node, cell); // at once, since a table that is source and sink can close a circle
    const inputs = node.upstream.filter((input) => members.has(input));
    cell.column = Math.max(0, ...inputs.map((input) => cellOf(input).column + 1));
    return cell;
  };
  group.forEach(cellOf);
  return cells;
}

/** @param {PipelineNode[]} group */
function connect(group) {
  const cells = cellsOf(group);
  /** @type {Cell[][]} */
  const columns = [];
  /** @type {Edge[]} */
  const edges = [];
  /** @param {Cell} from @param {Cell} to */
  const link = (from, to) => {
    from.after.push(to);
    to.before.push(from);
  };
  for (const [node, from] of cells) {
    (columns[from.column] ??= []).push(from);
    const chain = [from];
    for (const to of node.downstream.flatMap((reader) => cells.get(reader) ?? [])) {
      const span = Math.max(to.column - from.column, 1);
      while (chain.length < span) {
        const lane = {
          node: null,
          column: from.column + chain.length,
          x: 0,
          y: 0,
          before: [],
          after: [],
        };
        (columns[lane.column] ??= []).push(lane);
        link(chain[chain.length - 1], lane);
        chain.push(lane);
      }
      if (to.column > from.column) link(chain[span - 1], to);
      edges.push({ from, to, lanes: chain.slice(1, span) });
    }
  }
  return { columns: columns.filter(Boolean), edges };
}

/** Fewer edges cross once each cell is near its neighbours. @param {Cell[]} column @param {"before" | "after"} side */
function sortByNeighbours(column, side) {
  for (const cell of column)
    if (cell[side].length)
      cell.y = cell[side].reduce((sum, { y }) => sum + y, 0) / cell[side].length;
  column.sort((one, other) => one.y - other.y).forEach((cell, rank) => (cell.y = rank));
}

/** Each cell is level with its first neighbour if there is room, so a wide fan reads from the top.
 * @param {Cell[]} column @param {"before" | "after"} side @param {Sizes} sizes */
function stack(column, side, { height, gapY }) {
  let free = 0;
  for (const cell of column) {
    const half = (cell.node ? height : LANE_HEIGHT) / 2;
    const wanted = cell[side].length ? Math.min(...cell[side].map(({ y }) => y)) : 0;
    cell.y = Math.max(wanted, free + half);
    free = cell.y + half + gapY;
  }
}

/** @param {Cell[][]} columns @param {Sizes} sizes */
function arrange(columns, sizes) {
  const backwards = columns.toReversed();
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const column of columns) sortByNeighbours(column, "before");
    for (const column of backwards) sortByNeighbours(column, "after");
  }
  for (const column of columns) sortByNeighbours(column, "before");
  for (const column of columns) stack(column, "before", sizes);
  for (const column of backwards.slice(1)) stack(column, "after", sizes);
  for (const column of columns.slice(1)) stack(column, "before", sizes);
}

/**
 * Pipelines that share nothing go side by side while they fit in `room`, and then below.
 * @param {PipelineNode[]} nodes
 * @param {Sizes} sizes
 * @param {number} room
 */
export function layOut(nodes, sizes, room) {
  const step = sizes.width + sizes.gapX;
  /** @type {{ cells: Cell[], edges: Edge[], width: number, height: number }} */
  const whole = { cells: [], edges: [], width: 0, height: 0 };
  const corner = { x: 0, y: 0 };
  for (const group of connectedGroups(nodes)) {
    const { columns, edges } = connect(group);
    arrange(columns, sizes);
    const width = columns.length * step - sizes.gapX;
    if (corner.x > 0 && corner.x + width > room)
      Object.assign(corner, { x: 0, y: whole.height + sizes.gapY * 1.5 });
    columns.forEach((column, index) => {
      for (const cell of column) {
        cell.x = corner.x + index * step;
        cell.y += corner.y;
        whole.height = Math.max(
          whole.height,
          cell.y + (cell.node ? sizes.height : LANE_HEIGHT) / 2,
        );
        if (cell.node) whole.cells.push(cell);
      }
    });
    whole.edges.push(...edges);
    whole.width = Math.max(whole.width, corner.x + width);
    corner.x += width + sizes.gapX;
  }
  return whole;
}
