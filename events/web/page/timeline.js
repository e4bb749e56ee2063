// Draws the steps of one run against time.

import { params } from "./address.js";
import { el } from "./dom.js";
import { badge, empty, filtered, keyLink, muted, paged, runLink, tally, tone } from "./parts.js";
import { duration, lengthOf } from "./time.js";

// waiting holds what each step last said that it was waiting for, by key.
export const waiting = new Map();

const stepsOnAPage = 200;

// notableSlowest is how many of the slowest steps are shown with the critical path.
const notableSlowest = 5;

const percent = (share) => `${(100 * share).toFixed(3)}%`;

// ticks returns round times up to length, in milliseconds.
function ticks(length) {
  const unit = 10 ** Math.floor(Math.log10(length / 6));
  const short = [1, 2, 5, 10].map((n) => Math.max(1, n * unit));
  const long = [30, 60, 120, 300, 600, 1800, 3600, length / 5000].map((seconds) => seconds * 1000);
  const step = (length > 120000 ? long : short).find((candidate) => length / candidate <= 6);
  return Array.from({ length: Math.ceil((0.92 * length) / step) }, (_, i) => i * step);
}

// hasLength says whether the journal knows how long a step took.
const hasLength = (step) => step.outcome !== "interrupted" && step.outcome !== "recovered";

export const slowestFirst = (steps) => steps.filter(hasLength).sort((a, b) => lengthOf(b) - lengthOf(a));

export const stepText = (step) => [step.key, step.verb, step.hook, step.outcome, step.message].join("\n");

function remark(step) {
  switch (step.outcome) {
    case "running": return waiting.get(step.key) ?? (step.accepted && "waiting until it is ready");
    case "interrupted": return step.accepted ? "cut off while waiting" : "cut off in the call";
    case "unready": return step.message ?? "the run ended before it was ready";
    default: return step.message?.split("\n")[0];
  }
}

// beside places a remark on whichever side of a bar has more room, or on the bar.
function beside(text, from, to) {
  const between = (side, left, right) =>
    el("small", { class: side, title: text, style: { left: percent(left), right: percent(1 - right) } }, text);
  if (Math.max(from, 1 - to) < 0.25) return between("behind", from, to);
  return from > 1 - to ? between("ahead", 0, from) : between("behind", to, 1);
}

// row draws a step. place turns a time into a share of the run's length.
function row(step, run, place) {
  const bar = (kind, from, to) =>
    el("i", { class: `${kind} ${tone(step.outcome)}`, style: { left: percent(place(from)), width: percent(place(to) - place(from)) } });
  const text = remark(step);
  const at = run.result === "running" ? null : run.run;
  return el("li", { class: step.critical && "critical", "data-key": step.seq },
    el("span", { class: "name" }, keyLink(step.key, at), step.critical && el("span", { class: "unseen" }, " on the critical path")),
    el("span", { class: "verb" }, step.hook || step.verb || (step.accepted ? "wait" : "seen")),
    el("span", { class: "track" },
      step.outcome === "recovered" ? bar("found", step.started, step.started) : bar("call", step.started, step.accepted ?? step.ended),
      step.accepted && bar("wait", step.accepted, step.ended),
      text && beside(text, place(step.started), place(step.ended))),
    el("span", { class: "end" }, step.outcome !== "done" && badge(step.outcome), hasLength(step) && muted(duration(lengthOf(step)))));
}

const urgentOutcomes = ["failed", "in-doubt", "interrupted", "running", "unready"];

function urgency(step) {
  const rank = urgentOutcomes.indexOf(step.outcome);
  return rank >= 0 ? rank : urgentOutcomes.length;
}

// arranged picks and orders steps as the address asks. If they need several pages,
// those that are failed or unfinished come first.
function arranged(steps) {
  const { only, sort } = params();
  const slowest = slowestFirst(steps);
  const notablySlow = new Set(slowest.slice(0, notableSlowest));
  const notable = (step) => step.critical || step.outcome !== "done" || notablySlow.has(step);
  const ordered = sort === "slowest" ? [...slowest, ...steps.filter((step) => !hasLength(step))] : steps;
  const picked = filtered(only ? ordered.filter(notable) : ordered, stepText);
  const needsPages = picked.length > stepsOnAPage;
  return needsPages && !sort ? picked.toSorted((a, b) => urgency(a) - urgency(b)) : picked;
}

// chart draws a timeline. title stands before it, and parameter holds its page's number.
export function chart({ run, steps }, title, parameter) {
  const length = Math.max(1, lengthOf(run));
  const place = (time) => Math.min(1, Math.max(0, (Date.parse(time) - Date.parse(run.started)) / length));
  const [shown, pager] = paged(arranged(steps), { size: stepsOnAPage, parameter });
  const crashed = run.result === "interrupted";
  const axis = el("li", { class: "axis", "aria-hidden": "true" },
    el("span", { class: "track" }, ticks(length).map((ms) => el("b", { style: { left: percent(ms / length) } }, ms ? duration(ms) : "0"))));
  return el("section", { class: `timeline card${crashed ? " crashed" : ""}`, "data-key": run.run },
    el("h2", {}, title, tally(steps, (step) => step.outcome), crashed && el("span", { class: "crash" }, "last entry before the crash")),
    pager(),
    shown.length > 0 && el("ol", {}, axis, shown.map((step) => row(step, run, place))),
    shown.length === 0 && empty(steps.length > 0 ? "No step matches the filter." : "This run made no call."),
    pager());
}

// chartTitle names a run that is drawn on another's page.
export const chartTitle = (words, run) => [words, runLink(run.run), muted(run.command), badge(run.result)];

export const legend = () => el("p", { class: "legend" },
  el("span", {}, el("i", { class: "call good" }), "call"),
  el("span", {}, el("i", { class: "wait good" }), "wait for readiness"),
  el("span", {}, el("i", { class: "path" }), "critical path"),
  el("span", {}, el("i", { class: "found mended" }), "outcome found after a crash"));
