// What the model has learned: each class's telling features, or the Gaussian curves.

import { bars, blank, byId, count, featureName, html, largestFirst, name, own, percent, show } from "./parts.js";

let drawn = "";

export function showTelling({ telling, stats }, palette) {
  const key = JSON.stringify([stats.model, telling, stats.missing]);
  if (key === drawn) return;
  drawn = key;
  if (telling?.curves.length) return showCurves(telling.curves, palette);
  const lists = largestFirst(stats.classes).flatMap(([label]) => {
    const rows = [...(own(telling?.features, label) ?? [])]
      .sort((a, b) => b.ratio - a.ratio)
      .map(({ feature, ratio, count: seen }) => ({
        label: featureName(feature),
        size: Math.log(ratio),
        value: `${count(+ratio.toPrecision(2))}×`,
        color: palette.of(label),
        hint: `counted ${count(seen)} times in this class`,
      }));
    return rows.length
      ? html("div", {}, html("h4", { class: `chart-key ${Charts.color(palette.of(label))}` }, name(label)), bars(rows))
      : [];
  });
  const otherwise = blank(telling || stats.missing ? "These need two classes that differ." : "Looking…");
  show(
    "telling",
    lists.length ? html("div", { class: "multiples" }, lists) : otherwise,
    "How many times as frequent in a class's counts as in the others'",
  );
}

function showCurves(curves, palette) {
  const keys = palette.labels.map((label) =>
    html("span", { class: `chart-key ${Charts.color(palette.of(label))}` }, name(label)),
  );
  const frames = curves.map(({ feature, score }) =>
    html("div", {}, html("h4", {}, name(feature), html("small", { class: "quiet" }, percent(score))), html("div")),
  );
  const subtitle = "Each class's curve, drawn to one height, and the share of the variance that lies between classes";
  show(
    "telling",
    [html("div", { class: "multiples" }, frames), html("div", { class: "chart-legend" }, keys)],
    subtitle,
  );
  byId("telling")
    .querySelectorAll(".multiples > div > div")
    .forEach((frame, at) => {
      Charts.line(frame, {
        series: bells(curves[at].classes, palette),
        area: true,
        xFormat: "number",
        yDomain: [0, 1],
        yAxis: false,
        legend: false,
        height: 115,
      });
    });
}

function bells(classes, palette) {
  const fits = Object.entries(classes);
  const reach = (sign) => Math.max(...fits.map(([, { mean, deviation }]) => sign * mean + 3 * deviation));
  const narrowest = (reach(1) + reach(-1) || 1) / 500; // so that a constant shows, as a spike
  const steps = Array.from({ length: 41 }, (_, at) => (at - 20) * 0.15);
  return fits
    .sort(([a], [b]) => (palette.of(b) === "other") - (palette.of(a) === "other")) // grey at the back
    .map(([label, { mean, deviation }]) => ({
      name: label,
      color: palette.of(label),
      thin: true,
      points: steps.map((z) => [mean + z * Math.max(deviation, narrowest), Math.exp((-z * z) / 2)]),
    }));
}
