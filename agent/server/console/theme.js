// Light, dark, or as the system is.
import { forGood } from "./storage.js";
import { button } from "./widgets.js";

const THEMES = /** @type {const} */ (["system", "light", "dark"]);

let theme = THEMES.find((each) => each === forGood.get("theme")) ?? "system";
document.documentElement.dataset.theme = theme;

export function themeButton() {
  const next = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
  const change = () => {
    document.documentElement.dataset.theme = theme = next;
    forGood.set("theme", next);
  };
  return button("", change, { symbol: theme, name: `Theme: ${theme}. Change to ${next}` });
}
