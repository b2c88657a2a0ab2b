// Signing in. A daemon may have one token for each right, so several can be held at once.
import { notify } from "../app/actions.js";
import { addToken, may, refresh, signOut } from "../app/api.js";
import { fill, h } from "../ui/dom.js";
import { chip, facts, field, form, heading } from "../ui/widgets.js";

const RIGHTS = Object.entries({
  read: "see messages, decisions and the model",
  label: "review and correct",
  operate: "release, replay and retrain",
  send: "send messages",
});

export async function tokens(root) {
  const input = h("input", { name: "token", type: "password", required: true, autocomplete: "off" });
  const refusal = h("p.banner.bad", { role: "alert", hidden: true });
  const holding = RIGHTS.some(([right]) => may(right));

  async function submit({ token }) {
    try {
      const rights = await addToken(token.trim());
      if (!rights.length) throw new Error("The daemon does not know this token.");
      notify(`This token may ${rights.join(", ")}.`);
      refresh();
    } catch (error) {
      refusal.textContent = error.message;
      refusal.hidden = false;
      input.select();
    }
  }

  const held = ([right, purpose]) => [
    may(right) ? chip(`✓ ${right}`, "good") : chip(`✗ ${right}`),
    purpose,
  ];
  const about = may("read")
    ? "Add another token to gain its rights."
    : "This daemon needs a token with the right to read.";
  root.classList.add("narrow");
  fill(
    root,
    heading(may("read") ? "Tokens" : "Sign in", about),
    form(
      "card.stack",
      submit,
      field("Token", input),
      refusal,
      h("button.primary", holding ? "Add the token" : "Sign in"),
      h("p.note", "Tokens are kept in this tab only, until it is closed."),
    ),
    holding &&
      h("div.card.stack", facts(RIGHTS.map(held)), h("button", { onclick: signOut }, "Sign out")),
  );
  input.focus();
}
