// Draws the report's three charts: the best candidate of each kind, and the baseline in grey.
const charted = JSON.parse(document.body.dataset.charted);

function draw(name, options, shape = (points) => ({ points })) {
  const series = charted.map((trial, at) => ({
    name: trial.name,
    color: trial.settings.kind ? at : "other",
    ...shape(trial.curves[name]),
  }));
  Charts.line(document.getElementById(name), { series, height: 280, xFormat: "percent", yFormat: "percent", ...options });
}

draw("learning", { xLabel: "events judged", yLabel: "accuracy so far", xFormat: "count", xDomain: [0, null] });

// Good classifiers differ only in the corner.
const corner = charted.every((trial) => trial.measures.auc > 0.95);
draw(
  "roc",
  { xLabel: "false positives", yLabel: "true positives", xDomain: [0, corner ? 0.1 : 1], yDomain: [corner ? 0.7 : 0, 1], diagonal: !corner },
  (points) => ({ points: points.filter(([x, y]) => !corner || (x <= 0.1 && y >= 0.7)) }),
);

const judged = charted[0].measures.judged;
const lowest = Math.floor(10 * Math.min(0.5, ...charted.flatMap((trial) => trial.curves.calibration.flat()))) / 10;
draw(
  "calibration",
  { xLabel: "the verdict's probability", yLabel: "right", xDomain: [lowest, 1], yDomain: [lowest, 1], diagonal: true },
  (points) => ({ points, thin: true, radii: points.map(([, , events]) => 2 + 4 * Math.sqrt(events / judged)) }),
);
