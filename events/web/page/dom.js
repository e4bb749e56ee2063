// The parts that views are built from. Nothing here parses markup: every name
// and value becomes a text node.

const pageSize = 200;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

export const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const params = () => Object.fromEntries(new URLSearchParams(location.search));

// href returns the address of a view of the current stack.
export function href(path, values = {}) {
  const pairs = Object.entries({ stack: params().stack, ...values }).filter(([, v]) => v != null && v !== "");
  return path + (pairs.length ? "?" + new URLSearchParams(pairs) : "");
}

// here returns the current address with some parameters changed.
export const here = (values) => href(location.pathname, { ...params(), page: null, ...values });

export const link = (address, ...children) => el("a", { href: address }, children);
export const runLink = (run) => link(href("/run", { run }), `run ${run}`);
export const keyLink = (key, at) => el("a", { class: "key", href: href("/resource", { key, at }), title: key }, key);

// exact keeps a number as it was written if a double would round it.
const exact = (_, value, context) =>
  typeof value === "number" && JSON.rawJSON && String(value) !== context.source ? JSON.rawJSON(context.source) : value;

export async function api(name, values) {
  const response = await fetch(new URL(href("/api/v1/" + name, values), location.origin));
  const text = await response.text();
  if (!response.headers.get("Content-Type")?.includes("json")) throw new Error(text);
  const answer = JSON.parse(text, /\d{16}/.test(text.replace(/"hash":"\w+"/g, "")) ? exact : undefined);
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const tones = {
  good: ["healthy", "ready", "succeeded", "done", "create"],
  busy: ["running", "pending"],
  warn: ["unready", "in-doubt", "cancelled", "partial", "drifted", "update", "deposed"],
  bad: ["failed", "tainted", "interrupted", "unreadable", "delete"],
  mended: ["recovered", "replace"],
};

export const tone = (word) => Object.keys(tones).find((name) => tones[name].includes(word)) ?? "quiet";
export const badge = (word, text = word) => el("span", { class: "badge " + tone(word) }, text);
export const muted = (...children) => el("span", { class: "muted" }, children);
export const plural = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// tally shows how many items have each word.
export function tally(items, wordOf) {
  const counts = new Map();
  for (const item of items) counts.set(wordOf(item), (counts.get(wordOf(item)) ?? 0) + 1);
  return badges([...counts]);
}

export const badges = (counts) => el("span", { class: "badges" }, counts.map(([word, n]) => badge(word, `${n.toLocaleString("en")} ${word}`)));

export const when = (time) => el("time", { datetime: time, title: time }, new Date(time).toLocaleString("sv"));

export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60000) return `${+(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60000)} min ${Math.floor((ms % 60000) / 1000)} s`;
}

export const took = (run) => run.result === "interrupted" ? "unknown" : duration(new Date(run.ended) - new Date(run.started));

export function table(headings, rows, empty = "Nothing to show.") {
  if (rows.length === 0) return el("p", { class: "empty" }, empty);
  return el("div", { class: "card scroll" }, el("table", {},
    el("thead", {}, el("tr", {}, headings.map((heading) => el("th", { scope: "col" }, heading)))),
    el("tbody", {}, rows.map((cells) => el("tr", {}, cells.map((cell) => el("td", {}, cell)))))));
}

export const facts = (pairs) => el("dl", { class: "facts" },
  pairs.filter(([, value]) => value).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));

export const heading = (...children) => el("h1", {}, children);
export const toolbar = (...children) => el("div", { class: "toolbar" }, children);

// filterBox keeps its text in the address, as the parameter q.
export const filterBox = () => el("input", {
  id: "filter", type: "search", placeholder: "Filter  ( / )", "aria-label": "Filter", value: params().q,
  input(event) {
    history.replaceState(null, "", here({ q: event.target.value }));
    dispatchEvent(new Event("redraw"));
  },
});

export function filtered(items, textOf) {
  const wanted = (params().q ?? "").toLowerCase();
  return items.filter((item) => textOf(item).toLowerCase().includes(wanted));
}

// form is a row of labelled fields, each of which is a parameter of the address.
export const form = (fields, action) => el("form", { class: "toolbar" },
  Object.entries(fields).map(([name, [label, value]]) =>
    el("label", {}, label, el("input", { id: name, name, value, size: 12, placeholder: "latest", title: "A run (7), an entry (@120) or a time" }))),
  el("button", { id: "submit" }, action));

// paged returns the current page of items, and the links to its neighbours.
export function paged(items, size = pageSize) {
  const pages = Math.ceil(items.length / size);
  const page = Math.max(1, Math.min(Number(params().page) || 1, pages));
  const shown = items.slice((page - 1) * size, page * size);
  const pager = pages > 1 && el("nav", { class: "toolbar", "aria-label": "Pages" },
    page > 1 && link(here({ page: page - 1 }), "← Previous"),
    muted(`${(page - 1) * size + 1} to ${(page - 1) * size + shown.length} of ${items.length.toLocaleString("en")}`),
    page < pages && link(here({ page: page + 1 }), "Next →"));
  return [shown, pager];
}

export const valueText = (value) =>
  value === "(secret)" || (typeof value === "string" && value.trimEnd().includes("\n")) ? value : JSON.stringify(value, null, 2);

export const fieldChanges = (changes = []) => changes.length > 0 && el("div", { class: "fields" }, changes.map((change) => [
  el("code", {}, change.path, change.secret && muted(" secret")),
  el("div", {},
    "before" in change && el("del", {}, valueText(change.before)),
    "after" in change && el("ins", {}, valueText(change.after))),
]));
