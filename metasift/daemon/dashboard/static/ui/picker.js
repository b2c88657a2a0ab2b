// Choosing a label with one key, or typing a new one.
import { may } from "../app/api.js";
import { h } from "./dom.js";
import { form } from "./widgets.js";

// Without the letters that pages use: n, s, u, w and y.
const KEYS = "1234567890abcdefghijklmopqrtvxz";

/** A button that a key presses too; see `listenForKeys`. */
export function keyButton(key, text, onclick, options = {}) {
  const attributes = { type: "button", "aria-keyshortcuts": key, onclick, ...options };
  return h("button", attributes, h("kbd", { "aria-hidden": "true" }, key), h("bdi", text));
}

/** Until `signal`, a key activates the control in `root` that names it as its shortcut. */
export function listenForKeys(root, signal) {
  function onKey(event) {
    if (event.target.matches("input, textarea, select")) {
      if (event.key === "Escape") root.focus();
      return;
    }
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const control = [...root.querySelectorAll("[aria-keyshortcuts]")].find(
      (each) => each.getAttribute("aria-keyshortcuts") === event.key.toLowerCase(),
    );
    if (!control) return;
    event.preventDefault();
    if (control.matches("input")) control.focus();
    else control.click();
  }
  document.addEventListener("keydown", onKey, { signal });
}

/** Classes keep their keys, as they come in the order of their first labels. */
export function labelPicker(classes, marked, choose) {
  const disabled = !may("label");
  const button = (name, place) =>
    keyButton(KEYS[place], name, () => choose(name), {
      disabled,
      class: name === marked ? "marked" : null,
    });
  const input = h("input", {
    name: "label",
    list: "classes",
    required: true,
    disabled,
    autocomplete: "off",
    autocapitalize: "none",
    placeholder: classes.length > KEYS.length ? "Another label" : "New label",
    "aria-label": "New label",
    "aria-keyshortcuts": "n",
  });
  function typed({ label }) {
    if (!label.trim()) return;
    input.closest("[tabindex]").focus({ preventScroll: true });
    choose(label.trim());
  }
  const known = h("datalist", { id: "classes" }, classes.map((value) => h("option", { value })));
  return h(
    "div.picker",
    classes.slice(0, KEYS.length).map(button),
    form("inline", typed, h("kbd", "n"), input, known, h("button", { disabled }, "Label")),
  );
}
