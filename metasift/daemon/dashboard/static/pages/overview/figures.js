// The overview in numbers: the tiles, the routes with their capacity, and the contexts.
import { address } from "../../app/navigation.js";
import { h } from "../../ui/dom.js";
import { compact, count, duration, moment, percent, plural, regimeName } from "../../ui/format.js";
import { HELD_ROUTES } from "../../ui/message.js";
import { bars, empty, table, tile } from "../../ui/widgets.js";
import { everyStep, regimeChanges } from "./activity.js";

const ROUTES_SHOWN = 12;
const RECENT_STEPS = 3;

const right = ({ error }) => percent(error === null ? null : 1 - error);

export function tiles(status, history) {
  const { efficiency, regime, last_label_at: labelled } = status;
  const recent = everyStep(history).slice(-RECENT_STEPS);
  const decided = recent.reduce((sum, { sample }) => sum + (sample?.decisions ?? 0), 0);
  const rate = decided / (history.until - recent[0].at);
  const [, ...changes] = regimeChanges(history);
  const since = changes.at(-1)?.regime === regime.number && `since ${moment(changes.at(-1).at)}`;
  return h(
    "div.tiles",
    tile("Right", right(efficiency), `of the last ${plural(efficiency.labels, "label")}`),
    tile("Decisions", count(status.decisions), `lately ${compact(rate)} a second`),
    tile("Labels", count(status.precedents), labelled ? `latest ${moment(labelled)}` : "none yet"),
    tile("Regime in force", regimeName(regime.number, regime.name), since || "labels that change open a new one"),
  );
}

export function routeBars({ routes, decisions, capacity }) {
  const busiest = Object.entries(routes).sort((a, b) => b[1] - a[1]);
  const route = ([name, times]) => ({
    name: h("a", { href: address("decisions", { route: name }) }, name),
    share: times / busiest[0][1],
    text: `${count(times)} · ${percent(times / decisions)}`,
    tone: HELD_ROUTES.includes(name) ? "warn" : "",
  });
  const limit = ({ route: name, used, limit, seconds }) => ({
    name,
    share: limit ? used / limit : 1,
    text: `${count(used)} of ${count(limit)} per ${duration(seconds)}`,
    tone: used >= limit ? "warn" : "good",
  });
  const rest = busiest.length - ROUTES_SHOWN;
  return [
    bars(busiest.slice(0, ROUTES_SHOWN).map(route)),
    rest > 0 && h("p.note", `And ${plural(rest, "quieter route")}.`),
    capacity.length > 0 && [h("h3", "Capacity used"), bars(capacity.map(limit))],
  ];
}

export function contextTable({ contexts }) {
  if (!contexts.length) return empty("Once an attribute acts as context, each value is judged here.");
  const link = ({ attribute, value }) => {
    const href = address("decisions", { attribute: `${attribute}=${value}` });
    return h("a", { href }, h("bdi", attribute), " = ", h("bdi", value));
  };
  return table(
    [
      ["Context", link, "prose"],
      ["Labels", (context) => count(context.labels), "number"],
      ["Right", right, "number"],
      ["Delivered", (context) => percent(context.delivered), "number"],
    ],
    contexts,
  );
}
