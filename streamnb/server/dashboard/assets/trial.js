// The box that classifies pasted text, shows why, and takes a label for it.

import { call } from "./api.js";
import { bars, blank, byId, featureName, html, largestFirst, name, percent } from "./parts.js";

const MOST_BUTTONS = 6;
const OUTCOMES = {
  learned: "Learned.",
  relabelled: "Relabelled: the earlier label was taken out.",
  confident: "Recorded. The model was sure of this already.",
  duplicate: "It has this label already.",
  overruled: "Recorded, but another label stands.",
};
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** JSON in braces is an event's fields. Anything else is text. */
function contentOf(text) {
  try {
    return text.trimStart().startsWith("{") ? { features: JSON.parse(text) } : { text };
  } catch {
    return { text };
  }
}

export class Trial {
  #ids = new Map(); // a text keeps its id, so that marking it again replaces its label
  #event;
  #version;

  constructor(model, palette) {
    Object.assign(this, { model, palette, labels: [] });
    byId("ask").onsubmit = (event) => this.#attempt(event, () => this.#classify());
    byId("mark").onsubmit = (event) => this.#attempt(event, () => this.#mark(byId("label").value));
    byId("text").oninput = () => this.#clear();
    this.#clear();
  }

  #clear() {
    this.#event = null;
    byId("answer").replaceChildren(
      blank("The verdict appears here, with its reasons. If it is wrong, mark it, and the model learns."),
    );
    byId("mark").hidden = true;
    this.#note("");
  }

  #note(words) {
    byId("trial-note").textContent = words;
  }

  async #attempt(event, work) {
    event.preventDefault();
    this.#note("…");
    await work().catch((error) => this.#note(error.message));
  }

  #ask(event) {
    return call(`models/${this.model}/classify?explain=true`, event);
  }

  async #classify() {
    const text = byId("text").value;
    if (!this.#ids.has(text))
      this.#ids.set(text, `dashboard-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`);
    const event = (this.#event = { id: this.#ids.get(text), ...contentOf(text) });
    this.#show(event, await this.#ask(event), "");
  }

  async #mark(label) {
    const event = this.#event;
    const { id, ...content } = event;
    const { outcome } = await call(`models/${this.model}/feedback`, { id, label, by: "dashboard" });
    const known = OUTCOMES[outcome];
    const mayChange = !known || outcome === "learned" || outcome === "relabelled";
    // On Kafka a worker learns it, a moment later.
    let prediction = await this.#ask(content);
    for (const wait of mayChange ? [250, 500, 1000, 2000] : []) {
      if (prediction.label === label || (known && prediction.version > this.#version)) break;
      await pause(wait);
      prediction = await this.#ask(content);
    }
    byId("label").value = "";
    this.#show(event, prediction, known ?? "Sent to the workers.");
  }

  #show(event, { label, probabilities, unsure, explanation, version }, note) {
    if (event !== this.#event) return; // the text has been changed meanwhile
    this.#version = version;
    this.#note(note);
    const ranked = largestFirst(probabilities);
    const headline =
      label === null
        ? ["No verdict until two classes have a label"]
        : [
            name(label),
            html("small", { class: "quiet" }, `${percent(probabilities[label])}${unsure ? ", unsure" : ""}`),
          ];
    const rival = ranked.find(([other]) => other !== label)?.[0];
    const against = this.palette.of(rival) === this.palette.of(label) ? "bad" : this.palette.of(rival);
    const opposing = explanation?.opposing.slice(0, 2) ?? [];
    const reasons = [...(explanation?.supporting.slice(0, 6 - opposing.length) ?? []), ...opposing].map(
      ({ feature, weight }) => ({
        label: featureName(feature),
        size: Math.abs(weight),
        value: `${weight > 0 ? "+" : "−"}${Charts.formats.number(+Math.abs(weight).toPrecision(2))}`,
        color: weight > 0 ? this.palette.of(label) : against,
        hint: `log-odds ${weight > 0 ? "for" : "against"} ${label}`,
      }),
    );
    byId("answer").replaceChildren(
      html("h3", { class: `chart-key ${Charts.color(this.palette.of(label))}` }, headline),
      reasons.length
        ? bars(reasons)
        : label === null
          ? ""
          : html("p", { class: "quiet" }, "Nothing in it tells the classes apart."),
    );
    const buttons = (ranked.length ? ranked.map(([other]) => other) : this.labels)
      .slice(0, MOST_BUTTONS)
      .sort()
      .map((choice) => {
        const button = html("button", { type: "button" }, name(choice));
        button.onclick = (click) => this.#attempt(click, () => this.#mark(choice));
        return button;
      });
    byId("marks").replaceChildren(...buttons);
    byId("labels").replaceChildren(...this.labels.map((value) => html("option", { value })));
    byId("mark").hidden = false;
  }
}
