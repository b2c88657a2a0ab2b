// The metanetwork, level by level: each level changes how the one below it reads a message.
import { regimeColour } from "../../charts/colours.js";
import { h } from "../../ui/dom.js";
import { drawing } from "../../ui/drawing.js";
import { decimal, plural, regimeName, signed } from "../../ui/format.js";
import { card, empty, scaledBars } from "../../ui/widgets.js";

const NODES_SHOWN = 16;
const WORDS_SHOWN = 6;
const SOURCES = {
  relevance: "which words tell labels apart",
  tables: "how often words go with labels",
  "recent labels": "what came lately",
  precedents: "similar labelled messages",
  rules: "what you wrote down",
  attributes: "a network over the fields",
  meaning: "sentence embeddings",
};

export function levelsCard({ regimes, contexts, sources, labels }) {
  const regime = ({ number, name, active, labels }) => {
    const colour = `var(--${regimeColour(number)})`;
    const about = active ? "in force" : plural(labels, "label");
    return node(regimeName(number, name), about, active, { colour });
  };
  const context = ({ attribute, active }) =>
    node(attribute, active ? "acts as context" : "plain evidence", active);
  const source = (name) => node(name, SOURCES[name], true);
  const names = [...new Set(sources.map((signal) => signal.source))];
  const label = ([name, count]) => node(name, plural(count, "label"), true);
  const commonest = Object.entries(labels).sort((a, b) => b[1] - a[1]);
  return card(
    "The metanetwork",
    "Each level changes how the one below it reads a message.",
    h(
      "ol.levels",
      level("Regimes", "Hidden states of the world", regimes.map(regime), "each keep their own tables for"),
      level("Contexts", "Attributes that change what words mean", contexts.map(context), "set the relevance of"),
      level("Evidence", "What is read from a message", names.map(source), "is fused into"),
      level("Labels", "What is decided", commonest.map(label)),
    ),
    h("details", h("summary", "The learned weight of each signal"), signalWeights(sources)),
  );
}

function signalWeights(sources) {
  const named = ({ source, name, weight }) => [source === name ? name : `${source} · ${name}`, weight];
  return scaledBars(sources.map(named), signed);
}

function level(name, about, nodes, effect) {
  const rest = nodes.length - NODES_SHOWN;
  const shown = nodes.length ? nodes.slice(0, NODES_SHOWN) : h("li.note", "None yet");
  return h(
    "li",
    h(
      "div.level",
      h("div", h("h3", name), h("p.note", about)),
      h("ul.nodes", shown, rest > 0 && h("li.note", `and ${rest} more`)),
    ),
    effect && h("p.effect", `↓ ${effect}`),
  );
}

function node(name, about, active, vars = {}) {
  return h(`li.node.${active ? "active" : ""}`, { vars }, h("bdi", name), h("span.note", about));
}

export function relevanceCard({ relevance }) {
  const largest = Math.max(...relevance.flatMap(({ words }) => words.map(({ weight }) => weight)));
  const context = ({ attribute, value, labels, words }) => {
    const strongest = words.slice(0, WORDS_SHOWN);
    const word = ({ word, label, weight }) => {
      const options = { vars: { strength: weight / largest }, title: decimal(weight) };
      return h("li", h("mark.for", options, h("bdi", word)), " → ", h("bdi.note", label));
    };
    return h(
      "section",
      h("h3", h("bdi", attribute), " = ", h("bdi", `${value}`)),
      h("p.note", plural(labels, "label")),
      h("ul.words", strongest.map(word)),
    );
  };
  return card(
    "Relevance by context",
    "The words that count differently in each context, and the label they speak for there. A stronger tint counts more.",
    relevance.length
      ? h("div.contexts", relevance.map(context))
      : empty("No attribute has been found to change what words mean."),
  );
}

export function networkCard({ network }) {
  const about = "How the attributes depend on the label and on each other.";
  return network?.svg ? card("The attributes' network", about, drawing(network.svg)) : null;
}
