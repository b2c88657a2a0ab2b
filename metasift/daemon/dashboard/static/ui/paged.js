// A list that the daemon gives a page at a time, newest first.
import { attempt } from "../app/actions.js";
import { get } from "../app/api.js";
import { fill, h } from "./dom.js";
import { empty } from "./widgets.js";

const PAGE = 40;

/**
 * `row(item, remove)` makes a list item. A search may stop early with nothing found; it then goes
 * on by itself, behind the page, until it finds something or `signal` says the reader has left.
 */
export async function pagedList({ path, query = {}, row, nothing, signal }) {
  const list = h("ul.rows");
  const foot = h("div.foot", { tabindex: -1 });
  let next;

  async function load() {
    const page = await get(path, { ...query, limit: PAGE, ...(next && { before: next }) });
    next = page.next;
    list.append(...page.items.map(entry));
    if (page.items.length || next === null) return showFoot();
    fill(foot, empty("Searching older messages…"));
    if (!signal.aborted) more();
  }
  async function more() {
    fill(foot, empty("Searching older messages…"));
    if (!(await attempt(load))) showFoot();
  }
  function showFoot() {
    if (next !== null) fill(foot, h("button", { onclick: more }, "Show older"));
    else fill(foot, !list.children.length && empty(nothing));
  }
  function entry(item) {
    const element = row(item, () => {
      const neighbour = element.nextElementSibling ?? element.previousElementSibling;
      (neighbour?.querySelector("button") ?? foot).focus();
      element.remove();
      showFoot();
    });
    return element;
  }

  await load();
  return h("section.card.flush", list, foot);
}
