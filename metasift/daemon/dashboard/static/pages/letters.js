// Records that could not be used: mend and replay them, or discard them.
import { actionButton, rightNeeded } from "../app/actions.js";
import { getBytes, may, send } from "../app/api.js";
import { fill, h } from "../ui/dom.js";
import { moment, plural } from "../ui/format.js";
import { pagedList } from "../ui/paged.js";
import { heading } from "../ui/widgets.js";

const PATH = "v1/dead-letters";
const ABOUT = "Records that could not be used. Mend one and replay it, or discard it.";

export async function letters(root, { signal }) {
  const list = await pagedList({ path: PATH, row, nothing: "Every record could be used.", signal });
  fill(root, heading("Dead letters", ABOUT), rightNeeded("operate", "replay or discard"), list);
}

function row(letter, remove) {
  const path = `${PATH}/${letter.number}`;
  // Mending an excerpt would lose the rest of the record.
  const whole = new TextEncoder().encode(letter.raw).length >= letter.size && letter.size < 2000;
  const replayable = !letter.origin.startsWith("visit:");
  const readonly = !(whole && replayable && may("operate"));
  const options = { readonly, spellcheck: "false", "aria-label": `Record ${letter.number}` };
  const record = h("textarea", options, letter.raw);
  const [untouched, learn] = [record.value, h("input", { type: "checkbox" })];

  async function replay() {
    const mended = record.value === untouched ? null : record.value;
    const body = { record: mended, learn: learn.checked };
    const outcome = await send("operate", "POST", `${path}/replay`, body);
    remove();
    return outcome.route ? `Replayed, and routed to ${outcome.route}.` : "Replayed as feedback.";
  }
  async function discard() {
    if (!confirm("Discard this record for good?")) return null;
    await send("operate", "DELETE", path);
    remove();
    return "Discarded.";
  }
  async function download() {
    const href = URL.createObjectURL(await getBytes(path));
    h("a", { href, download: `dead-letter-${letter.number}.txt` }).click();
    URL.revokeObjectURL(href);
  }

  const size = `${plural(letter.size, "byte")}${whole ? "" : ", of which this is the start"}`;
  return h(
    "li.letter",
    h("strong", h("bdi", letter.reason)),
    h("p.note", h("bdi", letter.origin), ` · ${moment(letter.at)} · ${size}`),
    record,
    h(
      "div.tools",
      replayable && actionButton("operate", "Replay", replay, ".primary"),
      actionButton("operate", "Discard", discard),
      actionButton("read", "Download", download),
      replayable && h("label", learn, " Learn its label, if it has one"),
    ),
  );
}
