// The dependency graph, from left to right in the order of deployment. One that is
// too large to read is drawn as a square for each resource.

import { api, el, filterBox, filtered, form, heading, here, href, keyLink, link, muted, svg, tally, tone, toolbar } from "./dom.js";

const mostBoxes = 250;
const box = { width: 236, height: 40, across: 272, down: 50, letters: 30 };

// columnsOf puts each resource to the right of all that it needs. What a cycle
// holds back goes into a last column.
function columnsOf(nodes) {
  const unmet = new Map(nodes.map((node) => [node, node.needs.length]));
  const columns = [];
  for (let column = nodes.filter((node) => node.needs.length === 0); column.length > 0;) {
    columns.push(column);
    const next = [];
    for (const node of column) {
      unmet.delete(node);
      for (const user of node.users) {
        unmet.set(user, unmet.get(user) - 1);
        if (unmet.get(user) === 0) next.push(user);
      }
    }
    column = next;
  }
  return unmet.size > 0 ? [...columns, [...unmet.keys()]] : columns;
}

function connect(resources) {
  const byKey = new Map(resources.map((r) => [r.key, { ...r, users: [] }]));
  for (const node of byKey.values()) {
    node.needs = [...new Set(node.needs)].map((key) => byKey.get(key)).filter(Boolean);
    for (const need of node.needs) need.users.push(node);
  }
  return [...byKey.values()];
}

function reach(start, side) {
  const found = new Set(start);
  for (const node of found) for (const other of node[side]) found.add(other);
  return found;
}

// directNeeds leaves out what a resource also needs by way of another.
function directNeeds(node) {
  const implied = reach(node.needs.flatMap((need) => need.needs), "needs");
  return implied.has(node) ? node.needs : node.needs.filter((need) => !implied.has(need));
}

// relatives returns a resource with all that it needs and all that needs it.
function relatives(nodes, key) {
  const start = nodes.filter((node) => node.key === key);
  return new Set([...reach(start, "needs"), ...reach(start, "users")].map((node) => node.key));
}

// place sets x and y, keeping each box near those it needs. Boxes with no edge go below.
function place(nodes) {
  const alone = (node) => node.needs.length + node.users.length === 0;
  const columns = columnsOf(nodes.filter((node) => !alone(node)));
  const level = (node) => node.needs.reduce((sum, need) => sum + (need.y ?? 0), 0) / (node.needs.length || 1);
  let bottom = 0;
  columns.forEach((column, i) => {
    let free = 0;
    for (const node of column.sort((a, b) => level(a) - level(b))) {
      Object.assign(node, { x: i * box.across, y: Math.max(free, level(node)) });
      free = node.y + box.down;
    }
    bottom = Math.max(bottom, free + box.down / 2);
  });
  const perRow = Math.max(4, columns.length);
  nodes.filter(alone).forEach((node, i) => Object.assign(node, { x: (i % perRow) * box.across, y: bottom + Math.floor(i / perRow) * box.down }));
}

const shorten = (text) => (text.length > box.letters ? "…" + text.slice(1 - box.letters) : text);

function boxes(all, at) {
  const nodes = connect(all.map((node) => ({ ...node, needs: directNeeds(node).map((need) => need.key) })));
  place(nodes);
  const edge = (from, to) => {
    const x = from.x + box.width, y = from.y + box.height / 2, endY = to.y + box.height / 2;
    return svg("path", { d: `M${x} ${y}C${x + 20} ${y} ${to.x - 20} ${endY} ${to.x} ${endY}` });
  };
  const width = Math.max(...nodes.map((node) => node.x)) + box.width + 8, height = Math.max(...nodes.map((node) => node.y)) + box.height + 8;
  return svg("svg", { class: "graph", style: { maxWidth: `${width}px`, minWidth: `${0.65 * width}px` }, viewBox: `-4 -4 ${width} ${height}` },
    nodes.map((node) => node.needs.map((need) => edge(need, node))),
    nodes.sort((a, b) => a.x - b.x || a.y - b.y).map((node) =>
      svg("a", { href: href("/resource", { key: node.key, at }), class: tone(node.status), transform: `translate(${node.x} ${node.y})` },
        svg("title", {}, `${node.key}: ${node.status}`),
        svg("rect", { width: box.width, height: box.height, rx: 6 }),
        svg("text", { x: 10, y: 17 }, shorten(node.key)),
        svg("text", { x: 10, y: 32, class: "status" }, shorten(`${node.status} · ${node.type ?? node.runtime}`)))));
}

// squares leaves all but the troubled ones out of the tab order; the filter reaches the rest.
function squares(nodes) {
  const base = here({ around: null, q: null });
  return [
    el("p", { class: "muted" }, "Too many to draw with their edges. They are in the order of deployment: pick one, or filter."),
    el("div", { class: "squares" }, columnsOf(nodes).flat().map((node) => el("a", {
      href: `${base}&around=${encodeURIComponent(node.key)}`, class: tone(node.status), title: `${node.key}: ${node.status}`, tabindex: node.status === "ready" && -1,
    }))),
  ];
}

export const graph = {
  load: ({ at }) => api("resources", { at }),
  draw(data, { at, around }) {
    const related = around && relatives(connect(data.resources), around);
    const nodes = connect(filtered(data.resources.filter((r) => !around || related.has(r.key)), (r) => `${r.key} ${r.status}`));
    return [
      heading("Graph", muted(`at entry ${data.at.seq}`), tally(nodes, (node) => node.status)),
      toolbar(filterBox(), form({ at: ["At", at] }, "Show"), around && [el("span", {}, "Around ", keyLink(around, at)), link(here({ around: null }), "Show all")]),
      nodes.length === 0 ? el("p", { class: "empty" }, "Nothing to show.")
        : el("div", { class: "card scroll padded" }, nodes.length > mostBoxes ? squares(nodes) : boxes(nodes, at)),
    ];
  },
};
