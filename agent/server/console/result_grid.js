// A query's rows as a table, a page at a time, or as a CSV file. Values stay the agent's text.
import { h } from "./dom.js";
import { listing, pager } from "./widgets.js";

const PAGE_ROWS = 100;
const LONGEST_CELL = 2000;

/** @type {WeakMap<SqlResult, number>} */
const firstShown = new WeakMap();

/** @param {{ type: string }} column */
export const isNumeric = ({ type }) =>
  /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|BIGNUM|DECIMAL\(\d+, ?\d+\))$/.test(type);

/** @param {string | null} value */
function cell(value) {
  if (value === null) return h("span.null", null, "NULL");
  if (value.length <= LONGEST_CELL) return h("div.cell", null, value);
  return h("div.cell", null, value.slice(0, LONGEST_CELL), h("span.null", null, " … and more"));
}

/** @param {string} label @param {SqlResult} result */
export function resultGrid(label, result) {
  const first = firstShown.get(result) ?? 0;
  return h(
    "div.grid",
    null,
    listing(
      label,
      result.rows.slice(first, first + PAGE_ROWS),
      result.columns.map((column, at) => [
        [h("bdi", null, column.name), h("small.cut", { title: column.type }, column.type)],
        (row) => cell(row[at]),
        isNumeric(column) ? "number" : "",
      ]),
    ),
    result.rows.length === 0 && h("p.loading", null, "No rows"),
    pager(first, PAGE_ROWS, result.rows.length, (to) => firstShown.set(result, to)),
  );
}

/** As `freshet sql --format csv` writes it: NULL is an empty field, and '' is "". @param {SqlResult} result */
export function saveCsv({ columns, rows }) {
  /** @param {string | null} value */
  const field = (value) =>
    value === null ? "" : /^$|[",\r\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value;
  const lines = [columns.map(({ name }) => name), ...rows].map(
    (row) => `${row.map(field).join(",")}\n`,
  );
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  link.download = "result.csv";
  link.click();
  URL.revokeObjectURL(link.href);
}
