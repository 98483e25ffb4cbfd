// The small parts that views share.
import { h } from "./dom.js";
import { duration } from "./format.js";
import { icon } from "./icons.js";
import { runAgain } from "./queries.js";
import { linkToNode } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { IconName } from "./icons.js" */
/** @import { Health, PipelineNode, Tone } from "./pipeline.js" */

/** @param {Child} title */
export const heading = (title) => h("h1", { tabindex: -1 }, title);

/** @param {Child} title @param {Child} tools @param {Child[]} content */
export function card(title, tools, ...content) {
  return h(
    "section.card",
    null,
    h("header", null, h("h2", null, title), h("div.tools", null, tools)),
    content,
  );
}

/**
 * One that is `off` can still be focused, so that the keyboard does not lose its place.
 * @param {string} label
 * @param {() => void} onclick
 * @param {{ symbol?: IconName, off?: boolean, primary?: boolean, name?: string }} [how]
 */
export function button(label, onclick, { symbol, off = false, primary, name } = {}) {
  const props = {
    type: "button",
    class: primary && "primary",
    "aria-disabled": off || null,
    "aria-label": name,
    title: name,
    onclick: () => off || onclick(),
  };
  return h("button.button", props, symbol && icon(symbol), label);
}

/**
 * @template {string} T
 * @param {string} label
 * @param {readonly T[]} choices
 * @param {T} chosen
 * @param {(choice: T) => void} choose
 */
export function segments(label, choices, chosen, choose) {
  const segment = (/** @type {T} */ choice) =>
    h(
      "button",
      { type: "button", "aria-pressed": choice === chosen, onclick: () => choose(choice) },
      choice,
    );
  return h("div.segments", { role: "group", "aria-label": label }, choices.map(segment));
}

/** @param {string} label @param {{ title: Child, href: string, isCurrent: boolean }[]} links */
export function tabs(label, links) {
  return h(
    "nav.tabs",
    { "aria-label": label },
    links.map(({ title, href, isCurrent }) =>
      h("a", { key: href, href, "aria-current": isCurrent && "page" }, title),
    ),
  );
}

/** @param {Health} health */
export const badge = ({ tone, label }) => h("span.badge", { class: tone }, icon(tone), label);

/** @param {PipelineNode} node */
export function nodeLink(node) {
  return h(
    "a.node-link",
    { key: node.id, href: linkToNode(node) },
    icon(node.kind),
    h("bdi", null, node.name),
  );
}

/** @param {number} share from 0 to 1 @param {Tone} tone */
export function meter(share, tone) {
  const width = `${(100 * Math.min(share, 1)).toFixed(1)}%`;
  return h("span.meter", { class: tone, "aria-hidden": true }, h("span", { style: { width } }));
}

/** @param {PipelineNode} node */
export function lagMeter({ lag_seconds: lag, target_lag_seconds: target, health }) {
  return lag !== null && target !== null && meter(lag / target, health.tone);
}

/** @param {PipelineNode} node */
export function lagText({ lag_seconds: lag, target_lag_seconds: target }) {
  if (lag === null) return "";
  return target === null ? `lag ${duration(lag)}` : `${duration(lag)} of ${duration(target)}`;
}

/** @param {Tone} tone @param {Child} title @param {Child[]} details */
export function callout(tone, title, ...details) {
  return h(
    "div.callout",
    { class: tone },
    icon(tone),
    h("div", null, h("div.title", null, title), details),
  );
}

/** @param {Trouble} trouble @param {Child[]} more */
export function troubleBox({ message, hint }, ...more) {
  return h("div", { role: "alert" }, callout("bad", message, hint && h("p", null, hint), more));
}

/** @param {string} title @param {Child[]} advice */
export function empty(title, ...advice) {
  return h(
    "div.empty",
    null,
    h("h3", null, title),
    advice.map((line) => h("div", null, line)),
  );
}

/** @param {string} label @param {Child} value @param {Child} [note] @param {Tone} [tone] */
export function tile(label, value, note, tone) {
  return h(
    "div.tile",
    { key: label, class: tone },
    h("dt", null, label),
    h("dd.value", null, value),
    h("dd.note", null, note),
  );
}

/** Leaves out those with no value. @param {[string, Child][]} pairs */
export function facts(pairs) {
  return h(
    "dl.facts",
    null,
    pairs.map(([name, value]) => Boolean(value) && [h("dt", null, name), h("dd", null, value)]),
  );
}

/**
 * @template Row
 * @param {string} label
 * @param {Row[]} rows
 * @param {[title: Child, cell: (row: Row) => Child, style?: string][]} columns
 * @param {(row: Row) => unknown} [keyOf]
 */
export function listing(label, rows, columns, keyOf) {
  const titles = columns.map(([title, , style]) => h("th", { scope: "col", class: style }, title));
  const line = (/** @type {Row} */ row) =>
    h(
      "tr",
      { key: keyOf?.(row) },
      columns.map(([, cell, style]) => h("td", { class: style }, cell(row))),
    );
  return h(
    "div.scroller",
    { tabindex: 0, role: "region", "aria-label": label },
    h("table", null, h("thead", null, h("tr", null, titles)), h("tbody", null, rows.map(line))),
  );
}

/** @param {number} first @param {number} size @param {number} total @param {(first: number) => void} go */
export function pager(first, size, total, go) {
  if (total <= size) return null;
  const last = Math.min(first + size, total);
  const spell = (/** @type {number} */ number) => number.toLocaleString("en");
  return h(
    "footer.pager",
    null,
    h("span", null, `${spell(first + 1)}–${spell(last)} of ${spell(total)}`),
    button("Previous", () => go(first - size), { off: first === 0 }),
    button("Next", () => go(first + size), { off: last === total }),
  );
}

/** @param {import("./queries.js").Query} query @param {(result: SqlResult) => Child} show */
export function whenLoaded(query, show) {
  if (query.result) return [show(query.result)];
  if (!query.error) return h("p.loading", { role: "status" }, "Loading…");
  return h(
    "div.padded",
    null,
    troubleBox(
      query.error,
      button("Try again", () => runAgain(query)),
    ),
  );
}
