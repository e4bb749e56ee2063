// One run as a timeline. A crash is shown together with the run that follows it.

import { api, badge, duration, el, facts, filterBox, filtered, heading, here, href, keyLink, link, muted, paged, params, runLink, table, tally, tone, took, toolbar, when } from "./dom.js";
import { counts } from "./runs.js";

// waiting holds what each step last said that it was waiting for.
export const waiting = new Map();

const percent = (share) => `${(100 * share).toFixed(3)}%`;

// ticks returns round times up to length.
function ticks(length) {
  const unit = 10 ** Math.floor(Math.log10(length / 6));
  const steps = length > 120000 ? [30, 60, 120, 300, 600, 1800, 3600, length / 5000].map((s) => s * 1000) : [1, 2, 5, 10].map((n) => Math.max(1, n * unit));
  const step = steps.find((candidate) => length / candidate <= 6);
  return Array.from({ length: Math.ceil((0.92 * length) / step) }, (_, i) => i * step);
}

function remark(step) {
  if (step.outcome === "running") return waiting.get(step.key);
  return step.outcome === "interrupted" ? (step.accepted ? "cut off while waiting" : "cut off in the call") : step.message;
}

function row(step, run, place) {
  const length = duration(new Date(step.ended) - new Date(step.started));
  const bar = (from, to, kind) => el("i", { class: `${kind} ${tone(step.outcome)}`, style: { left: percent(place(from)), width: percent(place(to) - place(from)) } });
  const text = remark(step);
  return el("li", { class: step.critical && "critical" },
    el("span", { class: "name" }, keyLink(step.key, run), step.critical && el("span", { class: "unseen" }, " on the critical path")),
    muted(step.hook || step.verb || (step.accepted ? "wait" : "seen")),
    el("span", { class: "track", title: text },
      step.outcome === "recovered" ? bar(step.started, step.started, "found") : bar(step.started, step.accepted ?? step.ended, "call"),
      step.accepted && bar(step.accepted, step.ended, "wait"),
      text && el("small", { class: place(step.started) > 1 - place(step.ended) ? "ahead" : "behind", style: beside(place(step.started), place(step.ended)) }, text)),
    el("span", { class: "end" }, step.outcome === "done" ? muted(length) : badge(step.outcome)));
}

// beside places a remark on whichever side of a bar has more room, or on the bar.
function beside(from, to) {
  if (Math.max(from, 1 - to) < 0.25) return { left: percent(from), right: percent(1 - to) };
  return from > 1 - to ? { left: 0, right: percent(1 - from) } : { left: percent(to), right: 0 };
}

function chart({ run, steps }, alone) {
  const start = new Date(run.started), length = Math.max(1, new Date(run.ended) - start);
  const place = (time) => Math.min(1, Math.max(0, (new Date(time) - start) / length));
  const notable = steps.filter((step) => !params().only || step.critical || step.outcome !== "done");
  const [shown, pager] = paged(filtered(notable, (step) => `${step.key} ${step.verb} ${step.outcome}`));
  const crashed = run.result === "interrupted";
  return el("section", { class: "card timeline" + (crashed ? " crashed" : "") },
    el("h2", {}, alone ? "Steps" : [runLink(run.run), badge(run.result)], tally(steps, (step) => step.outcome),
      crashed && el("span", { class: "crash" }, "last entry before the crash")),
    shown.length === 0 ? el("p", { class: "empty" }, steps.length ? "No step matches." : "This run made no call.") : el("ol", {},
      el("li", { class: "axis", "aria-hidden": "true" }, el("span"), el("span"), el("span", { class: "track" },
        ticks(length).map((ms) => el("b", { style: { left: percent(ms / length) } }, ms ? duration(ms) : "0"))), el("span")),
      shown.map((step) => row(step, run.run, place))),
    pager);
}

const legend = () => el("p", { class: "legend" },
  el("span", {}, el("i", { class: "call good" }), "call"),
  el("span", {}, el("i", { class: "wait good" }), "wait for readiness"),
  el("span", {}, el("i", { class: "path" }), "critical path"),
  el("span", {}, el("i", { class: "found mended" }), "outcome found after a crash"));

// extendToNow lets the bars of a live run grow between its entries.
function extendToNow({ run, steps }) {
  run.ended = new Date(Math.max(Date.now(), new Date(run.ended))).toISOString();
  for (const step of steps) if (step.outcome === "running") step.ended = run.ended;
}

function job(url) {
  return /^https?:\/\//.test(url) ? el("a", { href: url, rel: "noreferrer" }, url) : url;
}

export const run = {
  async load({ run }) {
    const data = await api("run", { run });
    const { run: number, result, finishedBy } = data.timeline.run;
    const other = async (run) => (await api("run", { run })).timeline;
    data.charts = [data.timeline];
    if (result === "interrupted" && number < data.newestRun) data.charts.push(await other(finishedBy ?? number + 1));
    else if (number > data.oldestRun && (await api("runs", { before: number, limit: 1 })).runs[0].result === "interrupted") data.charts.unshift(await other(number - 1));
    data.charts.filter((timeline) => timeline.run.result === "running").forEach(extendToNow);
    return data;
  },
  moving: (data) => data.charts.some((timeline) => timeline.run.result === "running"),
  draw({ timeline: { run, notes = [], skipped = [] }, charts, oldestRun, newestRun }, { only }) {
    return [
      heading(`Run ${run.run}`, muted(run.command), badge(run.result), el("span", { class: "links" },
        run.run > oldestRun && link(href("/run", { run: run.run - 1 }), "← Earlier"),
        link(href("/diff", { from: run.run - 1, to: run.run }), "What changed"),
        link(href("/graph", { at: run.run }), "Graph"),
        run.run < newestRun && link(href("/run", { run: run.run + 1 }), "Later →"))),
      facts([
        ["Started", when(run.started)], ["Took", took(run)], ["Steps", counts(run)],
        ["Operator, as claimed", run.actor.operator], ["Authenticated as", run.actor.authenticated],
        ["Revision", run.actor.revision], ["Job", job(run.actor.jobURL)], ["Message", run.actor.message],
        ["Restores", run.restores && runLink(run.restores)], ["Finished by", run.finishedBy && runLink(run.finishedBy)],
        ["Last hash", el("code", { class: "hash" }, run.head.hash)],
      ]),
      run.error && el("p", { class: "notice bad" }, run.error),
      toolbar(filterBox(), link(here({ only: only ? null : "notable" }), only ? "Show every step" : "Only the critical path and trouble"), legend()),
      charts.map((timeline) => chart(timeline, charts.length === 1)),
      notes.length > 0 && [el("h2", {}, "Notes"), table(["Time", "Resource", "Note"], notes.map((note) => [when(note.time), note.key && keyLink(note.key), note.summary]))],
      skipped.length > 0 && [el("h2", {}, "Skipped"), table(["Resource", "Cause"], skipped.map((hold) => [keyLink(hold.key), hold.cause]))],
    ];
  },
};
