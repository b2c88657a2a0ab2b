// The pieces that pages are made of.
import { h } from "./dom.js";

export function heading(title, about, ...tools) {
  return h("header.heading", h("div", h("h1", title), about && h("p.note", about)), tools);
}

export function card(title, about, ...content) {
  return h("section.card", h("h2", title), about && h("p.note", about), content);
}

export function tile(name, value, about) {
  return h("div.card.tile", h("h2", name), h("strong", value), h("p.note", about));
}

export const empty = (...content) => h("p.empty", ...content);

/** A label, route or other name that users chose. `tone` is "good", "warn" or "bad". */
export const chip = (name, tone = "") => h(`bdi.chip.${tone}`, name);

/** Each column is [heading, cell(row), class]. The class "number" aligns to the right. */
export function table(columns, rows) {
  const head = columns.map(([name, , kind = ""]) => h(`th.${kind}`, { scope: "col" }, name));
  const line = (row) => h("tr", columns.map(([, cell, kind = ""]) => h(`td.${kind}`, cell(row))));
  return h("div.scrolls", h("table.data", h("thead", h("tr", head)), h("tbody", rows.map(line))));
}

/** Rows of {name, share, text, tone}. Shares run to 1; if any is negative, zero is central. */
export function bars(rows) {
  const twoSided = rows.some((row) => row.share < 0);
  const line = ({ name, share, text, tone = "" }) => {
    const size = Math.min(Math.abs(share), 1) / (twoSided ? 2 : 1);
    const from = twoSided ? 0.5 - (share < 0 ? size : 0) : 0;
    const bar = h(`span.bar.${share < 0 ? "against" : tone}`, { vars: { size, from } });
    return h("li", h("bdi", name), h("span.track", bar), h("span.number", text));
  };
  return h("ul.bars", rows.map(line));
}

/** Bars for [name, value] pairs, scaled to the largest, or to 1 so that slight ones look slight. */
export function scaledBars(pairs, format) {
  const largest = Math.max(1, ...pairs.map(([, value]) => Math.abs(value)));
  return bars(pairs.map(([name, value]) => ({ name, share: value / largest, text: format(value) })));
}

/** Pairs of a name and its value; those without a value are left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return h("dl.facts", known.map(([name, value]) => [h("dt", name), h("dd", value)]));
}

export const field = (name, control) => h("label.field", h("span", name), control);

/** A menu of [value, text] pairs. */
export function select(options, chosen, attributes) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, options.map(option));
}

/** A form that hands its fields to `submit`, and never navigates. */
export function form(kind, submit, ...content) {
  function onsubmit(event) {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)), event.target);
  }
  return h(`form.${kind}`, { onsubmit }, content);
}
