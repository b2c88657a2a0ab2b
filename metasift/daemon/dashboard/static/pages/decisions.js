// Search and filter the stored decisions. The filters are in the address, so it can be shared.
import { get, refresh } from "../app/api.js";
import { address } from "../app/navigation.js";
import { h } from "../ui/dom.js";
import { messageRow } from "../ui/message.js";
import { pagedList } from "../ui/paged.js";
import { field, form, heading, select } from "../ui/widgets.js";

const OUTCOMES = ["unlabelled", "labelled", "right", "wrong"];
const CONFIDENCES = ["0.5", "0.7", "0.9"];

export async function decisions(root, { query, signal }) {
  const filters = Object.fromEntries(query);
  const nothing = query.size ? "No decision matches." : "No message has been decided yet.";
  const row = (hit) => messageRow(hit);
  const [status, list] = await Promise.all([
    get("v1/status"),
    pagedList({ path: "v1/decisions", query: filters, row, nothing, signal }),
  ]);
  const about = "Newest first. Open one to see why, or to correct it.";
  root.append(heading("Decisions", about), filterForm(filters, status), list);
}

function filterForm(filters, { classes, routes }) {
  function menu(name, values, text = (value) => value) {
    const offered = new Set([...values, filters[name]].filter(Boolean));
    const options = [["", "any"], ...[...offered].map((value) => [value, text(value)])];
    return select(options, filters[name], { name });
  }
  const input = (name, options) => h("input", { name, value: filters[name], ...options });
  const words = field("Words or id", input("q", { type: "search", maxlength: 200 }));
  words.classList.add("grows");
  return form(
    "card.filters",
    search,
    words,
    field("Route", menu("route", Object.keys(routes).sort())),
    field("Decided", menu("label", classes)),
    field("Feedback", menu("outcome", OUTCOMES)),
    field("Confidence", menu("max_confidence", CONFIDENCES, (most) => `up to ${100 * most}%`)),
    field("Attribute", input("attribute", { placeholder: "name=value", pattern: ".+=.*", size: 12 })),
    field("Regime", input("regime", { inputmode: "numeric", pattern: "[0-9]{1,9}", size: 3 })),
    h("button.primary", "Search"),
  );
}

function search(fields) {
  const wanted = address("decisions", fields);
  if (wanted === location.hash) refresh();
  else location.hash = wanted;
}
