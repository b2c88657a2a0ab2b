// Starts the dashboard, and shows the page that the address names.
import { ignoreRepeats } from "./app/actions.js";
import { may, restoreTokens, usesTokens } from "./app/api.js";
import { markCurrent, startNavigation } from "./app/navigation.js";
import { poll } from "./app/poll.js";
import { decision } from "./pages/decision.js";
import { decisions } from "./pages/decisions.js";
import { deferred } from "./pages/deferred.js";
import { letters } from "./pages/letters.js";
import { links } from "./pages/links.js";
import { model } from "./pages/model.js";
import { overview } from "./pages/overview.js";
import { review } from "./pages/review.js";
import { tokens } from "./pages/tokens.js";
import { h } from "./ui/dom.js";
import { empty, heading } from "./ui/widgets.js";

// A page is `async (root, {query, signal})`. It fills `root`, and stops its work on `signal`.
const PAGES = new Map([
  ["", overview],
  ["review", review],
  ["decisions", decisions],
  ["decision", decision],
  ["model", model],
  ["deferred", deferred],
  ["dead-letters", letters],
  ["links", links],
  ["tokens", tokens],
]);

const main = document.querySelector("main");
let visit = null;

async function show() {
  const first = !visit;
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [name, search] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/s);
  const page = may("read") ? (PAGES.get(name) ?? overview) : tokens;
  const root = h("div.page", { tabindex: -1, "aria-busy": "true" });
  main.replaceChildren(root);
  markCurrent(name === "decision" ? "decisions" : name);
  document.querySelector("#account").hidden = !usesTokens();
  if (!first) root.focus({ preventScroll: true });
  scrollTo(0, 0);
  try {
    await page(root, { query: new URLSearchParams(search), signal });
  } catch (error) {
    const again = h("button", { onclick: show }, "Try again");
    root.replaceChildren(heading("This page could not be shown"), empty(error.message, again));
  }
  root.removeAttribute("aria-busy");
  if (!signal.aborted) document.title = `${root.querySelector("h1").textContent} · metasift`;
}

const starting = new AbortController();
poll(starting.signal, 2, async () => {
  await restoreTokens();
  starting.abort();
  addEventListener("hashchange", show);
  addEventListener("refresh", show);
  ignoreRepeats();
  startNavigation();
  show();
});
