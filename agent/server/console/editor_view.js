// The SQL page: a plain textarea over its coloured copy, and what came of running it.
import { h } from "./dom.js";
import {
  cancel,
  editor,
  endSession,
  INPUT_ID,
  MOST_ROWS,
  openInEditor,
  placeOf,
  run,
  setText,
} from "./editor_session.js";
import { count, counted, duration, sentence } from "./format.js";
import { highlight } from "./highlight.js";
import { icon } from "./icons.js";
import { live, mayWrite } from "./live.js";
import { storesRows } from "./pipeline.js";
import { resultChart } from "./result_chart.js";
import { resultGrid, saveCsv } from "./result_grid.js";
import { sql } from "./sql_text.js";
import { button, callout, card, empty, heading, segments, troubleBox } from "./widgets.js";

/** @import { Outcome } from "./editor_session.js" */

const RUN_KEYS = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘ Enter" : "Ctrl Enter";

/** @type {"Table" | "Chart"} */
let shownAs = "Table";

const input = () => /** @type {HTMLTextAreaElement} */ (document.getElementById(INPUT_ID));
const runSelection = () => run(input().selectionStart, input().selectionEnd);

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.key === "Escape") cancel();
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  runSelection();
}

/** @param {string[]} path */
function insertName(path) {
  const box = input();
  const isBlank = !box.value.trim();
  box.focus();
  box.setRangeText(
    isBlank ? sql`SELECT * FROM ${path} LIMIT 100` : sql`${path}`,
    box.selectionStart,
    box.selectionEnd,
    "end",
  );
  setText(box.value);
}

function textBox() {
  const { text, outcome } = editor;
  const lineNumbers = text.split("\n").map((_, index) => index + 1);
  return h(
    "div.editor",
    null,
    h("pre.gutter", { "aria-hidden": true }, lineNumbers.join("\n")),
    h(
      "div.layers",
      null,
      h(
        "pre",
        { "aria-hidden": true },
        highlight(text, outcome?.fault?.text === text ? outcome.fault.index : -1),
        "\n",
      ),
      h("textarea", {
        id: INPUT_ID,
        "aria-label": "SQL",
        value: text,
        placeholder: "SHOW DYNAMIC TABLES",
        wrap: "off",
        spellcheck: "false",
        autocapitalize: "off",
        autocomplete: "off",
        oninput: () => setText(input().value),
      }),
    ),
  );
}

function toolbar() {
  const { running, session } = editor;
  const settings = [session.schema, session.dialect, session.time_zone].filter(Boolean).join(" · ");
  return h(
    "footer.toolbar",
    null,
    running
      ? button("Cancel", cancel, { symbol: "close" })
      : button("Run", runSelection, { symbol: "play", primary: true, off: !editor.text.trim() }),
    h(
      "span.hint",
      null,
      running
        ? [
            `Running for ${Math.floor((performance.now() - running.since) / 1000)} s. `,
            h("kbd", null, "Esc"),
            " cancels",
          ]
        : [h("kbd", null, RUN_KEYS), " runs the selection, or all"],
    ),
    settings && [h("span.hint.session", null, settings), button("Reset session", endSession)],
  );
}

/** @param {Trouble} error @param {Outcome} outcome */
function failure(error, { fault, results }) {
  const place = fault && placeOf(fault.text, fault.index);
  const goThere = () => {
    input().focus();
    if (fault) input().setSelectionRange(fault.index, fault.index);
  };
  return troubleBox(
    error,
    error.code === "away" && h("p", null, "The statement may have taken effect."),
    error.excerpt && h("pre.excerpt", null, error.excerpt),
    results.length > 0 &&
      h("p", null, `${counted(results.length, "statement")} before it took effect.`),
    place && button(`Line ${place.line}, column ${place.column}`, goThere),
  );
}

/** @param {Outcome["results"][number]} result @param {string | null} time */
function resultView(result, time) {
  const notices = result.notices.map((notice) => h("p", null, sentence(notice)));
  const took = time && h("small", null, time);
  if (result.columns.length === 0) {
    const changed = result.changed !== undefined && `: ${counted(result.changed, "row")}`;
    return callout("good", [result.command, changed, took], notices);
  }
  const size = result.isCut
    ? `The first ${count(MOST_ROWS)} rows`
    : counted(result.rows.length, "row");
  return card(
    [size, took],
    [
      segments("Show as", ["Table", "Chart"], shownAs, (choice) => (shownAs = choice)),
      button("CSV", () => saveCsv(result), { symbol: "download", name: "Save as CSV" }),
    ],
    notices.length > 0 && h("div.footnote", null, notices),
    shownAs === "Table" ? resultGrid("Result", result) : resultChart(result),
    result.isCut &&
      h(
        "p.footnote",
        null,
        "There are more. ",
        h("code", null, "freshet export"),
        " writes them all.",
      ),
  );
}

function outcomeView() {
  const { outcome } = editor;
  if (!outcome) {
    const advice = mayWrite() ? "Each statement commits by itself." : "This token may only read.";
    return h(
      "div.card",
      null,
      empty("Results appear here", `Write a statement, or pick a table. ${advice}`),
    );
  }
  const { results, error, wasCancelled, seconds } = outcome;
  return [
    wasCancelled &&
      callout(
        "paused",
        "Cancelled",
        h("p", null, "Statements that had already ended keep their effect."),
      ),
    error && failure(error, outcome),
    !wasCancelled &&
      !error &&
      results.length === 0 &&
      callout("plain", "There was no statement to run"),
    results.map((result, index) =>
      resultView(result, index === results.length - 1 && !error ? duration(seconds) : null),
    ),
  ];
}

function sidebar() {
  /** @param {unknown} key @param {string} text @param {() => void} onclick @param {import("./dom.js").Child} [symbol] */
  const item = (key, text, onclick, symbol) =>
    h("button", { key, type: "button", title: text, onclick }, symbol, h("bdi.cut", null, text));
  const tables = live.nodes
    .filter(storesRows)
    .sort((one, other) => one.name.localeCompare(other.name));
  return h(
    "aside.stack",
    null,
    card(
      "Tables",
      null,
      tables.length === 0 && h("p.footnote", null, "None yet."),
      h(
        "div.picks",
        null,
        tables.map(({ id, name, path, kind }) =>
          item(id, name, () => insertName(path), icon(kind)),
        ),
      ),
    ),
    editor.history.length > 0 &&
      card(
        "History",
        null,
        h(
          "div.picks.history",
          null,
          editor.history.map((text) => item(text, text, () => openInEditor(text))),
        ),
      ),
  );
}

export function editorView() {
  const { running, outcome } = editor;
  const announcement = running
    ? "Running"
    : outcome && !outcome.error && (outcome.wasCancelled ? "Stopped" : "Done");
  return [
    h("header.page-head", null, heading("SQL")),
    h(
      "div.workbench",
      null,
      h(
        "div.stack",
        { onkeydown: onKey },
        h("div.card", null, textBox(), toolbar()),
        h("div.unseen", { role: "status" }, announcement),
        h("div.stack.outcome", { "aria-busy": Boolean(running) }, outcomeView()),
      ),
      sidebar(),
    ),
  ];
}
