// The overview's charts, from the daemon's history.
import { efficiencyChart } from "../../charts/efficiency.js";
import { lineChart } from "../../charts/lines.js";
import { compact, milliseconds, moment } from "../../ui/format.js";
import { card } from "../../ui/widgets.js";

const TIME = { name: "Time", time: true, format: moment };

export function activityCharts() {
  const lines = (title, y, ...series) => lineChart({ title, x: TIME, y, series, height: 140 });
  const efficiency = efficiencyChart(TIME, [
    { name: "Right", colour: "accent" },
    { name: "Delivered", colour: "second", width: 1.5 },
  ]);
  const throughput = lines(
    "Throughput",
    { format: compact },
    { name: "Decisions", colour: "accent", area: true },
    { name: "Labels", colour: "second", width: 1.5 },
  );
  const latency = lines(
    "Latency",
    { format: milliseconds, logarithmic: true },
    { name: "Queue", colour: "accent" },
    { name: "HTTP mean", colour: "good", width: 1.5 },
    { name: "HTTP p99", colour: "second", width: 1.5 },
  );
  const lag = lines("Lag", { format: compact }, { name: "Records", colour: "accent", area: true });

  function set(history) {
    const points = everyStep(history);
    const column = (value, idle) => points.map(({ sample }) => (sample ? value(sample) : idle));
    const times = points.map(({ at }) => at);
    const rate = (name) => column((sample) => sample[name] / sample.seconds, 0);
    const timed = (value) => column((each) => (each.requests ? 1000 * value(each) : null), null);
    const right = column(({ error }) => (error === null ? null : 1 - error));
    const delivered = column((sample) => sample.delivered);
    efficiency.set([times, held(right), held(delivered)], regimeChanges(history), history.retrainings);
    throughput.set([times, rate("decisions"), rate("labels")]);
    latency.set([
      times,
      column((sample) => 1000 * sample.wait_seconds || null, null),
      timed((sample) => sample.request_seconds / sample.requests),
      timed((sample) => sample.slow_seconds),
    ]);
    lag.set([times, column((sample) => sample.lag, 0)]);
  }

  const judged = "By the latest labels. Delivered: wanted messages that reached their route.";
  return {
    set,
    efficiency: card("Efficiency", judged, efficiency.element),
    throughput: card("Throughput", "Messages and labels a second.", throughput.element),
    latency: card("Latency", "Time in the queue, and to answer a request.", latency.element),
    lag: card("Lag", "Records that wait to be read or decided.", lag.element),
  };
}

/** A point for each step up to `until`. It has a sample unless the daemon was idle or down. */
export function everyStep({ since, until, step, samples }) {
  const byStart = new Map(samples.map((sample) => [sample.start, sample]));
  const points = [];
  for (let at = since; at < until; at += step) {
    const sample = byStart.get(at);
    points.push({ at, sample: sample && { ...sample, seconds: Math.min(step, until - at) } });
  }
  return points;
}

/** The first regime of the period, and each change. */
export function regimeChanges({ samples, regime_names }) {
  return samples
    .filter((sample, i) => sample.regime !== samples[i - 1]?.regime)
    .map(({ start, regime }) => ({ at: start, regime, name: regime_names[regime] }));
}

/** While nothing happens, a figure stays what it was. */
function held(values) {
  let last = null;
  return values.map((value) => (last = value === undefined ? last : value));
}
