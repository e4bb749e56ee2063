// Asks the server, and keeps track of whether it answers.

import { href } from "./address.js";
import { offsetFor } from "./time.js";

// A request with no answer counts as lost contact after the first of these times,
// and is given up after the second.
const doubtAfter = 8000;
const giveUpAfter = 60000;

// contact says whether the server has stopped answering, and the time by its own
// clock at which it last did. The window gets a "contact" event when lost changes.
export const contact = { lost: false, heard: null };

// Unreachable is thrown when there is no answer; Refusal, for one that is an error.
export class Unreachable extends Error {}
export class Refusal extends Error {}

function setLost(lost) {
  if (contact.lost === lost) return;
  contact.lost = lost;
  dispatchEvent(new Event("contact"));
}

// exact keeps a number as it was written if a double would round it.
function exact(_, value, context) {
  const rounded = typeof value === "number" && JSON.rawJSON && String(value) !== context.source;
  return rounded ? JSON.rawJSON(context.source) : value;
}

function parse(text) {
  const hasLongNumber = /\d{16}/.test(text.replace(/"hash":"\w+"/g, ""));
  return JSON.parse(text, hasLongNumber ? exact : undefined);
}

async function request(address) {
  const doubt = setTimeout(() => setLost(true), doubtAfter);
  try {
    // An address with the origin spelt out leaves behind any password in the page's own.
    const response = await fetch(new URL(address, location.origin), { signal: AbortSignal.timeout(giveUpAfter) });
    return { response, text: await response.text() };
  } catch {
    setLost(true);
    throw new Unreachable();
  } finally {
    clearTimeout(doubt);
  }
}

// api returns the answer of a route about the current stack.
export async function api(route, values = {}) {
  const { response, text } = await request(href(`/api/v1/${route}`, values));
  const isJSON = response.headers.get("Content-Type")?.includes("json");
  if (!isJSON && response.status >= 500) {
    setLost(true); // a proxy has answered in the server's place
    throw new Unreachable();
  }
  contact.heard = new Date(response.headers.get("Date"));
  setLost(false);
  const answer = isJSON ? parse(text) : { error: text };
  if (!response.ok || !isJSON) throw Object.assign(new Refusal(answer.error.replace(/^bad request: /, "")), { status: response.status });
  return answer;
}

// apiAt asks about a point that the reader may have typed, in the reader's time zone.
export const apiAt = (route, at, values = {}) => api(route, { ...values, at: at?.trim(), zone: at && offsetFor(at) });
