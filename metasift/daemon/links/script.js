// Tells metasift of this visit, and reorders the children of each [data-metasift] element.
(async () => {
  const script = document.currentScript;
  if (document.readyState === "loading") {
    await new Promise((ready) => addEventListener("DOMContentLoaded", ready));
  }
  sessionStorage.metasift ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  const context = Object.entries(script.dataset).map(([name, value]) => [name, value.slice(0, 200)]);

  // A text body and no custom header: the browser needs no preflight request.
  const report = (candidates) =>
    fetch(new URL("browser", script.src), {
      method: "POST",
      credentials: "omit",
      keepalive: true,
      body: JSON.stringify({
        session: sessionStorage.metasift,
        page: (location.pathname + location.search).slice(0, 1000),
        candidates,
        referrer: document.referrer && new URL(document.referrer).origin,
        hour: new Date().getHours(),
        context: Object.fromEntries(context),
      }),
    });
  // The back button shows a page as it was left, and runs no script again.
  addEventListener("pageshow", (event) => event.persisted && report([]));

  const pageOf = (item) => {
    const link = item.matches("a[href]") ? item : item.querySelector("a[href]");
    const own = link?.origin === location.origin;
    return own ? (link.pathname + link.search).slice(0, 1000) : null;
  };
  const lists = [...document.querySelectorAll("[data-metasift]")];
  const candidates = new Set(lists.flatMap((list) => [...list.children].map(pageOf)));
  candidates.delete(null);
  let room = 56_000; // the daemon and the browser each allow a request 64 KiB
  const reply = await report([...candidates].slice(0, 512).filter((page) => (room -= page.length) > 0));
  if (!reply.ok) return;
  const { pages } = await reply.json();

  // Ranked items trade places among themselves; other items and text stay where they are.
  const rank = (node) => (node instanceof Element ? pages.indexOf(pageOf(node)) : -1);
  for (const list of lists) {
    const nodes = [...list.childNodes];
    const ranked = nodes.filter((node) => rank(node) >= 0).sort((a, b) => rank(a) - rank(b));
    const order = nodes.map((node) => (rank(node) >= 0 ? ranked.shift() : node));
    if (order.some((node, place) => node !== nodes[place])) list.append(...order);
    list.dataset.metasift = "ordered";
  }
})();
