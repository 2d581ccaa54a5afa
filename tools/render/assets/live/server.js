// Asks the server, again and again, at a pace that the recorder can afford.

import { useEffect, useRef, useState } from "./preact.js";
/** @import {Query} from "./address.js" */

const SHORTEST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 20 * 60000;
const PING_PATIENCE_MS = 4000;
// The server gives a query up after 10 s.
const QUERY_PATIENCE_MS = 20000;

// A "retry" here has every question asked again at once.
const retries = new EventTarget();
export const retryAll = () => retries.dispatchEvent(new Event("retry"));

/** @typedef {{body?: any, failure?: string, status: number, cpu_ms: number}} Reply  Status 0 is no answer. */

/** @param {string} text */
export const asSentence = (text) => text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)) +
  (/[.?]$/.test(text) ? "" : ".");

/** @param {number} status @param {any} body */
function explainRefusal(status, body) {
  if (status === 401) return "The server no longer accepts the token: reload the page to give the new one.";
  if (typeof body?.error === "string") return asSentence(body.error);
  return status === 200 ? "Something other than headroom answered, perhaps a proxy's login page."
    : `A proxy answered with status ${status} in place of headroom, which may be down.`;
}

/** @param {string} route @param {Query} query @param {number} patience_ms
 * @param {AbortSignal} [signal] @returns {Promise<Reply>} */
async function ask(route, query, patience_ms, signal) {
  // A password in the page's address must not be in that of a request.
  const url = new URL(route, location.origin + location.pathname);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat().filter(Boolean)) url.searchParams.append(name, value);
  }
  const timeout = AbortSignal.timeout(patience_ms);
  try {
    const response = await fetch(url, {
      headers: { "X-Requested-With": "headroom" },
      signal: AbortSignal.any(signal ? [signal, timeout] : [timeout]),
    });
    const text = await response.text();
    const body = response.headers.get("Content-Type") === "application/json" && text ? JSON.parse(text) : undefined;
    const { status } = response;
    const cpu_ms = Number(/cpu;dur=([\d.]+)/.exec(response.headers.get("Server-Timing") ?? "")?.[1] ?? 0);
    return response.ok && body ? { body, status, cpu_ms } : { failure: explainRefusal(status, body), status, cpu_ms };
  } catch {
    const failure = timeout.aborted ? "The server does not answer." : "The server cannot be reached.";
    return { failure, status: 0, cpu_ms: 0 };
  }
}

/** Resolves after the pause, or at a retry; in a hidden tab, only once that is shown again.
 * @param {number} pause_ms @param {AbortSignal} signal */
async function rest(pause_ms, signal) {
  /** @param {EventTarget} target @param {string} type @param {number} most_ms */
  const next = (target, type, most_ms) => new Promise((resolve) => {
    const timer = Number.isFinite(most_ms) ? setTimeout(finish, most_ms) : undefined;
    function finish() {
      clearTimeout(timer);
      target.removeEventListener(type, finish);
      signal.removeEventListener("abort", finish);
      resolve(undefined);
    }
    target.addEventListener(type, finish);
    signal.addEventListener("abort", finish);
  });
  await next(retries, "retry", pause_ms);
  if (document.hidden && !signal.aborted) await next(document, "visibilitychange", Infinity);
}

/** Why the server is out of reach, or nothing. A ping costs it no query, so this is quick to tell. */
export function useConnectionFailure() {
  const [failure, setFailure] = useState(/** @type {string | undefined} */ (undefined));
  useEffect(() => {
    const stop = new AbortController();
    (async () => {
      for (let had_failed = false; !stop.signal.aborted;) {
        const reply = await ask("page/ping", {}, PING_PATIENCE_MS);
        setFailure(reply.failure);
        if (had_failed && !reply.failure) retryAll();
        had_failed = Boolean(reply.failure);
        await rest(SHORTEST_PAUSE_MS, stop.signal);
      }
    })();
    return () => stop.abort();
  }, []);
  return failure;
}

/**
 * @typedef {object} Question
 * @property {string} route  Empty to ask nothing.
 * @property {Query} query  A change asks anew.
 * @property {Query} [drifting]  More parameters, whose change waits for the next refresh.
 * @property {string} [version]  A change asks anew too, and is not sent.
 * @property {string} [subject]  While this stays the same, an old answer shows until the new one comes.
 * @property {number} core_share  The share of the server's core that repeating it may take.
 * @property {(answer: any) => boolean} repeats  Whether the answer can still change.
 */
/**
 * @template Answer
 * @typedef {{answer?: Answer, failure?: string, is_outdated: boolean, received_ms: number,
 *            pause_ms: number}} Asked  `received_ms` is by this computer's clock.
 */

/** A failed refresh keeps the last answer beside its failure. @param {Question} question @returns {Asked<any>} */
export function useAnswer(question) {
  const key = JSON.stringify([question.route, question.query, question.version]);
  const subject = question.subject ?? key;
  const latest = useRef(question);
  latest.current = question;
  const [held, setHeld] = useState({ key: "", subject: "", received_ms: 0, pause_ms: 0,
    answer: undefined, failure: /** @type {string | undefined} */ (undefined) });
  useEffect(() => {
    const stop = new AbortController();
    (async () => {
      while (latest.current.route && !stop.signal.aborted) {
        const { route, query, drifting, core_share, repeats } = latest.current;
        const { body, failure, status, cpu_ms } = await ask(route, { ...query, ...drifting }, QUERY_PATIENCE_MS, stop.signal);
        if (stop.signal.aborted) return;
        const pause_ms = Math.min(LONGEST_PAUSE_MS, Math.max(SHORTEST_PAUSE_MS, cpu_ms / core_share));
        setHeld((old) => (failure && old.key === key ? { ...old, failure }
          : { key, subject, answer: body, failure, received_ms: Date.now(), pause_ms }));
        await rest((failure ? status !== 400 : repeats(body)) ? pause_ms : Infinity, stop.signal);
      }
    })();
    return () => stop.abort();
  }, [key]);
  if (held.subject !== subject) return { is_outdated: true, received_ms: 0, pause_ms: 0 };
  return { ...held, is_outdated: held.key !== key };
}
