// Pictures that the daemon draws. This is the one place where a string is parsed as markup.
import { h } from "./dom.js";

const unchanged = { createHTML: (text) => text };
const policy = globalThis.trustedTypes?.createPolicy("drawing", unchanged) ?? unchanged;

export function drawing(svg) {
  const parsed = new DOMParser().parseFromString(policy.createHTML(svg), "image/svg+xml");
  return h("div.drawing.scrolls", { tabindex: 0 }, parsed.documentElement);
}
