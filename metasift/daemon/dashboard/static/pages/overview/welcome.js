// What an empty daemon shows: how to send it a message.
import { attempt, rightNeeded } from "../../app/actions.js";
import { may, send, usesTokens } from "../../app/api.js";
import { address } from "../../app/navigation.js";
import { h } from "../../ui/dom.js";
import { card, form } from "../../ui/widgets.js";

export function welcome() {
  const text = h("input.grows", { name: "text", required: true, "aria-label": "Message" });
  const button = h("button.primary", { disabled: !may("send") }, "Send");
  return h(
    "div.stack",
    card(
      "Send your first message",
      "metasift starts with no labels of its own. It learns yours from feedback.",
      h("h3", "1. Send a message. The answer is its decision."),
      command("v1/messages", { id: "1", text: "I was charged twice" }),
      h("h3", "2. Say what its label should be, by its id or here under Decisions."),
      command("v1/feedback", { id: "1", label: "billing" }),
    ),
    card(
      "Or type one here",
      "It is stored and decided like any other.",
      rightNeeded("send", "send a message"),
      form("inline", sendTyped, text, button),
    ),
    h("p.note", "To watch it learn a synthetic support desk, run ", h("code", "metasift demo"), "."),
  );
}

function command(path, body) {
  const token = usesTokens() ? ' -H "Authorization: Bearer $TOKEN"' : "";
  const url = new URL(path, location.href);
  return h("pre", `curl ${url}${token} -d '${JSON.stringify(body)}'`);
}

function sendTyped(fields) {
  attempt(async () => {
    const { id } = await send("send", "POST", "v1/messages", fields);
    location.hash = address("decision", { id });
  });
}
