import { h } from "./dom.js";

const CIRCLE = "M8 1.8a6.2 6.2 0 1 0 0 12.4A6.2 6.2 0 0 0 8 1.8z";

/** Strokes on a square of 16. Each tone has a shape too, so that none is told by colour alone. */
const STROKES = {
  good: `${CIRCLE}M5.4 8.2l1.8 1.8 3.4-3.8`,
  late: `${CIRCLE}M8 4.8V8l2.2 1.4`,
  bad: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  paused: `${CIRCLE}M6.5 6v4M9.5 6v4`,
  plain: `${CIRCLE}M5.8 8h4.4`,
  source: "M1.5 8h8M6.5 5l3 3-3 3M9 2.5h4.5v11H9",
  sink: "M6.5 8h8M11.5 5l3 3-3 3M7 2.5H2.5v11H7",
  dynamic: "M9 1.5L3.5 9H8l-1 5.5L12.5 7H8z",
  job: "M3 4l4 4-4 4M9 4l4 4-4 4",
  table: "M2 3h12v10H2zM2 6.5h12M6.5 6.5V13",
  lookup: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5L14 14",
  refresh: "M13.5 8a5.5 5.5 0 1 1-1.7-4M12.5 1.5v3h-3",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M4.5 2.8v10.4L13 8z",
  close: "M4 4l8 8M12 4l-8 8",
  download: "M8 2v8M5 7l3 3 3-3M3 13.5h10",
  code: "M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5",
  light:
    "M8 5.3a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  dark: "M13.5 9.5A6 6 0 0 1 6.5 2.5a5.7 5.7 0 1 0 7 7z",
  system: "M2 3h12v8H2zM6 14h4M8 11v3",
};

/** @typedef {keyof typeof STROKES} IconName */

/** @param {IconName} name */
export function icon(name) {
  return h(
    "svg.icon",
    { viewBox: "0 0 16 16", "aria-hidden": true },
    h("path", { d: STROKES[name] }),
  );
}
