// Keeps a view up to date without weighing on the daemon.

const REST = 20; // times as long as the last round took, so that a busy daemon is asked less
const LONGEST_WAIT = 15_000;

/** Run `round` now and every `seconds` until `signal`, but not while the tab is hidden. */
export async function poll(signal, seconds, round) {
  const banner = document.querySelector("#offline");
  let timer;
  async function run() {
    if (signal.aborted) return;
    const began = performance.now();
    try {
      await round();
      banner.hidden = true;
    } catch (error) {
      banner.textContent = `Not up to date. ${error.message} Trying again.`;
      banner.hidden = error.cause === 401;
    }
    const rest = Math.min(REST * (performance.now() - began), LONGEST_WAIT);
    timer = setTimeout(whenVisible, Math.max(1000 * seconds, rest));
  }
  function whenVisible() {
    if (document.hidden) document.addEventListener("visibilitychange", run, { once: true, signal });
    else run();
  }
  signal.addEventListener("abort", () => clearTimeout(timer));
  await run();
}
