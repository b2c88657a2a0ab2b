// Confusion, calibration and the classes, for the model's page and the evaluation report.
import { h } from "../ui/dom.js";
import { count, percent, roundPercent } from "../ui/format.js";
import { card, chip, table } from "../ui/widgets.js";
import { colour } from "./colours.js";
import { confusionTable } from "./confusion.js";
import { lineChart } from "./lines.js";

const LEAST_IN_BIN = 5; // fewer decisions say nothing about how often they are right

export function qualityCards({ classes, confusion, calibration }) {
  const rows = Object.entries(classes)
    .map(([name, scores]) => ({ name, ...scores }))
    .sort((a, b) => b.support - a.support);
  const names = rows.map((row) => row.name);
  const gap = `Confidence is off by ${percent(calibration.ece)} on average.`;
  return [
    h(
      "div.columns",
      card("Confusion", "Which labels are taken for which.", confusionTable(confusion, names)),
      card("Calibration", `${gap} On the diagonal, it is exact.`, calibrationChart(calibration)),
    ),
    card("Classes", null, classTable(rows)),
  ];
}

function calibrationChart({ bins }) {
  const share = { format: percent, tick: roundPercent, range: [0, 1] };
  const points = { show: true, size: 7, fill: () => colour("accent") };
  const chart = lineChart({
    title: "The share of right decisions at each confidence",
    x: { name: "Confidence", ...share },
    y: share,
    series: [{ name: "Share right at each confidence", colour: "accent", points }],
    height: 220,
    behind({ ctx, bbox: { left, top, width, height } }) {
      ctx.save();
      Object.assign(ctx, { strokeStyle: colour("faint"), lineWidth: devicePixelRatio });
      ctx.setLineDash([4 * devicePixelRatio]);
      ctx.stroke(new Path2D(`M${left} ${top + height}l${width} ${-height}`));
      ctx.restore();
    },
  });
  const filled = bins.filter((bin) => bin.count >= LEAST_IN_BIN);
  chart.set([filled.map((bin) => bin.confidence), filled.map((bin) => bin.accuracy)]);
  return chart.element;
}

function classTable(rows) {
  return table(
    [
      ["Label", (row) => chip(row.name)],
      ["Messages", (row) => count(row.support), "number"],
      ["Precision", (row) => percent(row.precision), "number"],
      ["Recall", (row) => percent(row.recall), "number"],
      ["F1", (row) => percent(row.f1), "number"],
    ],
    rows,
  );
}
