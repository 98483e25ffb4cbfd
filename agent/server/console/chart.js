// Lines and bars. Only positions are floating point: the readout shows each value's own text.
import { h } from "./dom.js";

/** @typedef {{ y: number, text: string }} Value */
/**
 * All that is drawn at one place of the x axis. A `tick` marks the axis at only a few places.
 * @typedef {{ label: string, x: number, values: (Value | null)[], tick?: string, style?: string, notes?: string[] }} Slot
 */
/**
 * @typedef {object} Chart
 * @property {string} label which also tells it from other charts of the page
 * @property {"Lines" | "Bars"} shape
 * @property {string[]} series
 * @property {Slot[]} slots in order of x, and at least one
 * @property {(y: number) => string} formatY
 * @property {(x: number) => string} [formatX] with it x is a scale; without, slots are evenly spaced
 * @property {{ y: number, label: string }} [rule]
 * @property {[style: string, name: string][]} [legend] instead of the series'
 */

export const MOST_SERIES = 8;
/** The side of the square that is stretched over the plot. */
const SIDE = 1000;
const WIDEST_BAR = 56;
const MOST_DOTS = 40;
const X_TICKS = 5;
const MOST_NAMED_SLOTS = 12;

let cursor = { chart: "", index: 0 };

/** Round numbers that span the values and zero. @param {number[]} values */
function ticksFor(values) {
  const low = values.reduce((least, y) => Math.min(least, y), 0);
  const high = values.reduce((most, y) => Math.max(most, y), 0) || (low < 0 ? 0 : 1);
  const rough = high / 4 - low / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const length = Math.ceil(high / step) - first + 1;
  if (!Number.isFinite(length)) return [low, high];
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

/** @param {number} position */
const percent = (position) => `${((100 * position) / SIDE).toFixed(2)}%`;

/** @param {Chart} chart @param {number[]} xs @param {(y: number) => number} yOf */
function lines({ series, slots }, xs, yOf) {
  return series.map((_, which) => {
    const points = slots.flatMap(({ values }, index) => {
      const value = values[which];
      return value ? `${xs[index].toFixed(1)} ${yOf(value.y).toFixed(1)}` : [];
    });
    const style = `series${which}`;
    return (
      points.length > 0 && [
        series.length === 1 &&
          h("path.area", {
            class: style,
            d: `M${parseFloat(points[0])} ${yOf(0)}L${points.join("L")}V${yOf(0)}z`,
          }),
        h("path.stroke", { class: style, d: `M${points.join("L")}` }),
        points.length <= MOST_DOTS &&
          h("path.dots", { class: style, d: points.map((point) => `M${point}h0`).join("") }),
      ]
    );
  });
}

/** @param {Chart} chart @param {number[]} xs @param {(y: number) => number} yOf */
function bars({ series, slots }, xs, yOf) {
  const width = Math.min((0.78 * SIDE) / slots.length / series.length, WIDEST_BAR);
  return slots.map(({ values, style }, index) =>
    values.map(
      (value, which) =>
        value &&
        h("rect", {
          class: style ?? `series${which}`,
          x: xs[index] + (which - series.length / 2) * width,
          width,
          y: Math.min(yOf(value.y), yOf(0) - (value.y < 0 ? 0 : 6)),
          height: Math.max(Math.abs(yOf(value.y) - yOf(0)), 6),
        }),
    ),
  );
}

/** @param {Chart} chart @param {number[]} xs */
function xAxis({ slots, formatX }, xs) {
  const first = slots[0].x;
  const span = slots[slots.length - 1].x - first;
  const namesAll = !slots[0].tick && slots.length <= MOST_NAMED_SLOTS;
  const every = namesAll ? 1 : Math.ceil(slots.length / X_TICKS);
  const ticks =
    formatX && span > 0
      ? Array.from({ length: X_TICKS }, (_, index) => index / (X_TICKS - 1)).map((share) => ({
          at: share * SIDE,
          text: formatX(first + share * span),
        }))
      : slots
          .map(({ tick, label }, index) => ({ at: xs[index], text: tick ?? label }))
          .filter((_, index) => index % every === Math.floor(every / 3));
  const room = percent(SIDE / ticks.length);
  return h(
    "div.x-axis",
    { class: formatX && span > 0 && "scale", "aria-hidden": true },
    ticks.map(({ at, text }, index) =>
      h(
        "span.cut",
        { style: { left: percent(at), "--room": room } },
        text !== ticks[index - 1]?.text && text,
      ),
    ),
  );
}

/** @param {Chart} chart @param {Slot} slot @param {number} x */
function readout({ series }, { label, values, notes, style }, x) {
  return h(
    "div.readout",
    { style: x < SIDE / 2 ? { left: percent(x) } : { right: percent(SIDE - x) } },
    h("strong", null, label),
    values.map(
      (value, which) =>
        value &&
        h(
          "div.entry",
          null,
          h("i", { class: style ?? `series${which}` }),
          h("span.cut", null, series[which]),
          h("b", null, value.text),
        ),
    ),
    notes?.map((note) => h("div.note", null, note)),
  );
}

/** @param {Chart} chart */
export function drawChart(chart) {
  const { label, slots, series, rule } = chart;
  const ticks = ticksFor([
    ...slots.flatMap(({ values }) => values.map((value) => value?.y ?? 0)),
    rule?.y ?? 0,
  ]);
  const [low, high] = [ticks[0], ticks[ticks.length - 1]];
  const yOf = (/** @type {number} */ y) => (SIDE * (high - y)) / (high - low);
  const span = slots[slots.length - 1].x - slots[0].x;
  const xs = slots.map(({ x }, index) =>
    chart.formatX && span > 0
      ? (SIDE * (x - slots[0].x)) / span
      : (SIDE * (index + 0.5)) / slots.length,
  );
  const at = cursor.chart === label ? Math.min(cursor.index, slots.length - 1) : null;
  const point = (/** @type {number} */ index) =>
    (cursor = { chart: label, index: Math.max(0, Math.min(index, slots.length - 1)) });
  const leave = () => (cursor = { chart: "", index: 0 });
  const plot = {
    tabindex: 0,
    role: "group",
    "aria-label": `${label}; the arrow keys read its values`,
    onfocus: () => at ?? point(slots.length - 1),
    onblur: leave,
    onpointerleave: leave,
    onpointermove(/** @type {PointerEvent} */ event) {
      const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
      const x = (SIDE * (event.clientX - box.left)) / box.width;
      point(
        xs.reduce(
          (best, each, index) => (Math.abs(each - x) < Math.abs(xs[best] - x) ? index : best),
          0,
        ),
      );
    },
    onkeydown(/** @type {KeyboardEvent} */ event) {
      const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
      if (!step || event.altKey || event.metaKey) return;
      event.preventDefault();
      point((at ?? 0) + step);
    },
  };
  const legend =
    chart.legend ??
    (series.length > 1 ? series.map((name, which) => [`series${which}`, name]) : []);
  return h(
    "figure.chart",
    null,
    h(
      "div.plot",
      plot,
      ticks.map((y) =>
        h(
          "div.level",
          { style: { top: percent(yOf(y)) }, "aria-hidden": true },
          h("span", null, chart.formatY(y)),
        ),
      ),
      h(
        "svg",
        { viewBox: `0 0 ${SIDE} ${SIDE}`, preserveAspectRatio: "none", "aria-hidden": true },
        (chart.shape === "Lines" ? lines : bars)(chart, xs, yOf),
      ),
      rule && h("div.rule", { style: { top: percent(yOf(rule.y)) } }, h("span", null, rule.label)),
      at !== null && h("div.cursor", { style: { left: percent(xs[at]) } }),
      h("div", { "aria-live": "polite" }, at !== null && readout(chart, slots[at], xs[at])),
    ),
    xAxis(chart, xs),
    legend.length > 0 &&
      h(
        "figcaption",
        null,
        legend.map(([style, name]) =>
          h("span.entry", null, h("i", { class: style }), h("span.cut", null, name)),
        ),
      ),
  );
}
