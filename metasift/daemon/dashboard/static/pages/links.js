// How visitors move through a site, and which links to add, promote or demote.
import { get } from "../app/api.js";
import { fill, h } from "../ui/dom.js";
import { drawing } from "../ui/drawing.js";
import { count, plural } from "../ui/format.js";
import { card, empty, field, heading, select, table } from "../ui/widgets.js";

const GRAPH =
  "Bars count views. Links down the list are on the right, and links back up on the left. " +
  "Green dashes are shortcuts to add; red links send most visitors straight back.";
const ADVICE = [
  ["shortcuts", "Shortcuts to add", "Visitors take several clicks where no link exists.", "Detours"],
  ["promote", "Links to promote", "The link exists, but visitors go the long way.", "Detours"],
  ["demote", "Links to demote", "Most who follow the link come straight back.", "Returns"],
];

export async function links(root) {
  const report = await get("v1/links/report");
  if (!report.clicks) return fill(root, heading("Links"), noClicks());
  const view = h("div.stack");
  const show = (place) => fill(view, sectionCards(report.sections[place], report.graphs[place]));
  const contexts = report.sections.map(({ field, value, clicks }, place) => [
    place,
    `${field === null ? "All visitors" : `${field}: ${value}`} (${plural(clicks, "click")})`,
  ]);
  const menu = select(contexts, 0, { onchange: (event) => show(event.target.value) });
  const about = `The latest ${plural(report.visits, "visit")}, in ${plural(report.sessions, "session")}.`;
  root.append(heading("Links", about, field("Context", menu)), view);
  show(0);
}

function sectionCards(section, graph) {
  const advice = ([key, title, about, times]) => {
    const columns = [
      ["Link", ({ source, target }) => [h("bdi", source), " → ", h("bdi", target)], "prose"],
      ["Clicks saved", (change) => h("strong", count(change.clicks_saved)), "number"],
      [times, (change) => count(change.times), "number"],
      ["Direct clicks", (change) => count(change.direct_clicks), "number"],
    ];
    return card(title, about, section[key].length ? table(columns, section[key]) : empty("None."));
  };
  const picture = drawing(graph);
  requestAnimationFrame(() => picture.scrollTo(picture.scrollWidth / 4, 0)); // where the names begin
  return [card("The busiest pages and links", GRAPH, picture), ADVICE.map(advice)];
}

function noClicks() {
  const url = new URL("v1/links/visits", location.href);
  return card(
    "No visitor has followed a link yet",
    "If you run a website, send each page view here. This page then shows which links to change.",
    h("pre", `curl ${url} -d '{"session": "a1", "page": "/pricing"}'`),
  );
}
