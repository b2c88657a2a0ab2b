// The row of pages, with the number of messages that wait on each.
import { h } from "../ui/dom.js";
import { capped } from "../ui/format.js";
import { get, may } from "./api.js";
import { poll } from "./poll.js";

const TITLES = new Map([
  ["", "Overview"],
  ["review", "Review"],
  ["decisions", "Decisions"],
  ["model", "Model"],
  ["deferred", "Deferred"],
  ["dead-letters", "Dead letters"],
  ["links", "Links"],
]);

const nav = document.querySelector("nav");
const badges = new Map([...TITLES.keys()].map((name) => [name, h("span.badge")]));

/** The address of a page. Empty parameters are left out. */
export function address(page, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return `#/${page}${search.size ? `?${search}` : ""}`;
}

export function startNavigation() {
  for (const [name, title] of TITLES) {
    nav.append(h("a", { href: address(name) }, title, badges.get(name)));
  }
  let soon;
  function recount() {
    clearTimeout(soon);
    soon = setTimeout(() => countWaiting().catch(() => {}), 300); // the poll reports failures
  }
  addEventListener("refresh", recount);
  addEventListener("acted", recount);
  poll(new AbortController().signal, 10, countWaiting);
}

export function markCurrent(name) {
  nav.hidden = !may("read");
  for (const link of nav.children) link.ariaCurrent = link.hash === address(name) ? "page" : null;
}

/** Brings the badges up to date, and returns the counts. */
export async function countWaiting() {
  if (!may("read")) return null;
  const waiting = await get("v1/waiting");
  for (const [name, count] of [
    ["review", waiting.review],
    ["deferred", waiting.deferred],
    ["dead-letters", waiting.dead_letters],
  ]) {
    badges.get(name).textContent = count ? capped(count, waiting.most) : "";
  }
  return waiting;
}
