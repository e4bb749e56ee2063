// What differs between two points of a stack's history.

import { api, badge, el, fieldChanges, filterBox, filtered, form, heading, keyLink, muted, paged, tally, toolbar } from "./dom.js";

export const diff = {
  async load({ from, to }) {
    from ??= (await api("runs", { limit: 1 })).newestRun - 1;
    return { ...(await api("diff", { from, to })), start: from };
  },
  draw(data, { to }) {
    const [shown, pager] = paged(filtered(data.changes, (change) => `${change.key} ${change.action}`), 50);
    return [
      heading("Compare", muted(`entry ${data.from.seq} to entry ${data.to.seq}`), tally(data.changes, (change) => change.action)),
      toolbar(filterBox(), form({ from: ["From run", data.start], to: ["To run", to] }, "Compare")),
      shown.length === 0 && el("p", { class: "empty" }, "No differences."),
      shown.map((change) => el("section", { class: "card" },
        el("h2", {}, badge(change.action), keyLink(change.key, change.action === "delete" ? data.start : to),
          change.was && change.status && change.was !== change.status && muted(`${change.was} → ${change.status}`)),
        fieldChanges(change.diff))),
      pager,
    ];
  },
};
