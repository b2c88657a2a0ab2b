// Messages that wait because their route was full.
import { actionButton, rightNeeded } from "../app/actions.js";
import { refresh, send } from "../app/api.js";
import { fill } from "../ui/dom.js";
import { plural } from "../ui/format.js";
import { messageRow } from "../ui/message.js";
import { pagedList } from "../ui/paged.js";
import { heading } from "../ui/widgets.js";

const ABOUT = "Their route was at its capacity. Releasing one sends it there, past the limit.";

async function release(ids) {
  const { released } = await send("operate", "POST", "v1/deferred/release", { ids });
  return `Released ${plural(released.length, "message")}.`;
}

export async function deferred(root, { signal }) {
  const shown = new Set();
  function row(hit, remove) {
    shown.add(hit.id);
    const one = actionButton("operate", "Release", async () => {
      const said = await release([hit.id]);
      shown.delete(hit.id);
      remove();
      return said;
    });
    return messageRow(hit, one);
  }
  const list = await pagedList({ path: "v1/deferred", row, nothing: "No message waits.", signal });
  const all = actionButton("operate", "Release all shown", async () => {
    if (!confirm("Release every message on this page? That cannot be undone.")) return null;
    const said = await release([...shown]);
    refresh();
    return said;
  });
  const title = heading("Deferred", ABOUT, shown.size > 1 && all);
  fill(root, title, rightNeeded("operate", "release messages"), list);
}
