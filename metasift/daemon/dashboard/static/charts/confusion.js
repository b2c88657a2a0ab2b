// Which labels are taken for which: a grid, or with many classes the commonest mistakes.
import { h } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { chip, table } from "../ui/widgets.js";

const GRID_CLASSES = 12;
const MISTAKES = 15;
const NO_GUESS = "";

/** `confusion[true][decided]` is a count. */
export function confusionTable(confusion, classes) {
  const rows = new Map(
    Object.entries(confusion).map(([truth, row]) => [truth, new Map(Object.entries(row))]),
  );
  return classes.length > GRID_CLASSES ? mistakes(rows) : grid(rows, classes);
}

const shown = (name) => (name === NO_GUESS ? "(none)" : name);

function grid(rows, classes) {
  const guessless = [...rows.values()].some((row) => row.has(NO_GUESS));
  const columns = guessless ? [...classes, NO_GUESS] : classes;
  const name = (text, scope) => h("th", { scope, title: text }, h("bdi", text));
  function line(truth) {
    const row = rows.get(truth);
    const total = [...row.values()].reduce((sum, each) => sum + each);
    const cell = (decided) => {
      const times = row.get(decided) ?? 0;
      const vars = { strength: Math.sqrt(times / total) };
      return h(`td.${decided === truth ? "right" : "wrong"}`, { vars }, times ? count(times) : "·");
    };
    return h("tr", name(truth, "row"), columns.map(cell));
  }
  const corner = h("td.note", "true ↓ decided →");
  const head = h("tr", corner, columns.map((decided) => name(shown(decided), "col")));
  const body = classes.filter((truth) => rows.has(truth)).map(line);
  return h("div.scrolls", { tabindex: 0 }, h("table.confusion", h("thead", head), h("tbody", body)));
}

function mistakes(rows) {
  const commonest = [...rows]
    .flatMap(([truth, row]) => [...row].map(([decided, times]) => ({ truth, decided, times })))
    .filter(({ truth, decided }) => truth !== decided)
    .sort((a, b) => b.times - a.times);
  return table(
    [
      ["True label", (each) => chip(each.truth)],
      ["Mistaken for", (each) => chip(shown(each.decided))],
      ["Messages", (each) => count(each.times), "number"],
    ],
    commonest.slice(0, MISTAKES),
  );
}
