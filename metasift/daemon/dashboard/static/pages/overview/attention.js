// The overview in words: how it is going, what waits for a person, and what changed.
import { address } from "../../app/navigation.js";
import { h } from "../../ui/dom.js";
import { capped, moment, regimeName, sentence } from "../../ui/format.js";
import { empty } from "../../ui/widgets.js";
import { regimeChanges } from "./activity.js";

const CHANGES_SHOWN = 3;
const VERDICTS = {
  steady: ["good", "Working."],
  dropped: ["warn", "Efficiency has dropped."],
  unknown: ["", "Running, but efficiency is unknown."],
};

export function verdictBanner({ problems, efficiency, position }) {
  const banner = (tone, title, text) => h(`p.banner.${tone}`, h("strong", title), " ", text);
  if (problems.length) return banner("bad", "Not ready.", problems.map(sentence).join(" "));
  if (!position) return banner("good", "Ready.", "No message has come yet.");
  return banner(...VERDICTS[efficiency.state], sentence(efficiency.reason));
}

export function needs(status, waiting) {
  const item = (page, figure, text) =>
    h("li", h("a", { href: address(page) }, h("strong", figure), h("span", text)));
  const counted = (page, count, text) => count > 0 && item(page, capped(count, waiting.most), text);
  const items = [
    status.rules_problem && item("model", "!", "the rules file was refused"),
    counted("review", waiting.review, "to review"),
    counted("deferred", waiting.deferred, "deferred for lack of capacity"),
    counted("dead-letters", waiting.dead_letters, "unusable, kept as dead letters"),
  ].filter(Boolean);
  return items.length ? h("ul.needs", items) : empty("Nothing waits for you.");
}

/** A trial logs each action that it tried. The adopted one, or else any, stands for them all. */
function trials(retrainings) {
  const byTrial = new Map();
  for (const each of retrainings) {
    if (each.result === "adopted" || !byTrial.has(each.seq)) byTrial.set(each.seq, each);
  }
  return [...byTrial.values()];
}

export function changes(history) {
  const begun = regimeChanges(history);
  const regimes = begun.slice(1).map(({ at, regime, name }, i) => {
    const known = begun.slice(0, i + 1).some((earlier) => earlier.regime === regime);
    return { at, text: `${regimeName(regime, name)} ${known ? "came back" : "began"}` };
  });
  const retrainings = trials(history.retrainings).map(({ at, result, cause }) => ({
    at,
    text: `Retraining ${result}`,
    cause,
  }));
  const latest = [...regimes, ...retrainings].sort((a, b) => b.at - a.at).slice(0, CHANGES_SHOWN);
  const item = ({ at, text, cause }) =>
    h(
      "li",
      h("time.note", moment(at)),
      h("div", h("a", { href: address("model") }, text), cause && h("p.note", cause)),
    );
  return latest.length ? h("ul.changes", latest.map(item)) : empty("Nothing in this period.");
}
