// The parts that views are built from.

import { here, href, params } from "./address.js";
import { el } from "./dom.js";
import { when } from "./time.js";

export const link = (address, ...children) => el("a", { href: address }, children);
export const runLink = (run) => link(href("/run", { run }), `run ${run}`);
export const keyLink = (key, at) => el("a", { class: "key", href: href("/resource", { key, at }) }, key);

const tones = {
  good: ["healthy", "ready", "succeeded", "done", "create"],
  busy: ["running", "pending", "detached"],
  warn: ["unready", "in-doubt", "cancelled", "partial", "drifted", "gone", "update", "deposed"],
  bad: ["failed", "tainted", "interrupted", "unreadable", "delete"],
  mended: ["recovered", "replace"],
};

// tone returns the class that colours a status, result, health or action.
export const tone = (word) => Object.keys(tones).find((name) => tones[name].includes(word)) ?? "quiet";
export const badge = (word, text = word) => el("span", { class: `badge ${tone(word)}` }, text);
export const muted = (...children) => el("span", { class: "muted" }, children);
export const aside = (...children) => el("div", { class: "aside" }, children);
export const empty = (text) => el("p", { class: "empty" }, text);
export const number = (n) => n.toLocaleString("en");
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

// operator is the name that a client has claimed, marked if it is an agent's.
export const operator = (actor) => [actor.operator, actor.agent && [" ", badge("agent")]];

// badges shows pairs of a word and a count.
export const badges = (counts) => el("span", { class: "badges" }, counts.map(([word, n]) => badge(word, `${number(n)} ${word}`)));

// tally shows how many items have each word.
export function tally(items, wordOf) {
  const counts = new Map();
  for (const item of items) counts.set(wordOf(item), (counts.get(wordOf(item)) ?? 0) + 1);
  return badges([...counts]);
}

export const heading = (...children) => el("h1", {}, children);
export const links = (...children) => el("span", { class: "links" }, children);
export const toolbar = (...children) => el("div", { class: "toolbar" }, children);
export const section = (id, title, ...children) => el("div", { id }, el("h2", {}, title), children);

// table shows a row for each item. The first cell of a row, or the link in it, tells it from the others.
// On a narrow screen the cells are stacked, each beside its heading.
export function table(headings, rows, whenEmpty = "Nothing to show.") {
  if (rows.length === 0) return empty(whenEmpty);
  const row = (cells) => {
    const filled = cells.map((cell, i) => el("td", { "data-label": headings[i] }, el("div", {}, cell)));
    return el("tr", { "data-key": (filled[0].querySelector("a") ?? filled[0]).textContent }, filled);
  };
  return el("div", { class: "scroll card" }, el("table", {},
    el("thead", {}, el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text)))),
    el("tbody", {}, rows.map(row))));
}

// facts shows those pairs of a name and a value that have a value.
export const facts = (pairs) => el("dl", { class: "facts" },
  pairs.filter(([, value]) => value).map(([name, value]) => el("div", { "data-key": name }, el("dt", {}, name), el("dd", {}, value))));

// folded shows the first nodes, and the rest once they are asked for.
export const folded = (nodes, most) => [
  nodes.slice(0, most),
  nodes.length > most && el("details", { class: "rest" }, el("summary", {}, `and ${number(nodes.length - most)} more`), nodes.slice(most)),
];

// searchBox keeps its text in the address, as the named parameter.
export const searchBox = (id, name, label) =>
  el("input", { id, name, type: "search", placeholder: label, "aria-label": label, value: params()[name] });

export const filterBox = (what) => searchBox("filter", "q", `Filter by ${what}`);

// filtered keeps the items whose text has every word of the filter.
export function filtered(items, textOf) {
  const words = params().q?.toLowerCase().match(/\S+/g);
  if (!words) return items;
  return items.filter((item) => {
    const text = textOf(item).toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

// pointForm asks for points in the history. Each field is a parameter's name, its
// label, and what leaving it blank means.
export const pointForm = (action, ...fields) => el("form", { class: "points" },
  fields.map(([name, label, blank]) => el("label", {}, label,
    el("input", { id: name, name, value: params()[name], placeholder: blank, title: "A run (7), an entry (@120), a time (14:05) or an age (90m)" }))),
  el("button", { id: "submit" }, action));

// paged returns the current page of items, and a function that draws the links to
// the other pages. The page's number is the named parameter.
export function paged(items, { size = 200, parameter = "page" } = {}) {
  const pages = Math.ceil(items.length / size);
  const page = Math.max(1, Math.min(Math.floor(params()[parameter]) || 1, pages));
  const start = (page - 1) * size;
  const shown = items.slice(start, start + size);
  const turn = (to, text) => el("a", { href: here({ page: params().page, [parameter]: to }), "data-key": text }, text);
  const pager = () => pages > 1 && el("nav", { class: "pager", "aria-label": "Pages" },
    page > 2 && turn(1, "First"),
    page > 1 && turn(page - 1, "← Previous"),
    muted(`${number(start + 1)} to ${number(start + shown.length)} of ${number(items.length)}`),
    page < pages && turn(page + 1, "Next →"),
    page < pages - 1 && turn(pages, "Last"));
  return [shown, pager];
}

// pastNotice marks an answer that is about an earlier entry than the stack's last.
export function pastNotice({ at, head, run, time }) {
  if (at.seq >= head.seq) return null;
  const moment = at.seq === 0 ? "before the first run" : [`at entry ${at.seq} of ${head.seq}, in `, runLink(run), ", ", when(time)];
  return el("p", { id: "past", class: "notice mended" }, el("strong", {}, "This is the past: "), moment, ". ", link(here({ at: null }), "Show the latest"));
}
