// Shows changed fields, and drift.

import { href } from "./address.js";
import { el } from "./dom.js";
import { badge, folded, keyLink, link, muted, runLink } from "./parts.js";
import { when } from "./time.js";

// mostLines is how much of a line diff is shown before the rest is asked for.
const mostLines = 200;

// valueText spells a value as JSON, so that "1" and 1 differ, but text of several lines as it is.
export function valueText(value) {
  const hasLines = typeof value === "string" && value.trimEnd().includes("\n");
  return hasLines || value === "(secret)" ? value : JSON.stringify(value, null, 2);
}

// diffLine draws one line of a unified diff.
function diffLine(line) {
  const text = line.slice(1) || " ";
  switch (line[0]) {
    case "+": return el("ins", {}, text);
    case "-": return el("del", {}, text);
    case "@": return el("div", { class: "remark" }, `from line ${line.match(/\+(\d+)/)[1]}`);
    case "\\": return el("div", { class: "remark" }, "no line break at the end");
    default: return el("div", { class: "same" }, text);
  }
}

function values(change) {
  if (change.lines) return folded(change.lines.replace(/\n$/, "").split("\n").map(diffLine), mostLines);
  return ["before" in change && el("del", {}, valueText(change.before)), "after" in change && el("ins", {}, valueText(change.after))];
}

// fieldChanges lists changed fields. inFull is the address of the whole values, for
// a change that kept only their start.
export const fieldChanges = (changes = [], inFull) => changes.length > 0 && el("div", { class: "fields" }, changes.map((change) => [
  el("div", {},
    el("code", {}, change.path),
    change.secret && muted(" secret"),
    change.manager && el("div", { class: "manager" }, "set by ", el("strong", {}, change.manager))),
  el("div", {},
    values(change),
    change.shortened && el("div", { class: "remark" }, "Only the start was kept here. ", inFull && link(inFull, "Compare in full"))),
]));

// changeText is what a filter searches of a changed resource.
export function changeText({ key, diff = [] }) {
  const spelt = (value) => (value === undefined ? "" : valueText(value));
  return [key, ...diff.flatMap((field) => [field.path, spelt(field.before), spelt(field.after), field.manager])].join("\n");
}

// wholeChange is the address of what a run changed in a resource, from an entry on.
export const wholeChange = ({ key, seq, run }) => href("/diff", { from: `@${seq - 1}`, to: run, q: key });

export const driftStatus = (drift) => (drift.gone ? "gone" : "drifted");

// driftCard shows a change made outside reckon. Whoever ran the refresh only found it, so is not named.
export const driftCard = (drift, at) => el("section", { class: "drift card", "data-key": drift.key },
  el("h2", {}, badge(driftStatus(drift)), keyLink(drift.key, at),
    muted(drift.gone ? "deleted" : "changed", " outside reckon, and found by ", runLink(drift.run), " at ", when(drift.time))),
  fieldChanges(drift.diff, wholeChange(drift)));

// withDrift returns the resources of an answer with their drift as their status, and those that are gone.
export function withDrift({ resources, drift }) {
  const drifted = new Set(drift.map(({ key }) => key));
  const gone = drift.filter((found) => found.gone).map(({ key }) => ({ key, status: "gone" }));
  return [...gone, ...resources.map((r) => (r.status === "ready" && drifted.has(r.key) ? { ...r, status: "drifted" } : r))];
}
