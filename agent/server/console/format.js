// Numbers and times as people read them. Values of query results never pass through here.

export const UNKNOWN = "–";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number | null | undefined} value */
export const count = (value) => (typeof value === "number" ? whole.format(value) : UNKNOWN);

/** @param {number} value */
export const roughly = (value) => short.format(value);

/** @param {number} value @param {string} noun */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number | null} seconds */
export function duration(seconds) {
  if (seconds === null) return UNKNOWN;
  if (seconds <= 0) return "0 s";
  if (seconds < 0.01) return `${Number((seconds * 1000).toFixed(1))} ms`;
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  /** @type {[number, string][]} */
  const units = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
    [1, "s"],
  ];
  const first = units.findIndex(([size]) => seconds >= size);
  const [size, unit] = units[first];
  const [smallSize, smallUnit] = units[first + 1] ?? [Infinity];
  const rest = Math.floor((seconds % size) / smallSize);
  return `${Math.floor(seconds / size)} ${unit}${rest ? ` ${rest} ${smallUnit}` : ""}`;
}

/** @param {number} size */
export function bytes(size) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(size, 1)) / 3), units.length - 1);
  return `${Number((size / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

/** In UTC, as the agent's log is. @param {string | number | null} time */
export function instant(time) {
  if (time === null) return UNKNOWN;
  const date = new Date(time);
  return isNaN(date.getTime()) ? String(time) : date.toISOString().slice(0, -5).replace("T", " ");
}

/** @param {number} milliseconds */
export const timeOfDay = (milliseconds) => instant(milliseconds).slice(-8);

/** "NO_DATA" gives "No data". @param {string} constant */
export const word = (constant) => sentence(constant.toLowerCase().replaceAll("_", " "));

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
