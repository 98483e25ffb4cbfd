import { useToken } from "./api.js";
import { focusSoon, h } from "./dom.js";
import { sentence } from "./format.js";
import { live, poll } from "./live.js";
import { callout, heading } from "./widgets.js";

const INPUT_ID = "token";

/** @param {SubmitEvent} event */
async function signIn(event) {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (document.getElementById(INPUT_ID));
  useToken(input.value.trim());
  await poll();
  input.select();
}

export function signInView() {
  if (!document.getElementById(INPUT_ID)) focusSoon(INPUT_ID);
  return h(
    "form.card.sign-in.stack",
    { onsubmit: signIn },
    heading("Sign in"),
    h(
      "p.quiet",
      null,
      "This agent needs its ",
      h("code", null, "--token"),
      ", or to only look, its ",
      h("code", null, "--read-token"),
      ".",
    ),
    h("label", { for: INPUT_ID }, "Token"),
    h("input", {
      id: INPUT_ID,
      type: "password",
      autocomplete: "current-password",
      required: true,
    }),
    live.trouble && h("div", { role: "alert" }, callout("bad", sentence(live.trouble.message))),
    h("button.button.primary", { type: "submit" }, "Sign in"),
    h("p.quiet", null, "It is kept only until this tab closes."),
  );
}
