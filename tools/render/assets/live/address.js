// The address holds the whole view, after its "#". docs/web.md lists the keys.

import { useEffect, useState } from "./preact.js";
/** @import {PageEvent, WorkloadName} from "./answers.js" */

const ADDRESS_KEYS = /** @type {const} */ (["workload", "scope", "container", "node", "run", "last",
  "from", "to", "find", "group", "sort", "rows", "events", "change"]);
/** @typedef {Record<typeof ADDRESS_KEYS[number], string>} Address  An absent key is empty. */

export const DEFAULT_LAST = "1h";
const BEFORE_EVENT_MS = 10 * 60000;
const AFTER_EVENT_MS = 2 * 60000;

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return /** @type {Address} */ (Object.fromEntries(ADDRESS_KEYS.map((key) => [key, given.get(key) ?? ""])));
}

export function useAddress() {
  const [address, setAddress] = useState(readAddress);
  useEffect(() => {
    const read = () => setAddress(readAddress());
    addEventListener("hashchange", read);
    return () => removeEventListener("hashchange", read);
  }, []);
  return address;
}

/** @param {Partial<Address>} address */
function hrefOf(address) {
  // These two need no escape here, and names and times are full of them.
  const escape = (/** @type {string} */ text) => encodeURIComponent(text).replaceAll("%2F", "/").replaceAll("%3A", ":");
  return `#${ADDRESS_KEYS.flatMap((key) => (address[key] ? [`${key}=${escape(address[key])}`] : [])).join("&")}`;
}

/** This view with some changes. @param {Partial<Address>} changes */
export const linkWith = (changes) => hrefOf({ ...readAddress(), ...changes });

/** Another view, in the same period unless it has its own. @param {Partial<Address>} view */
export function linkTo(view) {
  const { last, from, to } = readAddress();
  return hrefOf({ last, from, to, ...view });
}

/** @param {Partial<Address>} changes */
export function change(changes) {
  location.hash = linkWith(changes);
}

/** @param {number} unix_ms */
export const isoTime = (unix_ms) => new Date(unix_ms).toISOString().replace(".000", "");

/** In whole seconds, and never empty. @param {number} from_ms @param {number} to_ms */
export function fixedPeriod(from_ms, to_ms) {
  const from_s = Math.max(0, Math.floor(from_ms / 1000));
  return { last: "", from: isoTime(from_s * 1000), to: isoTime(Math.max(from_s + 1, Math.ceil(to_ms / 1000)) * 1000) };
}

/** @param {number} unix_ms */
export const periodAround = (unix_ms, duration_ms = 0) =>
  fixedPeriod(unix_ms - duration_ms - BEFORE_EVENT_MS, unix_ms + AFTER_EVENT_MS);

/** @param {WorkloadName} name */
export const workloadView = ({ workload, scope }) => ({ workload, scope: String(new URLSearchParams(scope)) });

/** Whom the event befell, in the minutes around it. @param {PageEvent} event @param {Address} address */
export function linkToEvent({ run, node, unix_ms, duration_ms, kind }, address) {
  const period = periodAround(unix_ms, duration_ms);
  if (address.workload) return linkWith({ ...period, run: kind === "release" ? "" : run?.id ?? "" });
  return linkTo(run ? { ...workloadView(run), container: run.name, node, run: run.id, ...period } : { node, ...period });
}

/** @typedef {Record<string, string | string[]>} Query  A route's parameters; empty ones are left out. */

/** @param {Address} address @returns {Query} */
export const periodQuery = ({ last, from, to }) => ({ window: from ? "" : last || DEFAULT_LAST, since: from, until: to });

/** @param {Address} address @returns {Query} */
export const workloadQuery = ({ workload, scope }) =>
  ({ workload, scope: [...new URLSearchParams(scope)].map((pair) => pair.join("=")) });
