// Builds elements. Strings always become text nodes, so nothing a sender wrote can be markup.

const FOCUSABLE = "a, button, input, select, summary, [tabindex]";

/**
 * h("p.note", {title: "…", onclick, vars: {share: 0.5}}, ...children). The options may be left out.
 * `vars` are CSS variables. Null and false stand for no child, or no attribute.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const options = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(options)) {
    if (name === "vars") {
      for (const [key, each] of Object.entries(value)) element.style.setProperty(`--${key}`, each);
    } else if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else if (present(value)) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  element.append(...nodes(rest));
  return element;
}

/** Replace the children, keeping the keyboard's place among them. */
export function fill(parent, ...children) {
  const fresh = h("div", null, children);
  const place = [...parent.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  parent.replaceChildren(...fresh.childNodes);
  if (place >= 0) {
    const next = parent.querySelectorAll(FOCUSABLE)[place] ?? parent.closest("[tabindex]");
    next?.focus({ preventScroll: true });
  }
}

const present = (value) => value !== null && value !== undefined && value !== false;
const nodes = (children) => children.flat(Infinity).filter(present);
