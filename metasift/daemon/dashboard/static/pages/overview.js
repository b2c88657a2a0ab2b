// Is it working, what changed, and what needs me?
import { get } from "../app/api.js";
import { address, countWaiting } from "../app/navigation.js";
import { poll } from "../app/poll.js";
import { fill, h } from "../ui/dom.js";
import { card, heading } from "../ui/widgets.js";
import { activityCharts } from "./overview/activity.js";
import { changes, needs, verdictBanner } from "./overview/attention.js";
import { contextTable, routeBars, tiles } from "./overview/figures.js";
import { welcome } from "./overview/welcome.js";

const PERIODS = [
  ["300", "5 min"],
  ["", "Hour"],
  ["86400", "Day"],
  ["604800", "Week"],
  ["2592000", "Month"],
];

export async function overview(root, { query, signal }) {
  const seconds = query.get("seconds") ?? "";
  const charts = activityCharts();
  const [verdict, figures, needed, changed, routes, contexts] = Array.from({ length: 6 }, () =>
    h("div"),
  );
  const greeting = welcome();
  const activity = h(
    "div.stack",
    { hidden: true },
    figures,
    h(
      "div.columns.lead",
      charts.efficiency,
      h("div.stack", card("Needs you", null, needed), card("What changed", null, changed)),
    ),
    h("div.columns.three", charts.throughput, charts.latency, charts.lag),
    h("div.columns", card("Routes", null, routes), card("Contexts", null, contexts)),
  );
  greeting.hidden = true;
  root.append(heading("Overview", null, periods(seconds)), verdict, greeting, activity);

  let status, waiting;
  const showNeeds = () => status && waiting && fill(needed, needs(status, waiting));
  // Apart from the rest, because counting takes longer the more has been reviewed.
  poll(signal, 4, async () => {
    waiting = await countWaiting();
    showNeeds();
  });
  await poll(signal, 2, async () => {
    let history;
    [status, history] = await Promise.all([get("v1/status"), get("v1/history", { seconds })]);
    if (signal.aborted) return;
    greeting.hidden = status.position > 0;
    activity.hidden = !greeting.hidden;
    fill(verdict, verdictBanner(status));
    fill(figures, tiles(status, history));
    showNeeds();
    fill(changed, changes(history));
    fill(routes, routeBars(status));
    fill(contexts, contextTable(status));
    charts.set(history);
  });
}

function periods(chosen) {
  const link = ([seconds, name]) =>
    h("a", { href: address("", { seconds }), "aria-current": seconds === chosen && "true" }, name);
  return h("div.segments", { role: "group", "aria-label": "Period" }, PERIODS.map(link));
}
