// What the SQL editor holds, and running it. It outlives the view, so a statement goes on while the
// user looks at another page.
import { runScript } from "./api.js";
import { focusSoon, redraw } from "./dom.js";
import { noteChange } from "./live.js";
import { linkTo } from "./route.js";
import { forTab } from "./storage.js";

export const MOST_ROWS = 10_000;
export const INPUT_ID = "sql";
const MOST_REMEMBERED = 20;

/**
 * @typedef {object} Outcome
 * @property {(SqlResult & { isCut: boolean })[]} results
 * @property {Trouble | null} error
 * @property {{ text: string, index: number } | null} fault where the error is, in the editor's text of then
 * @property {boolean} wasCancelled
 * @property {number} seconds
 */

export const editor = {
  text: forTab.get("sql") ?? "",
  /** What USE and SET have made of it. @type {SqlSession} */
  session: {},
  /** @type {{ since: number, controller: AbortController } | null} */
  running: null,
  /** @type {Outcome | null} */
  outcome: null,
  /** Newest first. @type {string[]} */
  history: [],
};

/** @param {string} text */
export function setText(text) {
  editor.text = text;
  forTab.set("sql", text);
}

/** @param {string} text */
function remember(text) {
  if (!text.trim()) return;
  editor.history = [text, ...editor.history.filter((old) => old !== text)].slice(
    0,
    MOST_REMEMBERED,
  );
}

/** What was in the editor stays in its history. @param {string} text */
export function openInEditor(text) {
  remember(editor.text);
  setText(text);
  location.hash = linkTo("sql");
  focusSoon(INPUT_ID);
}

/** The agent counts a column in characters, and a string is indexed in UTF-16 units.
 * @param {string} text @param {number} line @param {number} column */
function indexOf(text, line, column) {
  const lines = text.split("\n");
  const before = lines.slice(0, line - 1).reduce((sum, { length }) => sum + length + 1, 0);
  return before + [...(lines[line - 1] ?? "")].slice(0, column - 1).join("").length;
}

/** @param {string} text @param {number} index */
export function placeOf(text, index) {
  const lines = text.slice(0, index).split("\n");
  return { line: lines.length, column: [...lines[lines.length - 1]].length + 1 };
}

/** Runs that part of the text, or all of it if the part is blank. @param {number} from @param {number} to */
export async function run(from, to) {
  const { text } = editor;
  const part = text.slice(from, to);
  const [start, script] = part.trim() ? [from, part] : [0, text];
  if (editor.running || !script.trim()) return;
  remember(script);
  const { since, controller } = (editor.running = {
    since: performance.now(),
    controller: new AbortController(),
  });
  const { signal } = controller;
  const { results, session, error } = await runScript(script, {
    session: editor.session,
    maxRows: MOST_ROWS + 1,
    signal,
  });
  editor.running = null;
  editor.session = session ?? editor.session;
  editor.outcome = {
    results: results.map((result) => ({
      ...result,
      rows: result.rows.slice(0, MOST_ROWS),
      isCut: result.rows.length > MOST_ROWS,
    })),
    error: signal.aborted ? null : (error ?? null),
    fault: error?.line
      ? { text, index: start + indexOf(script, error.line, error.column ?? 1) }
      : null,
    wasCancelled: signal.aborted,
    seconds: (performance.now() - since) / 1000,
  };
  redraw();
  noteChange();
}

export function cancel() {
  editor.running?.controller.abort();
}

/** The agent would otherwise keep TEMPORARY objects until it next starts. */
export function endSession() {
  const { temporaries } = editor.session;
  if (temporaries) runScript("DISCARD TEMPORARY", { session: { temporaries }, keepalive: true });
  editor.session = {};
}
