// A query's rows as a chart. Each row is one mark: nothing is summed or averaged on the way.
import { drawChart, MOST_SERIES } from "./chart.js";
import { h } from "./dom.js";
import { count, instant } from "./format.js";
import { isNumeric } from "./result_grid.js";
import { empty, segments } from "./widgets.js";

/** @import { Slot } from "./chart.js" */
/** Columns by their place, or NONE. @typedef {{ x: number, y: number, split: number, shape: "Lines" | "Bars" }} Choice */

const NONE = -1;
const MOST_BARS = 200;
const DAY_MS = 86_400_000;

/** @type {WeakMap<SqlResult, Choice>} */
const choices = new WeakMap();

const axisNumber = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumSignificantDigits: 4,
});

/** @param {number} value */
const formatNumber = (value) =>
  Math.abs(value) >= 1e15 ? value.toExponential(1) : axisNumber.format(value);

/** @param {{ type: string }} column */
const isTime = ({ type }) => /^(DATE|TIMESTAMP[A-Z_ ]*)$/.test(type);

/** The time as the text's own clock shows it, whatever its zone. @param {string} text */
function parseTime(text) {
  const [, day, time = "00:00:00"] = /^(\d{4}-\d\d-\d\d)(?: ([\d:.]+))?/.exec(text) ?? [];
  return day ? Date.parse(`${day}T${time}Z`) : NaN;
}

/** @param {SqlResult} result @returns {Choice} */
function firstGuess({ columns, rows }) {
  const time = columns.findIndex(isTime);
  const texts = columns.flatMap((column, at) => (isNumeric(column) || isTime(column) ? [] : at));
  const x = time === NONE ? (texts[0] ?? 0) : time;
  const repeats = new Set(rows.map((row) => row[x])).size < rows.length;
  return {
    x,
    y: columns.findLastIndex(isNumeric),
    split: (repeats ? texts.find((at) => at !== x) : NONE) ?? NONE,
    shape: texts.includes(x) ? "Bars" : "Lines",
  };
}

/** @param {SqlResult} result @param {Choice} choice */
function plot({ columns, rows }, { x, y, split, shape }) {
  const parse = isTime(columns[x]) ? parseTime : isNumeric(columns[x]) ? Number : null;
  const isScale = shape === "Lines" && parse !== null;
  /** @param {(string | null)[]} row */
  const seriesOf = (row) => (split === NONE ? columns[y].name : (row[split] ?? "NULL"));
  const series = [...new Set(rows.map(seriesOf))].slice(0, MOST_SERIES);
  /** @type {Slot[]} */
  const slots = [];
  /** @type {Map<string | null, Slot>} */
  const latest = new Map();
  let drawn = 0;
  for (const row of rows) {
    const [label, text, which] = [row[x], row[y], series.indexOf(seriesOf(row))];
    const position = isScale ? parse(label ?? "NaN") : 0;
    if (text === null || which < 0 || !Number.isFinite(Number(text) + position)) continue;
    let slot = latest.get(label);
    if (!slot || slot.values[which]) {
      if (shape === "Bars" && slots.length === MOST_BARS) continue;
      slot = { label: label ?? "NULL", x: position, values: series.map(() => null) };
      slots.push(slot);
      latest.set(label, slot);
    }
    slot.values[which] = { y: Number(text), text };
    drawn++;
  }
  if (slots.length === 0) return empty("Nothing to draw", "No row has a finite number there.");
  slots.sort((one, other) => one.x - other.x);
  const span = slots[slots.length - 1].x - slots[0].x;
  /** @param {number} time */
  const formatTime = (time) =>
    span >= 4 * DAY_MS
      ? instant(time).slice(0, 10)
      : span >= DAY_MS
        ? instant(time).slice(5, 16)
        : instant(time).slice(11);
  const formatX = !isScale ? undefined : isTime(columns[x]) ? formatTime : formatNumber;
  return [
    drawChart({
      label: "Chart of the result",
      shape,
      series,
      slots,
      formatX,
      formatY: formatNumber,
    }),
    drawn < rows.length &&
      h(
        "p.footnote",
        null,
        `${count(rows.length - drawn)} of ${count(rows.length)} rows are not drawn: they have no finite value, ` +
          `or are past ${MOST_SERIES} series or ${MOST_BARS} bars.`,
      ),
  ];
}

/** @param {SqlResult} result */
export function resultChart(result) {
  const { columns } = result;
  if (!columns.some(isNumeric))
    return empty("Nothing to draw", "A chart needs a column of numbers.");
  const choice = choices.get(result) ?? firstGuess(result);
  choices.set(result, choice);
  /** @param {string} label @param {"x" | "y" | "split"} role @param {(column: { type: string }) => boolean} fits */
  const picker = (label, role, fits = () => true) =>
    h(
      "label",
      null,
      label,
      h(
        "select",
        {
          value: String(choice[role]),
          "aria-label": label,
          onchange: (/** @type {{ target: HTMLSelectElement }} */ { target }) =>
            (choice[role] = Number(target.value)),
        },
        role === "split" && h("option", { value: String(NONE) }, "nothing"),
        columns.map(
          (column, at) => fits(column) && h("option", { value: String(at) }, column.name),
        ),
      ),
    );
  return [
    h(
      "div.chart-choices",
      null,
      segments("Shape", ["Lines", "Bars"], choice.shape, (shape) => (choice.shape = shape)),
      picker("Show", "y", isNumeric),
      picker("Along", "x"),
      picker("Split by", "split"),
    ),
    plot(result, choice),
  ];
}
