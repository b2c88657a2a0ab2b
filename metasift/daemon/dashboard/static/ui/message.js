// How a message and its decision look, wherever they appear.
import { address } from "../app/navigation.js";
import { h } from "./dom.js";
import { confidence, moment } from "./format.js";
import { chip } from "./widgets.js";

export const HELD_ROUTES = ["unsure", "deferred"];

export const routeChip = (route) => chip(route, HELD_ROUTES.includes(route) ? "warn" : "");
export const decisionLink = (id, ...content) => h("a", { href: address("decision", { id }) }, content);

export function messageText(text) {
  return text ? h("bdi.text", text) : h("span.note", "(no text)");
}

export function attributeList(attributes, most = Infinity) {
  const all = Object.entries(attributes);
  const item = ([name, value]) => h("li", h("bdi", name), " ", h("bdi", [value].flat().join(", ")));
  const more = all.length > most && h("li", `${all.length - most} more`);
  return h("ul.attributes", all.slice(0, most).map(item), more);
}

/** What feedback said of a decision. */
export function verdict(label, truth) {
  if (truth === null) return null;
  return truth === label ? chip("✓ right", "good") : chip(`✗ should be ${truth}`, "bad");
}

/** One search result. `tools` stand at its end. */
export function messageRow(hit, ...tools) {
  const held = hit.label !== null && hit.route !== hit.label;
  return h(
    "li.row",
    h("div.excerpt", decisionLink(hit.id, messageText(hit.text)), attributeList(hit.attributes, 5)),
    h(
      "div.outcome",
      verdict(hit.label, hit.truth),
      held && chip(hit.label),
      routeChip(hit.released ? "released" : hit.route),
      h("span.number", { title: "Confidence" }, confidence(hit.confidence)),
      h("time.note", moment(hit.at)),
      tools,
    ),
  );
}
