// The messages in line for review. None is offered twice in a visit, unless it is put back.
import { get } from "../../app/api.js";

const PAGE = 50;

export class ReviewQueue {
  hits = [];
  #seen = new Set();

  take() {
    return this.hits.shift();
  }

  putBack(hit) {
    this.hits = [hit, ...this.hits.filter((other) => other !== hit)];
  }

  /** Add the newest messages not seen yet, and say whether there were any. */
  async fetch(signal) {
    for (let before = ""; before !== null && !signal.aborted; ) {
      const page = await get("v1/review", { limit: PAGE, before });
      const fresh = page.items.filter((hit) => !this.#seen.has(hit.seq));
      for (const hit of fresh) this.#seen.add(hit.seq);
      this.hits.push(...fresh);
      if (fresh.length) return true;
      before = page.next;
    }
    return false;
  }
}
