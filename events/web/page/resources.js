// The resources at one point, and one resource's fields and history.

import { api, badge, el, facts, fieldChanges, filterBox, filtered, form, heading, here, href, keyLink, link, muted, paged, plural, runLink, table, tally, toolbar, valueText, when } from "./dom.js";

const logPage = 50;

export const resources = {
  load: ({ at }) => api("resources", { at }),
  draw(data, { at }) {
    const [shown, pager] = paged(filtered(data.resources, (r) => `${r.key} ${r.type} ${r.status}`));
    return [
      heading("Resources", muted(`at entry ${data.at.seq}`), tally(data.resources, (r) => r.status)),
      toolbar(filterBox(), form({ at: ["At", at] }, "Show")),
      table(["Resource", "Type", "Runtime", "Status", "Needs"], shown.map((r) => [
        keyLink(r.key, at), r.type, r.runtime, [badge(r.status), r.pending && muted(" " + r.pending)],
        r.needs && link(href("/graph", { at, around: r.key }), plural(r.needs.length, "resource")),
      ])),
      pager,
    ];
  },
};

function keyList(keys = [], at) {
  const most = 10;
  return keys.length > 0 && [keys.slice(0, most).map((key) => el("div", {}, keyLink(key, at))), keys.length > most && muted(`and ${keys.length - most} more`)];
}

export const resource = {
  async load({ key, at, before }) {
    const [detail, log] = await Promise.all([api("resource", { key, at }), api("log", { key, before, limit: logPage })]);
    if (!detail.resource && log.entries.length === 0 && !before) throw new Error(`${key} is not in the history`);
    return { ...detail, entries: log.entries.reverse() };
  },
  draw({ resource, neededBy, fields: blame = [], entries, at: position }, { key, at, before }) {
    const [fields, pager] = paged(blame);
    return [
      heading(key, badge(resource?.status ?? "absent"), el("span", { class: "links" },
        at && link(here({ at: null }), "Latest"), resource && link(href("/graph", { at, around: key }), "In the graph"))),
      facts([
        ["As of", `entry ${position.seq}`], ["Type", resource?.type], ["Runtime", resource?.runtime], ["ID", resource?.id],
        ["Needs", keyList(resource?.needs, at)], ["Needed by", keyList(neededBy, at)],
      ]),
      blame.length > 0 && [el("h2", {}, "Fields, and who last changed each"), table(["Field", "Value", "Run", "Time", "Operator"], fields.map((field) => [
        el("code", {}, field.path), el("pre", {}, valueText(field.value)),
        field.run ? runLink(field.run) : muted("compacted"), field.time && when(field.time), field.actor?.operator,
      ])), pager],
      resource?.outputs && el("details", { id: "outputs" }, el("summary", {}, "Outputs"), el("pre", { class: "card" }, valueText(resource.outputs))),
      el("h2", {}, "History"),
      table(["Entry", "Time", "Run", "Operator", "What happened"], entries.map((entry) => [
        link(here({ at: "@" + entry.seq }), "@" + entry.seq), when(entry.time), runLink(entry.run), entry.operator, [entry.summary, fieldChanges(entry.diff)],
      ])),
      toolbar(before && link(here({ before: null }), "← Newest"), entries.length === logPage && link(here({ before: entries.at(-1).seq }), "Older →")),
    ];
  },
};
