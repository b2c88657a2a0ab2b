// Tells metasift of this visit, and reorders the children of each [data-metasift] element.
(async () => {
  const script = document.currentScript;
  if (document.readyState === "loading") {
    await new Promise((ready) => addEventListener("DOMContentLoaded", ready));
  }
  sessionStorage.metasift ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  const pageOf = (item) => {
    const link = item.matches("a[href]") ? item : item.querySelector("a[href]");
    return link?.origin === location.origin ? link.pathname + link.search : null;
  };
  const lists = [...document.querySelectorAll("[data-metasift]")];
  const candidates = new Set(lists.flatMap((list) => [...list.children].map(pageOf)));
  candidates.delete(null);

  // A text body and no custom header: the browser needs no preflight request.
  const reply = await fetch(new URL("browser", script.src), {
    method: "POST",
    credentials: "omit",
    keepalive: true,
    body: JSON.stringify({
      session: sessionStorage.metasift,
      page: (location.pathname + location.search).slice(0, 1000),
      candidates: [...candidates].slice(0, 512),
      referrer: document.referrer && new URL(document.referrer).origin,
      hour: new Date().getHours(),
      context: { ...script.dataset },
    }),
  });
  if (!reply.ok) return;
  const { pages } = await reply.json();

  // Ranked items trade places among themselves; the others stay where they are.
  const rank = (item) => pages.indexOf(pageOf(item));
  for (const list of lists) {
    const items = [...list.children];
    const ranked = items.filter((item) => rank(item) >= 0).sort((a, b) => rank(a) - rank(b));
    const order = items.map((item) => (rank(item) >= 0 ? ranked.shift() : item));
    if (order.some((item, place) => item !== items[place])) list.append(...order);
    list.dataset.metasift = "ordered";
  }
})();
