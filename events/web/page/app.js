// Routes addresses to views and keeps the current one live. A view has load,
// which fetches, and draw, which turns what was fetched into elements.

import { el, here, href, params } from "./dom.js";
import { diff } from "./diff.js";
import { graph } from "./graph.js";
import { resource, resources } from "./resources.js";
import { runs, stacks } from "./runs.js";
import { run, waiting } from "./timeline.js";

const views = { "/": stacks, "/runs": runs, "/run": run, "/resources": resources, "/resource": resource, "/graph": graph, "/diff": diff };
const tabs = [["Runs", "/runs", "/run"], ["Resources", "/resources", "/resource"], ["Graph", "/graph"], ["Compare", "/diff"]];
const main = document.getElementById("view");
const lamp = document.getElementById("live");

// A run that is killed sends no last event, so the page also looks for itself.
const lookEvery = 3000;

let visit = 0; // counts navigations, so that a late answer is dropped
let loaded = null;
let loading = false;
let stale = false;
let feed = null;

function draw() {
  if (!loaded) return;
  const active = document.activeElement;
  const inside = main.contains(active) && active !== main;
  const twins = () => [...main.querySelectorAll("a, input, button, summary")].filter((node) =>
    node.id === active.id && node.tagName === active.tagName && node.getAttribute("href") === active.getAttribute("href"));
  const place = inside ? twins().indexOf(active) : -1;
  const opened = [...main.querySelectorAll("details[open]")].map((node) => node.id);
  const content = loaded.error
    ? [el("h1", {}, "That cannot be shown"), el("p", { class: "notice bad", role: "alert" }, loaded.error)]
    : loaded.view.draw(loaded.data, params());
  main.replaceChildren(el("div", {}, content));
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  const twin = place >= 0 && twins()[place];
  if (twin) {
    if (twin.tagName === "INPUT") {
      twin.value = active.value;
      twin.setSelectionRange(active.selectionStart, active.selectionEnd);
    }
    twin.focus({ preventScroll: true });
  }
  document.title = [main.querySelector("h1")?.firstChild.textContent, params().stack, "reckon"].filter(Boolean).join(" · ");
}

// load fetches the view again, and draws it only if the answer is new.
async function load() {
  if (loading) {
    stale = true;
    return;
  }
  const mine = visit, view = views[location.pathname];
  loading = true;
  const answer = await view.load(params()).then((data) => ({ data }), (error) => ({ error: error.message }));
  if (mine !== visit) return;
  loading = false;
  const text = JSON.stringify(answer);
  if (text !== loaded?.text) {
    loaded = { view, text, ...answer };
    draw();
  }
  main.removeAttribute("aria-busy");
  if (stale) {
    stale = false;
    load();
  }
}

// listen follows the stack while the tab is in view; browsers allow few connections.
function listen() {
  feed?.close();
  lamp.textContent = "";
  if (!params().stack || document.hidden) return;
  feed = new EventSource(new URL(href("/api/v1/live"), location.origin));
  feed.onerror = () => { lamp.className = "off"; lamp.textContent = "Not connected"; };
  feed.onmessage = (message) => {
    const update = JSON.parse(message.data);
    lamp.className = "on";
    lamp.textContent = "Live";
    for (const [key, text] of Object.entries(update.waiting ?? {})) waiting.set(key, text);
    if (update.seq !== loaded?.data?.head?.seq) load();
    else if (update.waiting && loaded.view === run) draw();
  };
}

async function show() {
  visit++;
  loaded = null;
  loading = stale = false;
  main.setAttribute("aria-busy", "true");
  const stack = params().stack;
  document.getElementById("tabs").replaceChildren(...(stack ? [el("strong", {}, stack), ...tabs.map(([name, ...paths]) =>
    el("a", { href: href(paths[0]), "aria-current": paths.includes(location.pathname) && "page" }, name))] : []));
  listen();
  await load();
}

async function go(address) {
  history.pushState(null, "", address);
  await show();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

document.addEventListener("click", (event) => {
  const address = event.target.closest("a")?.getAttribute("href");
  if (address?.startsWith("/") && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    go(address);
  }
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  go(here(Object.fromEntries(new FormData(event.target))));
});
document.addEventListener("keydown", (event) => {
  const filter = document.getElementById("filter");
  if (event.key === "/" && filter && event.target.tagName !== "INPUT") {
    event.preventDefault();
    filter.focus();
  }
});
document.addEventListener("visibilitychange", listen);
addEventListener("popstate", show);
addEventListener("redraw", draw);
setInterval(() => {
  if (document.hidden || !loaded) return;
  if (feed?.readyState === EventSource.CLOSED) listen();
  if (loaded.error || loaded.view.moving?.(loaded.data)) load();
}, lookEvery);
show();
