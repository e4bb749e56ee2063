// The dependency graph, from left to right in the order of deployment. One that is
// too large to read is drawn as a square for each resource.

import { here, href } from "./address.js";
import { apiAt } from "./api.js";
import { withDrift } from "./changes.js";
import { el, svg } from "./dom.js";
import { box, columnsOf, connect, layOut, relatives } from "./layout.js";
import { empty, filterBox, filtered, heading, keyLink, link, muted, number, pastNotice, pointForm, tally, tone, toolbar } from "./parts.js";

const mostBoxes = 250;

// margin is the room around the drawing, and what the page's own padding takes of its width.
const margin = { drawing: 6, page: 90 };

const arrowhead = () => svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 9, markerHeight: 9, markerUnits: "userSpaceOnUse", orient: "auto" },
  svg("polygon", { points: "0,0 8,4 0,8" }));

function edge(from, to, around) {
  const x = from.x + box.width;
  const y = from.y + from.height / 2;
  const endY = to.y + to.height / 2;
  return svg("path", {
    class: (from.key === around || to.key === around) && "near",
    d: `M${x} ${y}C${x + 22} ${y} ${to.x - 34} ${endY} ${to.x - 9} ${endY}H${to.x}`,
    "marker-end": "url(#arrow)",
  });
}

function label(node) {
  const text = [node.status, node.type ?? node.runtime].filter(Boolean).join(" · ");
  const most = box.letters + 4;
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

const drawBox = (node, at, around) => svg("a", {
  href: href("/resource", { key: node.key, at }),
  class: tone(node.status),
  transform: `translate(${node.x} ${node.y})`,
  "data-key": node.key,
  "aria-current": node.key === around && "true",
},
svg("title", {}, `${node.key}: ${node.status}`),
svg("rect", { width: box.width, height: node.height, rx: 6 }),
node.lines.map((line, i) => svg("text", { x: 10, y: (i + 1) * box.lineHeight + 2 }, line)),
svg("text", { x: 10, y: node.height - 10, class: "status" }, label(node)));

function boxes(connected, at, around) {
  const nodes = layOut(connected, document.getElementById("view").clientWidth - margin.page);
  const width = Math.max(...nodes.map((node) => node.x)) + box.width + 2 * margin.drawing;
  const height = Math.max(...nodes.map((node) => node.y + node.height)) + 2 * margin.drawing;
  return [
    el("p", { class: "legend" }, "An arrow leads from a resource to one that needs it, and so is deployed after it. Arrows that others imply are left out."),
    el("div", { class: "scroll card padded" }, svg("svg", { class: "graph", width, height, viewBox: `${-margin.drawing} ${-margin.drawing} ${width} ${height}` },
      svg("defs", {}, arrowhead()),
      nodes.map((node) => node.needs.map((need) => edge(need, node, around))),
      nodes.map((node) => drawBox(node, at, around)))),
  ];
}

// squares leaves all but the troubled ones out of the tab order; the filter reaches the rest.
function squares(nodes) {
  const base = here({ around: null, q: null });
  return [
    el("p", { class: "legend" }, "Too many to draw with their arrows. They are in the order of deployment: pick one, or filter."),
    el("div", { class: "squares card padded" }, columnsOf(nodes).flat().map((node) => el("a", {
      href: `${base}&around=${encodeURIComponent(node.key)}`,
      class: tone(node.status),
      title: `${node.key}: ${node.status}`,
      tabindex: node.status === "ready" && -1,
      "data-key": node.key,
    }))),
  ];
}

// nearest returns the resources around a key that can be drawn, and how many are left out.
function nearest(resources, matching, key) {
  const matches = new Set(matching.map((r) => r.key));
  const related = relatives(connect(resources), key).filter((other) => other === key || matches.has(other));
  const kept = new Set(related.slice(0, mostBoxes));
  return { shown: resources.filter((r) => kept.has(r.key)), leftOut: related.length - kept.size };
}

function whyEmpty(resources, around) {
  if (around) return `The stack does not hold ${around} at this point.`;
  return resources.length > 0 ? "No resource matches the filter." : "The stack holds nothing at this point.";
}

const controls = () => toolbar(filterBox("key or status"), pointForm("Show", ["at", "At", "latest"]));

export const graph = {
  title: () => "Graph",
  controls,
  load: ({ at }) => apiAt("resources", at),
  draw(data, { at, around }) {
    const resources = withDrift(data);
    const matching = filtered(resources, (r) => `${r.key}\n${r.status}`);
    const { shown, leftOut } = around ? nearest(resources, matching, around) : { shown: matching };
    const nodes = connect(shown);
    return [
      heading("Graph", muted(`at entry ${data.at.seq}`), tally(nodes, (node) => node.status)),
      controls(),
      pastNotice(data),
      around && el("p", { id: "around" }, "Around ", keyLink(around, at), ", which is outlined. ",
        leftOut > 0 && `${number(leftOut)} more are left out; filter to reach them. `, link(here({ around: null }), "Show all")),
      nodes.length === 0 && empty(whyEmpty(resources, around)),
      nodes.length > 0 && (nodes.length > mostBoxes ? squares(nodes) : boxes(nodes, at, around)),
    ];
  },
  reveal: () => document.querySelector(".graph [aria-current]")?.scrollIntoView({ block: "center", inline: "center" }),
};
