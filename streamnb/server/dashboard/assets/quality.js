// Whether it is right: accuracy, corrections, drift, confusion and calibration.

import { blank, byId, count, largestFirst, own, percent, plot, show, sum, svg } from "./parts.js";

const NO_LABELS = "No fair labels yet: these come with their event, or later where feedback_complete is set.";
const LARGEST_MATRIX = 100;
const FEWEST_IN_A_BAND = 5;

/** Up to 100%, and at least ten points tall, so that noise does not look like news. */
const accuracyDomain = (points) => [points.some(([, y]) => y !== null && y < 0.9) ? null : 0.9, 1];
const ratios = (spans, above, below, scale) =>
  spans.map((span) => [span.time, span[below] > 0 ? scale * Math.max(0, span[above] / span[below]) : null]);

export function showAccuracy(spans, { stats, drift }) {
  const isTimed = spans.some((span) => span.judged > 0) || !drift?.points.length;
  // The drift's blocks are all of one size, so their running mean is the accuracy so far.
  const soFar = (blocks) =>
    blocks.map(([judged], at) => [judged, sum(blocks.slice(0, at + 1).map((block) => block[1])) / (at + 1)]);
  const points = isTimed ? ratios(spans, "right", "judged", 1) : soFar(drift.points);
  const series = [{ name: isTimed ? "verdicts that were right" : "right so far", color: "good", points }];
  const axis = isTimed
    ? { xFormat: "time", subtitle: "Fair labels only: reported mistakes are a biased sample" }
    : { xLabel: "fair labels", subtitle: "No fair labels in this range, so over the last ones" };
  const otherwise = stats.quality.judged ? "No fair labels in this range." : NO_LABELS;
  plot("accuracy", { series, ...axis, area: true, yFormat: "percent", yDomain: accuracyDomain(points) }, otherwise);
}

export function showCorrections(spans) {
  const series = [
    { name: "late labels against the verdict", color: 3, points: ratios(spans, "corrections", "predictions", 1000) },
  ];
  plot(
    "corrections",
    { series, area: true, xFormat: "time", yDomain: [0, null], height: 150 },
    "No predictions in this range.",
  );
}

export function showDrift({ drift, stats }) {
  const { points = [], changes = [], is_sample: isSample } = drift ?? {};
  const blocks = points.map(([judged, accuracy]) => [judged, accuracy]);
  const series = [
    { name: "accuracy", color: "other", thin: true, points: blocks },
    { name: "ADWIN's estimate", color: 0, points: points.map(([judged, , estimate]) => [judged, estimate]) },
  ];
  const marks = changes
    .filter(({ judged }) => judged >= points[0]?.[0] && judged <= points.at(-1)[0])
    .map(({ judged, fell, before, time }) => ({
      x: judged,
      color: fell ? "bad" : "good",
      name: `${Charts.formats.time(time)}: ${fell ? "fell" : "rose"} from ${percent(before)}`,
    }));
  const xLabel = isSample ? "fair labels, sampled" : "fair labels";
  plot(
    "drift",
    { series, marks, xLabel, yFormat: "percent", yDomain: accuracyDomain(blocks) },
    stats.quality.judged ? "Gathering labels…" : NO_LABELS,
  );
}

export function showCalibration(view) {
  const calibration = view.calibration.filter((band) => band.judged >= FEWEST_IN_A_BAND);
  const most = Math.max(...calibration.map((band) => band.judged));
  const points = calibration.map((band) => [band.confidence, band.accuracy]);
  const radii = calibration.map((band) => 2.5 + 5 * Math.sqrt(band.judged / most));
  const low = Math.floor(10 * Math.min(0.5, ...points.flat())) / 10;
  const series = [{ name: "how often it was right", points, radii }];
  const axes = {
    xLabel: "probability given",
    xFormat: "percent",
    yFormat: "percent",
    xDomain: [low, 1],
    yDomain: [low, 1],
  };
  plot(
    "calibration",
    { series, ...axes, diagonal: true, height: 270 },
    view.calibration.length ? "Gathering labels…" : NO_LABELS,
  );
}

export function showConfusion({ stats }) {
  const isFair = Object.keys(stats.confusion).length > 0;
  const matrix = isFair ? stats.confusion : stats.reports;
  const sizes = Object.fromEntries([
    ...Object.values(matrix).flatMap((row) => Object.keys(row).map((label) => [label, 0])),
    ...Object.entries(matrix).map(([label, row]) => [label, sum(Object.values(row))]),
  ]);
  const all = largestFirst(sizes).map(([label]) => label);
  if (!all.length) return show("confusion", blank(NO_LABELS));
  const what = isFair
    ? "Rows are fair labels, columns the verdicts served"
    : "Reports only (rows), so mistakes are over-represented";
  const cut = all.length > LARGEST_MATRIX ? `; the ${LARGEST_MATRIX} largest classes` : "";
  const width = Math.max(240, byId("confusion").lastElementChild.clientWidth);
  show("confusion", heatMap(matrix, all.slice(0, LARGEST_MATRIX), sizes, width), what + cut);
}

/** A cell's depth is its share of the row. Names and figures show where there is room, and always on pointing. */
function heatMap(matrix, labels, sizes, width) {
  const short = (label, most) => ([...label].length > most ? `${[...label].slice(0, most - 1).join("")}…` : label);
  const isNamed = labels.length <= 20;
  const longest = Math.min(12, Math.max(...labels.map((label) => label.length)));
  const left = isNamed ? 14 + 6.5 * longest : 0;
  const wide = (width - left) / labels.length;
  const isSlanted = isNamed && wide < 6.5 * longest;
  const top = isSlanted ? 14 + 4.6 * longest : isNamed ? 20 : 0;
  const tall = (296 - top) / labels.length;
  const gap = Math.min(3, tall / 12);
  const places = new Map(labels.map((label, at) => [label, at]));
  const cells = labels.flatMap((truth, row) =>
    Object.entries(own(matrix, truth) ?? {})
      .filter(([verdict]) => places.has(verdict))
      .map(([verdict, events]) => {
        const [x, y, share] = [left + wide * places.get(verdict), top + tall * row, events / sizes[truth]];
        const figure = (words, down, kind) =>
          svg("text", { class: kind, x: x + wide / 2, y: y + tall / 2 + down, "text-anchor": "middle" }, words);
        return svg(
          "g",
          { class: `${Charts.color(truth === verdict ? 0 : "bad")} ${share > 0.5 ? "deep" : ""}` },
          svg("title", {}, `${truth} called ${verdict}: ${count(events)} (${percent(share)})`),
          svg("rect", {
            x: x + gap / 2,
            y: y + gap / 2,
            width: wide - gap,
            height: tall - gap,
            rx: 2 * gap,
            opacity: (labels.length > 20 ? 0.35 : 0.06) + share ** 0.6,
          }),
          tall >= 60
            ? [figure(percent(share), 0, "large"), figure(count(events), 18, "")]
            : tall >= 18 && wide >= 28 && figure(count(events), 4, ""),
        );
      }),
  );
  const names = (isNamed ? labels : []).flatMap((label, at) => {
    const [x, title] = [left + wide * (at + 0.5), () => svg("title", {}, label)];
    const above = isSlanted
      ? { transform: `translate(${x + 4} ${top - 5}) rotate(45)`, "text-anchor": "end" }
      : { x, y: 12, "text-anchor": "middle" };
    return [{ x: left - 8, y: top + tall * (at + 0.5) + 4, "text-anchor": "end" }, above].map((place) =>
      svg("text", { class: "axis", ...place }, title(), short(label, 12)),
    );
  });
  const ground = svg("rect", { class: "ground", x: left, y: top, width: width - left, height: 296 - top, rx: 2 * gap });
  return svg(
    "svg",
    { class: "matrix", viewBox: `0 0 ${width} 296`, role: "img", "aria-label": "Confusion matrix" },
    ground,
    cells,
    names,
  );
}
