// Shows the charts of a stack's sources.

import { el } from "./dom.js";
import { aside, runLink, section, table } from "./parts.js";

// versionText names a release's chart and version, and its source if that has another name.
export function versionText({ source, chart }) {
  const version = `${chart.name} ${chart.version}`;
  return source === chart.name ? version : `${source}: ${version}`;
}

// versions lists releases in small print.
export const versions = (releases = []) => releases.map((release) => aside(el("span", { class: "prose" }, versionText(release))));

// begunBy returns the releases to name beside a run. Of several, those are the ones whose revisions its rollout began.
export const begunBy = ({ releases = [], rollout }) => releases.filter((release) => releases.length === 1 || release.sinceRun === rollout);

const row = ({ source, chart, revision, sinceRun }) => [
  source,
  chart.name,
  chart.version,
  chart.appVersion,
  [String(revision), sinceRun && [", since ", runLink(sinceRun)]],
  chart.digest && el("code", { class: "hash" }, chart.digest.replace(/^sha256:/, "")),
];

export const chartTable = (releases) => releases?.length > 0 &&
  section("charts", "Charts", table(["Source", "Chart", "Version", "App version", "Revision", "Digest"], releases.map(row)));

// movedCharts shows the sources whose chart or version differs between two lists of releases.
export function movedCharts(before, after) {
  const bySource = (releases) => new Map((releases ?? []).map(({ source, chart }) => [source, `${chart.name} ${chart.version}`]));
  const was = bySource(before);
  const is = bySource(after);
  const moved = [...new Set([...was.keys(), ...is.keys()])].filter((source) => was.get(source) !== is.get(source));
  const rows = moved.map((source) => [source, was.get(source) ?? "none", is.get(source) ?? "none"]);
  return rows.length > 0 && section("charts", "Charts", table(["Source", "From", "To"], rows));
}
