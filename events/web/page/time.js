// Times are shown in the browser's zone. The browser's clock is never read for a duration.

import { el } from "./dom.js";

const pad = (number, width = 2) => String(number).padStart(width, "0");

function offsetAt(date) {
  const minutes = -date.getTimezoneOffset();
  const size = Math.abs(minutes);
  return `${minutes < 0 ? "-" : "+"}${pad(Math.floor(size / 60))}:${pad(size % 60)}`;
}

// offsetFor returns the browser's offset from UTC on the date that text starts with,
// or today if it has none.
export function offsetFor(text) {
  const [, day, clock = "00:00"] = text.trim().match(/^(\d{4}-\d\d-\d\d)(?:[T ]+(\d\d:\d\d))?/) ?? [];
  const date = new Date(`${day}T${clock}`);
  return offsetAt(Number.isNaN(date.getTime()) ? new Date() : date);
}

export const toTheSecond = (date) => `${date.toLocaleString("sv")} ${offsetAt(date)}`;

// when shows the time of an entry so that, pasted as a point, it leads back to that
// entry. Many entries can share a millisecond, so it goes to the microsecond, and
// it rounds up, since a point stands for the last entry that is not after it.
export function when(time) {
  const fraction = time.match(/\.(\d+)/)?.[1] ?? "";
  const microseconds = Math.ceil(Number(fraction.padEnd(9, "0")) / 1000);
  const carried = Math.floor(microseconds / 1e6);
  const date = new Date(Date.parse(time.replace(/\.\d+/, "")) + 1000 * carried);
  return el("time", { datetime: time }, date.toLocaleString("sv"), el("small", {}, `.${pad(microseconds % 1e6, 6)} ${offsetAt(date)}`));
}

export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60000) return `${Number((ms / 1000).toFixed(1))} s`;
  const minutes = Math.floor(ms / 60000);
  if (minutes < 60) return `${minutes} min ${Math.floor((ms % 60000) / 1000)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

// lengthOf returns the milliseconds between the start and the end of a run or a step.
export const lengthOf = ({ started, ended }) => Date.parse(ended) - Date.parse(started);

// untilNow returns a run as it stands at the server's time now, if it is still going.
export function untilNow(run, now) {
  const goesOn = run.result === "running" && Date.parse(now) > Date.parse(run.ended);
  return goesOn ? { ...run, ended: now } : run;
}

// took says how long a run took. A killed one lived on after its last entry, and nothing says for how long.
export function took(run) {
  if (run.result === "interrupted") return "unknown";
  if (run.result === "detached") return "";
  return duration(lengthOf(run)) + (run.result === "running" ? " so far" : "");
}
