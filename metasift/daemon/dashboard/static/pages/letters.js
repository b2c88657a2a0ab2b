// Records that could not be used: mend and replay them, or discard them.
import { actionButton, rightNeeded } from "../app/actions.js";
import { getBytes, may, refresh, send } from "../app/api.js";
import { fill, h } from "../ui/dom.js";
import { moment, plural } from "../ui/format.js";
import { pagedList } from "../ui/paged.js";
import { heading, select } from "../ui/widgets.js";

const PATH = "v1/dead-letters";
const EXCERPT_BYTES = 2000; // of each record in the list
const ABOUT = "Records that could not be used. Mend one and replay it, or discard it.";
// Without a choice, the daemon refuses a record that has a label, so that none is lost unasked.
const LABEL_CHOICES = [
  ["null", "If it has a label…"],
  ["true", "Learn its label"],
  ["false", "Drop its label"],
];

export async function letters(root, { signal }) {
  const list = await pagedList({ path: PATH, row, nothing: "Every record could be used.", signal });
  fill(root, heading("Dead letters", ABOUT), rightNeeded("operate", "replay or discard"), list);
}

function row(letter, remove) {
  const path = `${PATH}/${letter.number}`;
  const whole = letter.size <= EXCERPT_BYTES;
  const replayable = !letter.origin.startsWith("visit:");
  const mendable = replayable && may("operate");
  const readonly = !(whole && mendable); // mending an excerpt would lose the rest
  const options = { readonly, spellcheck: "false", "aria-label": `Record ${letter.number}` };
  const record = h("textarea", options, letter.raw);
  const learn = select(LABEL_CHOICES, "null", { "aria-label": "Its label" });
  let untouched = record.value;

  async function showAll() {
    record.value = await (await getBytes(path)).text();
    untouched = record.value;
    Object.assign(record, { readOnly: !mendable, rows: 12 }).focus();
    rest.remove();
  }
  async function replay() {
    const mended = record.value === untouched ? null : record.value;
    const body = { record: mended, learn: JSON.parse(learn.value) };
    const outcome = await send("operate", "POST", `${path}/replay`, body).catch(async (error) => {
      await getBytes(path).catch(refresh); // refused anew, it is kept under another number
      throw error;
    });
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

  const rest = !whole && actionButton("read", "Show all of it", showAll);
  return h(
    "li.letter",
    h("strong", h("bdi", letter.reason)),
    h("p.note", h("bdi", letter.origin), ` · ${moment(letter.at)} · ${plural(letter.size, "byte")}`),
    record,
    h(
      "div.tools",
      replayable && actionButton("operate", "Replay", replay, ".primary"),
      actionButton("operate", "Discard", discard),
      actionButton("read", "Download", download),
      rest,
      replayable && learn,
    ),
  );
}
