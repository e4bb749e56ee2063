// Says what is the matter with a stack, and what to type next.

import { href } from "./address.js";
import { el } from "./dom.js";
import { aside, badge, folded, link, muted, tone } from "./parts.js";

// keepFlagsWhole stops a line from breaking between the dashes of a flag.
const keepFlagsWhole = (text) => text.split(/(--[a-z-]{1,20})/).map((part, i) => (i % 2 === 1 ? el("span", { class: "whole" }, part) : part));

const command = ({ when, command }) => el("div", { class: "command", "data-key": command },
  muted(`${when}:`),
  el("code", {}, keepFlagsWhole(command)),
  el("button", { class: "copy", "aria-label": `Copy ${command}` }, "Copy"));

// commands lists a summary's next commands. Those that answer one step in doubt stand together.
export function commands({ stack, next = [] }, most) {
  const groups = [...Map.groupBy(next, (advice) => advice.key)].map(([key, advice]) => el("div", { class: "commands", "data-key": key },
    key && el("p", {}, el("a", { class: "key", href: href("/resource", { stack, key }) }, key), `: ${advice[0].doubt}. Find out what happened, answer, and run again.`),
    advice.map(command)));
  return folded(groups, most);
}

export const inputHint = (summaries) => summaries.some(({ next = [] }) => next.some((advice) => advice.needsInput)) &&
  aside("Run apply and plan beside the stack's reckon.yaml, or add the files and values that it is deployed with.");

export function cause({ stack, cause, causeRun, error }) {
  return [error ?? cause, causeRun && [" · ", link(href("/run", { stack, run: causeRun }), `see run ${causeRun}`)]];
}

// conditionNotice is the stack's health as it is now, whatever the view below it shows.
export const conditionNotice = (summary) => el("div", { id: "condition", class: `notice ${tone(summary.health)}` },
  el("p", {}, el("strong", {}, "Now "), badge(summary.health), " ", cause(summary)),
  commands(summary, 3),
  inputHint([summary]));

// copy selects the command beside a button, and puts it on the clipboard. A browser
// has a clipboard only for a page on loopback or behind TLS.
export async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(code.textContent);
  button.textContent = "Copied";
  setTimeout(() => { button.textContent = "Copy"; }, 1500);
}
