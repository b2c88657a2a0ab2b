"""The dashboard over a large store: how fast its pages load, and what an open one costs."""

import itertools
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import msgspec
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.http import checked, cpu_seconds
from benchmarks.load import flood, post
from benchmarks.report import Table, main
from metasift.daemon.demo.desk import tickets
from metasift.engine.sifter import Sifter
from metasift.messages.types import Feedback, Message
from metasift.storage import history
from tests.browser import QUIET
from tests.daemon.harness import spawned

DISTINCT = 20_000  # tickets, which come again under new ids
LABEL_EVERY = 20
BATCH = 500
PAGES = {
    "Overview": "",
    "Review": "review",
    "Decisions": "decisions",
    "Decisions, searched for a word": "decisions?q=refund",
    "One decision": "decision?id=1000",
    "Model": "model",
    "Deferred": "deferred",
    "Dead letters": "dead-letters",
    "Links, with no visits": "links",
}
# Charts are drawn in the frame after the data arrives.
WHEN_SHOWN = """() => new Promise((done) => {
  const check = () => document.querySelector(".page:not([aria-busy], .old)")
    ? requestAnimationFrame(() => setTimeout(() => done(performance.now())))
    : requestAnimationFrame(check);
  check();
})"""
FOLLOW = """(hash) => {
  document.querySelector(".page").classList.add("old");
  location.hash = hash;
  return performance.now();
}"""


def fill_store(state: Path, decisions: int) -> None:
    with Sifter(state, retrain=False, capacity=("urgent=1000/1h",)) as sifter:
        known = [sifter.parser.event(ticket) for ticket in itertools.islice(tickets(0), DISTINCT)]
        for start in range(0, decisions, DISTINCT):
            events: list[Any] = list(sifter.parser.lines(b"{broken\n" * 20))
            for number, each in enumerate(known, start):
                events.append(Message(str(number), each.text, each.attributes))
                if number % LABEL_EVERY == 0:
                    events.append(Feedback(str(number), each.label))
            sifter.process(events)
        now = int(time.time())
        starts = {at for step, kept in history.KEPT.items() for at in range(now - kept, now, step)}
        with sifter.transaction():
            for at in sorted(starts):
                history.add(sifter.store, history.Sample(at, 100, 5, error=0.05, regime=1))


def page_loads(browser: Browser, url: str, repeats: int) -> list[list[object]]:
    rows: list[list[object]] = []
    for name, address in PAGES.items():
        first, followed = [], []
        for _ in range(repeats):
            with browser.new_context() as context:
                tab = context.new_page()
                tab.goto(f"{url}/healthz")
                time.sleep(0.3)  # the browser is still starting the tab's processes
                tab.goto(f"{url}/#/{address}", wait_until="commit")
                first.append(tab.evaluate(WHEN_SHOWN))
                if "could not be shown" in tab.inner_text("h1"):
                    raise RuntimeError(tab.inner_text("main"))
                follow(tab, "tokens")
                followed.append(follow(tab, address))
        rows.append([name, median(followed), median(first)])
    return rows


def follow(tab: Page, address: str) -> float:
    began = tab.evaluate(FOLLOW, f"#/{address}")
    return float(tab.evaluate(WHEN_SHOWN) - began)


def batches() -> Iterator[bytes]:
    texts = itertools.cycle([ticket["text"] for ticket in itertools.islice(tickets(1), DISTINCT)])
    while True:
        records = [{"text": text} for text in itertools.islice(texts, BATCH)]
        yield post("/v1/messages", msgspec.json.encode(records))


def cost(browser: Browser, url: str, pid: int, rounds: int, idle: float) -> list[list[object]]:
    """Closed and open take turns, in both orders, so that a drift falls on each alike."""
    tab, port = browser.new_page(), httpx.URL(url).port or 80
    requests = list(itertools.islice(batches(), 250))

    def turn(opened: bool) -> None:
        tab.goto(url if opened else "about:blank")
        if opened:
            tab.evaluate(WHEN_SHOWN)

    resting, rates, cpu_rates = {}, defaultdict(list), defaultdict(list)
    for opened in False, True:
        turn(opened)
        before = cpu_seconds(pid)
        time.sleep(idle)
        resting[opened] = (cpu_seconds(pid) - before) / idle
    for opened in itertools.islice(itertools.cycle([False, True, True, False]), 2 * rounds):
        turn(opened)
        before = cpu_seconds(pid)
        with ThreadPoolExecutor(1) as beside:  # Playwright holds this thread's event loop
            run = checked(beside.submit(flood, port, requests, 4).result())
        rates[opened].append(BATCH * len(requests) / run.seconds)
        cpu_rates[opened].append(BATCH * len(requests) / (cpu_seconds(pid) - before))
    return [
        [
            "open" if opened else "closed",
            median(found),
            f"{min(found):,.0f} to {max(found):,.0f}",
            f"{median(found) / median(rates[False]) - 1:+.1%}" if opened else "",
            median(cpu_rates[opened]),
            f"{resting[opened]:.1%}",
        ]
        for opened, found in rates.items()
    ]


def measure(data: Path, quick: bool) -> list[Table]:
    """Page loads with a million stored decisions, and throughput with the overview open."""
    decisions, repeats, rounds, idle = (100_000, 1, 2, 4) if quick else (1_000_000, 3, 4, 8)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        fill_store(Path(folder, "state"), decisions)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        with browser, spawned(folder) as daemon:
            loads = page_loads(browser, daemon.url, repeats)
            costs = cost(browser, daemon.url, daemon.process.pid, rounds, idle)
    return [
        Table(
            "Dashboard: page loads",
            f"Milliseconds until the page is drawn with its data, in headless Chromium; the median "
            f"of {repeats}. The store holds {decisions:,} decisions on the demo's synthetic "
            f"tickets, one in {LABEL_EVERY} labelled, and 30 days of synthetic history. A first "
            "visit has an empty cache, and fetches the scripts too.",
            ["Page", "From another page", "First visit"],
            loads,
        ),
        Table(
            "Dashboard: the cost of an open overview",
            f"Messages a second over HTTP in arrays of {BATCH}, on the same store; the median of "
            f"{rounds} turns each. The browser and the load share the machine with the daemon. The "
            "last two columns count the daemon's CPU alone: messages for a second of it, and its "
            "share of one core while no message comes.",
            ["Dashboard", "Messages a second", "Range", "Change", "A CPU-second", "CPU at rest"],
            costs,
        ),
    ]


if __name__ == "__main__":
    main(measure)
