// A line chart that fits its box and follows the theme. uPlot draws it.
import { h } from "../ui/dom.js";
import { colour } from "./colours.js";

const FONT = "12px system-ui, sans-serif";
const LOGARITHMIC = { splits: powersOfTen, filter: (_, splits) => splits };
const darkness = matchMedia("(prefers-color-scheme: dark)");

/**
 * `x` and `y` are {format, tick, range}; `y` may be `logarithmic`.
 * `x` also has a `name`, and `time` if it counts seconds since 1970.
 * Each of `series` is {name, colour} and any of uPlot's options. `behind(plot)` draws a backdrop.
 * Returns the element, and `set([xs, ...ys])` to give it data.
 */
export function lineChart({ title, x, y, series, height = 170, behind }) {
  const element = h("div.chart", { role: "figure", "aria-label": title, vars: { height } });
  let plot = null;
  let data = [[], ...series.map(() => [])];

  // Away from the pointer, a chart of time shows its latest values.
  const resting = (values) => (x.time ? y.format(values.at(-1)) : "");
  const yScale = y.logarithmic ? { distr: 3, range: decades } : { range: y.range ?? fromZero };
  const options = {
    height,
    padding: [8, 26, 0, 0],
    cursor: { y: false, drag: { x: false } },
    legend: { markers: { width: 0, fill: (_, i) => i && `var(--${series[i - 1].colour})` } },
    scales: { x: { time: Boolean(x.time), range: x.range }, y: yScale },
    axes: [
      axis(x.time ? { space: 80, values: timeTicks } : { space: 70, values: ticks(x) }, 28),
      axis({ space: 32, values: ticks(y), ...(y.logarithmic && LOGARITHMIC) }, 60),
    ],
    series: [
      { label: x.name, value: (_, value) => (value === null ? "–" : x.format(value)) },
      ...series.map(({ name, colour: variable, area, ...rest }) => ({
        label: name,
        width: 2,
        stroke: () => colour(variable),
        fill: () => (area ? `${colour(variable)}22` : null),
        points: { show: false, filter: lonely, fill: () => colour(variable) },
        value: (plot, value, i, at) => (at === null ? resting(plot.data[i]) : y.format(value)),
        ...rest,
      })),
    ],
    hooks: { drawClear: behind ? [behind] : [] },
  };

  const redraw = () => plot?.redraw();
  const sizes = new ResizeObserver(([{ contentRect }]) => {
    if (!element.isConnected) {
      plot?.destroy();
      sizes.disconnect();
      darkness.removeEventListener("change", redraw);
    } else if (contentRect.width && contentRect.width !== plot?.width) {
      // In the next frame, as drawing changes the size that is being observed.
      requestAnimationFrame(() => draw(contentRect.width));
    }
  });
  function draw(width) {
    if (plot) return plot.setSize({ width, height });
    plot = new uPlot({ ...options, width }, data, element);
    darkness.addEventListener("change", redraw);
  }
  sizes.observe(element);

  function set(columns) {
    data = columns;
    plot?.setData(data);
  }
  return { element, set };
}

const fromZero = (_, low, high) => [0, 1.1 * high || 1];
const decades = (_, low, high) => [
  10 ** Math.floor(Math.log10(low || 1)),
  10 ** (Math.floor(Math.log10(high || 1)) + 1),
];
const ticks = (scale) => (_, values) => values.map(scale.tick ?? scale.format);

/** At most four, as uPlot would draw nine in each decade. */
function powersOfTen(_, axisNumber, low, high) {
  const [first, last] = [low, high].map((value) => Math.round(Math.log10(value)));
  const stride = Math.ceil((last - first) / 3);
  const length = Math.floor((last - first) / stride) + 1;
  return Array.from({ length }, (_, i) => 10 ** (first + i * stride));
}

function axis(options, size) {
  const grid = { width: 1, stroke: () => colour("grid") };
  return { font: FONT, size, stroke: () => colour("faint"), grid, ticks: { show: false }, ...options };
}

function timeTicks(_, values, axisNumber, space, step) {
  const time = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const byDay = step >= 86400 && { month: "short", day: "numeric" };
  const style = byDay || (step < 60 ? { ...time, second: "2-digit" } : time);
  return values.map((value) => new Date(1000 * value).toLocaleString(undefined, style));
}

/** A value between two gaps has no line to stand on, so it gets a dot. */
function lonely(plot, series) {
  const values = plot.data[series];
  const isGap = (i) => (values[i] ?? null) === null;
  return [...values.keys()].filter((i) => !isGap(i) && isGap(i - 1) && isGap(i + 1));
}
