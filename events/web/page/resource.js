// One resource: its fields, who last changed each, and its history.

import { here, href } from "./address.js";
import { Refusal, api, apiAt } from "./api.js";
import { driftCard, driftStatus, fieldChanges, valueText, wholeChange } from "./changes.js";
import { el } from "./dom.js";
import { aside, badge, facts, folded, heading, keyLink, link, links, muted, paged, pastNotice, runLink, section, table } from "./parts.js";
import { when } from "./time.js";

const entriesOnAPage = 50;

const keyList = (keys = [], at) => keys.length > 0 && folded(keys.map((key) => el("div", { "data-key": key }, keyLink(key, at))), 10);

function driftOfField({ after, manager }) {
  const found = after === undefined ? "removed" : ["now ", el("code", {}, valueText(after).split("\n")[0].slice(0, 80))];
  return el("div", { class: "manager" }, badge("drifted"), " ", found, manager && [", set by ", el("strong", {}, manager)]);
}

function blameOf(fields) {
  const [shown, pager] = paged(fields);
  const rows = shown.map((field) => [
    el("code", { class: "path" }, field.path),
    [el("pre", {}, valueText(field.value)), field.drift && driftOfField(field.drift)],
    field.run ? [runLink(field.run), " ", field.actor?.operator, aside(when(field.time))] : muted("compacted"),
  ]);
  return fields.length > 0 && section("blame", "Fields as deployed, and who last changed each", pager(), table(["Field", "Value", "Changed by"], rows), pager());
}

// authorOf names who made the change in an entry. Drift was made by its fields'
// managers, and only seen by the run's operator.
function authorOf(entry) {
  const wasOnlySeen = entry.kind === "outputs";
  if (!wasOnlySeen) return entry.operator;
  const managers = new Set((entry.diff ?? []).map((field) => field.manager).filter(Boolean));
  return [[...managers].join(", "), entry.operator && aside(`seen by ${entry.operator}`)];
}

function historyOf({ entries, at: position }, before) {
  const rows = entries.map((entry) => [
    link(here({ at: `@${entry.seq}` }), `@${entry.seq}`),
    [runLink(entry.run), entry.seq > position.seq && muted(" later"), aside(when(entry.time))],
    authorOf(entry),
    [el("div", { class: "prose" }, entry.summary), fieldChanges(entry.diff, wholeChange(entry))],
  ]);
  const mayHaveOlder = entries.length === entriesOnAPage;
  const pager = () => (before || mayHaveOlder) && el("nav", { class: "pager", "aria-label": "Pages of the history" },
    before && link(here({ before: null }), "← Newest"),
    mayHaveOlder && link(here({ before: entries.at(-1).seq }), "Older →"));
  return section("history", "History", pager(), table(["Entry", "When", "By", "What happened"], rows), pager());
}

function statusOf(resource, drift) {
  const seemsWell = !resource || resource.status === "ready";
  return seemsWell && drift ? driftStatus(drift) : resource?.status ?? "absent";
}

export const resource = {
  title: ({ key }) => key,
  redirect: ({ key, at }) => !key && href("/resources", { at }),
  async load({ key, at, before }) {
    const [detail, log] = await Promise.all([apiAt("resource", at, { key }), api("log", { key, before, limit: entriesOnAPage })]);
    const neverSeen = !detail.resource && log.entries.length === 0 && !before;
    if (neverSeen) throw new Refusal(`${key} is not in the history`);
    return { ...detail, entries: log.entries.reverse() };
  },
  draw(data, { key, at, before }) {
    const { resource, neededBy, fields = [] } = data;
    const [drift] = data.drift;
    return [
      heading(key, badge(statusOf(resource, drift)), links(
        link(href("/runs", { resource: key }), "Its runs"),
        resource && link(href("/graph", { at, around: key }), "In the graph"))),
      pastNotice(data),
      facts([
        ["As of", `entry ${data.at.seq}`],
        ["Source", resource?.source],
        ["Type", resource?.type],
        ["Runtime", resource?.runtime],
        ["ID", resource?.id],
        ["Needs", keyList(resource?.needs, at)],
        ["Needed by", keyList(neededBy, at)],
      ]),
      drift && driftCard(drift, at),
      blameOf(fields),
      resource?.outputs && el("details", { id: "outputs" }, el("summary", {}, "Outputs"), el("pre", { class: "card" }, valueText(resource.outputs))),
      historyOf(data, before),
    ];
  },
};
