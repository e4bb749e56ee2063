// Routes addresses to views, and keeps the current one live.
//
// A view has these, each given the address's parameters:
//   title     its name
//   load      fetches its data; "pinned" in that holds parameters to put into the address
//   draw      turns the data into elements
//   controls  optional: its form, which is also shown when loading fails
//   redirect  optional: another address to show in its place
//   reveal    optional: scrolls to what the address points at

import { here, href, params } from "./address.js";
import { Unreachable, api } from "./api.js";
import { copy } from "./condition.js";
import { diff } from "./diff.js";
import { graph } from "./graph.js";
import { resource } from "./resource.js";
import { resources } from "./resources.js";
import { run } from "./run.js";
import { runs } from "./runs.js";
import { drawAnswer, drawContact, main } from "./screen.js";
import { stacks } from "./stacks.js";
import { waiting } from "./timeline.js";

const views = { "/": stacks, "/runs": runs, "/run": run, "/resources": resources, "/resource": resource, "/graph": graph, "/diff": diff };

// A run that is killed sends no last event, and neither does a server that hangs,
// so the page also looks for itself.
const lookEvery = 3000;

// visit is the stay at one address. It has the view, its latest answer, and whether a
// load is under way or another is due. An answer to an earlier visit is dropped.
let visit;
let feed;

// While a button is held down nothing is drawn, so that what was pressed is still
// under the pointer when it is let go.
const pointer = { down: false, drawIsDue: false };

function draw() {
  pointer.drawIsDue = pointer.down;
  if (visit.answer && !pointer.down) drawAnswer(visit.view, visit.answer, false);
}

// fetchAnswer returns a view's data or its error, with the stack's summary. It
// returns null if the server cannot be reached.
async function fetchAnswer(view) {
  const [loaded, stack] = await Promise.allSettled([view.load(params()), params().stack && api("stack")]);
  if (loaded.reason instanceof Unreachable || stack.reason instanceof Unreachable) return null;
  return { data: loaded.value, error: loaded.reason?.message, summary: stack.value?.summary, noSuchStack: stack.reason?.status === 404 };
}

// load fetches the view again. Asked while it is at work, it goes round once more.
async function load() {
  const mine = visit;
  mine.stale = true;
  if (mine.loading) return;
  mine.loading = true;
  while (mine.stale && mine === visit) {
    mine.stale = false;
    const answer = await fetchAnswer(mine.view);
    if (mine === visit) accept(answer);
  }
  mine.loading = false;
}

// accept shows an answer if it is new. Without one, what is on the screen stays.
function accept(answer) {
  const isFirst = !visit.answer;
  const isNews = answer && JSON.stringify(answer) !== JSON.stringify(visit.answer);
  if (!isFirst && !isNews) return;
  const runHasEnded = visit.answer?.summary?.health === "running" && answer.summary?.health !== "running";
  if (runHasEnded) waiting.clear();
  visit.answer = answer ?? {};
  if (answer?.data?.pinned) history.replaceState(null, "", here({ page: params().page, ...answer.data.pinned }));
  if (!isFirst) {
    draw();
    return;
  }
  drawAnswer(visit.view, visit.answer, true);
  main.removeAttribute("aria-busy");
  visit.onArrival();
}

// look loads the view again if it can have changed. For a stack at rest, its summary tells.
async function look() {
  const mine = visit;
  if (document.hidden || mine.loading || mine.looking) return;
  if (feed?.readyState === EventSource.CLOSED) listen();
  const { data, summary } = mine.answer;
  const atRest = data && summary && summary.health !== "running" && !data.now && data.head.seq === summary.head.seq;
  if (atRest) {
    mine.looking = true;
    const latest = await api("stack").catch(() => null);
    mine.looking = false;
    if (mine !== visit || JSON.stringify(latest?.summary) === JSON.stringify(summary)) return;
  }
  load();
}

// listen follows the stack while the tab is in view; browsers allow few connections.
function listen() {
  feed?.close();
  feed = null;
  if (!params().stack || document.hidden) return;
  feed = new EventSource(new URL(href("/api/v1/live"), location.origin));
  feed.onmessage = (message) => {
    const update = JSON.parse(message.data);
    for (const [key, text] of Object.entries(update.waiting ?? {})) waiting.set(key, text);
    const shown = visit.answer?.data?.head?.seq;
    if (update.seq > shown) load();
    else if (update.waiting && visit.view === run) draw();
  };
}

// The browser would restore the scroll position before there is anything to scroll,
// so the page keeps one for each address.
history.scrollRestoration = "manual";

function rememberScroll() {
  if (visit.answer) sessionStorage.setItem(location.href, scrollY);
}

function restoreScroll() {
  scrollTo(0, Number(sessionStorage.getItem(location.href)));
}

function startAtTheTop() {
  scrollTo(0, 0);
  visit.view.reveal?.();
  rememberScroll();
}

// show starts a visit to the current address, and calls onArrival once it is drawn.
function show(onArrival) {
  const elsewhere = views[location.pathname].redirect?.(params());
  if (elsewhere) history.replaceState(null, "", elsewhere);
  if (visit?.stack !== params().stack) {
    waiting.clear();
    listen();
  }
  visit = { view: views[location.pathname], stack: params().stack, onArrival };
  main.setAttribute("aria-busy", "true");
  load();
}

function go(address) {
  rememberScroll();
  history.pushState(null, "", address);
  show(() => {
    main.focus({ preventScroll: true });
    startAtTheTop();
  });
}

function onClick(event) {
  const address = event.target.closest("a")?.getAttribute("href");
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (event.target.matches(".copy")) {
    copy(event.target);
  } else if (address === "#view") {
    event.preventDefault();
    main.focus();
  } else if (address?.startsWith("/") && !opensElsewhere) {
    event.preventDefault();
    go(address);
  }
}

function onSubmit(event) {
  event.preventDefault();
  go(here(Object.fromEntries(new FormData(event.target))));
}

function onInput({ target }) {
  if (target.type !== "search") return;
  history.replaceState(null, "", here({ [target.name]: target.value, before: null, after: null }));
  if (visit.view.filtersOnServer) load();
  else draw();
}

function onKey(event) {
  const filter = document.getElementById("filter");
  if (event.key === "/" && filter && event.target.tagName !== "INPUT") {
    event.preventDefault();
    filter.focus();
  }
}

function onPointer(event) {
  pointer.down = event.buttons === 1;
  if (!pointer.down && pointer.drawIsDue) setTimeout(draw); // after the click that follows
}

document.addEventListener("click", onClick);
document.addEventListener("submit", onSubmit);
document.addEventListener("input", onInput);
document.addEventListener("keydown", onKey);
document.addEventListener("scroll", rememberScroll);
document.addEventListener("visibilitychange", listen);
for (const type of ["pointerdown", "pointermove", "pointerup", "pointercancel"]) document.addEventListener(type, onPointer);
addEventListener("popstate", () => show(restoreScroll));
addEventListener("contact", () => drawContact(visit.answer));
setInterval(look, lookEvery);

const [arrival] = performance.getEntriesByType("navigation");
show(arrival.type === "navigate" ? startAtTheTop : restoreScroll);
