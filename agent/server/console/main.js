import { mount, redraw } from "./dom.js";
import { endSession } from "./editor_session.js";
import { live, poll } from "./live.js";
import { FILTER_ID } from "./pipeline_view.js";
import { dropUnneeded } from "./queries.js";
import { shell } from "./shell.js";

mount(/** @type {Element} */ (document.getElementById("console")), () => {
  const page = shell();
  dropUnneeded();
  return page;
});
poll();

addEventListener("hashchange", () => redraw(() => scrollTo(0, 0)));
addEventListener("resize", () => redraw());
addEventListener("pagehide", endSession);

document.addEventListener("visibilitychange", () => {
  if (!document.hidden && live.connection !== "locked") poll();
});

document.addEventListener("keydown", (event) => {
  const filter = document.getElementById(FILTER_ID);
  if (event.key !== "/" || event.ctrlKey || event.metaKey || !filter || event.target === filter)
    return;
  event.preventDefault();
  filter.focus();
});
