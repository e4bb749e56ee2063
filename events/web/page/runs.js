// The list of stacks, and the list of a stack's runs.

import { api, badge, badges, el, heading, here, href, link, muted, runLink, table, took, toolbar, when } from "./dom.js";

export const stacks = {
  load: () => api("stacks"),
  moving: () => true,
  draw: (data) => [
    heading("Stacks"),
    table(["Stack", "Health", "Resources", "Last run", "Started", "Operator"], data.stacks.map(({ stack, health, error, resources, lastRun }) => [
      link(href("/runs", { stack }), el("strong", {}, stack)),
      badge(health),
      error ?? badges(Object.entries(resources)),
      lastRun && [link(href("/run", { stack, run: lastRun.run }), `run ${lastRun.run}`), muted(` ${lastRun.command} ${lastRun.result}`)],
      lastRun && when(lastRun.started),
      lastRun?.actor.operator,
    ]), "There are no stacks yet. One appears here with its first apply."),
  ],
};

export function counts({ counts }) {
  const actions = counts.actions ? Object.entries(counts.actions) : [["done", counts.succeeded]];
  return [...actions, ["failed", counts.failed], ["skipped", counts.skipped], ["in doubt", counts.inDoubt], ["unchanged", counts.unchanged]]
    .filter(([, n]) => n > 0).map(([word, n]) => `${n} ${word}`).join(", ");
}

export const runs = {
  load: ({ before }) => api("runs", { before }),
  moving: (data) => data.runs[0]?.result === "running",
  draw({ runs, oldestRun }, { before }) {
    const oldest = runs.at(-1)?.run;
    return [
      heading("Runs"),
      table(["Run", "Command", "Result", "Started", "Took", "Steps", "Operator", "Revision", "Message"], runs.map((run) => [
        runLink(run.run),
        [run.command, run.restores && muted(` to ${run.restores}`)],
        [badge(run.result), run.finishedBy && el("div", { class: "aside" }, "finished by ", runLink(run.finishedBy))],
        when(run.started),
        el("span", { class: "whole" }, took(run)),
        counts(run),
        [run.actor.operator, run.actor.authenticated && el("div", { class: "aside" }, "authenticated as ", run.actor.authenticated)],
        el("code", { class: "whole" }, run.actor.revision?.replace(/^(\w{10})\w{30,}/, "$1")),
        run.actor.message,
      ])),
      toolbar(
        before && link(here({ before: null }), "← Newest"),
        oldest > oldestRun && link(here({ before: oldest }), "Older →"),
        oldest === oldestRun && oldestRun > 1 && muted(`Runs before ${oldestRun} were compacted.`)),
    ];
  },
};
