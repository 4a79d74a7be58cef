// What several panels are made of. Names only ever enter the page as text nodes and attribute values.

export const { html, svg } = Charts;
export const byId = (id) => document.getElementById(id);
export const count = Charts.formats.count;
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const name = (text) => html("bdi", { class: "name", title: text }, text);
export const blank = (words) => html("p", { class: "blank" }, words);

/** Never rounds to none or all. */
export function percent(share) {
  if (!Number.isFinite(share)) return "–";
  if (share > 0 && share < 0.001) return "<0.1%";
  return share > 0.999 && share < 1 ? ">99.9%" : `${(100 * share).toFixed(share % 1 ? 1 : 0)}%`;
}

/** The value under a label, which may well be "constructor". */
export const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
export const largestFirst = (counts) => Object.entries(counts).sort((a, b) => b[1] - a[1]);

function scaled(amount, units) {
  const [size, unit] = units.findLast(([least]) => amount >= least) ?? units[0];
  return `${+(amount / size).toFixed(size > 1 && amount < 10 * size ? 1 : 0)} ${unit}`;
}
export const bytes = (amount) =>
  scaled(amount, [
    [1, "B"],
    [2 ** 10, "KB"],
    [2 ** 20, "MB"],
    [2 ** 30, "GB"],
  ]);
export const duration = (seconds) =>
  scaled(Math.max(0, seconds), [
    [1, "s"],
    [60, "min"],
    [3600, "h"],
    [86400, "days"],
  ]);

/** The auto kind's bin amount~2^(14/4) reads better as the range that it stands for. */
export function featureName(feature) {
  const bin = /^(.*)~(-?)2\^\((-?\d+)([*/])(\d+)\)$/s.exec(feature);
  if (!bin) return feature;
  const [, field, minus, place, operator, by] = bin;
  const ends = [+place, +place + 1].map((at) => (minus ? -1 : 1) * 2 ** (operator === "/" ? at / by : at * by));
  return `${field} ${ends
    .sort((a, b) => a - b)
    .map((end) => +end.toPrecision(3))
    .join(" to ")}`;
}

/** The first classes to appear, largest first, keep a colour each. The rest share grey. */
export class Palette {
  #places = new Map();

  note(counts) {
    for (const [label] of largestFirst(counts)) {
      if (!this.#places.has(label) && this.#places.size < Charts.COLORS) this.#places.set(label, this.#places.size);
    }
  }

  get labels() {
    return [...this.#places.keys()];
  }

  of(label) {
    return this.#places.get(label) ?? "other";
  }
}

export function track(share, color, hint = "") {
  const bar = html("i");
  bar.style.width = `${100 * share || 0}%`;
  return html("span", { class: `track ${Charts.color(color)}`, title: hint }, bar);
}

/** Rows of {label, size, value, color, hint}. A size of `full` fills the track. */
export function bars(rows, full = Math.max(...rows.map((row) => row.size))) {
  const cells = rows.flatMap(({ label, size, value, color, hint }) => [
    name(label),
    track(size / full, color, hint),
    html("span", { class: "value" }, value),
  ]);
  return html("div", { class: "bars" }, cells);
}

/** Put content in a card. What has not changed stays, and with it the reader's selection and tooltips. */
export function show(id, content, subtitle) {
  const body = byId(id).lastElementChild;
  const fresh = html("div", {}, content);
  if (subtitle) body.previousElementSibling.textContent = subtitle;
  if (!fresh.isEqualNode(body.firstChild)) body.replaceChildren(fresh);
}

/** Put a line chart in a card, or some words while it has no point. */
export function plot(id, options, otherwise) {
  if (options.subtitle) byId(id).querySelector("p").textContent = options.subtitle;
  if (!options.series.some((one) => one.points.some(([, y]) => Number.isFinite(y)))) return show(id, blank(otherwise));
  const body = byId(id).lastElementChild;
  if (!body.firstChild?.classList.contains("chart")) body.replaceChildren(html("div"));
  Charts.line(body.firstChild, { height: 190, ...options });
}
