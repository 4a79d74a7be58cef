// Whether it works: throughput, classes, partitions, memory and rejects.

import {
  bars,
  blank,
  bytes,
  count,
  duration,
  html,
  largestFirst,
  name,
  own,
  percent,
  plot,
  plural,
  show,
  sum,
  track,
} from "./parts.js";
import { isStalled } from "./verdicts.js";

const MEMORY_PARTS = {
  features: "features",
  lessons: "undo records",
  votes: "votes",
  receipts: "receipts",
  changes: "change log",
};

export function showThroughput(spans, palette) {
  const rates = (amount) => spans.map((span) => [span.time, amount(span) / Math.max(1, span.seconds)]);
  const series = palette.labels.map((label) => ({
    name: label,
    color: palette.of(label),
    points: rates((span) => own(span.predicted, label) ?? 0),
  }));
  const rest = rates((span) => span.predictions - sum(palette.labels.map((label) => own(span.predicted, label) ?? 0)));
  if (rest.some(([, rate]) => rate > 0)) series.push({ name: "other", color: "other", points: rest });
  plot("throughput", { series, stacked: true, xFormat: "time", yDomain: [0, null] }, "Measuring…");
}

export function showClasses({ stats }, palette) {
  const { predicted, classes, quality } = stats;
  const total = sum(Object.values(predicted));
  const ranked = largestFirst({ ...Object.fromEntries(Object.keys(classes).map((label) => [label, 0])), ...predicted });
  const rows = ranked.flatMap(([label, size]) => {
    const meter = (share, words, hint) =>
      html("span", { class: "value" }, words, track(share, palette.of(label), hint));
    const measures = [quality.recall, quality.precision].map((ratios) => own(ratios, label));
    const hint = `${percent(size / total)} of verdicts; ${plural(own(classes, label) ?? 0, "event")} in the counts`;
    return [
      name(label),
      meter(size / ranked[0][1], count(size), hint),
      ...measures.map((share) => meter(share, percent(share))),
    ];
  });
  const headings = ["", "predicted", "recall", "precision"].map((words) => html("b", {}, words));
  show("classes", total ? html("div", { class: "meters" }, headings, rows) : blank("No verdicts yet."));
}

export function showPartitions(view, history) {
  const { now, partitions, trouble, stats } = view;
  if (trouble.partitions || !partitions?.length) {
    return show(
      "partitions",
      blank(
        trouble.partitions ??
          (partitions ? "The input topics do not exist yet. A worker makes them." : "Asking the log…"),
      ),
    );
  }
  const rows = partitions.map((partition) => ({
    label: partition.source.replace(`streamnb.${stats.model}.`, ""),
    size: partition.lag,
    color: isStalled(partition, view, history) ? "bad" : 0,
    value: `${count(partition.lag)} behind · ${partition.committed ? `${duration(now - partition.committed)} ago` : "never"}`,
    hint: `read up to offset ${partition.offset}`,
  }));
  show("partitions", bars(rows, Math.max(1000, ...rows.map((row) => row.size))));
}

export function showMemory({ stats }) {
  const {
    bytes: used,
    budget_bytes: budget,
    parts,
    pruned_features: pruned,
    feedback_window_days,
    undo_window_days,
  } = stats.memory;
  const rows = Object.entries(MEMORY_PARTS).map(([part, label]) => ({
    label,
    size: parts[part],
    value: bytes(parts[part]),
    color: "other",
  }));
  const windows = `Feedback reaches back ${duration(86400 * feedback_window_days)}, undo ${duration(86400 * undo_window_days)}.`;
  const words = `${plural(stats.features, "feature")}${pruned ? `, ${count(pruned)} pruned` : ""}. ${windows}`;
  const whole = bars([{ label: "budget", size: used, value: percent(used / budget), color: 0 }], budget);
  show("memory", [whole, bars(rows), html("p", { class: "quiet" }, words)], `${bytes(used)} of ${bytes(budget)}`);
}

export function showRejects({ now, rejects, stats }) {
  const items = rejects.map(({ cause, position, time, count: times }) =>
    html(
      "li",
      {},
      html("bdi", {}, cause),
      html(
        "small",
        { class: "quiet" },
        `${times > 1 ? `${times} times, last ` : ""}${duration(now - time)} ago at ${position}`,
      ),
    ),
  );
  show(
    "rejects",
    items.length ? html("ul", {}, items) : blank("None lately."),
    `${plural(stats.rejects, "record")} in all`,
  );
}
