// Line charts as SVG, made by DOM calls so that every name stays text. Needs charts.css, and nothing of the page.
"use strict";

const Charts = (() => {
  const COLORS = 8;
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
  const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
  const clock = (seconds, more) =>
    new Date(seconds * 1000).toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit", ...more });

  // Each takes a value and, on an axis, the step between ticks. A time is in seconds since 1970.
  const formats = {
    percent: (value, step) => `${+(100 * value).toFixed(step < 0.001 ? 2 : 1)}%`,
    count: (value) =>
      Math.abs(value) < 10000 ? plain.format(+value.toPrecision(value < 100 ? 3 : 4)) : compact.format(value),
    number: (value) =>
      value && (Math.abs(value) >= 1e6 || Math.abs(value) < 1e-3) ? value.toExponential(1) : plain.format(value),
    time: (value, step) =>
      step >= 86400
        ? new Date(value * 1000).toLocaleDateString("en-GB", { day: "numeric", month: "short" })
        : clock(value, step >= 60 ? {} : { second: "2-digit" }),
  };

  function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children.flat().filter((child) => child || child === 0));
    return node;
  }
  const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
  const svg = (tag, attributes = {}, ...children) =>
    fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

  /** The class that sets --color: a place in the palette, or a name such as "other". */
  const color = (which) => `chart-color-${typeof which === "number" ? which % COLORS : which}`;

  function tickStep(span, most, format) {
    const least = span / most;
    const round = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(least)));
    const steps = format === "time" ? [1, 5, 10, 15, 30, 60, 300, 600, 900, 1800, 3600, 10800, 21600, 86400] : [];
    return [...steps, ...round].find((step) => step >= least * 0.999);
  }

  /** A domain may leave either end null, to be taken from the values and, with `rounded`, moved out to a tick. */
  function axis(values, domain, format, most, rounded) {
    const [from, to] = domain ?? [];
    let low = from ?? values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
    let high = to ?? values.reduce((a, b) => Math.max(a, b), low);
    if (high <= low)
      [low, high] =
        to == null ? [low, low + (Math.abs(low) * 1e-6 > 1 ? Math.abs(low) * 1e-6 : 1)] : [high - 0.1, high];
    const step = tickStep(high - low, most, format);
    if (rounded && from == null) low = Math.floor(low / step) * step;
    if (rounded && to == null) high = Math.ceil(high / step) * step;
    const first = Math.ceil(low / step - 1e-9);
    const ticks = Array.from(
      { length: Math.floor(high / step + 1e-9) - first + 1 },
      (_, at) => (first + at) * step + 0,
    );
    return { low, high, ticks, name: (value) => formats[format](value, step) };
  }

  /** Each point becomes [x, top, bottom, own value]. Stacked series share their x values. */
  function layers(series, stacked) {
    const floor = new Map();
    return series.map((one, at) => ({
      ...one,
      color: color(one.color ?? at),
      points: one.points.map(([x, y]) => {
        const bottom = floor.get(x) ?? 0;
        if (stacked) floor.set(x, bottom + y);
        return Number.isFinite(y) ? [x, bottom + y, bottom, y] : [x, null];
      }),
    }));
  }

  /** The runs of points between gaps. */
  function runs(points) {
    const found = [[]];
    for (const point of points) point[1] === null ? found.push([]) : found.at(-1).push(point);
    return found.filter((run) => run.length);
  }

  function shapes(layer, { stacked, area }, px, py) {
    const path = (points, column) => points.map((p) => `${px(p[0]).toFixed(1)},${py(p[column]).toFixed(1)}`).join("L");
    const parts = runs(layer.points).flatMap((run) => [
      (stacked || area) &&
        svg("path", {
          class: stacked ? "chart-band" : "chart-area",
          d: `M${path(run, 1)}L${path([...run].reverse(), 2)}Z`,
        }),
      svg("path", { class: layer.thin || stacked ? "chart-line chart-thin" : "chart-line", d: `M${path(run, 1)}` }),
      ...(layer.radii || run.length === 1 ? run : []).map((point) =>
        svg("circle", {
          class: "chart-dot",
          cx: px(point[0]),
          cy: py(point[1]),
          r: layer.radii?.[layer.points.indexOf(point)] ?? 3,
        }),
      ),
    ]);
    return svg("g", { class: layer.color }, parts);
  }

  function draw(element, chart) {
    const { series, xLabel, yLabel, xDomain, yDomain, xFormat = "count", yFormat = "count", diagonal } = chart.options;
    const { stacked, marks = [], height = 220, legend = true, yAxis = true } = chart.options;
    const width = Math.max(160, (chart.width = element.clientWidth) || 640);
    const drawn = layers(series, stacked);
    const points = drawn.flatMap((layer) => layer.points);
    const heights = points.map((point) => point[1]).filter((value) => value !== null);
    const x = axis(
      points.map((point) => point[0]),
      xDomain,
      xFormat,
      Math.max(3, width / (xFormat === "time" ? 90 : 65)),
      false,
    );
    const y = axis(heights, yDomain, yFormat, 5, true);
    const left = yAxis ? 12 + 7 * Math.max(...y.ticks.map((tick) => y.name(tick).length)) : 4;
    const [right, top, bottom] = [width - 8, yLabel ? 28 : 10, height - (xLabel ? 40 : 22)];
    const px = (value) => left + ((value - x.low) / (x.high - x.low)) * (right - left);
    const py = (value) =>
      Math.max(top, Math.min(bottom, bottom - ((value - y.low) / (y.high - y.low)) * (bottom - top)));
    const text = (words, atX, atY, anchor) => svg("text", { x: atX, y: atY, "text-anchor": anchor }, words);
    const rule = (name, x1, y1, x2, y2) => svg("line", { class: name, x1, y1, x2, y2 });
    const anchor = (at) => (at > width - 26 ? "end" : at < 20 ? "start" : "middle");
    const [from, to] = [Math.max(x.low, y.low), Math.min(x.high, y.high)];

    const cursor = rule("chart-cursor", 0, top, 0, bottom);
    const title = [yLabel, xLabel].filter(Boolean).join(" by ") || series.map((one) => one.name).join(", ");
    const picture = svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
      (yAxis ? y.ticks : [y.low]).map((tick) => rule("chart-grid", left, py(tick), right, py(tick))),
      yAxis && y.ticks.map((tick) => text(y.name(tick), left - 8, py(tick) + 4, "end")),
      x.ticks.map((tick) => text(x.name(tick), px(tick), bottom + 16, anchor(px(tick)))),
      yLabel && text(yLabel, 0, 12, "start"),
      xLabel && text(xLabel, (left + right) / 2, height - 5, "middle"),
      diagonal && rule("chart-diagonal", px(from), py(from), px(to), py(to)),
      drawn.map((layer) => shapes(layer, chart.options, px, py)),
      marks.map((mark) =>
        svg(
          "g",
          { class: `chart-mark ${color(mark.color)}` },
          svg("title", {}, mark.name),
          rule("", px(mark.x), top, px(mark.x), bottom),
          svg("circle", { cx: px(mark.x), cy: top, r: 4 }),
        ),
      ),
      cursor,
    );

    // The legend doubles as the read-out for the pointer.
    const values = drawn.map(() => html("b"));
    const place = html("span", { class: "chart-place" });
    const keys = drawn.map((layer, at) =>
      layer.name ? html("span", { class: `chart-key ${layer.color}` }, html("bdi", {}, layer.name), values[at]) : null,
    );
    function point(at) {
      chart.pointer = at;
      const nearest = (some) =>
        some.reduce((a, b) => (Math.abs(px(b[0]) - at) < Math.abs(px(a[0]) - at) ? b : a), some[0]);
      const chosen = at === null || !legend ? undefined : nearest(points);
      cursor.setAttribute("visibility", chosen ? "visible" : "hidden");
      if (chosen) cursor.setAttribute("transform", `translate(${px(chosen[0])})`);
      place.textContent = chosen ? formats[xFormat](chosen[0]) : "";
      drawn.forEach((layer, index) => {
        const value = chosen && nearest(layer.points)?.[3];
        values[index].textContent = value === undefined ? "" : formats[yFormat](value);
      });
    }
    chart.point = (event) =>
      point(event && ((event.clientX - element.getBoundingClientRect().left) * width) / element.clientWidth);
    point(chart.pointer);
    element.replaceChildren(picture, legend ? html("div", { class: "chart-legend" }, keys, place) : "");
  }

  const charts = new WeakMap();

  /**
   * Draw into an element, and again whenever its width changes. Call it again with new data.
   *
   * series: [{name, points: [[x, y], ...], color, thin, radii}]; a y of null is a gap
   * xLabel, yLabel; xDomain, yDomain: [low, high]; xFormat, yFormat: "percent", "count", "number" or "time"
   * diagonal, stacked, area, legend, yAxis: booleans; height; marks: [{x, name, color}]
   */
  function line(element, options) {
    if (!charts.has(element)) {
      const chart = { pointer: null };
      charts.set(element, chart);
      element.classList.add("chart");
      element.addEventListener("pointermove", (event) => chart.point(event));
      element.addEventListener("pointerleave", () => chart.point(null));
      const refit = () => element.clientWidth && element.clientWidth !== chart.width && draw(element, chart);
      new ResizeObserver(() => requestAnimationFrame(refit)).observe(element);
    }
    draw(element, Object.assign(charts.get(element), { options }));
  }

  return { line, html, svg, color, formats, COLORS };
})();
