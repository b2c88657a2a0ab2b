// How right the decisions were over time, with regimes as bands and retrainings as marks.
import { fill, h } from "../ui/dom.js";
import { percent, regimeName, roundPercent } from "../ui/format.js";
import { colour, regimeColour } from "./colours.js";
import { lineChart } from "./lines.js";

const BAND_OPACITY = 0.16;
const MARK = 5;

/**
 * `x` and `series` are as in `lineChart`. `set` takes the data, the regimes as [{at, regime, name}]
 * in the order in which they began, and the retrainings as [{at, result}].
 */
export function efficiencyChart(x, series) {
  let regimes = [];
  let retrainings = [];
  const chart = lineChart({
    title: "The share of right decisions over time",
    x,
    y: { format: percent, tick: roundPercent, range: (_, low) => [tenthBelow(low), 1] },
    series,
    height: 230,
    behind(plot) {
      plot.ctx.save();
      drawBands(plot, regimes);
      drawMarks(plot, retrainings);
      plot.ctx.restore();
    },
  });
  const key = h("ul.key");

  function set(data, begun, trials) {
    regimes = begun;
    // The adopted ones last, so that they cover the others of their trial.
    retrainings = [...trials].sort((a, b) => isAdopted(a) - isAdopted(b));
    chart.set(data);
    fill(key, keyEntries(regimes, retrainings));
  }
  return { element: h("div", chart.element, key), set };
}

const tenthBelow = (share) => Math.max(0, Math.floor(10 * share - 0.2) / 10);
const isAdopted = (retraining) => retraining.result === "adopted";

/** The pixel of a position on the x axis, or of the nearer edge. */
function place(plot, at) {
  const { min, max } = plot.scales.x;
  return plot.valToPos(Math.min(Math.max(at, min), max), "x", true);
}

function drawBands(plot, regimes) {
  const { top, height } = plot.bbox;
  plot.ctx.globalAlpha = BAND_OPACITY;
  regimes.forEach(({ at, regime }, i) => {
    const [start, end] = [place(plot, at), place(plot, regimes[i + 1]?.at ?? Infinity)];
    plot.ctx.fillStyle = colour(regimeColour(regime));
    plot.ctx.fillRect(start, top, end - start, height);
  });
  plot.ctx.globalAlpha = 1;
}

function drawMarks(plot, retrainings) {
  const { ctx, bbox } = plot;
  const [size, bottom] = [MARK * devicePixelRatio, bbox.top + bbox.height];
  for (const retraining of retrainings) {
    const x = place(plot, retraining.at);
    ctx.strokeStyle = ctx.fillStyle = colour(isAdopted(retraining) ? "good" : "faint");
    ctx.lineWidth = devicePixelRatio;
    ctx.setLineDash([size, size]);
    ctx.stroke(new Path2D(`M${x} ${bbox.top}V${bottom}`));
    ctx.fill(new Path2D(`M${x - size} ${bottom}h${2 * size}l${-size} ${-2 * size}z`));
  }
}

function keyEntries(regimes, retrainings) {
  const entry = (shape, variable, text) =>
    h("li", h(`span.${shape}`, { vars: { colour: `var(--${variable})` } }), h("bdi", text));
  const names = new Map(regimes.map(({ regime, name }) => [regime, regimeName(regime, name)]));
  return [
    [...names].map(([regime, name]) => entry("swatch", regimeColour(regime), name)),
    retrainings.some(isAdopted) && entry("pin", "good", "Retraining adopted"),
    !retrainings.every(isAdopted) && entry("pin", "faint", "Retraining not adopted"),
  ];
}
