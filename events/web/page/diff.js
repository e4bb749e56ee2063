// What differs between two points of a stack's history.

import { here } from "./address.js";
import { api, apiAt } from "./api.js";
import { changeText, driftCard, driftStatus, fieldChanges } from "./changes.js";
import { movedCharts } from "./charts.js";
import { el } from "./dom.js";
import { badge, empty, filterBox, filtered, heading, keyLink, link, muted, paged, plural, pointForm, tally, toolbar } from "./parts.js";

const controls = () => toolbar(
  filterBox("resource, field or value"),
  pointForm("Compare", ["from", "From", "the run before"], ["to", "To", "the latest run"]));

// pointOf resolves a point, and names the form's field in any complaint about it.
async function pointOf(label, text) {
  try {
    return await apiAt("point", text);
  } catch (error) {
    error.message = `${label}: ${error.message}`;
    throw error;
  }
}

const changeCard = (change, from, to) => el("section", { class: "change card", "data-key": change.key },
  el("h2", {}, badge(change.action), keyLink(change.key, change.action === "delete" ? from : to),
    change.was && change.status && change.was !== change.status && muted(`${change.was} → ${change.status}`)),
  fieldChanges(change.diff));

// differencesOf lists drift first. What a refresh found to be gone is not also listed as deleted.
function differencesOf({ changes, drift }) {
  const gone = new Set(drift.filter((found) => found.gone).map((found) => found.key));
  const deployed = changes.filter((change) => change.action !== "delete" || !gone.has(change.key));
  return [...drift.map((found) => ({ ...found, action: driftStatus(found), isDrift: true })), ...deployed];
}

export const diff = {
  title: () => "Compare",
  controls,
  // A blank point is pinned to the run that it means now, so that the address keeps its meaning.
  async load({ from, to }) {
    const end = await pointOf("To", to);
    const pinned = { from: from?.trim() || String(Math.max(0, end.run - 1)), to: to?.trim() || String(end.run) };
    const start = await pointOf("From", pinned.from);
    const answer = await api("diff", { from: `@${start.at.seq}`, to: `@${end.at.seq}` });
    return { ...answer, pinned, releases: { from: start.releases, to: end.releases } };
  },
  draw(data) {
    const { from, to } = data.pinned;
    const charts = movedCharts(data.releases.from, data.releases.to);
    const all = differencesOf(data);
    const [shown, pager] = paged(filtered(all, (change) => `${change.action}\n${changeText(change)}`), { size: 50 });
    return [
      heading("Compare", muted(`entry ${data.from.seq} to entry ${data.to.seq}`), tally(all, (change) => change.action)),
      controls(),
      data.from.seq > data.to.seq && el("p", { id: "backwards", class: "notice warn" },
        "From is later than To, so this is what going back would change. ", link(here({ from: to, to: from }), "Swap them")),
      charts,
      pager(),
      all.length === 0 && empty(charts ? "No resource differs." : "No differences."),
      all.length > 0 && shown.length === 0 && empty(`The filter hides ${plural(all.length, "difference")}.`),
      shown.map((change) => (change.isDrift ? driftCard(change, to) : changeCard(change, from, to))),
      pager(),
    ];
  },
};
