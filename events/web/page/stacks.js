// The list of stacks, with those that need attention first.

import { href } from "./address.js";
import { api } from "./api.js";
import { versions } from "./charts.js";
import { cause, commands, inputHint } from "./condition.js";
import { el } from "./dom.js";
import { aside, badge, badges, filterBox, filtered, folded, heading, link, muted, operator, paged, plural, table, tally, toolbar } from "./parts.js";
import { when } from "./time.js";

const troubles = ["unreadable", "in-doubt", "failed", "interrupted", "detached", "unready", "drifted", "partial"];
const byUrgency = [...troubles, "running", "healthy", "destroyed", "forgotten"];

const needsAttention = (summary) => troubles.includes(summary.health);

function row(summary) {
  const { stack, health, resources, releases, lastRun } = summary;
  return [
    [el("a", { class: "stack", href: href("/runs", { stack }) }, stack), folded(versions(releases), 3)],
    badge(health),
    [el("div", { class: "cause" }, cause(summary)), needsAttention(summary) && commands(summary, 1)],
    badges(Object.entries(resources)),
    lastRun && [
      link(href("/run", { stack, run: lastRun.run }), `run ${lastRun.run}`),
      muted(` ${lastRun.command} ${lastRun.result}`),
      aside(when(lastRun.started)),
      aside(operator(lastRun.actor)),
    ],
  ];
}

const textOf = ({ stack, health, cause, error, lastRun }) => [stack, health, cause, error, lastRun?.actor.operator].join("\n");

export const stacks = {
  title: () => "Stacks",
  load: () => api("stacks"),
  draw(data, { q }) {
    const all = data.stacks.toSorted((a, b) => byUrgency.indexOf(a.health) - byUrgency.indexOf(b.health));
    const troubled = all.filter(needsAttention).length;
    const [shown, pager] = paged(filtered(all, textOf));
    const verdict = troubled === 1 ? "1 needs attention" : `${troubled || "none"} need attention`;
    return [
      heading("Stacks", all.length > 0 && muted(`${plural(all.length, "stack")}, ${verdict}`), tally(all, (summary) => summary.health)),
      (all.length > 1 || q) && toolbar(filterBox("name, health, cause or operator")),
      pager(),
      table(["Stack", "Health", "Cause, and what to type", "Resources", "Last run"], shown.map(row),
        all.length > 0 ? "No stack matches the filter." : "There are no stacks yet. One appears here with its first apply."),
      pager(),
      inputHint(shown.filter(needsAttention)),
    ];
  },
};
