// One run: what went wrong in it, and its steps. A crash is shown together with
// the run that took up its work.

import { here, href, params } from "./address.js";
import { api } from "./api.js";
import { changeText, driftCard } from "./changes.js";
import { begunBy, chartTable, versionText } from "./charts.js";
import { el } from "./dom.js";
import { badge, facts, filterBox, filtered, folded, heading, keyLink, link, links, muted, operator, paged, plural, runLink, section, table, toolbar } from "./parts.js";
import { counts } from "./runs.js";
import { duration, lengthOf, took, untilNow, when } from "./time.js";
import { chart, chartTitle, legend, slowestFirst, stepText } from "./timeline.js";

// mostCards is how many failures or drifted resources are shown before the rest is asked for.
const mostCards = 20;

// timelineOf returns the timeline of an answer, in which what still runs reaches to the present.
function timelineOf({ timeline, now }) {
  const run = untilNow(timeline.run, now);
  const steps = timeline.steps.map((step) => (step.outcome === "running" ? { ...step, ended: run.ended } : step));
  return { ...timeline, run, steps };
}

// companionOf returns the number of the run to draw below this one, if there is one.
function companionOf({ timeline: { run, crashes = [] }, newestRun }) {
  const wasFollowed = run.result === "interrupted" && run.run < newestRun;
  return wasFollowed ? run.finishedBy ?? run.supersededBy ?? run.run + 1 : crashes.at(-1);
}

const job = (url) => (/^https?:\/\//.test(url) ? el("a", { href: url, rel: "noreferrer" }, url) : url);

function optionsText(settings = {}) {
  return Object.entries(settings).map(([flag, value]) => (value === "true" ? `--${flag}` : `--${flag}=${value}`)).join(" ");
}

function factsOf({ run, steps, settings, crashes = [] }) {
  const [slowest] = steps.length > 1 ? slowestFirst(steps) : [];
  const options = optionsText(settings);
  return facts([
    ["Started", when(run.started)],
    ["Took", took(run)],
    ["Last entry", run.result === "interrupted" && when(run.ended)],
    ["Steps", run.result !== "running" && counts(run)],
    [run.result === "interrupted" ? "Slowest step that ended" : "Slowest step", slowest && [keyLink(slowest.key, run.run), ` ${duration(lengthOf(slowest))}`]],
    ["Operator, as claimed", run.actor.operator && operator(run.actor)],
    ["Authenticated as", run.actor.authenticated],
    ["Signed with the key", run.signer && el("code", {}, run.signer)],
    ["Revision", run.actor.revision],
    ["Job", job(run.actor.jobURL)],
    ["Message", run.actor.message],
    ["Charts", begunBy(run).map(versionText).join(", ")],
    ["Options", options && el("code", {}, options)],
    ["Restores", run.restores && runLink(run.restores)],
    ["Resumes", run.resumes && runLink(run.resumes)],
    ["Follows the crash of", crashes.length > 0 && crashes.map((number, i) => [i > 0 && ", ", runLink(number)])],
    ["Finished by", run.finishedBy && runLink(run.finishedBy)],
    ["Superseded by", run.supersededBy && runLink(run.supersededBy)],
    ["Last hash", el("code", { class: "hash" }, run.head.hash)],
  ]);
}

// troubleOf lists every failure and doubt with its whole message. A doubt that an
// earlier run found has no step in this one.
function troubleOf({ run, steps, doubts = [] }) {
  const troubled = steps.filter((step) => step.outcome === "failed" || step.outcome === "in-doubt");
  const standing = doubts.filter(({ key }) => !troubled.some((step) => step.key === key));
  const all = [...troubled, ...standing.map(({ key, cause }) => ({ key, outcome: "in-doubt", message: cause }))];
  const cards = filtered(all, stepText).map((step) => el("div", { class: "failure", "data-key": step.seq ?? step.key },
    el("p", {}, badge(step.outcome), " ", keyLink(step.key, run.run), step.started && muted(` after ${duration(lengthOf(step))}`)),
    el("pre", {}, step.message)));
  const errorIsShown = all.some((step) => run.error === `${step.key}: ${step.message}`);
  return [
    run.error && !errorIsShown && el("pre", { id: "error", class: "notice bad" }, run.error),
    cards.length > 0 && section("failures", ["What went wrong", muted(plural(cards.length, "step"))], el("div", { class: "card" }, folded(cards, mostCards))),
  ];
}

// detachedNotice stands in place of the steps of a run that left them all to another.
function detachedNotice(run) {
  let fate = "No agent has finished it yet.";
  if (run.finishedBy) fate = ["It was carried out by ", runLink(run.finishedBy), "."];
  if (run.supersededBy) fate = ["Its place was taken by ", runLink(run.supersededBy), "."];
  return el("p", { id: "detached", class: "notice busy" }, "This run approved a plan, and left it to an agent. ", fate);
}

function choices() {
  const { only, sort } = params();
  const choice = (text, values, chosen) =>
    el("a", { href: here({ only: null, sort: null, ...values }), "aria-current": Boolean(chosen) && "true" }, text);
  return el("nav", { class: "choices", "aria-label": "Steps" },
    choice("Every step", {}, !only && !sort),
    choice("Slowest first", { sort: "slowest" }, sort),
    choice("Critical path, slowest and trouble", { only: "notable" }, only && !sort));
}

function skippedOf({ skipped = [] }) {
  const [shown, pager] = paged(filtered(skipped, (hold) => `${hold.key}\nskipped\n${hold.cause}`), { parameter: "skippedPage" });
  const rows = shown.map((hold) => [keyLink(hold.key), el("span", { class: "prose" }, hold.cause)]);
  return shown.length > 0 && section("skipped", "Skipped", pager(), table(["Resource", "Cause"], rows));
}

function notesOf({ notes = [] }) {
  const rows = notes.map((note) => [when(note.time), note.key && keyLink(note.key), el("span", { class: "prose" }, note.summary)]);
  return notes.length > 0 && section("notes", "Notes", table(["Time", "Resource", "Note"], rows));
}

export const run = {
  title: ({ run }) => `Run ${run ?? ""}`,
  async load({ run }) {
    const data = await api("run", { run });
    const number = companionOf(data);
    const companion = number && await api("run", { run: number });
    return { ...data, companion, pinned: { run: data.timeline.run.run } };
  },
  draw(data) {
    const timeline = timelineOf(data);
    const { run } = timeline;
    const companion = data.companion && timelineOf(data.companion);
    const drift = filtered(data.drift, changeText).map((found) => driftCard(found, run.run));
    return [
      heading(`Run ${run.run}`, muted(run.command), badge(run.result), links(
        run.run > data.oldestRun && link(href("/run", { run: run.run - 1 }), "← Earlier"),
        link(href("/diff", { from: run.run - 1, to: run.run }), "What changed"),
        link(href("/graph", { at: run.run }), "Graph"),
        run.run < data.newestRun && link(href("/run", { run: run.run + 1 }), "Later →"))),
      factsOf(timeline),
      toolbar(filterBox("resource, outcome or error"), choices()),
      troubleOf(timeline),
      drift.length > 0 && section("drift", "Drift that it found", folded(drift, mostCards)),
      run.result === "detached" ? detachedNotice(run) : chart(timeline, "Steps", "page"),
      companion && chart(companion, chartTitle(companion.run.run < run.run ? "The crash before it:" : "After the crash:", companion.run), "otherPage"),
      timeline.steps.length > 0 && legend(),
      chartTable(run.releases),
      notesOf(timeline),
      skippedOf(timeline),
    ];
  },
};
