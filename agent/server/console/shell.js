// What is around every page: the bar, the state of the connection, and the choice of page.
import { outcomeMessages } from "./actions.js";
import { hasToken, useToken } from "./api.js";
import { deadLettersView, deadLetterTotal } from "./dead_letters_view.js";
import { h } from "./dom.js";
import { endSession, setText } from "./editor_session.js";
import { editorView } from "./editor_view.js";
import { bytes, instant, roughly, sentence } from "./format.js";
import { live } from "./live.js";
import { nodeView } from "./node_view.js";
import { failsByItself } from "./pipeline.js";
import { pipelineView } from "./pipeline_view.js";
import { currentRoute, linkTo } from "./route.js";
import { signInView } from "./sign_in_view.js";
import { sourcesView } from "./sources_view.js";
import { themeButton } from "./theme.js";
import { badge, button, callout, empty, heading, tabs } from "./widgets.js";

const SECTIONS = new Map([
  ["", "Pipeline"],
  ["sources", "Sources"],
  ["dead-letters", "Dead letters"],
  ["sql", "SQL"],
]);

/** @param {AgentStatus} status @param {string[]} route */
function page(status, [section, ...rest]) {
  if (section === "table" || section === "job") return nodeView(section, rest);
  if (section === "sources") return sourcesView();
  if (section === "dead-letters") return deadLettersView(rest);
  return section === "sql" ? editorView() : pipelineView(status);
}

/** Reloads, so that nothing of what the token could see stays in the page. */
function signOut() {
  endSession();
  setText("");
  useToken(null);
  location.reload();
}

/** @param {string} section */
function bar(section) {
  const { status, connection } = live;
  const letters = deadLetterTotal();
  const links = [...SECTIONS].map(([name, title]) => ({
    title: [
      title,
      name === "dead-letters" && Boolean(letters) && h("span.count", null, roughly(letters ?? 0)),
    ],
    href: linkTo(name),
    isCurrent: name === (SECTIONS.has(section) ? section : ""),
  }));
  return h(
    "header.bar",
    null,
    h(
      "a.brand",
      { href: linkTo() },
      h("img", { src: "console/icon.svg", alt: "" }),
      "freshet",
      h("small", null, status?.version),
    ),
    status && tabs("Sections", links),
    h(
      "div.tools",
      null,
      status?.read_only && h("span.badge.plain", null, "Read-only"),
      connection === "live" && h("span.connection", null, "Live"),
      connection === "away" && badge({ tone: "bad", label: "Offline" }),
      themeButton(),
      status && hasToken() && button("Sign out", signOut),
    ),
  );
}

function banners() {
  const { status, trouble } = live;
  if (!status) return null;
  if (trouble) {
    const shown = `This is how things stood at ${instant(status.time)} UTC. The console keeps trying.`;
    return callout("bad", sentence(trouble.message), h("p", null, `${trouble.hint} ${shown}`));
  }
  if (status.state === "starting")
    return callout(
      "late",
      "The agent is starting or stopping",
      h("p", null, "SQL runs again once it is ready."),
    );
  const free = `${bytes(status.storage.disk_free_bytes)} is free. Writes that add rows wait until there is room.`;
  return status.storage.disk_low && callout("bad", "The disk is nearly full", h("p", null, free));
}

function beforeFirstStatus() {
  const { connection, trouble } = live;
  if (connection === "locked") return signInView();
  if (!trouble) return h("p.loading", { role: "status" }, "Connecting…");
  return [
    h("header.page-head", null, heading("Not connected")),
    h(
      "div.card",
      { role: "alert" },
      empty(sentence(trouble.message), trouble.hint, "The console keeps trying."),
    ),
  ];
}

/** @param {string[]} route */
function titleOf([section, , name]) {
  const failing = live.nodes.filter(failsByItself).length;
  return `${failing ? `(${failing} failing) ` : ""}${SECTIONS.get(section) ?? name ?? "Pipeline"} · freshet`;
}

export function shell() {
  const { status, connection } = live;
  const route = currentRoute();
  document.title = status ? titleOf(route) : "freshet";
  return [
    h(
      "button.button.skip",
      { type: "button", onclick: () => document.querySelector("h1")?.focus() },
      "Skip to the content",
    ),
    bar(route[0]),
    h(
      "main.stack",
      null,
      h("div.stack", { role: "alert" }, banners()),
      status
        ? h(
            "div.stack",
            { key: JSON.stringify(route.slice(0, 3)), class: connection === "away" && "stale" },
            page(status, route),
          )
        : beforeFirstStatus(),
    ),
    outcomeMessages(),
  ];
}
