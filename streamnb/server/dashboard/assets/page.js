// Polls one model's overview, and hands it to the panels.

import { Refusal, call, token } from "./api.js";
import { showClasses, showMemory, showPartitions, showRejects, showThroughput } from "./flow.js";
import { History } from "./history.js";
import { Palette, byId, count, html, sum } from "./parts.js";
import { showAccuracy, showCalibration, showConfusion, showCorrections, showDrift } from "./quality.js";
import { showTelling } from "./telling.js";
import { Trial } from "./trial.js";
import { showVerdicts } from "./verdicts.js";

const POLL_MS = 1000;
const FEWEST_MINUTES = 10;
const main = document.querySelector("main");
let watched = null; // the model on show, with what the page has gathered about it

function watch(model) {
  const palette = new Palette();
  watched = { model, palette, history: new History(), trial: new Trial(model, palette), view: null };
  byId("model").value = model;
  document.title = `${model} · streamnb`;
  window.history.replaceState(null, "", `#${model}`);
}

function draw() {
  const { view, history, palette, trial } = watched ?? {};
  if (!view) return;
  const { stats, partitions } = view;
  const labels = Object.keys(stats.classes);
  const traffic =
    stats.predictions + stats.rejects + labels.length + sum((partitions ?? []).map((partition) => partition.lag));
  main.hidden = false;
  main.classList.toggle("empty", traffic === 0 && !view.trouble.partitions);
  byId("about").textContent = `${stats.kind} · version ${count(stats.version)} · ${view.store} · ${view.log}`;
  palette.note({ ...stats.classes, ...stats.predicted });
  trial.labels = labels;
  const minutes = (view.minutes ?? []).filter(
    (_, at, all) => at >= all.length - FEWEST_MINUTES || all.slice(0, at + 2).some((minute) => minute.predictions),
  );
  // Ratios need a longer span than rates to hold still.
  const spans = (seconds) => (byId("range").value === "live" ? history.spans(seconds) : minutes);
  showVerdicts(view, history);
  showThroughput(spans(2.5), palette);
  showAccuracy(spans(5), view);
  showCorrections(spans(10));
  showDrift(view);
  showConfusion(view);
  showCalibration(view);
  showTelling(view, palette);
  showClasses(view, palette);
  showPartitions(view, history);
  showMemory(view);
  showRejects(view);
}

async function refresh() {
  if (!watched) {
    const { models } = await call("models");
    byId("model").replaceChildren(...models.map((model) => html("option", {}, model)));
    watch(models.find((model) => `#${model}` === location.hash) ?? models[0]);
  }
  const asked = watched;
  const view = await call(`models/${asked.model}/overview`);
  if (asked !== watched) return;
  if (!watched.view) {
    const hasPast = view.minutes?.slice(0, -3).some((minute) => minute.predictions);
    byId("range").value = hasPast ? "hour" : "live";
  }
  watched.view = view;
  watched.history.add(view);
  draw();
}

function showConnection(refusal) {
  const isLocked = refusal?.status === 401;
  const isAway = Boolean(refusal) && !isLocked;
  const since = watched?.view ? ` These figures are from ${Charts.formats.time(watched.view.now)}.` : "";
  const words = isLocked ? "Locked" : !isAway ? "Connected" : refusal.status === 503 ? "Store away" : "Server away";
  if (byId("connection").textContent !== words) byId("connection").textContent = words;
  byId("connection").className = `state ${isAway ? "bad" : isLocked ? "idle" : "good"}`;
  byId("away").hidden = !isAway;
  byId("away").textContent = isAway
    ? `${refusal.message[0].toUpperCase()}${refusal.message.slice(1)}. Trying again.${since}`
    : "";
  byId("login").hidden = !isLocked;
  byId("login-note").textContent = token.get()
    ? "That token was refused."
    : "It is the server's STREAMNB_TOKEN, and is kept in this tab only.";
  main.classList.toggle("stale", isAway);
  if (isLocked) main.hidden = true;
  if (refusal?.status === 404) watched = null; // the server has come back with other models
}

async function poll() {
  try {
    await refresh();
    showConnection(null);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    showConnection(error);
  }
}

async function keepPolling() {
  try {
    if (!document.hidden && byId("login").hidden) await poll();
  } finally {
    setTimeout(keepPolling, POLL_MS);
  }
}

byId("model").onchange = () => {
  watch(byId("model").value);
  poll();
};
byId("range").onchange = window.onresize = draw;
byId("login").onsubmit = (event) => {
  event.preventDefault();
  token.set(byId("token").value.trim());
  poll();
};
keepPolling();
