// One decision: why it was made, and a way to correct it.
import { actionButton, attempt, rightNeeded } from "../app/actions.js";
import { get, giveLabel, refresh } from "../app/api.js";
import { address } from "../app/navigation.js";
import { h } from "../ui/dom.js";
import { confidence, moment, regimeName } from "../ui/format.js";
import { attributeList, routeChip, verdict } from "../ui/message.js";
import { labelPicker, listenForKeys } from "../ui/picker.js";
import { card, chip, facts, heading } from "../ui/widgets.js";
import { evidenceCards, likeliestFirst, networkCard, precedentsCard, rulesCard } from "./decision/evidence.js";
import { highlighted } from "./decision/highlights.js";

export async function decision(root, { query, signal }) {
  const [why, { classes }] = await Promise.all([
    get("v1/explanation", { id: query.get("id") ?? "" }),
    get("v1/status"),
  ]);
  root.append(
    heading(["Decision on ", h("bdi", why.id)], moment(why.at)),
    h(
      "div.columns.lead",
      h("div.stack", messageCard(why), correctionCard(why, classes)),
      card("Decision", null, summary(why)),
    ),
    h("div.columns.three", evidenceCards(why)),
    h("div.stack", rulesCard(why), networkCard(why), precedentsCard(why)),
  );
  listenForKeys(root, signal);
}

function messageCard({ message, words, probabilities }) {
  const [[likeliest] = []] = likeliestFirst(probabilities);
  const key = [h("mark.for", "for"), " and ", h("mark.against", "against"), " ", chip(likeliest)];
  return card(
    "Message",
    words.length > 0 && ["Words that speak ", key],
    h("div.message", highlighted(message.text, words), attributeList(message.attributes)),
  );
}

function summary(why) {
  const { regime, contexts, match } = why;
  const context = ({ attribute, value }) => chip(`${attribute} = ${value}`);
  const inRegime = { href: address("decisions", { regime: regime.number }) };
  const given = ({ at, label }) => h("div", label ?? "retracted", h("span.note", ` ${moment(at)}`));
  return facts([
    ["Label", why.label !== null && [chip(why.label), verdict(why.label, why.true_label)]],
    ["Confidence", why.label !== null && confidence(why.confidence)],
    ["Route", why.route === null ? "none: an imported precedent" : routeChip(why.route)],
    ["Overruled by", match && [`a precedent (${match.match}) labelled `, chip(match.label)]],
    ["Released", why.released_at && moment(why.released_at)],
    ["Candidates", why.candidates?.length && why.candidates.map((name) => chip(name))],
    ["Review", why.review && "flagged"],
    ["Context", contexts.length ? contexts.map(context) : "none"],
    ["Regime", h("a", inRegime, regimeName(regime.number, regime.name))],
    ["Feedback", why.feedback.length ? why.feedback.map(given) : "none yet"],
  ]);
}

function correctionCard({ id, true_label: standing }, classes) {
  async function give(label) {
    await giveLabel(id, label);
    refresh();
    return label === null ? "The label was retracted." : `Learned as ${label}.`;
  }
  return card(
    "Correct or confirm it",
    "The label is learned at once. This decision stays on record as it was made.",
    rightNeeded("label", "correct a decision"),
    labelPicker(classes, standing, (label) => attempt(() => give(label))),
    standing !== null && h("div.tools", actionButton("label", "Retract the label", () => give(null))),
  );
}
