// Buttons that run one statement, and the messages that say how it went.
import { runScript } from "./api.js";
import { h, redraw } from "./dom.js";
import { sentence } from "./format.js";
import { mayWrite, noteChange } from "./live.js";
import { sql } from "./sql_text.js";
import { button, callout } from "./widgets.js";

/** @import { IconName } from "./icons.js" */
/** @import { PipelineNode } from "./pipeline.js" */
/** @typedef {{ label: string, statement: string, done: string, symbol: IconName, name?: string }} Action */

const SHOWN_MS = 8000;
const MOST_MESSAGES = 3;

/** @type {Set<string>} */
const running = new Set();
/** @type {{ id: number, failed: boolean, title: string, details: string[] }[]} */
let messages = [];
let lastId = 0;

/** @param {number} id */
function dismiss(id) {
  messages = messages.filter((message) => message.id !== id);
  redraw();
}

/** @param {Action} action */
async function perform({ label, statement, done }) {
  running.add(statement);
  const { error, results } = await runScript(statement);
  await noteChange();
  running.delete(statement);
  const id = ++lastId;
  const details = error
    ? [error.message, error.hint]
    : results.flatMap(({ notices }) => notices.map(sentence));
  const title = error ? `${label} failed` : done;
  messages = [...messages, { id, failed: Boolean(error), title, details }].slice(-MOST_MESSAGES);
  if (!error) setTimeout(() => dismiss(id), SHOWN_MS);
  redraw();
}

/** Nothing, for a token that may not write. @param {Action} action */
export function actionButton(action) {
  const { label, statement, symbol, name } = action;
  const off = running.has(statement);
  return (
    mayWrite() && button(off ? `${label}…` : label, () => perform(action), { symbol, off, name })
  );
}

/** @param {string} alter the statement, up to its verb @param {string} name @param {boolean} resumes */
export function suspendOrResume(alter, name, resumes) {
  return actionButton(
    resumes
      ? { label: "Resume", statement: `${alter} RESUME`, done: `Resumed ${name}`, symbol: "play" }
      : {
          label: "Suspend",
          statement: `${alter} SUSPEND`,
          done: `Suspended ${name}`,
          symbol: "pause",
        },
  );
}

/** @param {PipelineNode} node */
export function nodeActions({ kind, name, path, state }) {
  const isPaused = state === "SUSPENDED" || state === "STOPPED";
  /** @param {string} statement */
  const refresh = (statement) =>
    actionButton({ label: "Refresh", statement, done: `Refreshed ${name}`, symbol: "refresh" });
  switch (kind) {
    case "source":
      return suspendOrResume(sql`ALTER TABLE ${path}`, name, isPaused || state === "FAILED");
    case "dynamic":
      return [
        refresh(sql`REFRESH DYNAMIC TABLE ${path}`),
        suspendOrResume(sql`ALTER DYNAMIC TABLE ${path}`, name, isPaused),
      ];
    case "job":
      return [
        !isPaused && refresh(sql`REFRESH JOB ${path}`),
        state === "FAILING" && suspendOrResume(sql`ALTER JOB ${path}`, name, true),
        suspendOrResume(sql`ALTER JOB ${path}`, name, isPaused),
      ];
    default:
      return null;
  }
}

export function outcomeMessages() {
  return h(
    "div.messages",
    { role: "status" },
    messages.map(({ id, failed, title, details }) =>
      h(
        "div.message",
        { key: id },
        callout(
          failed ? "bad" : "good",
          title,
          details.map((line) => line && h("p", null, line)),
        ),
        button("", () => dismiss(id), { symbol: "close", name: "Dismiss" }),
      ),
    ),
  );
}
