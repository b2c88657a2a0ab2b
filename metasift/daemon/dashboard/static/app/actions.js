// Things an operator does, and how they hear of the result.
import { h } from "../ui/dom.js";
import { may } from "./api.js";

const SHOWN_FOR = 6000;
let fading;

export function notify(text, tone = "") {
  const notice = document.querySelector("#notice");
  notice.textContent = text;
  notice.className = tone;
  clearTimeout(fading);
  fading = setTimeout(() => notice.replaceChildren(), tone ? 3 * SHOWN_FOR : SHOWN_FOR);
}

/** Run `action`, show the sentence it returns or its error, and say whether it worked. */
export async function attempt(action) {
  try {
    const said = await action();
    if (said) notify(said);
    dispatchEvent(new Event("acted"));
    return true;
  } catch (error) {
    notify(`Not done: ${error.message}`, "bad");
    return false;
  }
}

/**
 * After an action, the next message's button lies under the pointer and has the focus.
 * So the rest of a double click, or of a key held down, must press nothing.
 */
export function ignoreRepeats() {
  function onEvent(event) {
    const again = event.detail > 1 || (event.repeat && event.key === "Enter");
    if (!again || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  for (const type of ["click", "keydown"]) addEventListener(type, onEvent, { capture: true });
}

/** A button that is off without `right`, and deaf while its action runs. */
export function actionButton(right, text, action, kind = "") {
  let running = false;
  async function onclick() {
    if (running) return;
    running = true;
    await attempt(action);
    running = false;
  }
  return h(`button${kind}`, { type: "button", disabled: !may(right), onclick }, text);
}

/** Says why the buttons for `right` are off, if they are. */
export function rightNeeded(right, purpose) {
  const link = h("a", { href: "#/tokens" }, "Add a token");
  return !may(right) && h("p.banner", `To ${purpose}, you need the right to ${right}. `, link);
}
