// Puts a view on the screen, under the tabs and the stack's condition.

import { href, params } from "./address.js";
import { contact } from "./api.js";
import { conditionNotice } from "./condition.js";
import { el, patch } from "./dom.js";
import { heading, link } from "./parts.js";
import { toTheSecond } from "./time.js";

export const main = document.getElementById("view");

// Each tab has its own path first, and then those of the views below it.
const tabs = [
  { name: "Runs", paths: ["/runs", "/run"] },
  { name: "Resources", paths: ["/resources", "/resource"], keepsPoint: true },
  { name: "Graph", paths: ["/graph"], keepsPoint: true },
  { name: "Compare", paths: ["/diff"] },
];

function drawTabs({ noSuchStack }) {
  const { stack, at } = params();
  const tab = ({ name, paths, keepsPoint }) =>
    el("a", { href: href(paths[0], keepsPoint ? { at } : {}), "aria-current": paths.includes(location.pathname) && "page" }, name);
  patch(document.getElementById("tabs"), el("nav", {}, stack && !noSuchStack && [el("strong", {}, stack), tabs.map(tab)]));
}

// drawContact says whether what is shown is being kept up to date.
export function drawContact(answer) {
  const lamp = document.getElementById("live");
  const isLive = answer && !answer.noSuchStack;
  const word = contact.lost ? "Not connected" : isLive && "Live";
  lamp.classList.toggle("off", contact.lost);
  patch(lamp, el("span", {}, word));
  const since = contact.heard ? ` since ${toTheSecond(contact.heard)}` : "";
  patch(document.getElementById("contact"), el("div", {}, contact.lost &&
    el("p", { class: "notice bad" }, `The server has not answered${since}, so this page may be out of date. It keeps trying.`)));
}

function contentOf(view, { data, summary, error, noSuchStack }) {
  if (noSuchStack) {
    return [heading("No such stack"), el("p", { role: "alert" }, `There is no stack named ${params().stack}. `, link("/", "List the stacks"))];
  }
  const showsCondition = summary && (summary.health !== "healthy" || view.alwaysShowsCondition);
  const failure = () => [heading(view.title(params())), view.controls?.(), error && el("p", { id: "alert", class: "notice bad", role: "alert" }, error)];
  return [showsCondition && conditionNotice(summary), data ? view.draw(data, params()) : failure()];
}

// drawAnswer shows what a view has loaded. A fresh screen keeps nothing of the one before.
export function drawAnswer(view, answer, fresh) {
  if (fresh) main.replaceChildren();
  patch(main, el("main", {}, contentOf(view, answer)));
  drawTabs(answer);
  drawContact(answer);
  document.title = [view.title(params()), params().stack, "reckon"].filter(Boolean).join(" · ");
}
