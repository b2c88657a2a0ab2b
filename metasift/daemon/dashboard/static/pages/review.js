// The flagged messages, labelled one at a time from the keyboard.
import { attempt, rightNeeded } from "../app/actions.js";
import { get, giveLabel, may } from "../app/api.js";
import { poll } from "../app/poll.js";
import { fill, h } from "../ui/dom.js";
import { confidence, moment } from "../ui/format.js";
import { attributeList, decisionLink, messageRow, messageText } from "../ui/message.js";
import { keyButton, labelPicker, listenForKeys } from "../ui/picker.js";
import { chip, empty, heading } from "../ui/widgets.js";
import { ReviewQueue } from "./review/queue.js";

const UPCOMING = 5;
const ABOUT = "The messages whose labels teach the most, and a few drawn by lot. Press a label's key.";

let paused = null; // the visit that "Why?" left

/** Back from "Why?", the visit goes on, without its message if that was labelled there. */
async function resume() {
  if (!paused || history.state !== "paused") return { queue: new ReviewQueue(), done: [] };
  const { queue, writes } = paused;
  await writes;
  const [hit] = queue.hits;
  const labelled = hit && (await get("v1/explanation", { id: hit.id })).true_label !== null;
  if (labelled && queue.hits[0] === hit) queue.take();
  return paused;
}

export async function review(root, { signal }) {
  const { queue, done } = await resume(); // `done` is [{hit, label}], for undo
  const { classes } = await get("v1/status");
  const asked = h("div.stack", { "aria-live": "polite" });
  const [controls, upcoming] = [h("div.stack"), h("div.stack")];
  const progress = h("p.note");
  let shown;
  let writes = Promise.resolve(); // in order, so that an undo cannot overtake its label

  /** The page moves on at once, and `revert` brings it back if the daemon refuses. */
  function write(hit, label, revert) {
    show();
    writes = writes.then(async () => {
      if (await attempt(async () => void (await giveLabel(hit.id, label)))) return;
      revert();
      show();
    });
  }
  function choose(typed) {
    const known = classes.find((name) => name.toLowerCase() === typed.toLowerCase());
    if (!known) classes.push(typed);
    const step = { hit: queue.take(), label: known ?? typed };
    done.push(step);
    write(step.hit, step.label, () => {
      if (!known) classes.splice(classes.indexOf(typed), 1);
      if (done.includes(step)) done.splice(done.indexOf(step), 1);
      queue.putBack(step.hit);
    });
    topUp();
  }
  function undo() {
    const step = done.pop();
    queue.putBack(step.hit);
    write(step.hit, null, () => done.push(step));
  }
  function skip() {
    queue.take();
    show();
    topUp();
  }
  function pause() {
    paused = { queue, done, writes };
    history.replaceState("paused", "");
  }
  async function refill() {
    if (queue.hits.length > UPCOMING || !(await queue.fetch(signal))) return;
    if (shown !== queue.hits[0]) show();
    else showUpcoming(); // the card stays, as a label may be half typed
  }
  const topUp = () => refill().catch(() => {}); // the poll reports a daemon that is away

  function show() {
    const hit = (shown = queue.hits[0]);
    const last = done.at(-1);
    const undoing = keyButton("u", "Undo", undo, { disabled: !last });
    fill(progress, last && ["Labelled ", chip(last.label), ` · ${done.length} this visit`]);
    if (hit) {
      const agreeing = hit.label !== null && { disabled: !may("label") };
      const why = decisionLink(hit.id, h("kbd", "w"), " Why?");
      why.setAttribute("aria-keyshortcuts", "w");
      why.addEventListener("click", pause);
      const tools = [
        agreeing && keyButton("y", "Agree", () => choose(hit.label), agreeing),
        keyButton("s", "Skip", skip),
      ];
      fill(asked, question(hit));
      fill(
        controls,
        labelPicker(classes, hit.label, choose),
        h("div.tools", tools, undoing, why, progress),
      );
    } else {
      fill(asked, empty("Nothing to review. Newly flagged messages appear here by themselves."));
      fill(controls, last && h("div.tools", undoing, progress));
    }
    showUpcoming();
  }
  function showUpcoming() {
    const rows = queue.hits.slice(1, 1 + UPCOMING).map((hit) => messageRow(hit));
    fill(upcoming, rows.length > 0 && [h("h2", "Up next"), h("div.card.flush", h("ul.rows", rows))]);
  }

  const current = h("section.card.review", asked, controls);
  fill(root, heading("Review", ABOUT), rightNeeded("label", "label messages"), current, upcoming);
  listenForKeys(root, signal);
  await poll(signal, 3, refill);
  show();
}

function question(hit) {
  const guess =
    hit.label === null
      ? "No guess yet, as no label is known."
      : ["Best guess ", chip(hit.label), ` at ${confidence(hit.confidence)}.`];
  return [
    h("p.note", h("bdi", hit.id), ` · ${moment(hit.at)}`, hit.shortened && " · shortened"),
    h("div.message", messageText(hit.text), attributeList(hit.attributes)),
    h("p", guess),
  ];
}
