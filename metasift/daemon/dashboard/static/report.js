// The page that `metasift evaluate --html` writes.
import { efficiencyChart } from "./charts/efficiency.js";
import { qualityCards } from "./charts/quality.js";
import { h } from "./ui/dom.js";
import { count, percent, plural } from "./ui/format.js";
import { resultChip } from "./ui/retraining.js";
import { card, heading, table, tile } from "./ui/widgets.js";

function summary(report) {
  const late = report.delay ? `, each ${plural(report.delay, "message")} late` : "";
  return [
    `${plural(report.messages, "message")}, of which ${count(report.scored)} were scored.`,
    `Each was decided before its label was known. ${plural(report.learned, "label")} learned${late}.`,
    report.repeats > 0 && `${plural(report.repeats, "repeated row")} counted once.`,
    report.rejected > 0 && `${plural(report.rejected, "record")} refused.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function tiles({ error, baselines, unsure, error_when_sure, macro_f1 }) {
  return h(
    "div.tiles",
    tile("Error", percent(error), "cold start included"),
    tile("Majority baseline", percent(baselines.majority), "error of the commonest label"),
    tile("Last-label baseline", percent(baselines.last_label), "error of the latest label"),
    tile("Routed unsure", percent(unsure), `${percent(error_when_sure)} error on the rest`),
    tile("Macro F1", percent(macro_f1), "every class counts alike"),
  );
}

function overTime({ timeline, regimes, retrainings, messages }) {
  const chart = efficiencyChart({ name: "Message", format: count, range: [0, messages] }, [
    { name: "metasift", colour: "accent" },
    { name: "Majority label", colour: "faint", width: 1 },
    { name: "Last label", colour: "second", width: 1 },
  ]);
  const right = (key) => timeline.map((window) => 1 - window[key]);
  const placed = (each) => ({ ...each, at: each.message });
  chart.set(
    [timeline.map((window) => window.message), ...["error", "majority", "last_label"].map(right)],
    regimes.map(placed),
    retrainings.map(placed),
  );
  const about = `The share of right decisions in each ${plural(timeline[0].scored, "message")}.`;
  return card("Efficiency over time", about, chart.element);
}

function retrainingLog({ retrainings }) {
  const columns = [
    ["At message", (each) => count(each.message), "number"],
    ["Cause", (each) => each.cause, "prose"],
    ["Action", (each) => each.action],
    ["Result", resultChip],
  ];
  return retrainings.length > 0 && card("Retrainings", null, table(columns, retrainings));
}

const report = JSON.parse(document.querySelector("#report").textContent);
document.title = `${report.title} · metasift evaluation`;
document.querySelector("main").append(
  h(
    "div.page",
    heading(`Evaluation of ${report.title}`, summary(report)),
    tiles(report),
    overTime(report),
    qualityCards(report),
    retrainingLog(report),
  ),
);
