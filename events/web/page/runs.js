// The list of a stack's runs. The server filters it, since the page holds only a part.

import { here } from "./address.js";
import { api } from "./api.js";
import { begunBy, versions } from "./charts.js";
import { el } from "./dom.js";
import { aside, badge, filterBox, heading, link, muted, operator, runLink, searchBox, table, toolbar } from "./parts.js";
import { took, untilNow, when } from "./time.js";

// counts says how a run's steps ended.
export function counts({ counts }) {
  const actions = counts.actions ? Object.entries(counts.actions) : [["done", counts.succeeded]];
  const others = [["failed", counts.failed], ["skipped", counts.skipped], ["in doubt", counts.inDoubt], ["unchanged", counts.unchanged]];
  return [...actions, ...others].filter(([, n]) => n > 0).map(([word, n]) => `${n} ${word}`).join(", ");
}

// shortSigner is enough of a key's fingerprint to know it by.
const shortSigner = "SHA256:".length + 12;

const row = (run) => [
  runLink(run.run),
  [run.command, run.restores && muted(` to ${run.restores}`), run.resumes && aside("resumes ", runLink(run.resumes)), versions(begunBy(run))],
  [
    badge(run.result),
    run.finishedBy && aside("finished by ", runLink(run.finishedBy)),
    run.supersededBy && aside("superseded by ", runLink(run.supersededBy)),
  ],
  when(run.started),
  took(run) && el("span", { class: "whole" }, took(run)),
  counts(run),
  [
    operator(run.actor),
    run.actor.authenticated && aside("authenticated as ", run.actor.authenticated),
    run.signer && aside("signed with ", el("code", { class: "whole", title: run.signer }, run.signer.slice(0, shortSigner))),
  ],
  run.actor.revision && el("code", { class: "revision" }, run.actor.revision.replace(/^(\w{10})\w{30,}/, "$1")),
  run.actor.message && el("span", { class: "prose" }, run.actor.message),
];

const controls = () => toolbar(filterBox("who, message, revision or chart"), searchBox("resource", "resource", "Filter by resource"));

export const runs = {
  title: () => "Runs",
  controls,
  filtersOnServer: true,
  alwaysShowsCondition: true,
  load: ({ before, after, limit, q, resource }) => api("runs", { before, after, limit, q, resource }),
  draw({ runs, oldestRun, newer, older, now }, { q, resource }) {
    const pager = () => (newer || older) && el("nav", { class: "pager", "aria-label": "Pages" },
      newer && link(here({ before: null, after: null }), "Newest"),
      newer && runs.length > 0 && link(here({ before: null, after: runs[0].run }), "← Newer"),
      older && runs.length > 0 && link(here({ before: runs.at(-1).run, after: null }), "Older →"));
    return [
      heading("Runs"),
      controls(),
      pager(),
      table(["Run", "Command", "Result", "Started", "Took", "Steps", "Operator", "Revision", "Message"], runs.map((run) => row(untilNow(run, now))),
        q || resource ? "No run matches the filter." : "There are no runs here."),
      pager(),
      !older && oldestRun > 1 && aside(`Runs before ${oldestRun} were compacted.`),
    ];
  },
};
