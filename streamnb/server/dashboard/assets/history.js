// The store's series is by the minute. What is live comes from the difference between polls.

import { own } from "./parts.js";

const KEPT_SECONDS = 300;

export class History {
  #polls = [];

  add({ now, stats, partitions }) {
    const last = this.#polls.at(-1);
    if (last && now === last.time) return;
    if (last && (now < last.time || stats.predictions < last.predictions)) this.#polls = []; // another store
    const { judged, accuracy, corrections } = stats.quality;
    const { predictions, predicted } = stats;
    this.#polls = this.#polls.filter((poll) => poll.time > now - KEPT_SECONDS);
    this.#polls.push({ time: now, predictions, predicted, judged, right: judged * accuracy, corrections, partitions });
  }

  /** The latest poll that is at least so old, or else the oldest. */
  before(seconds, time = this.#polls.at(-1).time) {
    return this.#polls.findLast((poll) => poll.time <= time - seconds) ?? this.#polls[0];
  }

  /** For each poll, what happened in the seconds before it, in the shape of the store's minutes. */
  spans(seconds) {
    return this.#polls.slice(1).map((poll) => {
      const start = this.before(seconds, poll.time);
      const grown = (after, before) =>
        Object.entries(after).map(([key, value]) => [key, value - (own(before, key) ?? 0)]);
      const { time, predicted, partitions, ...totals } = poll;
      return {
        ...Object.fromEntries(grown(totals, start)),
        time,
        seconds: time - start.time,
        predicted: Object.fromEntries(grown(predicted, start.predicted)),
      };
    });
  }
}
