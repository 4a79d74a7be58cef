// The two answers at the top of the page. In each, the first rule that applies wins.

import { count, duration, html, percent, plural, show, sum } from "./parts.js";

const STALLED_SECONDS = 30;
const FEWEST_LABELS = 50;
const DRIFT_NEWS_SECONDS = 3600;

const lagOf = (partitions) => sum((partitions ?? []).map((partition) => partition.lag));

/** Records have waited, and the offset has not moved. An old commit alone may just mean a quiet topic. */
export function isStalled(partition, { now }, history) {
  const earlier = history.before(5);
  const then = earlier.partitions?.find((other) => other.source === partition.source);
  const stood = now - earlier.time >= 5 && then?.lag > 0 && then.offset === partition.offset;
  return stood && now - (partition.committed ?? 0) > STALLED_SECONDS;
}

function working(view, history, rate) {
  const { now, partitions, trouble, rejects, minutes } = view;
  const [problem] = Object.values(trouble);
  const stalled = (partitions ?? []).filter((partition) => isStalled(partition, view, history));
  const [lag, lagBefore] = [lagOf(partitions), lagOf(history.before(10).partitions ?? partitions)];
  const { predictions, rejects: rejected } = Object.fromEntries(
    ["predictions", "rejects"].map((key) => [key, sum((minutes ?? []).slice(-2).map((minute) => minute[key]))]),
  );
  if (problem) return ["bad", "A server is away", problem];
  if (stalled.length)
    return ["bad", "Stalled", `Records wait in ${plural(stalled.length, "partition")}, and no worker takes them.`];
  if (lag > Math.max(1000, 10 * rate)) {
    return ["warn", lag > lagBefore ? "Falling behind" : "Catching up", `${plural(lag, "record")} to go.`];
  }
  if (rejected > Math.max(10, 0.05 * predictions) && rejects.length)
    return ["warn", "Rejecting records", `Latest cause: ${rejects[0].cause}`];
  if (rate > 0) return ["good", "Flowing", "Events are answered as they come."];
  if (lag > 0) return ["idle", "Records are waiting", `${plural(lag, "record")} to go.`];
  const last = minutes?.findLast((minute) => minute.predictions);
  return [
    "idle",
    "Idle",
    `Nothing is waiting.${last && now - last.time > 120 ? ` The last event came ${duration(now - last.time - 60)} ago.` : ""}`,
  ];
}

function right({ now, stats, drift }, quality) {
  const change = drift?.changes.at(-1);
  const totals = Object.values(stats.confusion).map((row) => sum(Object.values(row)));
  const guessing = Math.max(0, ...totals) / sum(totals);
  const against = `always guessing the largest class scores ${percent(guessing)}`;
  if (stats.missing) return ["idle", "No verdicts yet", `${stats.missing[0].toUpperCase()}${stats.missing.slice(1)}.`];
  if (quality.judged < FEWEST_LABELS) {
    return [
      "idle",
      "Too few fair labels to say",
      "Accuracy needs labels that come with their event, or feedback_complete.",
    ];
  }
  if (quality !== stats.recent_quality)
    return ["idle", "Too few recent labels to say", `These figures are over all time, and ${against}.`];
  if (change?.fell && now - change.time < DRIFT_NEWS_SECONDS && drift.estimate < change.before - 0.01) {
    return [
      "warn",
      "Accuracy has dropped",
      `From ${percent(change.before)} to ${percent(drift.estimate)}, ${duration(now - change.time)} ago.`,
    ];
  }
  if (quality.accuracy <= guessing)
    return ["warn", "No better than guessing", `It scores ${percent(quality.accuracy)}, and ${against}.`];
  return [
    "good",
    change && !change.fell && now - change.time < 60 ? "Improving" : "Holding steady",
    `For scale, ${against}.`,
  ];
}

function answer(id, [mood, headline, detail], figures) {
  const tiles = figures.map(([value, words]) => html("div", {}, html("b", {}, value), html("span", {}, words)));
  show(id, [
    html("h3", { class: `state ${mood}` }, headline),
    html("p", { class: "quiet" }, detail),
    html("div", { class: "figures" }, tiles),
  ]);
}

export function showVerdicts(view, history) {
  const { now, stats, partitions, minutes } = view;
  const span = history.spans(5).at(-1) ?? minutes?.at(-1);
  const rate = span ? span.predictions / Math.max(1, span.seconds) : 0;
  const committed = Math.max(0, ...(partitions ?? []).map((partition) => partition.committed ?? 0));
  answer("working", working(view, history, rate), [
    [count(rate), "events a second"],
    [partitions ? count(lagOf(partitions)) : "–", "records behind"],
    [committed ? duration(now - committed) : "–", "since a commit"],
    [count(stats.predictions), "predictions"],
  ]);
  const isRecent = stats.recent_quality.judged >= FEWEST_LABELS;
  const quality = isRecent ? stats.recent_quality : stats.quality;
  const corrections = stats.recent_quality.corrections_per_thousand;
  answer("right", right(view, quality), [
    [percent(quality.accuracy), isRecent ? "right, last hour" : "right, all time"],
    [count(quality.judged), "fair labels"],
    [corrections === null ? "–" : count(corrections), "corrections per 1,000"],
    [percent(stats.predictions ? stats.unsure / stats.predictions : null), "unsure, all time"],
  ]);
}
