// The resources at one point, with those that are not ready first.

import { href } from "./address.js";
import { apiAt } from "./api.js";
import { withDrift } from "./changes.js";
import { chartTable } from "./charts.js";
import { el } from "./dom.js";
import { badge, filterBox, filtered, heading, keyLink, link, muted, paged, pastNotice, plural, pointForm, table, tally, toolbar } from "./parts.js";

const controls = () => toolbar(filterBox("key, status, source or type"), pointForm("Show", ["at", "At", "latest"]));

const row = (r, at) => [
  keyLink(r.key, at),
  [badge(r.status), r.pending && muted(` ${r.pending}`)],
  r.source && el("span", { class: "prose" }, r.source),
  r.type,
  r.runtime,
  r.needs && link(href("/graph", { at, around: r.key }), plural(r.needs.length, "resource")),
];

export const resources = {
  title: () => "Resources",
  controls,
  load: ({ at }) => apiAt("resources", at),
  draw(data, { at }) {
    const all = withDrift(data).sort((a, b) => (a.status === "ready") - (b.status === "ready"));
    const [shown, pager] = paged(filtered(all, (r) => [r.key, r.status, r.source, r.type].join("\n")));
    return [
      heading("Resources", muted(`at entry ${data.at.seq}`), tally(all, (r) => r.status)),
      controls(),
      pastNotice(data),
      pager(),
      table(["Resource", "Status", "Source", "Type", "Runtime", "Needs"], shown.map((r) => row(r, at)),
        all.length > 0 ? "No resource matches the filter." : "The stack holds nothing at this point."),
      pager(),
      chartTable(data.releases),
    ];
  },
};
