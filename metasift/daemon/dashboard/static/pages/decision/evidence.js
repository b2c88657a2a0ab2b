// What spoke for a decision: probabilities, sources, words, attributes, rules and precedents.
import { h } from "../../ui/dom.js";
import { confidence, percent, signed } from "../../ui/format.js";
import { attributeList, decisionLink, messageText } from "../../ui/message.js";
import { bars, card, chip, empty, scaledBars, table } from "../../ui/widgets.js";

const STRONGEST = 7;
const NEGLIGIBLE = 0.005;

export const likeliestFirst = (chances) => Object.entries(chances).sort((a, b) => b[1] - a[1]);

export function evidenceCards({ probabilities, evidence, words, attributes }) {
  const ranked = likeliestFirst(probabilities);
  if (!ranked.length) return null;
  const chances = ranked.map(([name, share]) => ({ name, share, text: confidence(share) }));
  const [[best], [next] = ["any other"]] = ranked;
  const inMessage = new Map(attributes.map((each) => [`${each.name} = ${each.value}`, each.influence]));
  for (const { word, influence } of words) inMessage.set(word, (inMessage.get(word) ?? 0) + influence);
  const contest = ["Log-odds for ", h("bdi", best), " over ", h("bdi", next), "."];
  return [
    card("Probabilities", "As they were when it was decided.", bars(chances)),
    card("Each source's share", contest, strongest(Object.entries(evidence))),
    card("Words and attributes", "As the model weighs them now.", strongest([...inMessage])),
  ];
}

function strongest(pairs) {
  const shown = pairs
    .filter(([, value]) => Math.abs(value) >= NEGLIGIBLE)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]))
    .slice(0, STRONGEST);
  return shown.length ? scaledBars(shown, signed) : empty("None had any weight.");
}

export function rulesCard({ rules }) {
  const columns = [
    ["Line", (rule) => rule.line, "number"],
    ["Rule", (rule) => h("code", rule.rule), "prose"],
    ["Trust", (rule) => percent(rule.trust), "number"],
  ];
  return rules.length > 0 && card("Rules that fired", null, table(columns, rules));
}

export function networkCard({ network }) {
  if (!network?.attributes?.some((node) => Math.abs(node.influence) >= NEGLIGIBLE)) return null;
  const nodes = network.attributes.map((node) => [`${node.name} = ${node.state}`, node.influence]);
  const context = ({ name, state, probability, inferred }) =>
    chip(`${name} = ${state}${inferred ? ` (inferred, ${percent(probability)})` : ""}`);
  return card(
    "The attributes' network",
    ["How far each speaks for ", chip(network.label), ", the network's own choice."],
    strongest(nodes),
    network.context.length > 0 && h("p.tools", "Its context:", network.context.map(context)),
  );
}

export function precedentsCard({ precedents, regime }) {
  const message = ({ id, text, attributes }) =>
    h("div.excerpt", decisionLink(id, messageText(text)), attributeList(attributes, 5));
  const label = (precedent) => [
    chip(precedent.label),
    precedent.regime !== regime.number && h("p.note", `in regime ${precedent.regime}`),
  ];
  const columns = [
    ["Message", message, "prose"],
    ["Label", label],
    ["Similarity", (precedent) => percent(precedent.similarity), "number"],
  ];
  return card(
    "Nearest precedents",
    "The labelled messages most like this one.",
    precedents.length ? table(columns, precedents) : empty("No labelled message resembles it."),
  );
}
