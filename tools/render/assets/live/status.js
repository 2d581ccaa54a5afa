// Says whether the figures are live, and how old they are if not.

import { formatDuration, formatTime } from "../format.js";
import { isOpen } from "./period.js";
import { html, useEffect, useState } from "./preact.js";
import { retryAll } from "./server.js";
/** @import {Address} from "./address.js" */
/** @import {View} from "./answers.js" */
/** @import {Asked} from "./server.js" */

const OVERDUE_MS = 6000;
const PACE_WORTH_TELLING_MS = 10000;

/** @typedef {{address: Address, asked: Asked<View>, connection_failure?: string}} StatusProps */

function useNow() {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}

/** @param {StatusProps} props @param {number} now_ms
 * @returns {{word: string, tone: string, detail?: string, trouble?: string}} */
function statusOf({ address, asked, connection_failure }, now_ms) {
  const failure = connection_failure ?? asked.failure;
  const recorders = asked.answer?.recorders;
  if (!recorders) return failure ? { word: "Not live", tone: "alarm", trouble: failure } : { word: "Loading", tone: "quiet" };
  const time = formatTime(recorders.at_ms);
  const age_ms = now_ms - asked.received_ms;
  const is_overdue = isOpen(address, recorders) && age_ms > asked.pause_ms + OVERDUE_MS;
  if (failure || (is_overdue && !asked.is_outdated)) {
    return { word: "Not live", tone: "alarm", trouble: `${failure ?? "The server is slow to answer."
      } The figures are those of ${time}, and were fetched ${formatDuration(age_ms)} ago.` };
  }
  if (asked.is_outdated) return { word: "Loading", tone: "quiet" };
  // A fixed period ends on a whole second, which may be just after its last sample.
  if (address.to && recorders.to_ms - recorders.at_ms < 1000) return { word: "Paused", tone: "quiet" };
  if (!recorders.is_recording) {
    return { word: "Not being recorded", tone: "warning", trouble: `Nothing is being recorded: this is how things stood at ${time}.` };
  }
  const pace = asked.pause_ms > PACE_WORTH_TELLING_MS ? `every ${formatDuration(asked.pause_ms)}` : "";
  return { word: address.to ? `Live until ${formatTime(recorders.to_ms)}` : "Live", tone: "good", detail: pace };
}

/** @param {StatusProps} props */
export function StatusBadge(props) {
  const { word, tone, detail } = statusOf(props, useNow());
  return html`<span class="status"><b id="state" class=${tone} role="status">${word}</b>
    ${detail && html`<button title="Refresh now. The page asks less often for what costs the server more." onClick=${retryAll}>${detail}</button>`}
  </span>`;
}

/** @param {StatusProps} props */
export function StatusBanner(props) {
  const { tone, trouble } = statusOf(props, useNow());
  if (!trouble) return null;
  return html`<p id="trouble" class="banner ${tone}">${trouble}
    ${tone === "alarm" && html` <button onClick=${retryAll}>Try again</button>`}</p>`;
}

/** What a part of a view shows in place of its answer, or above an old one. @param {Asked<unknown>} asked */
export function waitingNote({ answer, failure, received_ms }) {
  if (!failure) return answer ? null : html`<p class="quiet">Loading…</p>`;
  return html`<p class="warning">${failure}${answer ? ` This was fetched at ${formatTime(received_ms)}.` : ""}</p>`;
}
