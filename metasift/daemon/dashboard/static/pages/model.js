// What the model has learned, and how well it does.
import { rightNeeded } from "../app/actions.js";
import { get } from "../app/api.js";
import { qualityCards } from "../charts/quality.js";
import { fill, h } from "../ui/dom.js";
import { percent, plural } from "../ui/format.js";
import { empty, heading } from "../ui/widgets.js";
import { levelsCard, networkCard, relevanceCard } from "./model/levels.js";
import { regimesCard, retrainingsCard, rulesCard } from "./model/upkeep.js";

export async function model(root) {
  const [described, quality, rules, retrainings] = await Promise.all(
    ["v1/model", "v1/quality", "v1/rules", "v1/retrainings"].map((path) => get(path)),
  );
  fill(
    root,
    heading("Model", "What it has learned, and how well it does."),
    levelsCard(described),
    relevanceCard(described),
    networkCard(described),
    qualitySection(quality),
    h("h2.section", "Regimes, rules and retraining"),
    rightNeeded("operate", "name a regime or retrain"),
    regimesCard(described),
    rulesCard(rules),
    retrainingsCard(retrainings),
  );
}

function qualitySection(quality) {
  const title = h("h2.section", "How well it does");
  if (!quality.scored) return [title, h("div.card", empty("No decision has a label yet."))];
  const about =
    `${percent(quality.error)} wrong in the last ${plural(quality.scored, "labelled decision")}. ` +
    "Messages flagged for review are the hard ones, so all traffic may fare better.";
  return [h("div", title, h("p.note", about)), qualityCards(quality)];
}
